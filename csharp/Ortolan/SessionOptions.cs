using Ortolan.Native;
using static Ortolan.Native.Engine;

namespace Ortolan;

/// <summary>How to load a model. A session no longer needs its options once it is created.</summary>
public sealed unsafe class SessionOptions : IDisposable
{
    private readonly Handle handle;
    private int intraOpNumThreads;
    private int interOpNumThreads;
    private GraphOptimizationLevel graphOptimizationLevel = GraphOptimizationLevel.ORT_ENABLE_ALL;
    private string optimizedModelFilePath = "";
    private Precision precision = Precision.Default;
    private string logId = "";
    private OrtLoggingLevel logSeverityLevel = OrtLoggingLevel.ORT_LOGGING_LEVEL_WARNING;
    private bool enableProfiling;
    private string profileOutputPathPrefix = "onnxruntime_profile_";

    public SessionOptions()
    {
        Check(Api.CreateSessionOptions(out nint options));
        handle = new Handle(options, Api.ReleaseSessionOptions);
    }

    /// <summary>Threads that share one operator, the caller's included. Zero chooses a default.</summary>
    public int IntraOpNumThreads
    {
        get => intraOpNumThreads;
        set
        {
            Check(Api.SetIntraOpNumThreads(Handle, value));
            intraOpNumThreads = value;
        }
    }

    /// <summary>A tuning hint.</summary>
    public int InterOpNumThreads
    {
        get => interOpNumThreads;
        set
        {
            Check(Api.SetInterOpNumThreads(Handle, value));
            interOpNumThreads = value;
        }
    }

    public GraphOptimizationLevel GraphOptimizationLevel
    {
        get => graphOptimizationLevel;
        set
        {
            Check(Api.SetSessionGraphOptimizationLevel(Handle, value));
            graphOptimizationLevel = value;
        }
    }

    /// <summary>How far the arithmetic may go. Until it is set, ORTOLAN_PRECISION decides.</summary>
    public Precision Precision
    {
        get => precision;
        set
        {
            AddSessionConfigEntry("ortolan.precision", value switch
            {
                Precision.Strict => "strict",
                Precision.Default => "default",
                Precision.Fast => "fast",
                Precision.Fastest => "fastest",
                _ => throw new ArgumentOutOfRangeException(nameof(value), value, "The choices are Strict, Default, Fast and Fastest."),
            });
            precision = value;
        }
    }

    /// <summary>Where the session writes its simplified graph while it loads.</summary>
    public string OptimizedModelFilePath
    {
        get => optimizedModelFilePath;
        set
        {
            Check(Api.SetOptimizedModelFilePath(Handle, CString(value)));
            optimizedModelFilePath = value;
        }
    }

    public string LogId
    {
        get => logId;
        set
        {
            Check(Api.SetSessionLogId(Handle, CString(value)));
            logId = value;
        }
    }

    public OrtLoggingLevel LogSeverityLevel
    {
        get => logSeverityLevel;
        set
        {
            Check(Api.SetSessionLogSeverityLevel(Handle, value));
            logSeverityLevel = value;
        }
    }

    /// <summary>Records a Chrome trace, which <see cref="InferenceSession.EndProfiling"/> writes.</summary>
    public bool EnableProfiling
    {
        get => enableProfiling;
        set
        {
            Check(value ? Api.EnableProfiling(Handle, profileOutputPathPrefix) : Api.DisableProfiling(Handle));
            enableProfiling = value;
        }
    }

    /// <summary>The start of the trace's file name.</summary>
    public string ProfileOutputPathPrefix
    {
        get => profileOutputPathPrefix;
        set
        {
            profileOutputPathPrefix = CString(value);
            EnableProfiling = enableProfiling; // The engine takes the prefix only with the switch.
        }
    }

    internal Handle Handle => handle.OpenFor(this);

    /// <summary>Fixes every input dimension that has this symbolic name.</summary>
    public void AddFreeDimensionOverrideByName(string dimName, long dimValue) =>
        Check(Api.AddFreeDimensionOverrideByName(Handle, CString(dimName), dimValue));

    public void AddSessionConfigEntry(string configKey, string configValue) =>
        Check(Api.AddSessionConfigEntry(Handle, CString(configKey), CString(configValue)));

    public void Dispose() => handle.Dispose();
}
