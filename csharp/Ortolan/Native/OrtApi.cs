using System.Runtime.InteropServices;

namespace Ortolan.Native;

/// <summary>
/// The slots of the C API's table that we use, each at eight times its number. A result of type
/// <c>nint</c> is a status for <see cref="Engine.Check"/>, but in GetErrorMessage. The runtime passes
/// strings as UTF-8, pins arrays, and holds a <see cref="Handle"/> open for the length of a call.
/// </summary>
[StructLayout(LayoutKind.Explicit)]
internal readonly unsafe struct OrtApi
{
    [FieldOffset(8 * 1)] public readonly delegate* unmanaged<nint, ErrorCode> GetErrorCode;
    [FieldOffset(8 * 2)] public readonly delegate* unmanaged<nint, nint> GetErrorMessage;
    [FieldOffset(8 * 3)] public readonly delegate* unmanaged<OrtLoggingLevel, string, out nint, nint> CreateEnv;
    [FieldOffset(8 * 7)] public readonly delegate* unmanaged<nint, string, Handle, out nint, nint> CreateSession;
    [FieldOffset(8 * 8)] public readonly delegate* unmanaged<nint, byte*, nint, Handle, out nint, nint> CreateSessionFromArray;
    [FieldOffset(8 * 9)] public readonly delegate* unmanaged<Handle, Handle, string[], nint[], nint, string[], nint, nint*, nint> Run;
    [FieldOffset(8 * 10)] public readonly delegate* unmanaged<out nint, nint> CreateSessionOptions;
    [FieldOffset(8 * 11)] public readonly delegate* unmanaged<Handle, string, nint> SetOptimizedModelFilePath;
    [FieldOffset(8 * 14)] public readonly delegate* unmanaged<Handle, string, nint> EnableProfiling;
    [FieldOffset(8 * 15)] public readonly delegate* unmanaged<Handle, nint> DisableProfiling;
    [FieldOffset(8 * 20)] public readonly delegate* unmanaged<Handle, string, nint> SetSessionLogId;
    [FieldOffset(8 * 22)] public readonly delegate* unmanaged<Handle, OrtLoggingLevel, nint> SetSessionLogSeverityLevel;
    [FieldOffset(8 * 23)] public readonly delegate* unmanaged<Handle, GraphOptimizationLevel, nint> SetSessionGraphOptimizationLevel;
    [FieldOffset(8 * 24)] public readonly delegate* unmanaged<Handle, int, nint> SetIntraOpNumThreads;
    [FieldOffset(8 * 25)] public readonly delegate* unmanaged<Handle, int, nint> SetInterOpNumThreads;
    [FieldOffset(8 * 30)] public readonly delegate* unmanaged<Handle, out nint, nint> SessionGetInputCount;
    [FieldOffset(8 * 31)] public readonly delegate* unmanaged<Handle, out nint, nint> SessionGetOutputCount;
    [FieldOffset(8 * 32)] public readonly delegate* unmanaged<Handle, out nint, nint> SessionGetOverridableInitializerCount;
    [FieldOffset(8 * 33)] public readonly delegate* unmanaged<Handle, nint, out nint, nint> SessionGetInputTypeInfo;
    [FieldOffset(8 * 34)] public readonly delegate* unmanaged<Handle, nint, out nint, nint> SessionGetOutputTypeInfo;
    [FieldOffset(8 * 35)] public readonly delegate* unmanaged<Handle, nint, out nint, nint> SessionGetOverridableInitializerTypeInfo;
    [FieldOffset(8 * 36)] public readonly delegate* unmanaged<Handle, nint, nint, out nint, nint> SessionGetInputName;
    [FieldOffset(8 * 37)] public readonly delegate* unmanaged<Handle, nint, nint, out nint, nint> SessionGetOutputName;
    [FieldOffset(8 * 38)] public readonly delegate* unmanaged<Handle, nint, nint, out nint, nint> SessionGetOverridableInitializerName;
    [FieldOffset(8 * 39)] public readonly delegate* unmanaged<out nint, nint> CreateRunOptions;
    [FieldOffset(8 * 41)] public readonly delegate* unmanaged<Handle, OrtLoggingLevel, nint> RunOptionsSetRunLogSeverityLevel;
    [FieldOffset(8 * 42)] public readonly delegate* unmanaged<Handle, string, nint> RunOptionsSetRunTag;
    [FieldOffset(8 * 46)] public readonly delegate* unmanaged<Handle, nint> RunOptionsSetTerminate;
    [FieldOffset(8 * 47)] public readonly delegate* unmanaged<Handle, nint> RunOptionsUnsetTerminate;
    [FieldOffset(8 * 48)] public readonly delegate* unmanaged<nint, long[], nint, TensorElementType, out nint, nint> CreateTensorAsOrtValue;
    [FieldOffset(8 * 49)] public readonly delegate* unmanaged<nint, void*, nint, long[], nint, TensorElementType, out nint, nint> CreateTensorWithDataAsOrtValue;
    [FieldOffset(8 * 51)] public readonly delegate* unmanaged<Handle, out nint, nint> GetTensorMutableData;
    [FieldOffset(8 * 52)] public readonly delegate* unmanaged<Handle, string[], nint, nint> FillStringTensor;
    [FieldOffset(8 * 55)] public readonly delegate* unmanaged<Handle, out nint, nint> CastTypeInfoToTensorInfo;
    [FieldOffset(8 * 56)] public readonly delegate* unmanaged<Handle, out OnnxValueType, nint> GetOnnxTypeFromTypeInfo;
    [FieldOffset(8 * 60)] public readonly delegate* unmanaged<nint, out TensorElementType, nint> GetTensorElementType;
    [FieldOffset(8 * 61)] public readonly delegate* unmanaged<nint, out nint, nint> GetDimensionsCount;
    [FieldOffset(8 * 62)] public readonly delegate* unmanaged<nint, long*, nint, nint> GetDimensions;
    [FieldOffset(8 * 63)] public readonly delegate* unmanaged<nint, nint*, nint, nint> GetSymbolicDimensions;
    [FieldOffset(8 * 65)] public readonly delegate* unmanaged<Handle, out nint, nint> GetTensorTypeAndShape;
    [FieldOffset(8 * 67)] public readonly delegate* unmanaged<Handle, out OnnxValueType, nint> GetValueType;
    [FieldOffset(8 * 69)] public readonly delegate* unmanaged<int, int, out nint, nint> CreateCpuMemoryInfo;
    [FieldOffset(8 * 76)] public readonly delegate* unmanaged<nint, nint, nint> AllocatorFree;
    [FieldOffset(8 * 78)] public readonly delegate* unmanaged<out nint, nint> GetAllocatorWithDefaultOptions;
    [FieldOffset(8 * 80)] public readonly delegate* unmanaged<Handle, int, nint, out nint, nint> GetValue;
    [FieldOffset(8 * 81)] public readonly delegate* unmanaged<Handle, out nint, nint> GetValueCount;
    [FieldOffset(8 * 82)] public readonly delegate* unmanaged<nint[], nint, OnnxValueType, out nint, nint> CreateValue;
    [FieldOffset(8 * 93)] public readonly delegate* unmanaged<nint, void> ReleaseStatus;
    [FieldOffset(8 * 95)] public readonly delegate* unmanaged<nint, void> ReleaseSession;
    [FieldOffset(8 * 96)] public readonly delegate* unmanaged<nint, void> ReleaseValue;
    [FieldOffset(8 * 97)] public readonly delegate* unmanaged<nint, void> ReleaseRunOptions;
    [FieldOffset(8 * 98)] public readonly delegate* unmanaged<nint, void> ReleaseTypeInfo;
    [FieldOffset(8 * 99)] public readonly delegate* unmanaged<nint, void> ReleaseTensorTypeAndShapeInfo;
    [FieldOffset(8 * 100)] public readonly delegate* unmanaged<nint, void> ReleaseSessionOptions;
    [FieldOffset(8 * 103)] public readonly delegate* unmanaged<Handle, out nint, nint> CastTypeInfoToMapTypeInfo;
    [FieldOffset(8 * 104)] public readonly delegate* unmanaged<Handle, out nint, nint> CastTypeInfoToSequenceTypeInfo;
    [FieldOffset(8 * 105)] public readonly delegate* unmanaged<nint, out TensorElementType, nint> GetMapKeyType;
    [FieldOffset(8 * 106)] public readonly delegate* unmanaged<nint, out nint, nint> GetMapValueType;
    [FieldOffset(8 * 107)] public readonly delegate* unmanaged<nint, out nint, nint> GetSequenceElementType;
    [FieldOffset(8 * 110)] public readonly delegate* unmanaged<Handle, nint, out nint, nint> SessionEndProfiling;
    [FieldOffset(8 * 111)] public readonly delegate* unmanaged<Handle, out nint, nint> SessionGetModelMetadata;
    [FieldOffset(8 * 112)] public readonly delegate* unmanaged<Handle, nint, out nint, nint> ModelMetadataGetProducerName;
    [FieldOffset(8 * 113)] public readonly delegate* unmanaged<Handle, nint, out nint, nint> ModelMetadataGetGraphName;
    [FieldOffset(8 * 114)] public readonly delegate* unmanaged<Handle, nint, out nint, nint> ModelMetadataGetDomain;
    [FieldOffset(8 * 115)] public readonly delegate* unmanaged<Handle, nint, out nint, nint> ModelMetadataGetDescription;
    [FieldOffset(8 * 116)] public readonly delegate* unmanaged<Handle, nint, string, out nint, nint> ModelMetadataLookupCustomMetadataMap;
    [FieldOffset(8 * 117)] public readonly delegate* unmanaged<Handle, out long, nint> ModelMetadataGetVersion;
    [FieldOffset(8 * 118)] public readonly delegate* unmanaged<nint, void> ReleaseModelMetadata;
    [FieldOffset(8 * 123)] public readonly delegate* unmanaged<Handle, nint, out nint, out long, nint> ModelMetadataGetCustomMetadataMapKeys;
    [FieldOffset(8 * 124)] public readonly delegate* unmanaged<Handle, string, long, nint> AddFreeDimensionOverrideByName;
    [FieldOffset(8 * 127)] public readonly delegate* unmanaged<Handle, nint, out nint, nint> GetStringTensorElementLength;
    [FieldOffset(8 * 128)] public readonly delegate* unmanaged<Handle, nint, nint, byte*, nint> GetStringTensorElement;
    [FieldOffset(8 * 130)] public readonly delegate* unmanaged<Handle, string, string, nint> AddSessionConfigEntry;
    [FieldOffset(8 * 158)] public readonly delegate* unmanaged<Handle, nint, out nint, nint> ModelMetadataGetGraphDescription;
    [FieldOffset(8 * 165)] public readonly delegate* unmanaged<Handle, string, string, nint> AddRunConfigEntry;
    [FieldOffset(8 * 192)] public readonly delegate* unmanaged<Handle, out int, nint> HasValue;
    [FieldOffset(8 * 250)] public readonly delegate* unmanaged<Handle, out nint, nint> CastTypeInfoToOptionalTypeInfo;
    [FieldOffset(8 * 251)] public readonly delegate* unmanaged<nint, out nint, nint> GetOptionalContainedTypeInfo;
}
