namespace Ortolan;

/// <summary>A failure that the engine reported, with its message unchanged.</summary>
public sealed class OnnxRuntimeException(ErrorCode errorCode, string message) : Exception(message)
{
    public ErrorCode ErrorCode { get; } = errorCode;
}
