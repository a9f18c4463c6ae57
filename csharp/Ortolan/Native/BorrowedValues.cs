namespace Ortolan.Native;

/// <summary>Holds values open while the engine reads an array of pointers to them.</summary>
internal sealed class BorrowedValues : IDisposable
{
    private readonly List<Handle> handles = [];

    public nint[] Borrow(IEnumerable<OrtValue> values) => values.Select(Borrow).ToArray();

    public void Dispose()
    {
        handles.ForEach(handle => handle.DangerousRelease());
        handles.Clear();
    }

    private nint Borrow(OrtValue value)
    {
        ArgumentNullException.ThrowIfNull(value);
        Handle handle = value.Handle;
        bool added = false;
        handle.DangerousAddRef(ref added);
        handles.Add(handle);
        return handle.DangerousGetHandle();
    }
}
