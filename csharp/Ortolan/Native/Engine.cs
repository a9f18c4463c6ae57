using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

namespace Ortolan.Native;

/// <summary>The loaded library: its table, its process-wide objects, its statuses and strings.</summary>
internal static unsafe class Engine
{
    private const uint ApiVersion = 16;
    private const int DeviceAllocator = 0;
    private const int DefaultMemory = 0;

    // The runtime initializes these in order, on first use. They live as long as the process.
    private static readonly OrtApi* Table = LoadTable();
    public static readonly nint Env = CreateEnv();
    public static readonly nint Allocator = GetAllocator();
    public static readonly nint CpuMemory = CreateCpuMemory();

    public static ref readonly OrtApi Api => ref *Table;

    /// <summary>Releases a status and throws it, unless it stands for success.</summary>
    public static void Check(nint status)
    {
        if (status == 0)
        {
            return;
        }

        var error = new OnnxRuntimeException(Api.GetErrorCode(status), Read(Api.GetErrorMessage(status)));
        Api.ReleaseStatus(status);
        throw error;
    }

    /// <summary>Copies a string that the engine keeps.</summary>
    public static string Read(nint text) => Marshal.PtrToStringUTF8(text) ?? "";

    /// <summary>Copies a string that came from <see cref="Allocator"/>, and frees it.</summary>
    public static string Take(nint text)
    {
        string copy = Read(text);
        Free(text);
        return copy;
    }

    public static void Free(nint memory)
    {
        if (memory != 0)
        {
            Check(Api.AllocatorFree(Allocator, memory));
        }
    }

    /// <summary>Refuses a string that C would read only in part.</summary>
    public static string CString(string text, [CallerArgumentExpression(nameof(text))] string name = "")
    {
        ArgumentNullException.ThrowIfNull(text, name);
        return text.Contains('\0')
            ? throw new ArgumentException("The C API cannot carry a string with a null character.", name)
            : text;
    }

    public static string[] CStrings(
        IEnumerable<string> texts, [CallerArgumentExpression(nameof(texts))] string name = "")
    {
        ArgumentNullException.ThrowIfNull(texts, name);
        return texts.Select(text => CString(text, name)).ToArray();
    }

    [DllImport("libonnxruntime.so")]
    private static extern nint* OrtGetApiBase();

    private static OrtApi* LoadTable()
    {
        if (!Environment.Is64BitProcess)
        {
            throw new PlatformNotSupportedException("Ortolan for .NET needs a 64-bit process.");
        }

        var getApi = (delegate* unmanaged<uint, OrtApi*>)OrtGetApiBase()[0];
        OrtApi* table = getApi(ApiVersion);
        return table != null
            ? table
            : throw new NotSupportedException($"libonnxruntime.so lacks version {ApiVersion} of the C API.");
    }

    private static nint CreateEnv()
    {
        Check(Api.CreateEnv(OrtLoggingLevel.ORT_LOGGING_LEVEL_WARNING, "dotnet", out nint env));
        return env;
    }

    private static nint GetAllocator()
    {
        Check(Api.GetAllocatorWithDefaultOptions(out nint allocator));
        return allocator;
    }

    private static nint CreateCpuMemory()
    {
        Check(Api.CreateCpuMemoryInfo(DeviceAllocator, DefaultMemory, out nint memory));
        return memory;
    }
}
