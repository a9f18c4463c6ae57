using static Models;

internal static class ValueTests
{
    public static void SixtyFourBitIntegersKeepEveryDigit()
    {
        Computes("Neg", TensorElementType.Int64, [long.MaxValue, (1L << 53) + 1], [-long.MaxValue, -(1L << 53) - 1]);
        Computes("BitwiseNot", TensorElementType.UInt64, [1UL], [ulong.MaxValue - 1]);
    }

    public static void HalfIsFloat16() =>
        Computes("Sqrt", TensorElementType.Float16, [(Half)2.25, (Half)1024], [(Half)1.5, (Half)32]);

    public static void TheOtherElementTypesPass()
    {
        Computes("Not", TensorElementType.Bool, [true, false], [false, true]);
        Computes("Neg", TensorElementType.Double, [1e300], [-1e300]);
        Computes<sbyte>("Neg", TensorElementType.Int8, [127], [-127]);
        Computes<short>("Neg", TensorElementType.Int16, [300], [-300]);
        Computes<byte>("BitwiseNot", TensorElementType.UInt8, [1], [254]);
        Computes<ushort>("BitwiseNot", TensorElementType.UInt16, [1], [65534]);
        Computes("BitwiseNot", TensorElementType.UInt32, [1U], [uint.MaxValue - 1]);
    }

    public static void TensorsMayBeEmptyOrScalar()
    {
        Computes<float>("Neg", TensorElementType.Float, [], []);

        using var nothing = OrtValue.CreateTensorValueFromMemory(Memory<float>.Empty, [2, 0]);
        using var noStrings = OrtValue.CreateFromStringTensor([], [0]);
        using var scalar = OrtValue.CreateTensorValueFromMemory([7], []);
        Elements([], nothing.ToArray<float>());
        Elements([], noStrings.GetStringTensorAsArray());
        Elements([], scalar.GetTensorTypeAndShape().Shape);
        Elements([7], scalar.ToArray<int>());
    }

    public static void RawBytesServeTypesThatDotNetLacks()
    {
        using InferenceSession session = Open("Neg", TensorElementType.BFloat16);
        using var input = OrtValue.CreateAllocatedTensorValue(TensorElementType.BFloat16, [1]);
        new byte[] { 0x80, 0x3f }.CopyTo(input.GetTensorMutableRawData());
        using OrtValue output = session.Apply(input);
        Elements<byte>([0x80, 0xbf], output.GetTensorMutableRawData().ToArray());

        using var nibbles = OrtValue.CreateAllocatedTensorValue(TensorElementType.Int4, [5]);
        Equal(3, nibbles.GetTensorMutableRawData().Length);
    }

    public static void StringsPassAsUnicode()
    {
        using InferenceSession session = Open("StringConcat", TensorElementType.String, operands: 2);
        using var input = OrtValue.CreateFromStringTensor(["é", "", "鳥🐦"], [3]);
        using OrtValue output = session.Apply(input);

        Elements(["éé", "", "鳥🐦鳥🐦"], output.GetStringTensorAsArray());
        Throws<OnnxRuntimeException>(() => output.GetStringElement(3));
        Throws<InvalidOperationException>(() => output.GetTensorMutableRawData(), "String");
        Throws<ArgumentException>(() => OrtValue.CreateFromStringTensor(["a\0b"], [1]), "null character");
    }

    public static void TensorsShareTheCallersMemory()
    {
        float[] buffer = [1, 2, 0, 0];
        using InferenceSession session = Open("Neg", TensorElementType.Float);
        using var input = OrtValue.CreateTensorValueFromMemory(buffer.AsMemory(0, 2), [2]);
        using var output = OrtValue.CreateTensorValueFromMemory(buffer.AsMemory(2), [2]);

        GC.Collect(GC.MaxGeneration, GCCollectionMode.Forced, blocking: true, compacting: true);
        buffer[0] = 5;
        input.GetTensorMutableDataAsSpan<float>()[1] = 6;
        session.Run(null, ["x"], [input], ["y"], [output]);

        Elements([5, 6, -5, -6f], buffer);
    }

