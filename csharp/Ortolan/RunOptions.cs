using Ortolan.Native;
using static Ortolan.Native.Engine;

namespace Ortolan;

/// <summary>Settings of the runs that are given this object, and the means to cancel them.</summary>
public sealed unsafe class RunOptions : IDisposable
{
    private readonly Handle handle;
    private bool terminate;
    private string logId = "";
    private OrtLoggingLevel logSeverityLevel = OrtLoggingLevel.ORT_LOGGING_LEVEL_WARNING;

    public RunOptions()
    {
        Check(Api.CreateRunOptions(out nint options));
        handle = new Handle(options, Api.ReleaseRunOptions);
    }

    /// <summary>Set it, from any thread, to make runs fail until it is cleared.</summary>
    public bool Terminate
    {
        get => terminate;
        set
        {
            Check(value ? Api.RunOptionsSetTerminate(Handle) : Api.RunOptionsUnsetTerminate(Handle));
            terminate = value;
        }
    }

    public string LogId
    {
        get => logId;
        set
        {
            Check(Api.RunOptionsSetRunTag(Handle, CString(value)));
            logId = value;
        }
    }

    public OrtLoggingLevel LogSeverityLevel
    {
        get => logSeverityLevel;
        set
        {
            Check(Api.RunOptionsSetRunLogSeverityLevel(Handle, value));
            logSeverityLevel = value;
        }
    }

    internal Handle Handle => handle.OpenFor(this);

    public void AddRunConfigEntry(string configKey, string configValue) =>
        Check(Api.AddRunConfigEntry(Handle, CString(configKey), CString(configValue)));

    public void Dispose() => handle.Dispose();
}
