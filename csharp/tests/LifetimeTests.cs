using System.Buffers;
using static Models;

internal static class LifetimeTests
{
    public static void UseAfterDisposalThrows()
    {
        InferenceSession session = Open("Neg", TensorElementType.Float);
        using OrtValue input = Tensor(1f);
        var outputs = session.Run(null, ["x"], [input], ["y"]);
        var runOptions = new RunOptions();
        var options = new SessionOptions();
        foreach (IDisposable disposable in new IDisposable[] { outputs, runOptions, options })
        {
            disposable.Dispose();
            disposable.Dispose();
        }

        Throws<ObjectDisposedException>(() => outputs[0].GetTensorDataAsSpan<float>(), "OrtValue");
        Throws<ObjectDisposedException>(() => session.Apply(outputs[0]), "OrtValue");
        Throws<ObjectDisposedException>(() => session.Apply(input, runOptions), "RunOptions");
        Throws<ObjectDisposedException>(() => new InferenceSession(Digits, options), "SessionOptions");

        session.Dispose();
        Throws<ObjectDisposedException>(() => session.Apply(input), "InferenceSession");
    }

    public static void AnOutputOutlivesItsSessionAndItsInput()
    {
        float[] numbers = [1, 2];
        InferenceSession session = Open("Identity", TensorElementType.Float);
        OrtValue input = Tensor(numbers);
        using OrtValue output = session.Apply(input);

        session.Dispose();
        input.Dispose();
        Array.Clear(numbers);
        Elements([1, 2f], output.ToArray<float>());
    }

    public static void DisposalUnpinsAtOnceEvenAfterAFailedRun()
    {
        using InferenceSession session = Open("Neg", TensorElementType.Float);
        var memory = new CountedPins();
        var input = OrtValue.CreateTensorValueFromMemory(memory.Memory, [1]);
        session.Apply(input).Dispose();
        Throws<OnnxRuntimeException>(() => session.Run(null, ["wrong"], [input], ["y"]));
        Throws<ArgumentNullException>(() => session.Run(null, ["x", "z"], [input, null!], ["y"]));
        Equal(1, memory.Pins);

        input.Dispose();
        Equal(0, memory.Pins);
    }

    public static void DisposalFreesNativeMemoryAtOnce()
    {
        const long Bytes = 64 << 20;
        var tensor = OrtValue.CreateAllocatedTensorValue(TensorElementType.UInt8, [Bytes]);
        tensor.GetTensorMutableRawData().Fill(1);
        long held = Environment.WorkingSet;

        tensor.Dispose();
        That(held - Environment.WorkingSet > Bytes / 2);
    }

    public static void DisposalDuringRunsEndsThemWithAnException()
    {
        var session = new InferenceSession(Digits);
        var input = OrtValue.CreateTensorValueFromMemory(new float[64 * 256], [64, 1, 16, 16]);
        using var running = new SemaphoreSlim(0);

        void RunForever()
        {
            while (true)
            {
                running.Release();
                session.Apply(input).Dispose();
            }
        }

        Task runs = Task.Run(() => Throws<ObjectDisposedException>(RunForever));
        Task.WaitAny(runs, running.WaitAsync());
        Task.WaitAny(runs, running.WaitAsync());
        input.Dispose();
        session.Dispose();
        runs.Wait();
    }

    private sealed class CountedPins : MemoryManager<float>
    {
        private readonly float[] elements = [1];
        private MemoryHandle pin;

        public int Pins { get; private set; }

        public override Span<float> GetSpan() => elements;

        public override unsafe MemoryHandle Pin(int elementIndex = 0)
        {
            Pins++;
            pin = elements.AsMemory(elementIndex).Pin();
            return new MemoryHandle(pin.Pointer, pinnable: this);
        }

        public override void Unpin()
        {
            Pins--;
            pin.Dispose();
        }

        protected override void Dispose(bool disposing) => pin.Dispose();
    }
}
