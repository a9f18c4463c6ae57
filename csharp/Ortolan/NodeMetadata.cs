using Ortolan.Native;
using static Ortolan.Native.Engine;

namespace Ortolan;

/// <summary>The type that a model declares for an input or an output.</summary>
public sealed unsafe class NodeMetadata
{
    private readonly NodeMetadata? contained;
    private readonly TensorElementType keyType;

    /// <summary>Reads an OrtTypeInfo, and releases it.</summary>
    internal NodeMetadata(nint typeInfo)
    {
        using var type = new Handle(typeInfo, Api.ReleaseTypeInfo);
        Check(Api.GetOnnxTypeFromTypeInfo(type, out OnnxValueType kind));
        OnnxValueType = kind;

        nint containedType = 0;
        switch (kind)
        {
            case OnnxValueType.ONNX_TYPE_TENSOR or OnnxValueType.ONNX_TYPE_SPARSETENSOR:
                Check(Api.CastTypeInfoToTensorInfo(type, out nint tensor));
                var info = new OrtTensorTypeAndShapeInfo(tensor);
                ElementDataType = info.ElementDataType;
                Dimensions = Array.ConvertAll(info.Shape, int.CreateSaturating);
                SymbolicDimensions = ReadSymbols(tensor, info.DimensionsCount);
                break;
            case OnnxValueType.ONNX_TYPE_SEQUENCE:
                Check(Api.CastTypeInfoToSequenceTypeInfo(type, out nint sequence));
                Check(Api.GetSequenceElementType(sequence, out containedType));
                break;
            case OnnxValueType.ONNX_TYPE_MAP:
                Check(Api.CastTypeInfoToMapTypeInfo(type, out nint map));
                Check(Api.GetMapKeyType(map, out keyType));
                Check(Api.GetMapValueType(map, out containedType));
                break;
            case OnnxValueType.ONNX_TYPE_OPTIONAL:
                Check(Api.CastTypeInfoToOptionalTypeInfo(type, out nint optional));
                Check(Api.GetOptionalContainedTypeInfo(optional, out containedType));
                break;
        }
        contained = containedType == 0 ? null : new NodeMetadata(containedType);
    }

    public OnnxValueType OnnxValueType { get; }

    public bool IsTensor => OnnxValueType == OnnxValueType.ONNX_TYPE_TENSOR;

    /// <summary>Undefined for anything but a tensor.</summary>
    public TensorElementType ElementDataType { get; }

    /// <summary>The element type in .NET, or null if there is none.</summary>
    public Type? ElementType => ElementTypes.ManagedType(ElementDataType);

    /// <summary>A tensor's shape, with -1 for each free dimension.</summary>
    public int[] Dimensions { get; } = [];

    /// <summary>A name for each dimension, empty where it has none.</summary>
    public string[] SymbolicDimensions { get; } = [];

    public SequenceMetadata AsSequenceMetadata() => new(ContainedIn(OnnxValueType.ONNX_TYPE_SEQUENCE));

    public MapMetadata AsMapMetadata() => new(keyType, ContainedIn(OnnxValueType.ONNX_TYPE_MAP));

    public OptionalMetadata AsOptionalMetadata() => new(ContainedIn(OnnxValueType.ONNX_TYPE_OPTIONAL));

    private static string[] ReadSymbols(nint tensor, int rank)
    {
        nint[] symbols = new nint[rank];
        fixed (nint* first = symbols)
        {
            Check(Api.GetSymbolicDimensions(tensor, first, rank));
        }
        return Array.ConvertAll(symbols, Read);
    }

    private NodeMetadata ContainedIn(OnnxValueType kind) =>
        OnnxValueType == kind && contained != null
            ? contained
            : throw new InvalidOperationException($"The type is {OnnxValueType}, not {kind}.");
}

public sealed record SequenceMetadata(NodeMetadata ElementMeta);

public sealed record MapMetadata(TensorElementType KeyDataType, NodeMetadata ValueMetadata);

public sealed record OptionalMetadata(NodeMetadata ElementMeta);
