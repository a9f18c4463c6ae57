/* The table behind GetCompileApi: turning a model into one prepared for a given device. */

#ifndef ORTOLAN_C_API_COMPILE_API_H_
#define ORTOLAN_C_API_COMPILE_API_H_

#include "ortolan/c_api/types.h"

#ifdef __cplusplus
extern "C" {
#endif

struct OrtCompileApi {
  void (*ReleaseModelCompilationOptions)(OrtModelCompilationOptions* object);
  OrtStatus* (*CreateModelCompilationOptionsFromSessionOptions)(
      const OrtEnv* env, const OrtSessionOptions* session_options,
      OrtModelCompilationOptions** out);
  OrtStatus* (*ModelCompilationOptions_SetInputModelPath)(OrtModelCompilationOptions* options,
                                                          const char* input_model_path);
  OrtStatus* (*ModelCompilationOptions_SetInputModelFromBuffer)(OrtModelCompilationOptions* options,
                                                                const void* input_model_data,
                                                                size_t input_model_data_size);
  OrtStatus* (*ModelCompilationOptions_SetOutputModelPath)(OrtModelCompilationOptions* options,
                                                           const char* output_model_path);
  OrtStatus* (*ModelCompilationOptions_SetOutputModelExternalInitializersFile)(
      OrtModelCompilationOptions* options, const char* external_initializers_file_path,
      size_t external_initializers_size_threshold);
  OrtStatus* (*ModelCompilationOptions_SetOutputModelBuffer)(OrtModelCompilationOptions* options,
                                                             OrtAllocator* allocator,
                                                             void** output_model_buffer_ptr,
                                                             size_t* output_model_buffer_size_ptr);
  OrtStatus* (*ModelCompilationOptions_SetEpContextEmbedMode)(OrtModelCompilationOptions* options,
                                                              bool embed_ep_context_in_model);
  OrtStatus* (*CompileModel)(const OrtEnv* env, const OrtModelCompilationOptions* model_options);
  OrtStatus* (*ModelCompilationOptions_SetFlags)(OrtModelCompilationOptions* options,
                                                 uint32_t flags);
  OrtStatus* (*ModelCompilationOptions_SetEpContextBinaryInformation)(
      OrtModelCompilationOptions* options, const char* output_directory, const char* model_name);
  OrtStatus* (*ModelCompilationOptions_SetGraphOptimizationLevel)(
      OrtModelCompilationOptions* options, GraphOptimizationLevel level);
  OrtStatus* (*ModelCompilationOptions_SetOutputModelWriteFunc)(OrtModelCompilationOptions* options,
                                                                OrtWriteBufferFunc write_func,
                                                                void* state);
  OrtStatus* (*ModelCompilationOptions_SetOutputModelGetInitializerLocationFunc)(
      OrtModelCompilationOptions* options,
      OrtGetInitializerLocationFunc get_initializer_location_func, void* state);
  OrtStatus* (*ModelCompilationOptions_SetInputModel)(OrtModelCompilationOptions* options,
                                                      const OrtModel* model);
  OrtStatus* (*ModelCompilationOptions_SetWeightlessEnabled)(OrtModelCompilationOptions* options,
                                                             bool use_weightless);
  OrtStatus* (*ModelCompilationOptions_SetEpContextDataWriteFunc)(
      OrtModelCompilationOptions* options, OrtWriteNamedBufferFunc write_func, void* state);
  OrtStatus* (*ModelCompilationOptions_SetOutputModelExternalInitializersBuffer)(
      OrtModelCompilationOptions* options, const char* logical_file_name,
      size_t external_initializers_size_threshold, OrtAllocator* allocator,
      void** output_buffer_ptr, size_t* output_buffer_size_ptr);
  OrtStatus* (*ModelCompilationOptions_SetOutputModelExternalInitializersAlignment)(
      OrtModelCompilationOptions* options, size_t alignment, size_t minimum_size);
};

#ifdef __cplusplus
}
#endif

#endif /* ORTOLAN_C_API_COMPILE_API_H_ */
