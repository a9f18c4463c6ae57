/* Slots 152 to 284 of OrtApi: sparse tensors, shared weights, custom operators and other hardware.
 * Included by ortolan/c_api.h, inside the struct. The order is the ABI. */

/* ---- Other hardware (slot 152) --------------------------------------------------------------- */

OrtStatus* (*SessionOptionsAppendExecutionProvider_CUDA)(
    OrtSessionOptions* options, const OrtCUDAProviderOptions* provider_options);
OrtStatus* (*SessionOptionsAppendExecutionProvider_ROCM)(
    OrtSessionOptions* options, const OrtROCMProviderOptions* provider_options);
OrtStatus* (*SessionOptionsAppendExecutionProvider_OpenVINO)(
    OrtSessionOptions* options, const OrtOpenVINOProviderOptions* provider_options);

/* ---- Denormals, arenas and descriptions (slot 155) ------------------------------------------- */

OrtStatus* (*SetGlobalDenormalAsZero)(OrtThreadingOptions* options);
OrtStatus* (*CreateArenaCfg)(size_t max_mem, int arena_extend_strategy,
                             int initial_chunk_size_bytes, int max_dead_bytes_per_chunk,
                             OrtArenaCfg** out);
void (*ReleaseArenaCfg)(OrtArenaCfg* object);
OrtStatus* (*ModelMetadataGetGraphDescription)(const OrtModelMetadata* metadata,
                                               OrtAllocator* allocator, char** value);

/* ---- Other hardware (slot 159) --------------------------------------------------------------- */

OrtStatus* (*SessionOptionsAppendExecutionProvider_TensorRT)(
    OrtSessionOptions* options, const OrtTensorRTProviderOptions* provider_options);
OrtStatus* (*SetCurrentGpuDeviceId)(int device_id);
OrtStatus* (*GetCurrentGpuDeviceId)(int* device_id);

/* ---- List attributes, configuration and shared weights (slot 162) ---------------------------- */

/** With a null `out`, these only set `*size`, in elements. */
OrtStatus* (*KernelInfoGetAttributeArray_float)(const OrtKernelInfo* info, const char* name,
                                                float* out, size_t* size);
OrtStatus* (*KernelInfoGetAttributeArray_int64)(const OrtKernelInfo* info, const char* name,
                                                int64_t* out, size_t* size);
OrtStatus* (*CreateArenaCfgV2)(const char* const* arena_config_keys,
                               const size_t* arena_config_values, size_t count, OrtArenaCfg** out);
OrtStatus* (*AddRunConfigEntry)(OrtRunOptions* options, const char* key, const char* value);

/** Sessions created with the same container share their packed weights. It must outlive them. */
OrtStatus* (*CreatePrepackedWeightsContainer)(OrtPrepackedWeightsContainer** out);
void (*ReleasePrepackedWeightsContainer)(OrtPrepackedWeightsContainer* object);
OrtStatus* (*CreateSessionWithPrepackedWeightsContainer)(const OrtEnv* env, const char* model_path,
                                                         const OrtSessionOptions* options,
                                                         OrtPrepackedWeightsContainer* container,
                                                         OrtSession** out);
OrtStatus* (*CreateSessionFromArrayWithPrepackedWeightsContainer)(
    const OrtEnv* env, const void* data, size_t length, const OrtSessionOptions* options,
    OrtPrepackedWeightsContainer* container, OrtSession** out);

/* ---- Other hardware (slot 170) --------------------------------------------------------------- */

OrtStatus* (*SessionOptionsAppendExecutionProvider_TensorRT_V2)(
    OrtSessionOptions* options, const OrtTensorRTProviderOptionsV2* provider_options);
OrtStatus* (*CreateTensorRTProviderOptions)(OrtTensorRTProviderOptionsV2** out);
OrtStatus* (*UpdateTensorRTProviderOptions)(OrtTensorRTProviderOptionsV2* provider_options,
                                            const char* const* keys, const char* const* values,
                                            size_t count);
