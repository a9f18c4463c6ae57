using Ortolan.Native;
using static Ortolan.Native.Engine;

namespace Ortolan;

/// <summary>A loaded model. Several threads may run it at once.</summary>
public sealed unsafe class InferenceSession : IDisposable
{
    private readonly Handle handle;

    public InferenceSession(string modelPath, SessionOptions? options = null)
        : this(Load(modelPath, options))
    {
    }

    /// <summary>Loads a model from its bytes, which the session does not keep.</summary>
    public InferenceSession(ReadOnlySpan<byte> model, SessionOptions? options = null)
        : this(Load(model, options))
    {
    }

    private InferenceSession(nint session)
    {
        handle = new Handle(session, Api.ReleaseSession);
        try
        {
            (InputNames, InputMetadata) = Describe(
                Api.SessionGetInputCount, Api.SessionGetInputName, Api.SessionGetInputTypeInfo);
            (OutputNames, OutputMetadata) = Describe(
                Api.SessionGetOutputCount, Api.SessionGetOutputName, Api.SessionGetOutputTypeInfo);
            (_, OverridableInitializerMetadata) = Describe(
                Api.SessionGetOverridableInitializerCount,
                Api.SessionGetOverridableInitializerName,
                Api.SessionGetOverridableInitializerTypeInfo);
            ModelMetadata = new ModelMetadata(handle);
        }
        catch
        {
            handle.Dispose();
            throw;
        }
    }

    public IReadOnlyList<string> InputNames { get; }

    public IReadOnlyList<string> OutputNames { get; }

    public IReadOnlyDictionary<string, NodeMetadata> InputMetadata { get; }

    public IReadOnlyDictionary<string, NodeMetadata> OutputMetadata { get; }

    /// <summary>The inputs that have a default value, which a run may replace.</summary>
    public IReadOnlyDictionary<string, NodeMetadata> OverridableInitializerMetadata { get; }

    public ModelMetadata ModelMetadata { get; }

    private Handle Handle => handle.OpenFor(this);

    /// <summary>Computes every output, in the order of <see cref="OutputNames"/>.</summary>
    public IDisposableReadOnlyCollection<OrtValue> Run(IReadOnlyDictionary<string, OrtValue> inputs) =>
        Run(null, inputs, OutputNames);

    /// <summary>Computes the named outputs, in that order. They may outlive the session.</summary>
    public IDisposableReadOnlyCollection<OrtValue> Run(
        RunOptions? runOptions,
        IReadOnlyDictionary<string, OrtValue> inputs,
        IReadOnlyCollection<string> outputNames)
    {
        ArgumentNullException.ThrowIfNull(inputs);
        return Run(runOptions, inputs.Keys.ToArray(), inputs.Values.ToArray(), outputNames);
    }

    /// <summary>Computes the named outputs, in that order. They may outlive the session.</summary>
    public IDisposableReadOnlyCollection<OrtValue> Run(
        RunOptions? runOptions,
        IReadOnlyCollection<string> inputNames,
        IReadOnlyCollection<OrtValue> inputValues,
        IReadOnlyCollection<string> outputNames)
    {
        string[] names = CStrings(outputNames);
        nint[] outputs = new nint[names.Length];
        Execute(runOptions, CStrings(inputNames), inputValues, names, outputs);
        return new DisposableCollection<OrtValue>(Array.ConvertAll(outputs, output => new OrtValue(output)));
    }

    /// <summary>Computes the named outputs into the caller's tensors.</summary>
    public void Run(
        RunOptions? runOptions,
        IReadOnlyCollection<string> inputNames,
        IReadOnlyCollection<OrtValue> inputValues,
        IReadOnlyCollection<string> outputNames,
        IReadOnlyCollection<OrtValue> outputValues)
    {
        using var borrowed = new BorrowedValues();
        Execute(runOptions, CStrings(inputNames), inputValues, CStrings(outputNames), borrowed.Borrow(outputValues));
    }

    /// <summary>Writes the trace that the options asked for, and returns the file's name.</summary>
    public string EndProfiling()
    {
        Check(Api.SessionEndProfiling(Handle, Allocator, out nint path));
        return Take(path);
    }

    public void Dispose() => handle.Dispose();

    private static nint Load(string modelPath, SessionOptions? options)
    {
        Check(Api.CreateSession(Env, CString(modelPath), options?.Handle ?? Handle.Null, out nint session));
        return session;
    }

    private static nint Load(ReadOnlySpan<byte> model, SessionOptions? options)
    {
        fixed (byte* bytes = model)
        {
            Check(Api.CreateSessionFromArray(
                Env, bytes, model.Length, options?.Handle ?? Handle.Null, out nint session));
            return session;
        }
    }

    private static void RequirePairs(string side, string[] names, nint[] values)
    {
        if (names.Length != values.Length)
        {
            throw new ArgumentException($"There are {names.Length} {side} names for {values.Length} values.");
        }
    }

    private void Execute(
        RunOptions? options,
        string[] inputNames,
        IEnumerable<OrtValue> inputValues,
        string[] outputNames,
        nint[] outputs)
    {
        using var borrowed = new BorrowedValues();
        nint[] inputs = borrowed.Borrow(inputValues);
        RequirePairs("input", inputNames, inputs);
        RequirePairs("output", outputNames, outputs);

        fixed (nint* results = outputs)
        {
            Check(Api.Run(
                Handle, options?.Handle ?? Handle.Null,
                inputNames, inputs, inputs.Length, outputNames, outputs.Length, results));
        }
    }

    private (string[] Names, Dictionary<string, NodeMetadata> Types) Describe(
        delegate* unmanaged<Handle, out nint, nint> getCount,
        delegate* unmanaged<Handle, nint, nint, out nint, nint> getName,
        delegate* unmanaged<Handle, nint, out nint, nint> getType)
    {
        Check(getCount(handle, out nint count));
        string[] names = new string[count];
        var types = new Dictionary<string, NodeMetadata>();
        for (int index = 0; index < count; index++)
        {
            Check(getName(handle, index, Allocator, out nint name));
            names[index] = Take(name);

            Check(getType(handle, index, out nint type));
            types[names[index]] = new NodeMetadata(type);
        }
        return (names, types);
    }
}
