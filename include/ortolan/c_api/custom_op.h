/* An operator that the caller implements, and registers with CustomOpDomain_Add. */

#ifndef ORTOLAN_C_API_CUSTOM_OP_H_
#define ORTOLAN_C_API_CUSTOM_OP_H_

#include "ortolan/c_api/types.h"

#ifdef __cplusplus
extern "C" {
#endif

struct OrtCustomOp {
  /** The ORT_API_VERSION of whoever filled the struct, which says how many members it has. */
  uint32_t version;

  /** Makes the state of one node, which KernelCompute and KernelDestroy receive. */
  void* (*CreateKernel)(const OrtCustomOp* op, const OrtApi* api, const OrtKernelInfo* info);

  /** The operator's type in the graph. */
  const char* (*GetName)(const OrtCustomOp* op);

  /** Returns null for the CPU. */
  const char* (*GetExecutionProviderType)(const OrtCustomOp* op);

  /** The signature. ONNX_TENSOR_ELEMENT_DATA_TYPE_UNDEFINED stands for any type. */
  ONNXTensorElementDataType (*GetInputType)(const OrtCustomOp* op, size_t index);
  size_t (*GetInputTypeCount)(const OrtCustomOp* op);
  ONNXTensorElementDataType (*GetOutputType)(const OrtCustomOp* op, size_t index);
  size_t (*GetOutputTypeCount)(const OrtCustomOp* op);

  void (*KernelCompute)(void* kernel, OrtKernelContext* context);
  void (*KernelDestroy)(void* kernel);

  /** Since version 8. */
  OrtCustomOpInputOutputCharacteristic (*GetInputCharacteristic)(const OrtCustomOp* op,
                                                                 size_t index);
  OrtCustomOpInputOutputCharacteristic (*GetOutputCharacteristic)(const OrtCustomOp* op,
                                                                  size_t index);

  /** Since version 13. */
  OrtMemType (*GetInputMemoryType)(const OrtCustomOp* op, size_t index);

  /** Since version 14. How often the last input or output repeats, and whether in one type. */
  int (*GetVariadicInputMinArity)(const OrtCustomOp* op);
  int (*GetVariadicInputHomogeneity)(const OrtCustomOp* op);
  int (*GetVariadicOutputMinArity)(const OrtCustomOp* op);
  int (*GetVariadicOutputHomogeneity)(const OrtCustomOp* op);

  /** Since version 16. Forms that can fail; where set, they replace the ones above. */
  OrtStatus* (*CreateKernelV2)(const OrtCustomOp* op, const OrtApi* api, const OrtKernelInfo* info,
                               void** kernel);
  OrtStatus* (*KernelComputeV2)(void* kernel, OrtKernelContext* context);

  /** Since version 17. The shape rule, and the range of the domain's opsets. Each may be null. */
  OrtStatus* (*InferOutputShapeFn)(const OrtCustomOp* op, OrtShapeInferContext* context);
  int (*GetStartVersion)(const OrtCustomOp* op);
  int (*GetEndVersion)(const OrtCustomOp* op);

  /** Since version 18. Pairs of an input and an output that may, or must, share memory. */
  size_t (*GetMayInplace)(int** input_index, int** output_index);
  void (*ReleaseMayInplace)(int* input_index, int* output_index);
  size_t (*GetAliasMap)(int** input_index, int** output_index);
  void (*ReleaseAliasMap)(int* input_index, int* output_index);
};

#ifdef __cplusplus
}
#endif

#endif /* ORTOLAN_C_API_CUSTOM_OP_H_ */