OrtStatus* (*GetTensorRTProviderOptionsAsString)(
    const OrtTensorRTProviderOptionsV2* provider_options, OrtAllocator* allocator, char** pointer);
void (*ReleaseTensorRTProviderOptions)(OrtTensorRTProviderOptionsV2* object);

/* ---- Extension operators and the caller's allocators (slot 175) ------------------------------ */

OrtStatus* (*EnableOrtCustomOps)(OrtSessionOptions* options);

/** Shares the caller's allocator between sessions. It must stay alive until it is unregistered. */
OrtStatus* (*RegisterAllocator)(OrtEnv* env, OrtAllocator* allocator);
OrtStatus* (*UnregisterAllocator)(OrtEnv* env, const OrtMemoryInfo* memory_info);

/* ---- Sparse tensors (slot 178) --------------------------------------------------------------- */

OrtStatus* (*IsSparseTensor)(const OrtValue* value, int* out);

/** Creates a sparse tensor with no values, for one of the Fill functions, which copy their data. */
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
OrtStatus* (*CreateSparseTensorWithValuesAsOrtValue)(const OrtMemoryInfo* info, void* data,
                                                     const int64_t* dense_shape, size_t dense_rank,
                                                     const int64_t* values_shape,
                                                     size_t values_rank,
                                                     ONNXTensorElementDataType type,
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

/* ---- Optionals and memory locations (slot 192) ----------------------------------------------- */

/** Gives 0 for an optional that holds nothing. */
OrtStatus* (*HasValue)(const OrtValue* value, int* out);
OrtStatus* (*KernelContext_GetGPUComputeStream)(const OrtKernelContext* context, void** out);

/** The result is borrowed. */
OrtStatus* (*GetTensorMemoryInfo)(const OrtValue* value, const OrtMemoryInfo** memory_info);
OrtStatus* (*GetExecutionProviderApi)(const char* provider_name, uint32_t version,
                                      const void** provider_api);

/* ---- The caller's threads (slot 196) --------------------------------------------------------- */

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
OrtStatus* (*SetGlobalCustomJoinThreadFn)(OrtThreadingOptions* options, OrtCustomJoinThreadFn join);

/* ---- Synchronizing a binding (slot 202) ------------------------------------------------------ */

/** There is nothing to wait for on a CPU. */
OrtStatus* (*SynchronizeBoundInputs)(OrtIoBinding* binding);
OrtStatus* (*SynchronizeBoundOutputs)(OrtIoBinding* binding);

/* ---- Other hardware (slot 204) --------------------------------------------------------------- */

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

/* ---- External weights (slot 210) ------------------------------------------------------------- */

/** Supplies initializers that the model stores in external files. */
OrtStatus* (*AddExternalInitializers)(OrtSessionOptions* options,
                                      const char* const* initializer_names,
                                      const OrtValue* const* initializers, size_t num_initializers);

/* ---- Calling a built-in operator from a custom one (slot 211) -------------------------------- */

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

/* ---- Providers, kernel descriptions and training (slot 216) ---------------------------------- */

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

/* ---- Other hardware (slot 220) --------------------------------------------------------------- */

OrtStatus* (*SessionOptionsAppendExecutionProvider_CANN)(
    OrtSessionOptions* options, const OrtCANNProviderOptions* provider_options);
OrtStatus* (*CreateCANNProviderOptions)(OrtCANNProviderOptions** out);
OrtStatus* (*UpdateCANNProviderOptions)(OrtCANNProviderOptions* provider_options,
                                        const char* const* keys, const char* const* values,
                                        size_t count);
OrtStatus* (*GetCANNProviderOptionsAsString)(const OrtCANNProviderOptions* provider_options,
                                             OrtAllocator* allocator, char** pointer);
void (*ReleaseCANNProviderOptions)(OrtCANNProviderOptions* object);

/* ---- Devices, logging, affinity and operator libraries (slot 225) ---------------------------- */

void (*MemoryInfoGetDeviceType)(const OrtMemoryInfo* pointer, OrtMemoryInfoDeviceType* out);
OrtStatus* (*UpdateEnvWithCustomLogLevel)(OrtEnv* env, OrtLoggingLevel level);
OrtStatus* (*SetGlobalIntraOpThreadAffinity)(OrtThreadingOptions* options,
                                             const char* affinity_string);

/** As RegisterCustomOpsLibrary, but the engine keeps and closes the library. */
OrtStatus* (*RegisterCustomOpsLibrary_V2)(OrtSessionOptions* options, const char* library_name);

/** Calls a RegisterCustomOpsFn that the process exports under this name. */
OrtStatus* (*RegisterCustomOpsUsingFunction)(OrtSessionOptions* options,
                                             const char* registration_func_name);

/* ---- A custom operator's node (slot 230) ----------------------------------------------------- */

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

/* ---- Reading configuration back (slot 237) --------------------------------------------------- */

OrtStatus* (*HasSessionConfigEntry)(const OrtSessionOptions* options, const char* key, int* out);
OrtStatus* (*GetSessionConfigEntry)(const OrtSessionOptions* options, const char* key, char* value,
                                    size_t* size);

/* ---- Other hardware (slot 239) --------------------------------------------------------------- */

OrtStatus* (*SessionOptionsAppendExecutionProvider_Dnnl)(
    OrtSessionOptions* options, const OrtDnnlProviderOptions* provider_options);
OrtStatus* (*CreateDnnlProviderOptions)(OrtDnnlProviderOptions** out);
OrtStatus* (*UpdateDnnlProviderOptions)(OrtDnnlProviderOptions* provider_options,
                                        const char* const* keys, const char* const* values,
                                        size_t count);
OrtStatus* (*GetDnnlProviderOptionsAsString)(const OrtDnnlProviderOptions* provider_options,
                                             OrtAllocator* allocator, char** pointer);
void (*ReleaseDnnlProviderOptions)(OrtDnnlProviderOptions* object);

/* ---- A custom operator's name, logger and constants (slot 244) ------------------------------- */

OrtStatus* (*KernelInfo_GetNodeName)(const OrtKernelInfo* info, char* out, size_t* size);
OrtStatus* (*KernelInfo_GetLogger)(const OrtKernelInfo* info, const OrtLogger** logger);
OrtStatus* (*KernelContext_GetLogger)(const OrtKernelContext* context, const OrtLogger** logger);
OrtStatus* (*Logger_LogMessage)(const OrtLogger* logger, OrtLoggingLevel level, const char* message,
                                const char* file_path, int line_number, const char* func_name);
OrtStatus* (*Logger_GetLoggingSeverityLevel)(const OrtLogger* logger, OrtLoggingLevel* out);

/** Gives the input's value if it is a constant. The value is borrowed. */
OrtStatus* (*KernelInfoGetConstantInput_tensor)(const OrtKernelInfo* info, size_t index,
                                                int* is_constant, const OrtValue** out);

/* ---- Optionals, strings and the build (slot 250) --------------------------------------------- */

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

/* ---- Other hardware (slot 255) --------------------------------------------------------------- */

OrtStatus* (*CreateROCMProviderOptions)(OrtROCMProviderOptions** out);
OrtStatus* (*UpdateROCMProviderOptions)(OrtROCMProviderOptions* provider_options,
                                        const char* const* keys, const char* const* values,
                                        size_t count);
OrtStatus* (*GetROCMProviderOptionsAsString)(const OrtROCMProviderOptions* provider_options,
                                             OrtAllocator* allocator, char** pointer);
void (*ReleaseROCMProviderOptions)(OrtROCMProviderOptions* object);

/* ---- Shared allocators and asynchronous runs (slot 259) -------------------------------------- */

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

/* ---- Other hardware (slot 261) --------------------------------------------------------------- */

OrtStatus* (*UpdateTensorRTProviderOptionsWithValue)(OrtTensorRTProviderOptionsV2* provider_options,
                                                     const char* key, void* value);
OrtStatus* (*GetTensorRTProviderOptionsByName)(const OrtTensorRTProviderOptionsV2* provider_options,
                                               const char* key, void** pointer);
OrtStatus* (*UpdateCUDAProviderOptionsWithValue)(OrtCUDAProviderOptionsV2* provider_options,
                                                 const char* key, void* value);
OrtStatus* (*GetCUDAProviderOptionsByName)(const OrtCUDAProviderOptionsV2* provider_options,
                                           const char* key, void** pointer);
OrtStatus* (*KernelContext_GetResource)(const OrtKernelContext* context, int resource_version,
                                        int resource_id, void** resource);

/* ---- A session's own logger (slot 266) ------------------------------------------------------- */

OrtStatus* (*SetUserLoggingFunction)(OrtSessionOptions* options,
                                     OrtLoggingFunction user_logging_function,
                                     void* user_logging_param);

/* ---- A custom operator's shape rule (slot 267) ----------------------------------------------- */

OrtStatus* (*ShapeInferContext_GetInputCount)(const OrtShapeInferContext* context, size_t* out);
OrtStatus* (*ShapeInferContext_GetInputTypeShape)(const OrtShapeInferContext* context, size_t index,
                                                  OrtTensorTypeAndShapeInfo** info);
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

/* ---- Determinism and parallel loops (slot 273) ----------------------------------------------- */

OrtStatus* (*SetDeterministicCompute)(OrtSessionOptions* options, bool value);

/** Calls `function(user_data, i)` for each i below `total`, on the session's threads. */
OrtStatus* (*KernelContext_ParallelFor)(const OrtKernelContext* context,
                                        void (*function)(void*, size_t), size_t total,
                                        size_t num_batch, void* user_data);

/* ---- Other hardware (slot 275) --------------------------------------------------------------- */

OrtStatus* (*SessionOptionsAppendExecutionProvider_OpenVINO_V2)(OrtSessionOptions* options,
                                                                const char* const* keys,
                                                                const char* const* values,
                                                                size_t count);
OrtStatus* (*SessionOptionsAppendExecutionProvider_VitisAI)(OrtSessionOptions* options,
                                                            const char* const* keys,
                                                            const char* const* values,
                                                            size_t count);

/* ---- Scratch memory and weights in memory (slot 277) ----------------------------------------- */

OrtStatus* (*KernelContext_GetScratchBuffer)(const OrtKernelContext* context,
                                             const OrtMemoryInfo* memory_info,
                                             size_t count_or_bytes, void** out);
OrtStatus* (*KernelInfoGetAllocator)(const OrtKernelInfo* info, OrtMemType mem_type,
                                     OrtAllocator** out);

/** Supplies the contents of a model's external data files. */
OrtStatus* (*AddExternalInitializersFromFilesInMemory)(OrtSessionOptions* options,
                                                       const char* const* file_names,
                                                       char* const* buffers, const size_t* lengths,
                                                       size_t count);

/* ---- Low-rank adapters (slot 280) ------------------------------------------------------------ */

OrtStatus* (*CreateLoraAdapter)(const char* adapter_file_path, OrtAllocator* allocator,
                                OrtLoraAdapter** out);
OrtStatus* (*CreateLoraAdapterFromArray)(const void* bytes, size_t num_bytes,
                                         OrtAllocator* allocator, OrtLoraAdapter** out);
void (*ReleaseLoraAdapter)(OrtLoraAdapter* object);
OrtStatus* (*RunOptionsAddActiveLoraAdapter)(OrtRunOptions* options, const OrtLoraAdapter* adapter);

/* ---- Provider options after loading (slot 284) ----------------------------------------------- */

OrtStatus* (*SetEpDynamicOptions)(OrtSession* session, const char* const* keys,
                                  const char* const* values, size_t count);
