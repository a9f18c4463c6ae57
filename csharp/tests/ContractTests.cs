using System.Reflection;
using System.Runtime.InteropServices;
using System.Text.RegularExpressions;

/// <summary>Holds the package to the C header and to its own manual.</summary>
internal static class ContractTests
{
    public static void SlotsAgreeWithTheHeader()
    {
        string table = ReadHeader("ortolan/c_api/ort_api.h");
        string[] names = Captures(table, @"\(\*(\w+)\)[^;]*;");
        string[] parameters = Captures(table, @"\(\*\w+\)([^;]*);");

        FieldInfo[] slots = typeof(OrtValue).Assembly.GetType("Ortolan.Native.OrtApi")!.GetFields();
        That(slots.Length > 0);
        foreach (FieldInfo slot in slots)
        {
            int number = slot.GetCustomAttribute<FieldOffsetAttribute>()!.Value / nint.Size;
            Equal(
                (names[number], parameters[number].Split(',').Length),
                (slot.Name, slot.FieldType.GetFunctionPointerParameterTypes().Length));
        }
    }

    public static void EnumerationsAgreeWithTheHeader()
    {
        string header = ReadHeader("ortolan/c_api/enums.h");
        int InHeader(string name) => int.Parse(Captures(header, $@"\b{name} = (\d+)").Single());

        foreach (Type type in new[] { typeof(OnnxValueType), typeof(GraphOptimizationLevel), typeof(OrtLoggingLevel) })
        {
            Elements([.. Enum.GetNames(type).Select(InHeader)], Enum.GetValues(type).Cast<int>());
        }
        foreach (TensorElementType type in Enum.GetValues<TensorElementType>())
        {
            Equal(InHeader($"ONNX_TENSOR_ELEMENT_DATA_TYPE_{type}".ToUpperInvariant()), (int)type);
        }
    }

    /// <summary>check.sh compiles the page's C# blocks into Manual.Run.</summary>
    public static void TheManualPrintsWhatItShows()
    {
        string shown = string.Concat(Captures(File.ReadAllText("docs/csharp.md"), "```text\n([^`]*)```"));
        TextWriter console = Console.Out;
        using var printed = new StringWriter();
        Console.SetOut(printed);
        try
        {
            Manual.Run();
        }
        finally
        {
            Console.SetOut(console);
        }

        That(shown.Length > 0);
        Equal(shown, printed.ToString());
    }

    private static string ReadHeader(string name) =>
        Regex.Replace(File.ReadAllText($"include/{name}"), @"/\*.*?\*/", "", RegexOptions.Singleline);

    private static string[] Captures(string text, string pattern) =>
        [.. Regex.Matches(text, pattern).Select(match => match.Groups[1].Value)];
}
