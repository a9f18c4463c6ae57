/* Slots 0 to 151 of OrtApi: sessions, values, types, memory and bindings.
 * Included by ortolan/c_api.h, inside the struct. The order is the ABI. */

/* ---- Statuses (slot 0) ----------------------------------------------------------------------- */

/** Makes a status, for custom operators and callbacks to report a failure. Copies the message. */
OrtStatus* (*CreateStatus)(OrtErrorCode code, const char* message);
OrtErrorCode (*GetErrorCode)(const OrtStatus* status);

/** The text lives as long as the status. */
const char* (*GetErrorMessage)(const OrtStatus* status);

/* ---- Environment (slot 3) -------------------------------------------------------------------- */

/** Returns the process's one environment, creating it on first use. Each call takes a reference. */
OrtStatus* (*CreateEnv)(OrtLoggingLevel level, const char* log_id, OrtEnv** out);

/** As CreateEnv, with log messages sent to `logging_function` instead of standard error. */
OrtStatus* (*CreateEnvWithCustomLogger)(OrtLoggingFunction logging_function, void* logger_param,
                                        OrtLoggingLevel level, const char* log_id, OrtEnv** out);

/** Both succeed and do nothing: Ortolan sends nothing anywhere. */
OrtStatus* (*EnableTelemetryEvents)(const OrtEnv* env);
OrtStatus* (*DisableTelemetryEvents)(const OrtEnv* env);

/* ---- Loading and running (slot 7) ------------------------------------------------------------ */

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
                  const char* const* input_names, const OrtValue* const* inputs, size_t input_count,
                  const char* const* output_names, size_t output_count, OrtValue** outputs);

/* ---- Session options (slot 10) --------------------------------------------------------------- */

OrtStatus* (*CreateSessionOptions)(OrtSessionOptions** options);

/** Makes the session write its simplified graph to this path while it loads. */
OrtStatus* (*SetOptimizedModelFilePath)(OrtSessionOptions* options, const char* path);
OrtStatus* (*CloneSessionOptions)(const OrtSessionOptions* in_options,
                                  OrtSessionOptions** out_options);

/** A tuning hint: results are the same in both modes. */
OrtStatus* (*SetSessionExecutionMode)(OrtSessionOptions* options, ExecutionMode execution_mode);

/** Records a Chrome trace in a file whose name starts with the prefix. See SessionEndProfiling. */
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

/* ---- Registering custom operators (slot 26) -------------------------------------------------- */

/** A domain groups operators under one name. It and they must outlive the sessions that use
 *  them. */
OrtStatus* (*CreateCustomOpDomain)(const char* domain, OrtCustomOpDomain** out);
OrtStatus* (*CustomOpDomain_Add)(OrtCustomOpDomain* custom_op_domain, const OrtCustomOp* op);
OrtStatus* (*AddCustomOpDomain)(OrtSessionOptions* options, OrtCustomOpDomain* custom_op_domain);

/** Loads a library and calls its RegisterCustomOps. The caller closes the handle with dlclose. */
OrtStatus* (*RegisterCustomOpsLibrary)(OrtSessionOptions* options, const char* library_path,
                                       void** library_handle);

/* ---- A session's inputs and outputs (slot 30) ------------------------------------------------ */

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
OrtStatus* (*SessionGetInputName)(const OrtSession* session, size_t index, OrtAllocator* allocator,
                                  char** value);
OrtStatus* (*SessionGetOutputName)(const OrtSession* session, size_t index, OrtAllocator* allocator,
                                   char** value);
OrtStatus* (*SessionGetOverridableInitializerName)(const OrtSession* session, size_t index,
                                                   OrtAllocator* allocator, char** value);

/* ---- Run options (slot 39) ------------------------------------------------------------------- */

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

/* ---- Tensors (slot 48) ----------------------------------------------------------------------- */

/** Allocates a dense, row-major tensor. */
OrtStatus* (*CreateTensorAsOrtValue)(OrtAllocator* allocator, const int64_t* shape, size_t rank,
                                     ONNXTensorElementDataType type, OrtValue** out);

/** Wraps the caller's buffer, which must outlive the value. Its length is in bytes. */
OrtStatus* (*CreateTensorWithDataAsOrtValue)(const OrtMemoryInfo* info, void* data,
                                             size_t data_length, const int64_t* shape, size_t rank,
                                             ONNXTensorElementDataType type, OrtValue** out);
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

/* ---- Types and shapes (slot 55) -------------------------------------------------------------- */

/** A view that lives as long as `type_info`; null if the type is not a tensor. */
OrtStatus* (*CastTypeInfoToTensorInfo)(const OrtTypeInfo* type_info,
                                       const OrtTensorTypeAndShapeInfo** out);
