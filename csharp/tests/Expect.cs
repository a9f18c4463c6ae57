using System.Runtime.CompilerServices;

/// <summary>Assertions, so that the tests need no framework.</summary>
internal static class Expect
{
    public static void That(bool holds, [CallerArgumentExpression(nameof(holds))] string claim = "")
    {
        if (!holds)
        {
            throw new Exception($"not true: {claim}");
        }
    }

    public static void Equal<T>(T expected, T found) =>
        That(Equals(expected, found), $"expected {expected}, found {found}");

    public static void Elements<T>(T[] expected, IEnumerable<T> found) =>
        That(
            expected.SequenceEqual(found),
            $"expected [{string.Join(',', expected)}], found [{string.Join(',', found)}]");

    public static TError Throws<TError>(Action action, string words = "")
        where TError : Exception
    {
        try
        {
            action();
        }
        catch (TError error)
        {
            That(error.Message.Contains(words), $"\"{error.Message}\" contains \"{words}\"");
            return error;
        }
        throw new Exception($"no {typeof(TError).Name} was thrown");
    }
}
