/* Slots 285 to 427 of OrtApi: devices, graph inspection and later additions.
 * Included by ortolan/c_api.h, inside the struct. The order is the ABI. */

/* ---- Building a model in memory (slot 285) --------------------------------------------------- */

void (*ReleaseValueInfo)(OrtValueInfo* object);
void (*ReleaseNode)(OrtNode* object);
void (*ReleaseGraph)(OrtGraph* object);
void (*ReleaseModel)(OrtModel* object);
OrtStatus* (*GetValueInfoName)(const OrtValueInfo* value_info, const char** name);
OrtStatus* (*GetValueInfoTypeInfo)(const OrtValueInfo* value_info, const OrtTypeInfo** type_info);
const OrtModelEditorApi* (*GetModelEditorApi)(void);

/* ---- Owned buffers, cancelling a load, and compiling (slot 292) ------------------------------ */

/** Wraps a buffer that `deleter` frees when the value is released. */
OrtStatus* (*CreateTensorWithDataAndDeleterAsOrtValue)(OrtAllocator* deleter, void* data,
                                                       size_t data_length, const int64_t* shape,
                                                       size_t rank, ONNXTensorElementDataType type,
                                                       OrtValue** out);

/** Cancels, from any thread, the loads that use these options. */
OrtStatus* (*SessionOptionsSetLoadCancellationFlag)(OrtSessionOptions* options, bool cancel);
const OrtCompileApi* (*GetCompileApi)(void);

/* ---- Lists of keys and values (slot 295) ----------------------------------------------------- */

void (*CreateKeyValuePairs)(OrtKeyValuePairs** out);

/** Copies both strings, and replaces an earlier entry with the same key. */
void (*AddKeyValuePair)(OrtKeyValuePairs* pairs, const char* key, const char* value);

/** Returns null if the key is absent. */
const char* (*GetKeyValue)(const OrtKeyValuePairs* pairs, const char* key);
void (*GetKeyValuePairs)(const OrtKeyValuePairs* pairs, const char* const** keys,
                         const char* const** values, size_t* num_entries);
void (*RemoveKeyValuePair)(OrtKeyValuePairs* pairs, const char* key);
void (*ReleaseKeyValuePairs)(OrtKeyValuePairs* object);

/* ---- Provider libraries and devices (slot 301) ----------------------------------------------- */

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

/* ---- Sizes, statistics and memory locations (slot 318) --------------------------------------- */

OrtStatus* (*GetTensorSizeInBytes)(const OrtValue* value, size_t* size);
OrtStatus* (*AllocatorGetStats)(const OrtAllocator* allocator, OrtKeyValuePairs** out);
OrtStatus* (*CreateMemoryInfo_V2)(const char* name, OrtMemoryInfoDeviceType device_type,
                                  uint32_t vendor_id, int32_t device_id,
                                  OrtDeviceMemoryType mem_type, size_t alignment,
                                  OrtAllocatorType allocator_type, OrtMemoryInfo** out);
OrtDeviceMemoryType (*MemoryInfoGetDeviceMemType)(const OrtMemoryInfo* pointer);
uint32_t (*MemoryInfoGetVendorId)(const OrtMemoryInfo* pointer);

/* ---- Reading a graph, for provider plug-ins (slot 323) --------------------------------------- */

OrtStatus* (*ValueInfo_GetValueProducer)(const OrtValueInfo* value_info,
                                         const OrtNode** producer_node,
                                         size_t* producer_output_index);
OrtStatus* (*ValueInfo_GetValueNumConsumers)(const OrtValueInfo* value_info, size_t* num_consumers);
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
OrtStatus* (*ValueInfo_IsFromOuterScope)(const OrtValueInfo* value_info, bool* is_from_outer_scope);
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
OrtStatus* (*Graph_GetGraphView)(const OrtGraph* src_graph, const OrtNode** nodes, size_t num_nodes,
                                 OrtGraph** dst_graph);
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

/* ---- Where an external initializer is stored (slot 369) -------------------------------------- */

void (*ReleaseExternalInitializerInfo)(OrtExternalInitializerInfo* object);
const char* (*ExternalInitializerInfo_GetFilePath)(const OrtExternalInitializerInfo* info);
int64_t (*ExternalInitializerInfo_GetFileOffset)(const OrtExternalInitializerInfo* info);
size_t (*ExternalInitializerInfo_GetByteSize)(const OrtExternalInitializerInfo* info);

