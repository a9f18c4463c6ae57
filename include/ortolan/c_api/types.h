/* The handles, callbacks and plain structs of the C API. */

#ifndef ORTOLAN_C_API_TYPES_H_
#define ORTOLAN_C_API_TYPES_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "ortolan/c_api/enums.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Handles for loading and running. Each has its Release function in OrtApi. */
typedef struct OrtEnv OrtEnv;
typedef struct OrtStatus OrtStatus;
typedef struct OrtSession OrtSession;
typedef struct OrtSessionOptions OrtSessionOptions;
typedef struct OrtRunOptions OrtRunOptions;
typedef struct OrtValue OrtValue;
typedef struct OrtIoBinding OrtIoBinding;
typedef struct OrtMemoryInfo OrtMemoryInfo;
typedef struct OrtModelMetadata OrtModelMetadata;
typedef struct OrtTypeInfo OrtTypeInfo;
typedef struct OrtTensorTypeAndShapeInfo OrtTensorTypeAndShapeInfo;
typedef struct OrtMapTypeInfo OrtMapTypeInfo;
typedef struct OrtSequenceTypeInfo OrtSequenceTypeInfo;
typedef struct OrtThreadingOptions OrtThreadingOptions;
typedef struct OrtArenaCfg OrtArenaCfg;
typedef struct OrtPrepackedWeightsContainer OrtPrepackedWeightsContainer;
typedef struct OrtKeyValuePairs OrtKeyValuePairs;
typedef struct OrtLoraAdapter OrtLoraAdapter;

/* A view of the OrtTypeInfo that it came from. */
typedef struct OrtOptionalTypeInfo OrtOptionalTypeInfo;

/* Handles for custom operators. */
typedef struct OrtCustomOp OrtCustomOp;
typedef struct OrtCustomOpDomain OrtCustomOpDomain;
typedef struct OrtKernelInfo OrtKernelInfo;
typedef struct OrtKernelContext OrtKernelContext;
typedef struct OrtShapeInferContext OrtShapeInferContext;
typedef struct OrtOp OrtOp;
typedef struct OrtOpAttr OrtOpAttr;
typedef struct OrtLogger OrtLogger;

/* Handles for graphs, devices and compiled models. */
typedef struct OrtModel OrtModel;
typedef struct OrtGraph OrtGraph;
typedef struct OrtNode OrtNode;
typedef struct OrtValueInfo OrtValueInfo;
typedef struct OrtExternalInitializerInfo OrtExternalInitializerInfo;
typedef struct OrtHardwareDevice OrtHardwareDevice;
typedef struct OrtEpDevice OrtEpDevice;
typedef struct OrtEpAssignedSubgraph OrtEpAssignedSubgraph;
typedef struct OrtEpAssignedNode OrtEpAssignedNode;
typedef struct OrtDeviceEpIncompatibilityDetails OrtDeviceEpIncompatibilityDetails;
typedef struct OrtSyncStream OrtSyncStream;
typedef struct OrtModelCompilationOptions OrtModelCompilationOptions;

/* Options for other hardware. Ortolan never reads them, so they stay incomplete. */
typedef struct OrtCANNProviderOptions OrtCANNProviderOptions;
typedef struct OrtCUDAProviderOptions OrtCUDAProviderOptions;
typedef struct OrtCUDAProviderOptionsV2 OrtCUDAProviderOptionsV2;
typedef struct OrtDnnlProviderOptions OrtDnnlProviderOptions;
typedef struct OrtMIGraphXProviderOptions OrtMIGraphXProviderOptions;
typedef struct OrtOpenVINOProviderOptions OrtOpenVINOProviderOptions;
typedef struct OrtROCMProviderOptions OrtROCMProviderOptions;
typedef struct OrtTensorRTProviderOptions OrtTensorRTProviderOptions;
typedef struct OrtTensorRTProviderOptionsV2 OrtTensorRTProviderOptionsV2;

/* Tables of functions. */
typedef struct OrtApi OrtApi;
typedef struct OrtApiBase OrtApiBase;
typedef struct OrtCompileApi OrtCompileApi;
typedef struct OrtEpApi OrtEpApi;
typedef struct OrtInteropApi OrtInteropApi;
typedef struct OrtModelEditorApi OrtModelEditorApi;
typedef struct OrtModelPackageApi OrtModelPackageApi;
typedef struct OrtTrainingApi OrtTrainingApi;

/** Null on success. */
typedef OrtStatus* OrtStatusPtr;

