using System.Text;

/// <summary>Writes tiny ONNX models. The numbers are those of the fields in onnx.proto.</summary>
internal static class Models
{
    public const string Digits = "demo/digits.onnx";

    /// <summary>A TypeProto: a vector of any length.</summary>
    public static byte[] Vector(TensorElementType element) =>
        Field(1, Field(1, (int)element), Field(2, Field(1, Field(2, "length"))));

    public static byte[] AnyShape(TensorElementType element) => Field(1, Field(1, (int)element));

    public static byte[] Sequence(byte[] element) => Field(4, Field(1, element));

    public static byte[] Map(TensorElementType key, TensorElementType value) =>
        Field(5, Field(1, (int)key), Field(2, AnyShape(value)));

    public static byte[] Optional(byte[] element) => Field(9, Field(1, element));

    /// <summary>An AttributeProto that lists strings.</summary>
    public static byte[] Strings(string name, params string[] values) =>
        [.. Field(1, name), .. Field(20, 8), .. values.SelectMany(value => Field(9, value))];

    /// <summary>y = op(x, ...), where x is each of the node's operands.</summary>
    public static byte[] OneNode(string op, byte[] input, byte[] output, int operands = 1, byte[]? attribute = null)
    {
        const string MachineLearning = "ai.onnx.ml";
        byte[] node =
        [
            .. Enumerable.Repeat("x", operands).SelectMany(name => Field(1, name)),
            .. Field(2, "y"),
            .. Field(3, "only"),
            .. Field(4, op),
            .. attribute == null ? [] : Field(5, attribute),
            .. Field(7, op is "ZipMap" or "DictVectorizer" ? MachineLearning : ""),
        ];
        byte[] graph =
        [
            .. Field(1, node),
            .. Field(2, "tiny"),
            .. Field(10, "one node"),
            .. Field(11, Field(1, "x"), Field(2, input)),
            .. Field(12, Field(1, "y"), Field(2, output)),
        ];
        return
        [
            .. Field(1, 9),
            .. Field(2, "tests"),
            .. Field(4, "examples"),
            .. Field(5, 3),
            .. Field(6, "a model"),
            .. Field(7, graph),
            .. Field(8, Field(2, 20)),
            .. Field(8, Field(1, MachineLearning), Field(2, 3)),
            .. Field(14, Field(1, "clé"), Field(2, "värde")),
        ];
    }

    /// <summary>A session of one node whose input and output are vectors of one type.</summary>
    public static InferenceSession Open(string op, TensorElementType type, int operands = 1) =>
        new(OneNode(op, Vector(type), Vector(type), operands));

    public static OrtValue Tensor<T>(params T[] elements)
        where T : unmanaged => OrtValue.CreateTensorValueFromMemory(elements, [elements.Length]);

    /// <summary>Runs a model of one input and one output.</summary>
    public static OrtValue Apply(this InferenceSession session, OrtValue input, RunOptions? options = null) =>
        session.Run(options, session.InputNames, [input], session.OutputNames).Single();

    public static T[] ToArray<T>(this OrtValue tensor)
        where T : unmanaged => tensor.GetTensorDataAsSpan<T>().ToArray();

    private static byte[] Varint(int value) =>
        value < 0x80 ? [(byte)value] : [(byte)(value | 0x80), .. Varint(value >> 7)];

    private static byte[] Field(int number, int value) => [.. Varint(number << 3), .. Varint(value)];

    private static byte[] Field(int number, string text) => Field(number, Encoding.UTF8.GetBytes(text));

    private static byte[] Field(int number, params byte[][] parts) =>
        [.. Varint(number << 3 | 2), .. Varint(parts.Sum(part => part.Length)), .. parts.SelectMany(part => part)];
}