    public static void MismatchedTypesAndShapesAreRefused()
    {
        using OrtValue floats = Tensor(1f);

        Throws<InvalidOperationException>(() => floats.GetTensorDataAsSpan<double>(), "Float, not Double");
        Throws<InvalidOperationException>(() => floats.GetStringTensorAsArray(), "Float, not String");
        Throws<OnnxRuntimeException>(() => floats.GetValue(0));
        Throws<NotSupportedException>(() => Tensor(1m), "Decimal");
        Throws<ArgumentException>(() => OrtValue.CreateTensorValueFromMemory(new int[6], [2, 2]), "[2,2]");
        Throws<ArgumentException>(() => OrtValue.CreateTensorValueFromMemory(new int[6], [-2, -3]), "[-2,-3]");
    }

    public static void SequencesPassBothWays()
    {
        byte[] type = Sequence(Vector(TensorElementType.Int64));
        using var session = new InferenceSession(OneNode("SequenceErase", type, type));
        using OrtValue first = Tensor(1L, 2), second = Tensor(3L), input = OrtValue.CreateSequence([first, second]);
        using OrtValue output = session.Apply(input), kept = output.GetValue(0);

        Equal(typeof(long), session.InputMetadata["x"].AsSequenceMetadata().ElementMeta.ElementType);
        Equal((OnnxValueType.ONNX_TYPE_SEQUENCE, 1), (output.OnnxType, output.GetValueCount()));
        Elements([1L, 2], kept.ToArray<long>());
    }

    public static void AMapIsAnInput()
    {
        using var session = new InferenceSession(OneNode(
            "DictVectorizer",
            Map(TensorElementType.String, TensorElementType.Float),
            AnyShape(TensorElementType.Float),
            attribute: Strings("string_vocabulary", "a", "b", "c")));
        using OrtValue keys = OrtValue.CreateFromStringTensor(["c", "a"], [2]), values = Tensor(3f, 1f);
        using OrtValue input = OrtValue.CreateMap(keys, values), output = session.Apply(input);

        Equal(TensorElementType.String, session.InputMetadata["x"].AsMapMetadata().KeyDataType);
        Elements([1, 0, 3f], output.ToArray<float>());
    }

    public static void AClassifierReturnsMaps()
    {
        using var session = new InferenceSession(OneNode(
            "ZipMap",
            Vector(TensorElementType.Float),
            Sequence(Map(TensorElementType.String, TensorElementType.Float)),
            attribute: Strings("classlabels_strings", "cat", "dog")));
        using OrtValue input = Tensor(0.25f, 0.75f), output = session.Apply(input), map = output.GetValue(0);
        using OrtValue keys = map.GetValue(0), values = map.GetValue(1);

        Elements(["cat", "dog"], keys.GetStringTensorAsArray());
        Elements([0.25f, 0.75f], values.ToArray<float>());
    }

    public static void AnOptionalIsItsValueOrEmpty()
    {
        byte[] type = Optional(Vector(TensorElementType.Float));
        using var session = new InferenceSession(OneNode("Identity", type, type));
        using OrtValue input = Tensor(4f), present = session.Apply(input);
        using var absent = session.Run(new Dictionary<string, OrtValue>());

        That(session.OutputMetadata["y"].AsOptionalMetadata().ElementMeta.IsTensor);
        That(present.HasValue && !absent[0].HasValue);
        Elements([4f], present.ToArray<float>());
    }

    private static void Computes<T>(string op, TensorElementType type, T[] elements, T[] expected)
        where T : unmanaged
    {
        using InferenceSession session = Open(op, type);
        using OrtValue input = Tensor(elements), output = session.Apply(input);
        Elements(expected, output.ToArray<T>());
    }
}