OrtStatus* (*GetOnnxTypeFromTypeInfo)(const OrtTypeInfo* type_info, ONNXType* out);
OrtStatus* (*CreateTensorTypeAndShapeInfo)(OrtTensorTypeAndShapeInfo** out);
OrtStatus* (*SetTensorElementType)(OrtTensorTypeAndShapeInfo* info, ONNXTensorElementDataType type);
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

/* ---- Memory (slot 68) ------------------------------------------------------------------------ */

OrtStatus* (*CreateMemoryInfo)(const char* name, OrtAllocatorType type, int id, OrtMemType mem_type,
                               OrtMemoryInfo** out);

/** Describes ordinary memory, as CreateTensorWithDataAsOrtValue needs. */
OrtStatus* (*CreateCpuMemoryInfo)(OrtAllocatorType type, OrtMemType mem_type, OrtMemoryInfo** out);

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

/* ---- Sequences and maps (slot 80) ------------------------------------------------------------ */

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

/* ---- Inside a custom operator (slot 85) ------------------------------------------------------ */

/** Attributes of the node, by name. */
OrtStatus* (*KernelInfoGetAttribute_float)(const OrtKernelInfo* info, const char* name, float* out);
OrtStatus* (*KernelInfoGetAttribute_int64)(const OrtKernelInfo* info, const char* name,
                                           int64_t* out);

/** With a null `out`, only sets `*size`, which counts the terminator. Every function that takes
 *  a buffer and a `size_t* size` answers such a query. */
OrtStatus* (*KernelInfoGetAttribute_string)(const OrtKernelInfo* info, const char* name, char* out,
                                            size_t* size);
OrtStatus* (*KernelContext_GetInputCount)(const OrtKernelContext* context, size_t* out);
OrtStatus* (*KernelContext_GetOutputCount)(const OrtKernelContext* context, size_t* out);

/** The input is borrowed; it is null if the node omits it. */
OrtStatus* (*KernelContext_GetInput)(const OrtKernelContext* context, size_t index,
                                     const OrtValue** out);

/** Allocates an output with this shape. The engine owns it. */
OrtStatus* (*KernelContext_GetOutput)(OrtKernelContext* context, size_t index,
                                      const int64_t* dimensions, size_t rank, OrtValue** out);

/* ---- Releasing (slot 92) --------------------------------------------------------------------- */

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

/* ---- Types of maps and sequences (slot 102) -------------------------------------------------- */

OrtStatus* (*GetDenotationFromTypeInfo)(const OrtTypeInfo* type_info, const char** const denotation,
                                        size_t* length);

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

/* ---- Profiling and metadata (slot 110) ------------------------------------------------------- */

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
OrtStatus* (*ModelMetadataGetDescription)(const OrtModelMetadata* metadata, OrtAllocator* allocator,
                                          char** value);

/** Gives null if the key is absent. */
OrtStatus* (*ModelMetadataLookupCustomMetadataMap)(const OrtModelMetadata* metadata,
                                                   OrtAllocator* allocator, const char* key,
                                                   char** value);
OrtStatus* (*ModelMetadataGetVersion)(const OrtModelMetadata* metadata, int64_t* value);
void (*ReleaseModelMetadata)(OrtModelMetadata* object);

/* ---- Shared thread pools (slot 119) ---------------------------------------------------------- */

/** Creates the environment with a pool for the sessions that call DisablePerSessionThreads. */
OrtStatus* (*CreateEnvWithGlobalThreadPools)(OrtLoggingLevel level, const char* log_id,
                                             const OrtThreadingOptions* options, OrtEnv** out);
OrtStatus* (*DisablePerSessionThreads)(OrtSessionOptions* options);
OrtStatus* (*CreateThreadingOptions)(OrtThreadingOptions** out);
void (*ReleaseThreadingOptions)(OrtThreadingOptions* object);

/* ---- Keys, free dimensions and providers (slot 123) ------------------------------------------ */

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

/* ---- Single strings (slot 127) --------------------------------------------------------------- */

/** Lengths are in bytes, and no terminator is counted or written. */
OrtStatus* (*GetStringTensorElementLength)(const OrtValue* value, size_t index, size_t* out);
OrtStatus* (*GetStringTensorElement)(const OrtValue* value, size_t length, size_t index,
                                     void* text);
OrtStatus* (*FillStringTensorElement)(OrtValue* value, const char* text, size_t index);

/* ---- Configuration and allocators (slot 130) ------------------------------------------------- */

/** Sets a configuration key, such as "session.intra_op.allow_spinning". */
OrtStatus* (*AddSessionConfigEntry)(OrtSessionOptions* options, const char* key, const char* value);
OrtStatus* (*CreateAllocator)(const OrtSession* session, const OrtMemoryInfo* memory_info,
                              OrtAllocator** out);
void (*ReleaseAllocator)(OrtAllocator* object);

/* ---- Bound inputs and outputs (slot 133) ----------------------------------------------------- */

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

/* ---- Elements, sharing and global settings (slot 143) ---------------------------------------- */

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