/* ---- Configuration, shared allocators and data (slot 373) ------------------------------------ */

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
                                          const OrtEpDevice** inputs_ep_devices, size_t num_inputs);

/* ---- Streams and copies (slot 383) ----------------------------------------------------------- */

OrtStatus* (*CreateSyncStreamForEpDevice)(const OrtEpDevice* ep_device,
                                          const OrtKeyValuePairs* stream_options,
                                          OrtSyncStream** stream);
void* (*SyncStream_GetHandle)(OrtSyncStream* stream);
void (*ReleaseSyncStream)(OrtSyncStream* object);

/** Copies each source into the destination of the same type and shape. */
OrtStatus* (*CopyTensors)(const OrtEnv* env, const OrtValue* const* src_tensors,
                          OrtValue* const* dst_tensors, OrtSyncStream* stream, size_t num_tensors);

/* ---- Metadata, compatibility and ranks (slot 387) -------------------------------------------- */

OrtStatus* (*Graph_GetModelMetadata)(const OrtGraph* graph, OrtModelMetadata** out);
OrtStatus* (*GetModelCompatibilityForEpDevices)(const OrtEpDevice* const* ep_devices,
                                                size_t num_ep_devices,
                                                const char* compatibility_info,
                                                OrtCompiledModelCompatibility* out_status);
OrtStatus* (*CreateExternalInitializerInfo)(const char* filepath, int64_t file_offset,
                                            size_t byte_size, OrtExternalInitializerInfo** out);

/** False if even the rank is unknown. */
bool (*TensorTypeAndShape_HasShape)(const OrtTensorTypeAndShapeInfo* info);

/* ---- A custom operator's configuration and identity (slot 391) ------------------------------- */

OrtStatus* (*KernelInfo_GetConfigEntries)(const OrtKernelInfo* info, OrtKeyValuePairs** out);
OrtStatus* (*KernelInfo_GetOperatorDomain)(const OrtKernelInfo* info, char* out, size_t* size);
OrtStatus* (*KernelInfo_GetOperatorType)(const OrtKernelInfo* info, char* out, size_t* size);
OrtStatus* (*KernelInfo_GetOperatorSinceVersion)(const OrtKernelInfo* info, int* since_version);

/* ---- Hardware devices and their compatibility (slot 395) ------------------------------------- */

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

/* ---- Creating the environment from a struct (slot 406) --------------------------------------- */

OrtStatus* (*CreateEnvWithOptions)(const OrtEnvCreationOptions* options, OrtEnv** out);

/* ---- Which provider runs which nodes (slot 407) ---------------------------------------------- */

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

/* ---- Streams, shapes without copies, and profiling one run (slot 413) ------------------------ */

void (*RunOptionsSetSyncStream)(OrtRunOptions* options, OrtSyncStream* sync_stream);

/** The shape is borrowed from the value, and is null for a scalar. */
OrtStatus* (*GetTensorElementTypeAndShapeDataReference)(const OrtValue* value,
                                                        ONNXTensorElementDataType* elem_type,
                                                        const int64_t** shape_data,
                                                        size_t* shape_data_count);
OrtStatus* (*RunOptionsEnableProfiling)(OrtRunOptions* options, const char* prefix);
OrtStatus* (*RunOptionsDisableProfiling)(OrtRunOptions* options);

/* ---- String lists, pool callbacks and reading options back (slot 417) ------------------------ */

OrtStatus* (*KernelInfoGetAttributeArray_string)(const OrtKernelInfo* info, const char* name,
                                                 OrtAllocator* allocator, char*** out,
                                                 size_t* size);
OrtStatus* (*SetPerSessionThreadPoolCallbacks)(OrtEnv* env,
                                               const OrtThreadPoolCallbacksConfig* config);
OrtStatus* (*GetMemPatternEnabled)(const OrtSessionOptions* options, int* out);
OrtStatus* (*GetSessionExecutionMode)(const OrtSessionOptions* options, ExecutionMode* out);

/* ---- Captured graphs, experiments and model packages (slot 421) ------------------------------ */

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
                                                     OrtReadNamedBufferFunc read_func, void* state);
const OrtModelPackageApi* (*GetModelPackageApi)(void);
