namespace Ortolan;

/// <summary>Pairs the engine's element types with those of .NET.</summary>
internal static class ElementTypes
{
    private static readonly Dictionary<Type, TensorElementType> ByManagedType = new()
    {
        [typeof(float)] = TensorElementType.Float,
        [typeof(double)] = TensorElementType.Double,
        [typeof(Half)] = TensorElementType.Float16,
        [typeof(sbyte)] = TensorElementType.Int8,
        [typeof(short)] = TensorElementType.Int16,
        [typeof(int)] = TensorElementType.Int32,
        [typeof(long)] = TensorElementType.Int64,
        [typeof(byte)] = TensorElementType.UInt8,
        [typeof(ushort)] = TensorElementType.UInt16,
        [typeof(uint)] = TensorElementType.UInt32,
        [typeof(ulong)] = TensorElementType.UInt64,
        [typeof(bool)] = TensorElementType.Bool,
        [typeof(string)] = TensorElementType.String,
    };

    public static TensorElementType Of<T>() =>
        ByManagedType.TryGetValue(typeof(T), out TensorElementType type)
            ? type
            : throw new NotSupportedException($"No tensor has elements of type {typeof(T)}.");

    public static Type? ManagedType(TensorElementType type) =>
        ByManagedType.FirstOrDefault(pair => pair.Value == type).Key;

    public static int Bits(TensorElementType type) => type switch
    {
        TensorElementType.UInt2 or TensorElementType.Int2 => 2,
        TensorElementType.UInt4 or TensorElementType.Int4 or TensorElementType.Float4E2M1 => 4,
        TensorElementType.UInt8 or TensorElementType.Int8 or TensorElementType.Bool => 8,
        >= TensorElementType.Float8E4M3FN and <= TensorElementType.Float8E5M2FNUZ => 8,
        TensorElementType.Float8E8M0 => 8,
        TensorElementType.UInt16 or TensorElementType.Int16 => 16,
        TensorElementType.Float16 or TensorElementType.BFloat16 => 16,
        TensorElementType.UInt32 or TensorElementType.Int32 or TensorElementType.Float => 32,
        TensorElementType.UInt64 or TensorElementType.Int64 or TensorElementType.Double => 64,
        TensorElementType.Complex64 => 64,
        TensorElementType.Complex128 => 128,
        _ => throw new InvalidOperationException($"Elements of type {type} have no fixed size."),
    };
}
