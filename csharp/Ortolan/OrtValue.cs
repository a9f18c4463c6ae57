using System.Buffers;
using System.Text;
using Ortolan.Native;
using static Ortolan.Native.Engine;

namespace Ortolan;

/// <summary>
/// A tensor, a sequence or a map. Its spans are views of its memory: use them only inside the
/// value's <c>using</c> scope, which keeps both disposal and the garbage collector away.
/// </summary>
public sealed unsafe class OrtValue : IDisposable
{
    private readonly Handle handle;

    internal OrtValue(nint value, MemoryHandle pin = default) => handle = new(value, Api.ReleaseValue, pin);

    /// <summary>False for an optional output that the model left empty.</summary>
    public bool HasValue
    {
        get
        {
            Check(Api.HasValue(Handle, out int present));
            return present != 0;
        }
    }

    public OnnxValueType OnnxType
    {
        get
        {
            Check(Api.GetValueType(Handle, out OnnxValueType type));
            return type;
        }
    }

    public bool IsTensor => OnnxType == OnnxValueType.ONNX_TYPE_TENSOR;

    internal Handle Handle => handle.OpenFor(this);

    /// <summary>Wraps an array without copying it. It stays pinned until the value is disposed.</summary>
    public static OrtValue CreateTensorValueFromMemory<T>(T[] data, long[] shape)
        where T : unmanaged
    {
        ArgumentNullException.ThrowIfNull(data);
        return CreateTensorValueFromMemory(data.AsMemory(), shape);
    }

    /// <summary>Wraps memory without copying it. It stays pinned until the value is disposed.</summary>
    public static OrtValue CreateTensorValueFromMemory<T>(Memory<T> memory, long[] shape)
        where T : unmanaged
    {
        TensorElementType type = ElementTypes.Of<T>();
        RequireElements(shape, memory.Length);

        MemoryHandle pin = memory.Pin();
        try
        {
            nint bytes = (nint)memory.Length * sizeof(T);
            Check(Api.CreateTensorWithDataAsOrtValue(
                CpuMemory, pin.Pointer, bytes, shape, shape.Length, type, out nint value));
            return new OrtValue(value, pin);
        }
        catch
        {
            pin.Dispose();
            throw;
        }
    }

    /// <summary>Allocates a tensor in native memory, for the caller or a run to fill.</summary>
    public static OrtValue CreateAllocatedTensorValue(TensorElementType elementType, long[] shape)
    {
        ArgumentNullException.ThrowIfNull(shape);
        Check(Api.CreateTensorAsOrtValue(Allocator, shape, shape.Length, elementType, out nint value));
        return new OrtValue(value);
    }

    /// <summary>Copies strings, in row-major order, into a new tensor.</summary>
    public static OrtValue CreateFromStringTensor(IEnumerable<string> strings, long[] shape)
    {
        string[] elements = CStrings(strings);
        RequireElements(shape, elements.Length);

        OrtValue tensor = CreateAllocatedTensorValue(TensorElementType.String, shape);
        try
        {
            Check(Api.FillStringTensor(tensor.Handle, elements, elements.Length));
            return tensor;
        }
        catch
        {
            tensor.Dispose();
            throw;
        }
    }

    /// <summary>Copies values into a sequence. The caller still owns them.</summary>
    public static OrtValue CreateSequence(IEnumerable<OrtValue> values) =>
        CreateContainer(OnnxValueType.ONNX_TYPE_SEQUENCE, values);

    /// <summary>Copies two tensors of equal length into a map. The caller still owns them.</summary>
    public static OrtValue CreateMap(OrtValue keys, OrtValue values) =>
        CreateContainer(OnnxValueType.ONNX_TYPE_MAP, [keys, values]);

    public OrtTensorTypeAndShapeInfo GetTensorTypeAndShape()
    {
        Check(Api.GetTensorTypeAndShape(Handle, out nint info));
        using var owner = new Handle(info, Api.ReleaseTensorTypeAndShapeInfo);
        return new OrtTensorTypeAndShapeInfo(info);
    }

    /// <summary>The elements in row-major order, in place. T must be the element type.</summary>
    public ReadOnlySpan<T> GetTensorDataAsSpan<T>()
        where T : unmanaged => GetTensorMutableDataAsSpan<T>();

    /// <inheritdoc cref="GetTensorDataAsSpan"/>
    public Span<T> GetTensorMutableDataAsSpan<T>()
        where T : unmanaged => View<T>(CountElementsOfType(ElementTypes.Of<T>()));

    /// <summary>The tensor's bytes in place, for types that .NET lacks, such as bfloat16.</summary>
    public Span<byte> GetTensorMutableRawData()
    {
        OrtTensorTypeAndShapeInfo info = GetTensorTypeAndShape();
        return View<byte>((info.ElementCount * ElementTypes.Bits(info.ElementDataType) + 7) / 8);
    }

    /// <summary>Copies the string at a row-major index.</summary>
    public string GetStringElement(int index)
    {
        ArgumentOutOfRangeException.ThrowIfNegative(index);
        Check(Api.GetStringTensorElementLength(Handle, index, out nint length));
        if (length == 0)
        {
            return "";
        }

        byte[] text = new byte[length];
        fixed (byte* bytes = text)
        {
            Check(Api.GetStringTensorElement(Handle, length, index, bytes));
        }
        return Encoding.UTF8.GetString(text);
    }

    public string[] GetStringTensorAsArray()
    {
        int count = checked((int)CountElementsOfType(TensorElementType.String));
        return Enumerable.Range(0, count).Select(GetStringElement).ToArray();
    }

    /// <summary>A sequence's length, or 2 for a map.</summary>
    public int GetValueCount()
    {
        Check(Api.GetValueCount(Handle, out nint count));
        return checked((int)count);
    }

    /// <summary>
    /// Copies a sequence's element into a value that the caller disposes. In a map, index 0 is the
    /// keys and 1 the values.
    /// </summary>
    public OrtValue GetValue(int index)
    {
        Check(Api.GetValue(Handle, index, Allocator, out nint part));
        return new OrtValue(part);
    }

    public void Dispose() => handle.Dispose();

    private static OrtValue CreateContainer(OnnxValueType type, IEnumerable<OrtValue> values)
    {
        using var borrowed = new BorrowedValues();
        nint[] parts = borrowed.Borrow(values);
        Check(Api.CreateValue(parts, parts.Length, type, out nint container));
        return new OrtValue(container);
    }

    private static void RequireElements(long[] shape, int count)
    {
        ArgumentNullException.ThrowIfNull(shape);
        if (shape.Any(size => size < 0) || OrtTensorTypeAndShapeInfo.CountElements(shape) != count)
        {
            throw new ArgumentException(
                $"The shape [{string.Join(',', shape)}] does not fit {count} elements.", nameof(shape));
        }
    }

    private long CountElementsOfType(TensorElementType expected)
    {
        OrtTensorTypeAndShapeInfo info = GetTensorTypeAndShape();
        return info.ElementDataType == expected
            ? info.ElementCount
            : throw new InvalidOperationException($"The tensor holds {info.ElementDataType}, not {expected}.");
    }

    private Span<T> View<T>(long length)
        where T : unmanaged
    {
        if (length > int.MaxValue)
        {
            throw new InvalidOperationException($"A span cannot hold {length} elements.");
        }

        Check(Api.GetTensorMutableData(Handle, out nint data));
        return new Span<T>((void*)data, (int)length);
    }
}
