using System.Collections.ObjectModel;

namespace Ortolan;

/// <summary>A list that owns its items: disposing it disposes them all.</summary>
public interface IDisposableReadOnlyCollection<out T> : IReadOnlyList<T>, IDisposable;

internal sealed class DisposableCollection<T>(T[] items)
    : ReadOnlyCollection<T>(items), IDisposableReadOnlyCollection<T>
    where T : IDisposable
{
    public void Dispose()
    {
        foreach (T item in this)
        {
            item.Dispose();
        }
    }
}
