using Ortolan.Native;
using static Ortolan.Native.Engine;

namespace Ortolan;

/// <summary>What a model says about itself. It holds no native memory.</summary>
public sealed unsafe class ModelMetadata
{
    internal ModelMetadata(Handle session)
    {
        Check(Api.SessionGetModelMetadata(session, out nint pointer));
        using var metadata = new Handle(pointer, Api.ReleaseModelMetadata);

        ProducerName = ReadText(metadata, Api.ModelMetadataGetProducerName);
        GraphName = ReadText(metadata, Api.ModelMetadataGetGraphName);
        Domain = ReadText(metadata, Api.ModelMetadataGetDomain);
        Description = ReadText(metadata, Api.ModelMetadataGetDescription);
        GraphDescription = ReadText(metadata, Api.ModelMetadataGetGraphDescription);
        CustomMetadataMap = ReadCustomEntries(metadata);

        Check(Api.ModelMetadataGetVersion(metadata, out long version));
        Version = version;
    }

    public string ProducerName { get; }

    public string GraphName { get; }

    public string Domain { get; }

    public string Description { get; }

    public string GraphDescription { get; }

    public long Version { get; }

    public IReadOnlyDictionary<string, string> CustomMetadataMap { get; }

    private static string ReadText(Handle metadata, delegate* unmanaged<Handle, nint, out nint, nint> get)
    {
        Check(get(metadata, Allocator, out nint text));
        return Take(text);
    }

    private static Dictionary<string, string> ReadCustomEntries(Handle metadata)
    {
        Check(Api.ModelMetadataGetCustomMetadataMapKeys(metadata, Allocator, out nint array, out long count));
        string[] keys = Array.ConvertAll(new Span<nint>((void*)array, (int)count).ToArray(), Take);
        Free(array);

        var entries = new Dictionary<string, string>();
        foreach (string key in keys)
        {
            Check(Api.ModelMetadataLookupCustomMetadataMap(metadata, Allocator, key, out nint value));
            entries[key] = Take(value);
        }
        return entries;
    }
}
