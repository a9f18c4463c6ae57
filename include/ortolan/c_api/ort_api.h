/* The table of functions. ortolan/c_api.h has the rules that hold for all of them. */

#ifndef ORTOLAN_C_API_ORT_API_H_
#define ORTOLAN_C_API_ORT_API_H_

#include "ortolan/c_api/compile_api.h"
#include "ortolan/c_api/custom_op.h"
#include "ortolan/c_api/enums.h"
#include "ortolan/c_api/types.h"

#ifdef __cplusplus
extern "C" {
#endif

/** Every function of the API, in the order of the ABI. */
struct OrtApi {
  /* ---- Statuses (slot 0) --------------------------------------------------------------------- */

  /** Makes a status, for custom operators and callbacks to report a failure. Copies the message. */
  OrtStatus* (*CreateStatus)(OrtErrorCode code, const char* message);
  OrtErrorCode (*GetErrorCode)(const OrtStatus* status);

  /** The text lives as long as the status. */
  const char* (*GetErrorMessage)(const OrtStatus* status);

  /* ---- Environment (slot 3) ------------------------------------------------------------------ */

  /** Returns the process's one environment, creating it on first use. Each call takes a reference.
   */
  OrtStatus* (*CreateEnv)(OrtLoggingLevel level, const char* log_id, OrtEnv** out);

  /** As CreateEnv, with log messages sent to `logging_function` instead of standard error. */
  OrtStatus* (*CreateEnvWithCustomLogger)(OrtLoggingFunction logging_function, void* logger_param,
                                          OrtLoggingLevel level, const char* log_id, OrtEnv** out);

  /** Both succeed and do nothing: Ortolan sends nothing anywhere. */
  OrtStatus* (*EnableTelemetryEvents)(const OrtEnv* env);
  OrtStatus* (*DisableTelemetryEvents)(const OrtEnv* env);

  /* ---- Loading and running (slot 7) ---------------------------------------------------------- */

  /** Loads an ONNX file. `options` may be null, and may be released once the call returns. */
  OrtStatus* (*CreateSession)(const OrtEnv* env, const char* model_path,
                              const OrtSessionOptions* options, OrtSession** out);

  /** Loads a model from memory. The buffer may be freed once the call returns. */
  OrtStatus* (*CreateSessionFromArray)(const OrtEnv* env, const void* data, size_t length,
                                       const OrtSessionOptions* options, OrtSession** out);

  /** Computes the named outputs. A null entry of `outputs` receives a new value that the caller
   *  releases; any other entry is a preallocated tensor to fill. `run_options` may be null.
   *  Several threads may run one session at once. */
  OrtStatus* (*Run)(OrtSession* session, const OrtRunOptions* run_options,
                    const char* const* input_names, const OrtValue* const* inputs,
                    size_t input_count, const char* const* output_names, size_t output_count,
                    OrtValue** outputs);

  /* ---- Session options (slot 10) ------------------------------------------------------------- */

  OrtStatus* (*CreateSessionOptions)(OrtSessionOptions** options);

  /** Makes the session write its simplified graph to this path while it loads. */
  OrtStatus* (*SetOptimizedModelFilePath)(OrtSessionOptions* options, const char* path);
  OrtStatus* (*CloneSessionOptions)(const OrtSessionOptions* in_options,
                                    OrtSessionOptions** out_options);

  /** A tuning hint: results are the same in both modes. */
  OrtStatus* (*SetSessionExecutionMode)(OrtSessionOptions* options, ExecutionMode execution_mode);

  /** Records a Chrome trace in a file whose name starts with the prefix. See SessionEndProfiling.
   */
  OrtStatus* (*EnableProfiling)(OrtSessionOptions* options, const char* prefix);
  OrtStatus* (*DisableProfiling)(OrtSessionOptions* options);

  /** Tuning hints about memory reuse. */
  OrtStatus* (*EnableMemPattern)(OrtSessionOptions* options);
  OrtStatus* (*DisableMemPattern)(OrtSessionOptions* options);
  OrtStatus* (*EnableCpuMemArena)(OrtSessionOptions* options);
  OrtStatus* (*DisableCpuMemArena)(OrtSessionOptions* options);

  /** The tag and the thresholds of this session's log messages. */
  OrtStatus* (*SetSessionLogId)(OrtSessionOptions* options, const char* log_id);
  OrtStatus* (*SetSessionLogVerbosityLevel)(OrtSessionOptions* options, int level);
  OrtStatus* (*SetSessionLogSeverityLevel)(OrtSessionOptions* options, int level);

  /** The default is ORT_ENABLE_ALL. */
  OrtStatus* (*SetSessionGraphOptimizationLevel)(OrtSessionOptions* options,
                                                 GraphOptimizationLevel level);

  /** Threads that share the work of one operator, the caller's included. Zero chooses a default. */
  OrtStatus* (*SetIntraOpNumThreads)(OrtSessionOptions* options, int threads);

  /** A tuning hint for ORT_PARALLEL. */
  OrtStatus* (*SetInterOpNumThreads)(OrtSessionOptions* options, int threads);

  /* ---- Registering custom operators (slot 26) ------------------------------------------------ */

  /** A domain groups operators under one name. It and they must outlive the sessions that use
   *  them. */
  OrtStatus* (*CreateCustomOpDomain)(const char* domain, OrtCustomOpDomain** out);
  OrtStatus* (*CustomOpDomain_Add)(OrtCustomOpDomain* custom_op_domain, const OrtCustomOp* op);
  OrtStatus* (*AddCustomOpDomain)(OrtSessionOptions* options, OrtCustomOpDomain* custom_op_domain);

  /** Loads a library and calls its RegisterCustomOps. The caller closes the handle with dlclose. */
  OrtStatus* (*RegisterCustomOpsLibrary)(OrtSessionOptions* options, const char* library_path,
                                         void** library_handle);

  /* ---- A session's inputs and outputs (slot 30) ---------------------------------------------- */

  /** Inputs that have a default value are not counted here but as overridable initializers. */
  OrtStatus* (*SessionGetInputCount)(const OrtSession* session, size_t* out);
  OrtStatus* (*SessionGetOutputCount)(const OrtSession* session, size_t* out);
  OrtStatus* (*SessionGetOverridableInitializerCount)(const OrtSession* session, size_t* out);

  /** The caller releases the type with ReleaseTypeInfo. */
  OrtStatus* (*SessionGetInputTypeInfo)(const OrtSession* session, size_t index,
                                        OrtTypeInfo** type_info);
  OrtStatus* (*SessionGetOutputTypeInfo)(const OrtSession* session, size_t index,
                                         OrtTypeInfo** type_info);
  OrtStatus* (*SessionGetOverridableInitializerTypeInfo)(const OrtSession* session, size_t index,
                                                         OrtTypeInfo** type_info);

  /** The caller frees the name through `allocator`. */
  OrtStatus* (*SessionGetInputName)(const OrtSession* session, size_t index,
                                    OrtAllocator* allocator, char** value);
  OrtStatus* (*SessionGetOutputName)(const OrtSession* session, size_t index,
                                     OrtAllocator* allocator, char** value);
  OrtStatus* (*SessionGetOverridableInitializerName)(const OrtSession* session, size_t index,
                                                     OrtAllocator* allocator, char** value);

  /* ---- Run options (slot 39) ----------------------------------------------------------------- */

  OrtStatus* (*CreateRunOptions)(OrtRunOptions** out);
  OrtStatus* (*RunOptionsSetRunLogVerbosityLevel)(OrtRunOptions* options, int level);
  OrtStatus* (*RunOptionsSetRunLogSeverityLevel)(OrtRunOptions* options, int level);
  OrtStatus* (*RunOptionsSetRunTag)(OrtRunOptions* options, const char* run_tag);
  OrtStatus* (*RunOptionsGetRunLogVerbosityLevel)(const OrtRunOptions* options, int* level);
  OrtStatus* (*RunOptionsGetRunLogSeverityLevel)(const OrtRunOptions* options, int* level);

  /** The text lives until the tag changes or the options are released. */
  OrtStatus* (*RunOptionsGetRunTag)(const OrtRunOptions* options, const char** run_tag);

  /** Cancels, from any thread, the runs that use these options, until the flag is unset. */
  OrtStatus* (*RunOptionsSetTerminate)(OrtRunOptions* options);
  OrtStatus* (*RunOptionsUnsetTerminate)(OrtRunOptions* options);

  /* ---- Tensors (slot 48) --------------------------------------------------------------------- */

  /** Allocates a dense, row-major tensor. */
  OrtStatus* (*CreateTensorAsOrtValue)(OrtAllocator* allocator, const int64_t* shape, size_t rank,
                                       ONNXTensorElementDataType type, OrtValue** out);

  /** Wraps the caller's buffer, which must outlive the value. Its length is in bytes. */
  OrtStatus* (*CreateTensorWithDataAsOrtValue)(const OrtMemoryInfo* info, void* data,
                                               size_t data_length, const int64_t* shape,
                                               size_t rank, ONNXTensorElementDataType type,
                                               OrtValue** out);
  OrtStatus* (*IsTensor)(const OrtValue* value, int* out);

  /** The address of a tensor's first element. Not for string tensors. */
  OrtStatus* (*GetTensorMutableData)(OrtValue* value, void** out);

  /** Copies one null-terminated string into each element. */
  OrtStatus* (*FillStringTensor)(OrtValue* value, const char* const* strings, size_t count);

  /** The total length of all strings, in bytes, without terminators. */
  OrtStatus* (*GetStringTensorDataLength)(const OrtValue* value, size_t* length);

  /** Copies all strings end to end, without terminators, and gives the offset of each. */
  OrtStatus* (*GetStringTensorContent)(const OrtValue* value, void* text, size_t length,
                                       size_t* offsets, size_t offset_count);

  /* ---- Types and shapes (slot 55) ------------------------------------------------------------ */

  /** A view that lives as long as `type_info`; null if the type is not a tensor. */
  OrtStatus* (*CastTypeInfoToTensorInfo)(const OrtTypeInfo* type_info,
                                         const OrtTensorTypeAndShapeInfo** out);
  OrtStatus* (*GetOnnxTypeFromTypeInfo)(const OrtTypeInfo* type_info, ONNXType* out);
  OrtStatus* (*CreateTensorTypeAndShapeInfo)(OrtTensorTypeAndShapeInfo** out);
  OrtStatus* (*SetTensorElementType)(OrtTensorTypeAndShapeInfo* info,
                                     ONNXTensorElementDataType type);
  OrtStatus* (*SetDimensions)(OrtTensorTypeAndShapeInfo* info, const int64_t* dimensions,
                              size_t rank);
  OrtStatus* (*GetTensorElementType)(const OrtTensorTypeAndShapeInfo* info,
                                     ONNXTensorElementDataType* out);
  OrtStatus* (*GetDimensionsCount)(const OrtTensorTypeAndShapeInfo* info, size_t* out);

  /** A dimension that is not fixed reads as -1. */
  OrtStatus* (*GetDimensions)(const OrtTensorTypeAndShapeInfo* info, int64_t* dimensions,
                              size_t rank);

  /** One name for each dimension, empty where it has none. The names live as long as `info`. */
  OrtStatus* (*GetSymbolicDimensions)(const OrtTensorTypeAndShapeInfo* info, const char* names[],
                                      size_t rank);
  OrtStatus* (*GetTensorShapeElementCount)(const OrtTensorTypeAndShapeInfo* info, size_t* out);

  /** The caller releases the results of these two. */
  OrtStatus* (*GetTensorTypeAndShape)(const OrtValue* value, OrtTensorTypeAndShapeInfo** out);
  OrtStatus* (*GetTypeInfo)(const OrtValue* value, OrtTypeInfo** out);
  OrtStatus* (*GetValueType)(const OrtValue* value, ONNXType* out);

  /* ---- Memory (slot 68) ---------------------------------------------------------------------- */

  OrtStatus* (*CreateMemoryInfo)(const char* name, OrtAllocatorType type, int id,
                                 OrtMemType mem_type, OrtMemoryInfo** out);

  /** Describes ordinary memory, as CreateTensorWithDataAsOrtValue needs. */
  OrtStatus* (*CreateCpuMemoryInfo)(OrtAllocatorType type, OrtMemType mem_type,
                                    OrtMemoryInfo** out);

  /** Gives 0 if the two are equal, and -1 otherwise. */
  OrtStatus* (*CompareMemoryInfo)(const OrtMemoryInfo* info1, const OrtMemoryInfo* info2, int* out);
  OrtStatus* (*MemoryInfoGetName)(const OrtMemoryInfo* pointer, const char** out);
  OrtStatus* (*MemoryInfoGetId)(const OrtMemoryInfo* pointer, int* out);
  OrtStatus* (*MemoryInfoGetMemType)(const OrtMemoryInfo* pointer, OrtMemType* out);
  OrtStatus* (*MemoryInfoGetType)(const OrtMemoryInfo* pointer, OrtAllocatorType* out);
  OrtStatus* (*AllocatorAlloc)(OrtAllocator* allocator, size_t size, void** out);
  OrtStatus* (*AllocatorFree)(OrtAllocator* allocator, void* pointer);
  OrtStatus* (*AllocatorGetInfo)(const OrtAllocator* allocator, const OrtMemoryInfo** out);

  /** A process-wide allocator. Never release it. */
  OrtStatus* (*GetAllocatorWithDefaultOptions)(OrtAllocator** out);

  /** Fixes every input dimension that has this denotation, such as "DATA_BATCH". */
  OrtStatus* (*AddFreeDimensionOverride)(OrtSessionOptions* options, const char* denotation,
                                         int64_t size);

  /* ---- Sequences and maps (slot 80) ---------------------------------------------------------- */

  /** Gives a sequence's element as a new value. In a map, index 0 is the keys and 1 the values. */
  OrtStatus* (*GetValue)(const OrtValue* value, int index, OrtAllocator* allocator, OrtValue** out);

  /** A sequence's length, or 2 for a map. */
  OrtStatus* (*GetValueCount)(const OrtValue* value, size_t* out);

  /** Builds a sequence from its elements, or a map from a tensor of keys and one of values. */
  OrtStatus* (*CreateValue)(const OrtValue* const* in, size_t num_values, ONNXType value_type,
                            OrtValue** out);

  /** Values of a type that was compiled into the engine. */
  OrtStatus* (*CreateOpaqueValue)(const char* domain_name, const char* type_name,
                                  const void* data_container, size_t data_container_size,
                                  OrtValue** out);
  OrtStatus* (*GetOpaqueValue)(const char* domain_name, const char* type_name, const OrtValue* in,
                               void* data_container, size_t data_container_size);

  /* ---- Inside a custom operator (slot 85) ---------------------------------------------------- */

  /** Attributes of the node, by name. */
  OrtStatus* (*KernelInfoGetAttribute_float)(const OrtKernelInfo* info, const char* name,
                                             float* out);
  OrtStatus* (*KernelInfoGetAttribute_int64)(const OrtKernelInfo* info, const char* name,
                                             int64_t* out);

  /** With a null `out`, only sets `*size`, which counts the terminator. Every function that takes
   *  a buffer and a `size_t* size` answers such a query. */
  OrtStatus* (*KernelInfoGetAttribute_string)(const OrtKernelInfo* info, const char* name,
                                              char* out, size_t* size);
  OrtStatus* (*KernelContext_GetInputCount)(const OrtKernelContext* context, size_t* out);
  OrtStatus* (*KernelContext_GetOutputCount)(const OrtKernelContext* context, size_t* out);

  /** The input is borrowed; it is null if the node omits it. */
  OrtStatus* (*KernelContext_GetInput)(const OrtKernelContext* context, size_t index,
                                       const OrtValue** out);

  /** Allocates an output with this shape. The engine owns it. */
  OrtStatus* (*KernelContext_GetOutput)(OrtKernelContext* context, size_t index,
                                        const int64_t* dimensions, size_t rank, OrtValue** out);

  /* ---- Releasing (slot 92) ------------------------------------------------------------------- */

  /** Every Release function accepts null. */
  void (*ReleaseEnv)(OrtEnv* object);
  void (*ReleaseStatus)(OrtStatus* object);
  void (*ReleaseMemoryInfo)(OrtMemoryInfo* object);
  void (*ReleaseSession)(OrtSession* object);
  void (*ReleaseValue)(OrtValue* object);
  void (*ReleaseRunOptions)(OrtRunOptions* object);
  void (*ReleaseTypeInfo)(OrtTypeInfo* object);
  void (*ReleaseTensorTypeAndShapeInfo)(OrtTensorTypeAndShapeInfo* object);
  void (*ReleaseSessionOptions)(OrtSessionOptions* object);
  void (*ReleaseCustomOpDomain)(OrtCustomOpDomain* object);

  /* ---- Types of maps and sequences (slot 102) ------------------------------------------------ */

  OrtStatus* (*GetDenotationFromTypeInfo)(const OrtTypeInfo* type_info,
                                          const char** const denotation, size_t* length);

  /** Views that live as long as `type_info`; null if the type is of another kind. */
  OrtStatus* (*CastTypeInfoToMapTypeInfo)(const OrtTypeInfo* type_info, const OrtMapTypeInfo** out);
  OrtStatus* (*CastTypeInfoToSequenceTypeInfo)(const OrtTypeInfo* type_info,
                                               const OrtSequenceTypeInfo** out);
  OrtStatus* (*GetMapKeyType)(const OrtMapTypeInfo* map_type_info, ONNXTensorElementDataType* out);

  /** The caller releases the results of these two. */
  OrtStatus* (*GetMapValueType)(const OrtMapTypeInfo* map_type_info, OrtTypeInfo** type_info);
  OrtStatus* (*GetSequenceElementType)(const OrtSequenceTypeInfo* sequence_type_info,
                                       OrtTypeInfo** type_info);
  void (*ReleaseMapTypeInfo)(OrtMapTypeInfo* object);
  void (*ReleaseSequenceTypeInfo)(OrtSequenceTypeInfo* object);

  /* ---- Profiling and metadata (slot 110) ----------------------------------------------------- */

  /** Writes the trace that EnableProfiling began, and gives the file's name. */
  OrtStatus* (*SessionEndProfiling)(OrtSession* session, OrtAllocator* allocator, char** out);
  OrtStatus* (*SessionGetModelMetadata)(const OrtSession* session, OrtModelMetadata** out);

  /** The caller frees these strings through `allocator`. */
  OrtStatus* (*ModelMetadataGetProducerName)(const OrtModelMetadata* metadata,
                                             OrtAllocator* allocator, char** value);
  OrtStatus* (*ModelMetadataGetGraphName)(const OrtModelMetadata* metadata, OrtAllocator* allocator,
                                          char** value);
  OrtStatus* (*ModelMetadataGetDomain)(const OrtModelMetadata* metadata, OrtAllocator* allocator,
                                       char** value);
  OrtStatus* (*ModelMetadataGetDescription)(const OrtModelMetadata* metadata,
                                            OrtAllocator* allocator, char** value);

  /** Gives null if the key is absent. */
  OrtStatus* (*ModelMetadataLookupCustomMetadataMap)(const OrtModelMetadata* metadata,
                                                     OrtAllocator* allocator, const char* key,
                                                     char** value);
  OrtStatus* (*ModelMetadataGetVersion)(const OrtModelMetadata* metadata, int64_t* value);
  void (*ReleaseModelMetadata)(OrtModelMetadata* object);

  /* ---- Shared thread pools (slot 119) -------------------------------------------------------- */

  /** Creates the environment with a pool for the sessions that call DisablePerSessionThreads. */
  OrtStatus* (*CreateEnvWithGlobalThreadPools)(OrtLoggingLevel level, const char* log_id,
                                               const OrtThreadingOptions* options, OrtEnv** out);
  OrtStatus* (*DisablePerSessionThreads)(OrtSessionOptions* options);
  OrtStatus* (*CreateThreadingOptions)(OrtThreadingOptions** out);
  void (*ReleaseThreadingOptions)(OrtThreadingOptions* object);

  /* ---- Keys, free dimensions and providers (slot 123) ---------------------------------------- */

  /** The caller frees each key, and then the array, through `allocator`. */
  OrtStatus* (*ModelMetadataGetCustomMetadataMapKeys)(const OrtModelMetadata* metadata,
                                                      OrtAllocator* allocator, char*** keys,
                                                      int64_t* count);

  /** Fixes every input dimension that has this symbolic name. */
  OrtStatus* (*AddFreeDimensionOverrideByName)(OrtSessionOptions* options, const char* name,
                                               int64_t size);

  /** The caller passes both results to ReleaseAvailableProviders. */
  OrtStatus* (*GetAvailableProviders)(char*** out, int* provider_length);
  OrtStatus* (*ReleaseAvailableProviders)(char** pointer, int providers_length);

  /* ---- Single strings (slot 127) ------------------------------------------------------------- */

  /** Lengths are in bytes, and no terminator is counted or written. */
  OrtStatus* (*GetStringTensorElementLength)(const OrtValue* value, size_t index, size_t* out);
  OrtStatus* (*GetStringTensorElement)(const OrtValue* value, size_t length, size_t index,
                                       void* text);
  OrtStatus* (*FillStringTensorElement)(OrtValue* value, const char* text, size_t index);

  /* ---- Configuration and allocators (slot 130) ----------------------------------------------- */

  /** Sets a configuration key, such as "session.intra_op.allow_spinning". */
  OrtStatus* (*AddSessionConfigEntry)(OrtSessionOptions* options, const char* key,
                                      const char* value);
  OrtStatus* (*CreateAllocator)(const OrtSession* session, const OrtMemoryInfo* memory_info,
                                OrtAllocator** out);
  void (*ReleaseAllocator)(OrtAllocator* object);

  /* ---- Bound inputs and outputs (slot 133) --------------------------------------------------- */

  /** Runs with the values of a binding, which a loop sets up once and reuses. */
  OrtStatus* (*RunWithBinding)(OrtSession* session, const OrtRunOptions* run_options,
                               const OrtIoBinding* binding);
  OrtStatus* (*CreateIoBinding)(OrtSession* session, OrtIoBinding** out);
  void (*ReleaseIoBinding)(OrtIoBinding* object);
  OrtStatus* (*BindInput)(OrtIoBinding* binding, const char* name, const OrtValue* value);

  /** Binds a preallocated tensor. */
  OrtStatus* (*BindOutput)(OrtIoBinding* binding, const char* name, const OrtValue* value);

  /** Asks for an output and leaves its allocation to the engine. */
  OrtStatus* (*BindOutputToDevice)(OrtIoBinding* binding, const char* name,
                                   const OrtMemoryInfo* memory_info);

  /** The names lie end to end in `buffer`. The caller frees both arrays through `allocator`. */
  OrtStatus* (*GetBoundOutputNames)(const OrtIoBinding* binding, OrtAllocator* allocator,
                                    char** buffer, size_t** lengths, size_t* count);

  /** The caller releases each value, and frees the array through `allocator`. */
  OrtStatus* (*GetBoundOutputValues)(const OrtIoBinding* binding, OrtAllocator* allocator,
                                     OrtValue*** output, size_t* output_count);
  void (*ClearBoundInputs)(OrtIoBinding* binding);
  void (*ClearBoundOutputs)(OrtIoBinding* binding);

  /* ---- Elements, sharing and global settings (slot 143) -------------------------------------- */

  /** The address of the element at these coordinates. */
  OrtStatus* (*TensorAt)(OrtValue* value, const int64_t* coordinates, size_t rank, void** out);

  /** Creates an allocator for the sessions that set "session.use_env_allocators" to "1". */
  OrtStatus* (*CreateAndRegisterAllocator)(OrtEnv* env, const OrtMemoryInfo* memory_info,
                                           const OrtArenaCfg* arena);

  /** Succeeds and does nothing. */
  OrtStatus* (*SetLanguageProjection)(const OrtEnv* env, OrtLanguageProjection projection);
  OrtStatus* (*SessionGetProfilingStartTimeNs)(const OrtSession* session, uint64_t* out);

  /** Settings of the shared thread pool. */
  OrtStatus* (*SetGlobalIntraOpNumThreads)(OrtThreadingOptions* options, int threads);
  OrtStatus* (*SetGlobalInterOpNumThreads)(OrtThreadingOptions* options, int threads);
  OrtStatus* (*SetGlobalSpinControl)(OrtThreadingOptions* options, int allow_spinning);

  /** Replaces a model's initializer by the caller's tensor, which must outlive the session. */
  OrtStatus* (*AddInitializer)(OrtSessionOptions* options, const char* name, const OrtValue* value);
  OrtStatus* (*CreateEnvWithCustomLoggerAndGlobalThreadPools)(
      OrtLoggingFunction logging_function, void* logger_param, OrtLoggingLevel level,
      const char* log_id, const OrtThreadingOptions* options, OrtEnv** out);

  /* ---- Other hardware (slot 152) ------------------------------------------------------------- */

  OrtStatus* (*SessionOptionsAppendExecutionProvider_CUDA)(
      OrtSessionOptions* options, const OrtCUDAProviderOptions* provider_options);
  OrtStatus* (*SessionOptionsAppendExecutionProvider_ROCM)(
      OrtSessionOptions* options, const OrtROCMProviderOptions* provider_options);
  OrtStatus* (*SessionOptionsAppendExecutionProvider_OpenVINO)(
      OrtSessionOptions* options, const OrtOpenVINOProviderOptions* provider_options);

  /* ---- Denormals, arenas and descriptions (slot 155) ----------------------------------------- */

  OrtStatus* (*SetGlobalDenormalAsZero)(OrtThreadingOptions* options);
  OrtStatus* (*CreateArenaCfg)(size_t max_mem, int arena_extend_strategy,
                               int initial_chunk_size_bytes, int max_dead_bytes_per_chunk,
                               OrtArenaCfg** out);
  void (*ReleaseArenaCfg)(OrtArenaCfg* object);
  OrtStatus* (*ModelMetadataGetGraphDescription)(const OrtModelMetadata* metadata,
                                                 OrtAllocator* allocator, char** value);

  /* ---- Other hardware (slot 159) ------------------------------------------------------------- */

  OrtStatus* (*SessionOptionsAppendExecutionProvider_TensorRT)(
      OrtSessionOptions* options, const OrtTensorRTProviderOptions* provider_options);
  OrtStatus* (*SetCurrentGpuDeviceId)(int device_id);
  OrtStatus* (*GetCurrentGpuDeviceId)(int* device_id);

  /* ---- List attributes, configuration and shared weights (slot 162) -------------------------- */

  /** With a null `out`, these only set `*size`, in elements. */
  OrtStatus* (*KernelInfoGetAttributeArray_float)(const OrtKernelInfo* info, const char* name,
                                                  float* out, size_t* size);
  OrtStatus* (*KernelInfoGetAttributeArray_int64)(const OrtKernelInfo* info, const char* name,
                                                  int64_t* out, size_t* size);
  OrtStatus* (*CreateArenaCfgV2)(const char* const* arena_config_keys,
                                 const size_t* arena_config_values, size_t count,
                                 OrtArenaCfg** out);
  OrtStatus* (*AddRunConfigEntry)(OrtRunOptions* options, const char* key, const char* value);

  /** Sessions created with the same container share their packed weights. It must outlive them. */
  OrtStatus* (*CreatePrepackedWeightsContainer)(OrtPrepackedWeightsContainer** out);
  void (*ReleasePrepackedWeightsContainer)(OrtPrepackedWeightsContainer* object);
  OrtStatus* (*CreateSessionWithPrepackedWeightsContainer)(const OrtEnv* env,
                                                           const char* model_path,
                                                           const OrtSessionOptions* options,
                                                           OrtPrepackedWeightsContainer* container,
                                                           OrtSession** out);
  OrtStatus* (*CreateSessionFromArrayWithPrepackedWeightsContainer)(
      const OrtEnv* env, const void* data, size_t length, const OrtSessionOptions* options,
      OrtPrepackedWeightsContainer* container, OrtSession** out);

  /* ---- Other hardware (slot 170) ------------------------------------------------------------- */

  OrtStatus* (*SessionOptionsAppendExecutionProvider_TensorRT_V2)(
      OrtSessionOptions* options, const OrtTensorRTProviderOptionsV2* provider_options);
  OrtStatus* (*CreateTensorRTProviderOptions)(OrtTensorRTProviderOptionsV2** out);
  OrtStatus* (*UpdateTensorRTProviderOptions)(OrtTensorRTProviderOptionsV2* provider_options,
                                              const char* const* keys, const char* const* values,
                                              size_t count);
  OrtStatus* (*GetTensorRTProviderOptionsAsString)(
      const OrtTensorRTProviderOptionsV2* provider_options, OrtAllocator* allocator,
      char** pointer);
  void (*ReleaseTensorRTProviderOptions)(OrtTensorRTProviderOptionsV2* object);

  /* ---- Extension operators and the caller's allocators (slot 175) ---------------------------- */

  OrtStatus* (*EnableOrtCustomOps)(OrtSessionOptions* options);

  /** Shares the caller's allocator between sessions. It must stay alive until it is unregistered.
   */
  OrtStatus* (*RegisterAllocator)(OrtEnv* env, OrtAllocator* allocator);
  OrtStatus* (*UnregisterAllocator)(OrtEnv* env, const OrtMemoryInfo* memory_info);

  /* ---- Sparse tensors (slot 178) ------------------------------------------------------------- */

  OrtStatus* (*IsSparseTensor)(const OrtValue* value, int* out);

  /** Creates a sparse tensor with no values, for one of the Fill functions, which copy their data.
   */
  OrtStatus* (*CreateSparseTensorAsOrtValue)(OrtAllocator* allocator, const int64_t* dense_shape,
                                             size_t dense_rank, ONNXTensorElementDataType type,
                                             OrtValue** out);
  OrtStatus* (*FillSparseTensorCoo)(OrtValue* value, const OrtMemoryInfo* memory_info,
                                    const int64_t* values_shape, size_t values_rank,
                                    const void* values, const int64_t* indices_data,
                                    size_t indices_num);
  OrtStatus* (*FillSparseTensorCsr)(OrtValue* value, const OrtMemoryInfo* memory_info,
                                    const int64_t* values_shape, size_t values_rank,
                                    const void* values, const int64_t* inner_indices_data,
                                    size_t inner_indices_num, const int64_t* outer_indices_data,
                                    size_t outer_indices_num);
  OrtStatus* (*FillSparseTensorBlockSparse)(OrtValue* value, const OrtMemoryInfo* memory_info,
                                            const int64_t* values_shape, size_t values_rank,
                                            const void* values, const int64_t* indices_shape_data,
                                            size_t indices_rank, const int32_t* indices_data);

  /** Wraps the caller's values, for one of the Use functions, which borrow their indices. */
  OrtStatus* (*CreateSparseTensorWithValuesAsOrtValue)(
      const OrtMemoryInfo* info, void* data, const int64_t* dense_shape, size_t dense_rank,
      const int64_t* values_shape, size_t values_rank, ONNXTensorElementDataType type,
      OrtValue** out);
  OrtStatus* (*UseCooIndices)(OrtValue* value, int64_t* indices_data, size_t indices_num);
  OrtStatus* (*UseCsrIndices)(OrtValue* value, int64_t* inner_data, size_t inner_num,
                              int64_t* outer_data, size_t outer_num);
  OrtStatus* (*UseBlockSparseIndices)(OrtValue* value, const int64_t* indices_shape,
                                      size_t indices_rank, int32_t* indices_data);
  OrtStatus* (*GetSparseTensorFormat)(const OrtValue* value, OrtSparseFormat* out);
  OrtStatus* (*GetSparseTensorValuesTypeAndShape)(const OrtValue* value,
                                                  OrtTensorTypeAndShapeInfo** out);

  /** These give views that live as long as the value. */
  OrtStatus* (*GetSparseTensorValues)(const OrtValue* value, const void** out);
  OrtStatus* (*GetSparseTensorIndicesTypeShape)(const OrtValue* value,
                                                OrtSparseIndicesFormat indices_format,
                                                OrtTensorTypeAndShapeInfo** out);
  OrtStatus* (*GetSparseTensorIndices)(const OrtValue* value, OrtSparseIndicesFormat indices_format,
                                       size_t* num_indices, const void** indices);

  /* ---- Optionals and memory locations (slot 192) --------------------------------------------- */

  /** Gives 0 for an optional that holds nothing. */
  OrtStatus* (*HasValue)(const OrtValue* value, int* out);
  OrtStatus* (*KernelContext_GetGPUComputeStream)(const OrtKernelContext* context, void** out);

  /** The result is borrowed. */
  OrtStatus* (*GetTensorMemoryInfo)(const OrtValue* value, const OrtMemoryInfo** memory_info);
  OrtStatus* (*GetExecutionProviderApi)(const char* provider_name, uint32_t version,
                                        const void** provider_api);

  /* ---- The caller's threads (slot 196) ------------------------------------------------------- */

  /** Lets the caller create and join the worker threads of one session. */
  OrtStatus* (*SessionOptionsSetCustomCreateThreadFn)(OrtSessionOptions* options,
                                                      OrtCustomCreateThreadFn create);
  OrtStatus* (*SessionOptionsSetCustomThreadCreationOptions)(OrtSessionOptions* options,
                                                             void* thread_options);
  OrtStatus* (*SessionOptionsSetCustomJoinThreadFn)(OrtSessionOptions* options,
                                                    OrtCustomJoinThreadFn join);

  /** The same for the shared pool. */
  OrtStatus* (*SetGlobalCustomCreateThreadFn)(OrtThreadingOptions* options,
                                              OrtCustomCreateThreadFn create);
  OrtStatus* (*SetGlobalCustomThreadCreationOptions)(OrtThreadingOptions* options,
                                                     void* thread_options);
  OrtStatus* (*SetGlobalCustomJoinThreadFn)(OrtThreadingOptions* options,
                                            OrtCustomJoinThreadFn join);

  /* ---- Synchronizing a binding (slot 202) ---------------------------------------------------- */

  /** There is nothing to wait for on a CPU. */
  OrtStatus* (*SynchronizeBoundInputs)(OrtIoBinding* binding);
  OrtStatus* (*SynchronizeBoundOutputs)(OrtIoBinding* binding);

  /* ---- Other hardware (slot 204) ------------------------------------------------------------- */

  OrtStatus* (*SessionOptionsAppendExecutionProvider_CUDA_V2)(
      OrtSessionOptions* options, const OrtCUDAProviderOptionsV2* provider_options);
  OrtStatus* (*CreateCUDAProviderOptions)(OrtCUDAProviderOptionsV2** out);
  OrtStatus* (*UpdateCUDAProviderOptions)(OrtCUDAProviderOptionsV2* provider_options,
                                          const char* const* keys, const char* const* values,
                                          size_t count);
  OrtStatus* (*GetCUDAProviderOptionsAsString)(const OrtCUDAProviderOptionsV2* provider_options,
                                               OrtAllocator* allocator, char** pointer);
  void (*ReleaseCUDAProviderOptions)(OrtCUDAProviderOptionsV2* object);
  OrtStatus* (*SessionOptionsAppendExecutionProvider_MIGraphX)(
      OrtSessionOptions* options, const OrtMIGraphXProviderOptions* provider_options);

  /* ---- External weights (slot 210) ----------------------------------------------------------- */

  /** Supplies initializers that the model stores in external files. */
  OrtStatus* (*AddExternalInitializers)(OrtSessionOptions* options,
                                        const char* const* initializer_names,
                                        const OrtValue* const* initializers,
                                        size_t num_initializers);

  /* ---- Calling a built-in operator from a custom one (slot 211) ------------------------------ */

  /** `length` counts elements, or bytes for a single string. */
  OrtStatus* (*CreateOpAttr)(const char* name, const void* data, int length, OrtOpAttrType type,
                             OrtOpAttr** op_attr);
  void (*ReleaseOpAttr)(OrtOpAttr* object);
  OrtStatus* (*CreateOp)(const OrtKernelInfo* info, const char* op_name, const char* domain,
                         int version, const char** type_constraint_names,
                         const ONNXTensorElementDataType* type_constraint_values,
                         int type_constraint_count, const OrtOpAttr* const* attr_values,
                         int attr_count, int input_count, int output_count, OrtOp** op);
  OrtStatus* (*InvokeOp)(const OrtKernelContext* context, const OrtOp* op,
                         const OrtValue* const* input_values, int input_count,
                         OrtValue* const* output_values, int output_count);
  void (*ReleaseOp)(OrtOp* object);

  /* ---- Providers, kernel descriptions and training (slot 216) -------------------------------- */

  /** Adds a provider by name, with its options as keys and values. */
  OrtStatus* (*SessionOptionsAppendExecutionProvider)(OrtSessionOptions* options,
                                                      const char* provider_name,
                                                      const char* const* keys,
                                                      const char* const* values, size_t count);

  /** Copies a node's description, for a kernel that needs it after CreateKernel returns. */
  OrtStatus* (*CopyKernelInfo)(const OrtKernelInfo* info, OrtKernelInfo** info_copy);
  void (*ReleaseKernelInfo)(OrtKernelInfo* object);

  /** Returns null: Ortolan only runs inference. */
  const OrtTrainingApi* (*GetTrainingApi)(uint32_t version);

  /* ---- Other hardware (slot 220) ------------------------------------------------------------- */

  OrtStatus* (*SessionOptionsAppendExecutionProvider_CANN)(
      OrtSessionOptions* options, const OrtCANNProviderOptions* provider_options);
  OrtStatus* (*CreateCANNProviderOptions)(OrtCANNProviderOptions** out);
  OrtStatus* (*UpdateCANNProviderOptions)(OrtCANNProviderOptions* provider_options,
                                          const char* const* keys, const char* const* values,
                                          size_t count);
  OrtStatus* (*GetCANNProviderOptionsAsString)(const OrtCANNProviderOptions* provider_options,
                                               OrtAllocator* allocator, char** pointer);
  void (*ReleaseCANNProviderOptions)(OrtCANNProviderOptions* object);

  /* ---- Devices, logging, affinity and operator libraries (slot 225) -------------------------- */

  void (*MemoryInfoGetDeviceType)(const OrtMemoryInfo* pointer, OrtMemoryInfoDeviceType* out);
  OrtStatus* (*UpdateEnvWithCustomLogLevel)(OrtEnv* env, OrtLoggingLevel level);
  OrtStatus* (*SetGlobalIntraOpThreadAffinity)(OrtThreadingOptions* options,
                                               const char* affinity_string);

  /** As RegisterCustomOpsLibrary, but the engine keeps and closes the library. */
  OrtStatus* (*RegisterCustomOpsLibrary_V2)(OrtSessionOptions* options, const char* library_name);

  /** Calls a RegisterCustomOpsFn that the process exports under this name. */
  OrtStatus* (*RegisterCustomOpsUsingFunction)(OrtSessionOptions* options,
                                               const char* registration_func_name);

  /* ---- A custom operator's node (slot 230) --------------------------------------------------- */

  OrtStatus* (*KernelInfo_GetInputCount)(const OrtKernelInfo* info, size_t* out);
  OrtStatus* (*KernelInfo_GetOutputCount)(const OrtKernelInfo* info, size_t* out);
  OrtStatus* (*KernelInfo_GetInputName)(const OrtKernelInfo* info, size_t index, char* out,
                                        size_t* size);
  OrtStatus* (*KernelInfo_GetOutputName)(const OrtKernelInfo* info, size_t index, char* out,
                                         size_t* size);

  /** The caller releases the results of these three. */
  OrtStatus* (*KernelInfo_GetInputTypeInfo)(const OrtKernelInfo* info, size_t index,
                                            OrtTypeInfo** type_info);
  OrtStatus* (*KernelInfo_GetOutputTypeInfo)(const OrtKernelInfo* info, size_t index,
                                             OrtTypeInfo** type_info);
  OrtStatus* (*KernelInfoGetAttribute_tensor)(const OrtKernelInfo* info, const char* name,
                                              OrtAllocator* allocator, OrtValue** out);

  /* ---- Reading configuration back (slot 237) ------------------------------------------------- */

  OrtStatus* (*HasSessionConfigEntry)(const OrtSessionOptions* options, const char* key, int* out);
  OrtStatus* (*GetSessionConfigEntry)(const OrtSessionOptions* options, const char* key,
                                      char* value, size_t* size);

  /* ---- Other hardware (slot 239) ------------------------------------------------------------- */

  OrtStatus* (*SessionOptionsAppendExecutionProvider_Dnnl)(
      OrtSessionOptions* options, const OrtDnnlProviderOptions* provider_options);
  OrtStatus* (*CreateDnnlProviderOptions)(OrtDnnlProviderOptions** out);
  OrtStatus* (*UpdateDnnlProviderOptions)(OrtDnnlProviderOptions* provider_options,
                                          const char* const* keys, const char* const* values,
                                          size_t count);
  OrtStatus* (*GetDnnlProviderOptionsAsString)(const OrtDnnlProviderOptions* provider_options,
                                               OrtAllocator* allocator, char** pointer);
  void (*ReleaseDnnlProviderOptions)(OrtDnnlProviderOptions* object);

  /* ---- A custom operator's name, logger and constants (slot 244) ----------------------------- */

  OrtStatus* (*KernelInfo_GetNodeName)(const OrtKernelInfo* info, char* out, size_t* size);
  OrtStatus* (*KernelInfo_GetLogger)(const OrtKernelInfo* info, const OrtLogger** logger);
  OrtStatus* (*KernelContext_GetLogger)(const OrtKernelContext* context, const OrtLogger** logger);
  OrtStatus* (*Logger_LogMessage)(const OrtLogger* logger, OrtLoggingLevel level,
                                  const char* message, const char* file_path, int line_number,
                                  const char* func_name);
  OrtStatus* (*Logger_GetLoggingSeverityLevel)(const OrtLogger* logger, OrtLoggingLevel* out);

  /** Gives the input's value if it is a constant. The value is borrowed. */
  OrtStatus* (*KernelInfoGetConstantInput_tensor)(const OrtKernelInfo* info, size_t index,
                                                  int* is_constant, const OrtValue** out);

  /* ---- Optionals, strings and the build (slot 250) ------------------------------------------- */

  OrtStatus* (*CastTypeInfoToOptionalTypeInfo)(const OrtTypeInfo* type_info,
                                               const OrtOptionalTypeInfo** out);
  OrtStatus* (*GetOptionalContainedTypeInfo)(const OrtOptionalTypeInfo* optional_type_info,
                                             OrtTypeInfo** out);

  /** Resizes one element of a string tensor, and gives its bytes for the caller to fill. */
  OrtStatus* (*GetResizedStringTensorElementBuffer)(OrtValue* value, size_t index,
                                                    size_t length_in_bytes, char** buffer);
  OrtStatus* (*KernelContext_GetAllocator)(const OrtKernelContext* context,
                                           const OrtMemoryInfo* memory_info, OrtAllocator** out);

  /** Ortolan's own name and version. */
  const char* (*GetBuildInfoString)(void);

  /* ---- Other hardware (slot 255) ------------------------------------------------------------- */

  OrtStatus* (*CreateROCMProviderOptions)(OrtROCMProviderOptions** out);
  OrtStatus* (*UpdateROCMProviderOptions)(OrtROCMProviderOptions* provider_options,
                                          const char* const* keys, const char* const* values,
                                          size_t count);
  OrtStatus* (*GetROCMProviderOptionsAsString)(const OrtROCMProviderOptions* provider_options,
                                               OrtAllocator* allocator, char** pointer);
  void (*ReleaseROCMProviderOptions)(OrtROCMProviderOptions* object);

  /* ---- Shared allocators and asynchronous runs (slot 259) ------------------------------------ */

  OrtStatus* (*CreateAndRegisterAllocatorV2)(OrtEnv* env, const char* provider_type,
                                             const OrtMemoryInfo* memory_info,
                                             const OrtArenaCfg* arena, const char* const* keys,
                                             const char* const* values, size_t count);

  /** As Run, but returns at once and calls back from another thread. The arrays must stay alive
   *  until then. */
  OrtStatus* (*RunAsync)(OrtSession* session, const OrtRunOptions* run_options,
                         const char* const* input_names, const OrtValue* const* input,
                         size_t input_count, const char* const* output_names, size_t output_count,
                         OrtValue** output, RunAsyncCallbackFn callback, void* user_data);

  /* ---- Other hardware (slot 261) ------------------------------------------------------------- */

  OrtStatus* (*UpdateTensorRTProviderOptionsWithValue)(
      OrtTensorRTProviderOptionsV2* provider_options, const char* key, void* value);
  OrtStatus* (*GetTensorRTProviderOptionsByName)(
      const OrtTensorRTProviderOptionsV2* provider_options, const char* key, void** pointer);
  OrtStatus* (*UpdateCUDAProviderOptionsWithValue)(OrtCUDAProviderOptionsV2* provider_options,
                                                   const char* key, void* value);
  OrtStatus* (*GetCUDAProviderOptionsByName)(const OrtCUDAProviderOptionsV2* provider_options,
                                             const char* key, void** pointer);
  OrtStatus* (*KernelContext_GetResource)(const OrtKernelContext* context, int resource_version,
                                          int resource_id, void** resource);

  /* ---- A session's own logger (slot 266) ----------------------------------------------------- */

  OrtStatus* (*SetUserLoggingFunction)(OrtSessionOptions* options,
                                       OrtLoggingFunction user_logging_function,
                                       void* user_logging_param);

  /* ---- A custom operator's shape rule (slot 267) --------------------------------------------- */

  OrtStatus* (*ShapeInferContext_GetInputCount)(const OrtShapeInferContext* context, size_t* out);
  OrtStatus* (*ShapeInferContext_GetInputTypeShape)(const OrtShapeInferContext* context,
                                                    size_t index, OrtTensorTypeAndShapeInfo** info);
  OrtStatus* (*ShapeInferContext_GetAttribute)(const OrtShapeInferContext* context,
                                               const char* attr_name, const OrtOpAttr** attr);
  OrtStatus* (*ShapeInferContext_SetOutputTypeShape)(const OrtShapeInferContext* context,
                                                     size_t index,
                                                     const OrtTensorTypeAndShapeInfo* info);
  OrtStatus* (*SetSymbolicDimensions)(OrtTensorTypeAndShapeInfo* info, const char* names[],
                                      size_t rank);

  /** Copies an attribute's value into `data`, and sets `*out` to the bytes that it needs. */
  OrtStatus* (*ReadOpAttr)(const OrtOpAttr* op_attr, OrtOpAttrType type, void* data, size_t length,
                           size_t* out);

  /* ---- Determinism and parallel loops (slot 273) --------------------------------------------- */

  OrtStatus* (*SetDeterministicCompute)(OrtSessionOptions* options, bool value);

  /** Calls `function(user_data, i)` for each i below `total`, on the session's threads. */
  OrtStatus* (*KernelContext_ParallelFor)(const OrtKernelContext* context,
                                          void (*function)(void*, size_t), size_t total,
                                          size_t num_batch, void* user_data);

  /* ---- Other hardware (slot 275) ------------------------------------------------------------- */

  OrtStatus* (*SessionOptionsAppendExecutionProvider_OpenVINO_V2)(OrtSessionOptions* options,
                                                                  const char* const* keys,
                                                                  const char* const* values,
                                                                  size_t count);
  OrtStatus* (*SessionOptionsAppendExecutionProvider_VitisAI)(OrtSessionOptions* options,
                                                              const char* const* keys,
                                                              const char* const* values,
                                                              size_t count);

  /* ---- Scratch memory and weights in memory (slot 277) --------------------------------------- */

  OrtStatus* (*KernelContext_GetScratchBuffer)(const OrtKernelContext* context,
                                               const OrtMemoryInfo* memory_info,
                                               size_t count_or_bytes, void** out);
  OrtStatus* (*KernelInfoGetAllocator)(const OrtKernelInfo* info, OrtMemType mem_type,
                                       OrtAllocator** out);

  /** Supplies the contents of a model's external data files. */
  OrtStatus* (*AddExternalInitializersFromFilesInMemory)(OrtSessionOptions* options,
                                                         const char* const* file_names,
                                                         char* const* buffers,
                                                         const size_t* lengths, size_t count);

  /* ---- Low-rank adapters (slot 280) ---------------------------------------------------------- */

  OrtStatus* (*CreateLoraAdapter)(const char* adapter_file_path, OrtAllocator* allocator,
                                  OrtLoraAdapter** out);
  OrtStatus* (*CreateLoraAdapterFromArray)(const void* bytes, size_t num_bytes,
                                           OrtAllocator* allocator, OrtLoraAdapter** out);
  void (*ReleaseLoraAdapter)(OrtLoraAdapter* object);
  OrtStatus* (*RunOptionsAddActiveLoraAdapter)(OrtRunOptions* options,
                                               const OrtLoraAdapter* adapter);

  /* ---- Provider options after loading (slot 284) --------------------------------------------- */

  OrtStatus* (*SetEpDynamicOptions)(OrtSession* session, const char* const* keys,
                                    const char* const* values, size_t count);

  /* ---- Building a model in memory (slot 285) ------------------------------------------------- */

  void (*ReleaseValueInfo)(OrtValueInfo* object);
  void (*ReleaseNode)(OrtNode* object);
  void (*ReleaseGraph)(OrtGraph* object);
  void (*ReleaseModel)(OrtModel* object);
  OrtStatus* (*GetValueInfoName)(const OrtValueInfo* value_info, const char** name);
  OrtStatus* (*GetValueInfoTypeInfo)(const OrtValueInfo* value_info, const OrtTypeInfo** type_info);
  const OrtModelEditorApi* (*GetModelEditorApi)(void);

  /* ---- Owned buffers, cancelling a load, and compiling (slot 292) ---------------------------- */

  /** Wraps a buffer that `deleter` frees when the value is released. */
  OrtStatus* (*CreateTensorWithDataAndDeleterAsOrtValue)(OrtAllocator* deleter, void* data,
                                                         size_t data_length, const int64_t* shape,
                                                         size_t rank,
                                                         ONNXTensorElementDataType type,
                                                         OrtValue** out);

  /** Cancels, from any thread, the loads that use these options. */
  OrtStatus* (*SessionOptionsSetLoadCancellationFlag)(OrtSessionOptions* options, bool cancel);
  const OrtCompileApi* (*GetCompileApi)(void);

  /* ---- Lists of keys and values (slot 295) --------------------------------------------------- */

  void (*CreateKeyValuePairs)(OrtKeyValuePairs** out);

  /** Copies both strings, and replaces an earlier entry with the same key. */
  void (*AddKeyValuePair)(OrtKeyValuePairs* pairs, const char* key, const char* value);

  /** Returns null if the key is absent. */
  const char* (*GetKeyValue)(const OrtKeyValuePairs* pairs, const char* key);
  void (*GetKeyValuePairs)(const OrtKeyValuePairs* pairs, const char* const** keys,
                           const char* const** values, size_t* num_entries);
  void (*RemoveKeyValuePair)(OrtKeyValuePairs* pairs, const char* key);
  void (*ReleaseKeyValuePairs)(OrtKeyValuePairs* object);

  /* ---- Provider libraries and devices (slot 301) --------------------------------------------- */

  OrtStatus* (*RegisterExecutionProviderLibrary)(OrtEnv* env, const char* registration_name,
                                                 const char* path);
  OrtStatus* (*UnregisterExecutionProviderLibrary)(OrtEnv* env, const char* registration_name);

  /** The array and the devices belong to the environment. */
  OrtStatus* (*GetEpDevices)(const OrtEnv* env, const OrtEpDevice* const** ep_devices,
                             size_t* num_ep_devices);
  OrtStatus* (*SessionOptionsAppendExecutionProvider_V2)(
      OrtSessionOptions* session_options, OrtEnv* env, const OrtEpDevice* const* ep_devices,
      size_t num_ep_devices, const char* const* ep_option_keys, const char* const* ep_option_vals,
      size_t num_ep_options);
  OrtStatus* (*SessionOptionsSetEpSelectionPolicy)(OrtSessionOptions* session_options,
                                                   OrtExecutionProviderDevicePolicy policy);
  OrtStatus* (*SessionOptionsSetEpSelectionPolicyDelegate)(OrtSessionOptions* session_options,
                                                           EpSelectionDelegate delegate,
                                                           void* delegate_state);
  OrtHardwareDeviceType (*HardwareDevice_Type)(const OrtHardwareDevice* device);
  uint32_t (*HardwareDevice_VendorId)(const OrtHardwareDevice* device);
  const char* (*HardwareDevice_Vendor)(const OrtHardwareDevice* device);
  uint32_t (*HardwareDevice_DeviceId)(const OrtHardwareDevice* device);
  const OrtKeyValuePairs* (*HardwareDevice_Metadata)(const OrtHardwareDevice* device);
  const char* (*EpDevice_EpName)(const OrtEpDevice* ep_device);
  const char* (*EpDevice_EpVendor)(const OrtEpDevice* ep_device);
  const OrtKeyValuePairs* (*EpDevice_EpMetadata)(const OrtEpDevice* ep_device);
  const OrtKeyValuePairs* (*EpDevice_EpOptions)(const OrtEpDevice* ep_device);
  const OrtHardwareDevice* (*EpDevice_Device)(const OrtEpDevice* ep_device);
  const OrtEpApi* (*GetEpApi)(void);

  /* ---- Sizes, statistics and memory locations (slot 318) ------------------------------------- */

  OrtStatus* (*GetTensorSizeInBytes)(const OrtValue* value, size_t* size);
  OrtStatus* (*AllocatorGetStats)(const OrtAllocator* allocator, OrtKeyValuePairs** out);
  OrtStatus* (*CreateMemoryInfo_V2)(const char* name, OrtMemoryInfoDeviceType device_type,
                                    uint32_t vendor_id, int32_t device_id,
                                    OrtDeviceMemoryType mem_type, size_t alignment,
                                    OrtAllocatorType allocator_type, OrtMemoryInfo** out);
  OrtDeviceMemoryType (*MemoryInfoGetDeviceMemType)(const OrtMemoryInfo* pointer);
  uint32_t (*MemoryInfoGetVendorId)(const OrtMemoryInfo* pointer);

  /* ---- Reading a graph, for provider plug-ins (slot 323) ------------------------------------- */

  OrtStatus* (*ValueInfo_GetValueProducer)(const OrtValueInfo* value_info,
                                           const OrtNode** producer_node,
                                           size_t* producer_output_index);
  OrtStatus* (*ValueInfo_GetValueNumConsumers)(const OrtValueInfo* value_info,
                                               size_t* num_consumers);
  OrtStatus* (*ValueInfo_GetValueConsumers)(const OrtValueInfo* value_info, const OrtNode** nodes,
                                            int64_t* input_indices, size_t num_consumers);
  OrtStatus* (*ValueInfo_GetInitializerValue)(const OrtValueInfo* value_info,
                                              const OrtValue** initializer_value);
  OrtStatus* (*ValueInfo_GetExternalInitializerInfo)(const OrtValueInfo* value_info,
                                                     OrtExternalInitializerInfo** info);
  OrtStatus* (*ValueInfo_IsRequiredGraphInput)(const OrtValueInfo* value_info,
                                               bool* is_required_graph_input);
  OrtStatus* (*ValueInfo_IsOptionalGraphInput)(const OrtValueInfo* value_info,
                                               bool* is_optional_graph_input);
  OrtStatus* (*ValueInfo_IsGraphOutput)(const OrtValueInfo* value_info, bool* is_graph_output);
  OrtStatus* (*ValueInfo_IsConstantInitializer)(const OrtValueInfo* value_info,
                                                bool* is_constant_initializer);
  OrtStatus* (*ValueInfo_IsFromOuterScope)(const OrtValueInfo* value_info,
                                           bool* is_from_outer_scope);
  OrtStatus* (*Graph_GetName)(const OrtGraph* graph, const char** graph_name);
  OrtStatus* (*Graph_GetModelPath)(const OrtGraph* graph, const char** model_path);
  OrtStatus* (*Graph_GetOnnxIRVersion)(const OrtGraph* graph, int64_t* onnx_ir_version);
  OrtStatus* (*Graph_GetNumOperatorSets)(const OrtGraph* graph, size_t* num_operator_sets);
  OrtStatus* (*Graph_GetOperatorSets)(const OrtGraph* graph, const char** domains,
                                      int64_t* opset_versions, size_t num_operator_sets);
  OrtStatus* (*Graph_GetNumInputs)(const OrtGraph* graph, size_t* num_inputs);
  OrtStatus* (*Graph_GetInputs)(const OrtGraph* graph, const OrtValueInfo** inputs,
                                size_t num_inputs);
  OrtStatus* (*Graph_GetNumOutputs)(const OrtGraph* graph, size_t* num_outputs);
  OrtStatus* (*Graph_GetOutputs)(const OrtGraph* graph, const OrtValueInfo** outputs,
                                 size_t num_outputs);
  OrtStatus* (*Graph_GetNumInitializers)(const OrtGraph* graph, size_t* num_initializers);
  OrtStatus* (*Graph_GetInitializers)(const OrtGraph* graph, const OrtValueInfo** initializers,
                                      size_t num_initializers);
  OrtStatus* (*Graph_GetNumNodes)(const OrtGraph* graph, size_t* num_nodes);
  OrtStatus* (*Graph_GetNodes)(const OrtGraph* graph, const OrtNode** nodes, size_t num_nodes);
  OrtStatus* (*Graph_GetParentNode)(const OrtGraph* graph, const OrtNode** node);
  OrtStatus* (*Graph_GetGraphView)(const OrtGraph* src_graph, const OrtNode** nodes,
                                   size_t num_nodes, OrtGraph** dst_graph);
  OrtStatus* (*Node_GetId)(const OrtNode* node, size_t* node_id);
  OrtStatus* (*Node_GetName)(const OrtNode* node, const char** node_name);
  OrtStatus* (*Node_GetOperatorType)(const OrtNode* node, const char** operator_type);
  OrtStatus* (*Node_GetDomain)(const OrtNode* node, const char** domain_name);
  OrtStatus* (*Node_GetSinceVersion)(const OrtNode* node, int* since_version);
  OrtStatus* (*Node_GetNumInputs)(const OrtNode* node, size_t* num_inputs);
  OrtStatus* (*Node_GetInputs)(const OrtNode* node, const OrtValueInfo** inputs, size_t num_inputs);
  OrtStatus* (*Node_GetNumOutputs)(const OrtNode* node, size_t* num_outputs);
  OrtStatus* (*Node_GetOutputs)(const OrtNode* node, const OrtValueInfo** outputs,
                                size_t num_outputs);
  OrtStatus* (*Node_GetNumImplicitInputs)(const OrtNode* node, size_t* num_implicit_inputs);
  OrtStatus* (*Node_GetImplicitInputs)(const OrtNode* node, const OrtValueInfo** implicit_inputs,
                                       size_t num_implicit_inputs);
  OrtStatus* (*Node_GetNumAttributes)(const OrtNode* node, size_t* num_attributes);
  OrtStatus* (*Node_GetAttributes)(const OrtNode* node, const OrtOpAttr** attributes,
                                   size_t num_attributes);
  OrtStatus* (*Node_GetAttributeByName)(const OrtNode* node, const char* attribute_name,
                                        const OrtOpAttr** attribute);
  OrtStatus* (*OpAttr_GetTensorAttributeAsOrtValue)(const OrtOpAttr* attribute,
                                                    OrtValue** attr_tensor);
  OrtStatus* (*OpAttr_GetType)(const OrtOpAttr* attribute, OrtOpAttrType* type);
  OrtStatus* (*OpAttr_GetName)(const OrtOpAttr* attribute, const char** name);
  OrtStatus* (*Node_GetNumSubgraphs)(const OrtNode* node, size_t* num_subgraphs);
  OrtStatus* (*Node_GetSubgraphs)(const OrtNode* node, const OrtGraph** subgraphs,
                                  size_t num_subgraphs, const char** attribute_names);
  OrtStatus* (*Node_GetGraph)(const OrtNode* node, const OrtGraph** graph);
  OrtStatus* (*Node_GetEpName)(const OrtNode* node, const char** out);

  /* ---- Where an external initializer is stored (slot 369) ------------------------------------ */

  void (*ReleaseExternalInitializerInfo)(OrtExternalInitializerInfo* object);
  const char* (*ExternalInitializerInfo_GetFilePath)(const OrtExternalInitializerInfo* info);
  int64_t (*ExternalInitializerInfo_GetFileOffset)(const OrtExternalInitializerInfo* info);
  size_t (*ExternalInitializerInfo_GetByteSize)(const OrtExternalInitializerInfo* info);

  /* ---- Configuration, shared allocators and data (slot 373) ---------------------------------- */

  /** Returns null if the key is absent. */
  const char* (*GetRunConfigEntry)(const OrtRunOptions* options, const char* key);
  const OrtMemoryInfo* (*EpDevice_MemoryInfo)(const OrtEpDevice* ep_device,
                                              OrtDeviceMemoryType memory_type);
  OrtStatus* (*CreateSharedAllocator)(OrtEnv* env, const OrtEpDevice* ep_device,
                                      OrtDeviceMemoryType mem_type, OrtAllocatorType allocator_type,
                                      const OrtKeyValuePairs* allocator_options,
                                      OrtAllocator** allocator);
  OrtStatus* (*GetSharedAllocator)(OrtEnv* env, const OrtMemoryInfo* memory_info,
                                   OrtAllocator** allocator);
  OrtStatus* (*ReleaseSharedAllocator)(OrtEnv* env, const OrtEpDevice* ep_device,
                                       OrtDeviceMemoryType mem_type);

  /** GetTensorMutableData, for reading. */
  OrtStatus* (*GetTensorData)(const OrtValue* value, const void** out);
  OrtStatus* (*GetSessionOptionsConfigEntries)(const OrtSessionOptions* options,
                                               OrtKeyValuePairs** out);

  /** Each fills the caller's array with borrowed pointers, one for each input or output. */
  OrtStatus* (*SessionGetMemoryInfoForInputs)(const OrtSession* session,
                                              const OrtMemoryInfo** inputs_memory_info,
                                              size_t num_inputs);
  OrtStatus* (*SessionGetMemoryInfoForOutputs)(const OrtSession* session,
                                               const OrtMemoryInfo** outputs_memory_info,
                                               size_t num_outputs);
  OrtStatus* (*SessionGetEpDeviceForInputs)(const OrtSession* session,
                                            const OrtEpDevice** inputs_ep_devices,
                                            size_t num_inputs);

  /* ---- Streams and copies (slot 383) --------------------------------------------------------- */

  OrtStatus* (*CreateSyncStreamForEpDevice)(const OrtEpDevice* ep_device,
                                            const OrtKeyValuePairs* stream_options,
                                            OrtSyncStream** stream);
  void* (*SyncStream_GetHandle)(OrtSyncStream* stream);
  void (*ReleaseSyncStream)(OrtSyncStream* object);

  /** Copies each source into the destination of the same type and shape. */
  OrtStatus* (*CopyTensors)(const OrtEnv* env, const OrtValue* const* src_tensors,
                            OrtValue* const* dst_tensors, OrtSyncStream* stream,
                            size_t num_tensors);

  /* ---- Metadata, compatibility and ranks (slot 387) ------------------------------------------ */

  OrtStatus* (*Graph_GetModelMetadata)(const OrtGraph* graph, OrtModelMetadata** out);
  OrtStatus* (*GetModelCompatibilityForEpDevices)(const OrtEpDevice* const* ep_devices,
                                                  size_t num_ep_devices,
                                                  const char* compatibility_info,
                                                  OrtCompiledModelCompatibility* out_status);
  OrtStatus* (*CreateExternalInitializerInfo)(const char* filepath, int64_t file_offset,
                                              size_t byte_size, OrtExternalInitializerInfo** out);

  /** False if even the rank is unknown. */
  bool (*TensorTypeAndShape_HasShape)(const OrtTensorTypeAndShapeInfo* info);

  /* ---- A custom operator's configuration and identity (slot 391) ----------------------------- */

  OrtStatus* (*KernelInfo_GetConfigEntries)(const OrtKernelInfo* info, OrtKeyValuePairs** out);
  OrtStatus* (*KernelInfo_GetOperatorDomain)(const OrtKernelInfo* info, char* out, size_t* size);
  OrtStatus* (*KernelInfo_GetOperatorType)(const OrtKernelInfo* info, char* out, size_t* size);
  OrtStatus* (*KernelInfo_GetOperatorSinceVersion)(const OrtKernelInfo* info, int* since_version);

  /* ---- Hardware devices and their compatibility (slot 395) ----------------------------------- */

  const OrtInteropApi* (*GetInteropApi)(void);
  OrtStatus* (*SessionGetEpDeviceForOutputs)(const OrtSession* session,
                                             const OrtEpDevice** outputs_ep_devices,
                                             size_t num_outputs);
  OrtStatus* (*GetNumHardwareDevices)(const OrtEnv* env, size_t* num_devices);
  OrtStatus* (*GetHardwareDevices)(const OrtEnv* env, const OrtHardwareDevice** devices,
                                   size_t num_devices);
  OrtStatus* (*GetHardwareDeviceEpIncompatibilityDetails)(
      const OrtEnv* env, const char* ep_name, const OrtHardwareDevice* hw,
      OrtDeviceEpIncompatibilityDetails** details);
  OrtStatus* (*DeviceEpIncompatibilityDetails_GetReasonsBitmask)(
      const OrtDeviceEpIncompatibilityDetails* details, uint32_t* reasons_bitmask);
  OrtStatus* (*DeviceEpIncompatibilityDetails_GetNotes)(
      const OrtDeviceEpIncompatibilityDetails* details, const char** notes);
  OrtStatus* (*DeviceEpIncompatibilityDetails_GetErrorCode)(
      const OrtDeviceEpIncompatibilityDetails* details, int32_t* error_code);
  void (*ReleaseDeviceEpIncompatibilityDetails)(OrtDeviceEpIncompatibilityDetails* object);
  OrtStatus* (*GetCompatibilityInfoFromModel)(const char* model_path, const char* ep_type,
                                              OrtAllocator* allocator, char** compatibility_info);
  OrtStatus* (*GetCompatibilityInfoFromModelBytes)(const void* data, size_t length,
                                                   const char* ep_type, OrtAllocator* allocator,
                                                   char** compatibility_info);

  /* ---- Creating the environment from a struct (slot 406) ------------------------------------- */

  OrtStatus* (*CreateEnvWithOptions)(const OrtEnvCreationOptions* options, OrtEnv** out);

  /* ---- Which provider runs which nodes (slot 407) -------------------------------------------- */

  OrtStatus* (*Session_GetEpGraphAssignmentInfo)(const OrtSession* session,
                                                 const OrtEpAssignedSubgraph* const** ep_subgraphs,
                                                 size_t* num_ep_subgraphs);
  OrtStatus* (*EpAssignedSubgraph_GetEpName)(const OrtEpAssignedSubgraph* ep_subgraph,
                                             const char** out);
  OrtStatus* (*EpAssignedSubgraph_GetNodes)(const OrtEpAssignedSubgraph* ep_subgraph,
                                            const OrtEpAssignedNode* const** ep_nodes,
                                            size_t* num_ep_nodes);
  OrtStatus* (*EpAssignedNode_GetName)(const OrtEpAssignedNode* ep_node, const char** out);
  OrtStatus* (*EpAssignedNode_GetDomain)(const OrtEpAssignedNode* ep_node, const char** out);
  OrtStatus* (*EpAssignedNode_GetOperatorType)(const OrtEpAssignedNode* ep_node, const char** out);

  /* ---- Streams, shapes without copies, and profiling one run (slot 413) ---------------------- */

  void (*RunOptionsSetSyncStream)(OrtRunOptions* options, OrtSyncStream* sync_stream);

  /** The shape is borrowed from the value, and is null for a scalar. */
  OrtStatus* (*GetTensorElementTypeAndShapeDataReference)(const OrtValue* value,
                                                          ONNXTensorElementDataType* elem_type,
                                                          const int64_t** shape_data,
                                                          size_t* shape_data_count);
  OrtStatus* (*RunOptionsEnableProfiling)(OrtRunOptions* options, const char* prefix);
  OrtStatus* (*RunOptionsDisableProfiling)(OrtRunOptions* options);

  /* ---- String lists, pool callbacks and reading options back (slot 417) ---------------------- */

  OrtStatus* (*KernelInfoGetAttributeArray_string)(const OrtKernelInfo* info, const char* name,
                                                   OrtAllocator* allocator, char*** out,
                                                   size_t* size);
  OrtStatus* (*SetPerSessionThreadPoolCallbacks)(OrtEnv* env,
                                                 const OrtThreadPoolCallbacksConfig* config);
  OrtStatus* (*GetMemPatternEnabled)(const OrtSessionOptions* options, int* out);
  OrtStatus* (*GetSessionExecutionMode)(const OrtSessionOptions* options, ExecutionMode* out);

  /* ---- Captured graphs, experiments and model packages (slot 421) ---------------------------- */

  OrtStatus* (*SessionReleaseCapturedGraph)(OrtSession* session, int graph_annotation_id);

  /** Returns null for a name that it does not know. */
  OrtExperimentalFnPtr (*GetExperimentalFunction)(const char* name);
  OrtStatus* (*KernelContext_GetSyncStream)(const OrtKernelContext* context, OrtSyncStream** out);
  OrtStatus* (*SessionOptionsSetWeightlessSourceModelBuffer)(OrtSessionOptions* options,
                                                             const void* source_model_data,
                                                             size_t source_model_data_length);
  OrtStatus* (*KernelContext_GetPreallocatedOutput)(const OrtKernelContext* context,
                                                    size_t output_index, OrtValue** output);
  OrtStatus* (*SessionOptionsSetEpContextDataReadFunc)(OrtSessionOptions* options,
                                                       OrtReadNamedBufferFunc read_func,
                                                       void* state);
  const OrtModelPackageApi* (*GetModelPackageApi)(void);
};

#ifdef __cplusplus
}
#endif

#endif /* ORTOLAN_C_API_ORT_API_H_ */