/** A source of memory. Callers may supply their own, so the layout is part of the ABI. */
typedef struct OrtAllocator {
  /** The ORT_API_VERSION of whoever filled the struct, which says how many members it has. */
  uint32_t version;
  void* (*Alloc)(struct OrtAllocator* self, size_t size);
  void (*Free)(struct OrtAllocator* self, void* pointer);
  const OrtMemoryInfo* (*Info)(const struct OrtAllocator* self);

  /** Since version 18. Allocates memory that lasts as long as a session. */
  void* (*Reserve)(struct OrtAllocator* self, size_t size);

  /** Later additions. Each may be null. */
  OrtStatus* (*GetStats)(const struct OrtAllocator* self, OrtKeyValuePairs** out);
  void* (*AllocOnStream)(struct OrtAllocator* self, size_t size, OrtSyncStream* stream);
  OrtStatus* (*Shrink)(struct OrtAllocator* self);
} OrtAllocator;

/** Receives one log message. The strings last only for the call. */
typedef void (*OrtLoggingFunction)(void* state, OrtLoggingLevel severity, const char* category,
                                   const char* log_id, const char* code_location,
                                   const char* message);

/** Ends a RunAsync. The callee releases `status` if it is not null. */
typedef void (*RunAsyncCallbackFn)(void* user_data, OrtValue** outputs, size_t output_count,
                                   OrtStatus* status);

/** What a library of custom operators exports under the name RegisterCustomOps. */
typedef OrtStatus* (*RegisterCustomOpsFn)(OrtSessionOptions* options, const OrtApiBase* api);

/** To be cast to the real type of the function that GetExperimentalFunction names. */
typedef void (*OrtExperimentalFnPtr)(void);

/** Chooses up to `max_selected` of the devices for a model. */
typedef OrtStatus* (*EpSelectionDelegate)(const OrtEpDevice** devices, size_t device_count,
                                          const OrtKeyValuePairs* model_metadata,
                                          const OrtKeyValuePairs* runtime_metadata,
                                          const OrtEpDevice** selected, size_t max_selected,
                                          size_t* selected_count, void* state);

/* Callbacks that store and fetch the parts of a compiled model. */
typedef OrtStatus* (*OrtWriteBufferFunc)(void* state, const void* buffer, size_t length);
typedef OrtStatus* (*OrtWriteNamedBufferFunc)(void* state, const char* name, const void* buffer,
                                              size_t length);
typedef OrtStatus* (*OrtReadNamedBufferFunc)(void* state, const char* name, OrtAllocator* allocator,
                                             void** buffer, size_t* length);
typedef OrtStatus* (*OrtGetInitializerLocationFunc)(void* state, const char* name,
                                                    const OrtValue* value,
                                                    const OrtExternalInitializerInfo* location,
                                                    OrtExternalInitializerInfo** new_location);

/** Whatever identifies a thread to the caller that created it. */
typedef const struct OrtCustomHandleType {
  char unused;
}* OrtCustomThreadHandle;

/* The create function starts a thread that calls `worker(argument)`, or returns null. */
typedef void (*OrtThreadWorkerFn)(void* argument);
typedef OrtCustomThreadHandle (*OrtCustomCreateThreadFn)(void* thread_options,
                                                         OrtThreadWorkerFn worker, void* argument);
typedef void (*OrtCustomJoinThreadFn)(OrtCustomThreadHandle thread);

/* Observers of a thread pool. What the first returns is passed to the others as `work`. */
typedef void* (*OrtThreadPoolWorkEnqueueFn)(void* user_context);
typedef void (*OrtThreadPoolWorkStartFn)(void* user_context, void* work);
typedef void (*OrtThreadPoolWorkStopFn)(void* user_context, void* work);
typedef void (*OrtThreadPoolWorkAbandonFn)(void* user_context, void* work);

/** The argument of SetPerSessionThreadPoolCallbacks. */
typedef struct OrtThreadPoolCallbacksConfig {
  uint32_t version;
  OrtThreadPoolWorkEnqueueFn on_enqueue;
  OrtThreadPoolWorkStartFn on_start_work;
  OrtThreadPoolWorkStopFn on_stop_work;
  OrtThreadPoolWorkAbandonFn on_abandon;
  void* user_context;
} OrtThreadPoolCallbacksConfig;

/** The argument of CreateEnvWithOptions. The last four members may be null. */
typedef struct OrtEnvCreationOptions {
  uint32_t version;
  int32_t logging_severity_level;
  const char* log_id;
  OrtLoggingFunction custom_logging_function;
  void* custom_logging_param;
  const OrtThreadingOptions* threading_options;
  const OrtKeyValuePairs* config_entries;
} OrtEnvCreationOptions;

#ifdef __cplusplus
}
#endif

#endif /* ORTOLAN_C_API_TYPES_H_ */
