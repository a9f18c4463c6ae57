using static Ortolan.Native.Engine;

namespace Ortolan;

/// <summary>The element type and the shape of a tensor. It holds no native memory.</summary>
public sealed unsafe class OrtTensorTypeAndShapeInfo
{
    internal OrtTensorTypeAndShapeInfo(nint info)
    {
        Check(Api.GetTensorElementType(info, out TensorElementType type));
        ElementDataType = type;

        Check(Api.GetDimensionsCount(info, out nint rank));
        Shape = new long[rank];
        fixed (long* dimensions = Shape)
        {
            Check(Api.GetDimensions(info, dimensions, rank));
        }
    }

    public TensorElementType ElementDataType { get; }

    public long[] Shape { get; }

    public int DimensionsCount => Shape.Length;

    public long ElementCount => CountElements(Shape);

    internal static long CountElements(long[] shape) =>
        shape.Contains(0) ? 0 : shape.Aggregate(1L, (count, size) => checked(count * size));
}
