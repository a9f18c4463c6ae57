using static Models;

internal static class SessionTests
{
    private static readonly string[] Drawings =
    [
        "...##... ..#####. ..####..",
        "..####.. .....##. .##..##.",
        "..#..##. .....#.. .....##.",
        "..#...#. ..#####. ...###..",
        "..#...#. ..####.. .....##.",
        "..#..##. ...##... ......#.",
        "..####.. ...#.... .##..##.",
        "...##... ..##.... ..####..",
    ];

    public static void TheDemoModelReadsDrawnDigits()
    {
        int[] digits = [0, 7, 3];
        IEnumerable<float> pixels =
            from picture in Enumerable.Range(0, digits.Length)
            from row in Enumerable.Range(0, 16)
            from column in Enumerable.Range(0, 16)
            select Drawings[row / 2][9 * picture + column / 2] == '#' ? 0f : 1f;

        using var session = new InferenceSession(Digits);
        using var input = OrtValue.CreateTensorValueFromMemory(pixels.ToArray(), [3, 1, 16, 16]);
        using OrtValue output = session.Apply(input);

        Elements([3L, 10], output.GetTensorTypeAndShape().Shape);
        foreach (var (digit, probabilities) in digits.Zip(output.ToArray<float>().Chunk(10)))
        {
            That(probabilities[digit] > 0.9f, $"{digit} wins in {string.Join(' ', probabilities)}");
            That(Math.Abs(probabilities.Sum() - 1) < 1e-5);
        }
    }

    public static void InputsAndOutputsAreDescribed()
    {
        using var session = new InferenceSession(Digits);
        NodeMetadata picture = session.InputMetadata["picture"];

        Elements(["digit"], session.OutputNames);
        Equal(typeof(float), picture.ElementType);
        Elements([-1, 1, 16, 16], picture.Dimensions);
        Elements(["batch", "", "", ""], picture.SymbolicDimensions);
        Equal(0, session.OverridableInitializerMetadata.Count);
        Throws<InvalidOperationException>(() => picture.AsMapMetadata(), "ONNX_TYPE_TENSOR");
    }

    public static void TheModelDescribesItself()
    {
        using InferenceSession session = Open("Neg", TensorElementType.Float);
        ModelMetadata model = session.ModelMetadata;

        Equal(("tests", "examples", 3L), (model.ProducerName, model.Domain, model.Version));
        Equal(("a model", "tiny", "one node"), (model.Description, model.GraphName, model.GraphDescription));
        Elements([KeyValuePair.Create("clé", "värde")], model.CustomMetadataMap);
    }

    public static void OptionsReachTheEngine()
    {
        string folder = Directory.CreateDirectory(Path.Join(AppContext.BaseDirectory, "written")).FullName;
        using var options = new SessionOptions
        {
            IntraOpNumThreads = 2,
            InterOpNumThreads = 1,
            GraphOptimizationLevel = GraphOptimizationLevel.ORT_ENABLE_BASIC,
            LogId = "tests",
            LogSeverityLevel = OrtLoggingLevel.ORT_LOGGING_LEVEL_ERROR,
            OptimizedModelFilePath = Path.Join(folder, "optimized.onnx"),
            EnableProfiling = true,
            ProfileOutputPathPrefix = Path.Join(folder, "trace"),
        };
        options.AddFreeDimensionOverrideByName("batch", 5);
        options.AddSessionConfigEntry("session.intra_op.allow_spinning", "0");
        using var session = new InferenceSession(Digits, options);

        Equal(5, session.InputMetadata["picture"].Dimensions[0]);
        That(File.Exists(options.OptimizedModelFilePath));
        string trace = session.EndProfiling();
        That(trace.StartsWith(options.ProfileOutputPathPrefix) && File.Exists(trace));
    }

    public static void APrecisionReachesTheEngine()
    {
        using var options = new SessionOptions();
        options.AddSessionConfigEntry("ortolan.precision", "quick");
        Throws<OnnxRuntimeException>(() => new InferenceSession(Digits, options).Dispose());

        options.Precision = Precision.Fastest;
        using var session = new InferenceSession(Digits, options);
        Equal(Precision.Fastest, options.Precision);
        Throws<ArgumentOutOfRangeException>(() => options.Precision = (Precision)9);
    }

    public static void LoadingFailsWithTheEnginesCode()
    {
        var missing = Throws<OnnxRuntimeException>(() => new InferenceSession("absént.onnx"), "absént.onnx");
        var damaged = Throws<OnnxRuntimeException>(() => new InferenceSession(File.ReadAllBytes(Digits)[..999]));

        Equal(ErrorCode.NoSuchFile, missing.ErrorCode);
        Equal(ErrorCode.InvalidProtobuf, damaged.ErrorCode);
        Throws<OnnxRuntimeException>(() => new InferenceSession(Array.Empty<byte>()));
        Throws<OnnxRuntimeException>(() => Open("Frobnicate", TensorElementType.Float), "Frobnicate");
        Throws<ArgumentException>(() => new InferenceSession(Digits + "\0.old"), "null character");
    }

    public static void AFailedRunNamesItsCauseAndLeavesTheSessionUsable()
    {
        using InferenceSession session = Open("Gather", TensorElementType.Int64, operands: 2);
        using OrtValue outside = Tensor(0L, 99), floats = Tensor(1f), valid = Tensor(1L, 0);

        Throws<OnnxRuntimeException>(() => session.Apply(outside), "99");
        Equal(ErrorCode.InvalidArgument, Throws<OnnxRuntimeException>(() => session.Apply(floats), "int64").ErrorCode);
        Throws<OnnxRuntimeException>(() => session.Run(null, ["x"], [valid], ["nowhere"]), "nowhere");
        Throws<ArgumentException>(() => session.Run(null, ["x", "z"], [valid], ["y"]), "2 input names");
        Throws<ArgumentException>(() => session.Run(null, ["x"], [valid], ["y"], []), "1 output names");
        Throws<ArgumentNullException>(() => session.Apply(null!));

        using OrtValue output = session.Apply(valid);
        Elements([0L, 1], output.ToArray<long>());
    }

    public static void TerminateStopsRunsUntilItIsCleared()
    {
        using InferenceSession session = Open("Neg", TensorElementType.Float);
        using OrtValue input = Tensor(1f);
        using var options = new RunOptions { Terminate = true, LogId = "stopped" };
        Throws<OnnxRuntimeException>(() => session.Apply(input, options));

        options.Terminate = false;
        using OrtValue output = session.Apply(input, options);
        Elements([-1f], output.ToArray<float>());
    }

    public static void ConcurrentRunsKeepTheirOwnResults()
    {
        const int Threads = 4;
        using InferenceSession session = Open("Neg", TensorElementType.Int32);
        using var start = new Barrier(Threads);

        void RunMany(int thread)
        {
            start.SignalAndWait();
            for (int run = 0; run < 200; run++)
            {
                int[] numbers = [.. Enumerable.Range(1000 * thread + run, 1 + run % 50)];
                using OrtValue input = Tensor(numbers), output = session.Apply(input);
                Elements([.. numbers.Select(number => -number)], output.ToArray<int>());
            }
        }

        Task.WaitAll(Enumerable.Range(0, Threads)
            .Select(thread => Task.Factory.StartNew(() => RunMany(thread), TaskCreationOptions.LongRunning))
            .ToArray());
    }
}
