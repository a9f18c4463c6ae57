using System.Buffers;
using System.Runtime.InteropServices;

namespace Ortolan.Native;

/// <summary>
/// Owns one object of the engine, and the managed memory that it may point into. Disposal frees
/// both at once or, if other threads are inside calls that use them, as the last of those returns.
/// </summary>
internal sealed unsafe class Handle : SafeHandle
{
    private readonly delegate* unmanaged<nint, void> release;
    private MemoryHandle pin;
    private volatile bool disposed;

    public Handle(nint pointer, delegate* unmanaged<nint, void> release, MemoryHandle pin = default)
        : base(invalidHandleValue: 0, ownsHandle: true)
    {
        this.release = release;
        this.pin = pin;
        SetHandle(pointer);
    }

    /// <summary>The null pointer, for an object that a call may omit.</summary>
    public static Handle Null { get; } = new(0, null);

    public override bool IsInvalid => handle == 0;

    /// <summary>Throws once disposed. IsClosed would stay false while other calls are running.</summary>
    public Handle OpenFor(object owner)
    {
        ObjectDisposedException.ThrowIf(disposed, owner);
        return this;
    }

    protected override void Dispose(bool disposing)
    {
        disposed = true;
        base.Dispose(disposing);
    }

    protected override bool ReleaseHandle()
    {
        release(handle);
        pin.Dispose();
        return true;
    }
}
