// The functions that mean nothing here. Each returns ORT_NOT_IMPLEMENTED with its name and the
// reason, or else does nothing and returns zero.

#include "capi/boundary.h"

namespace ortolan::capi {
namespace {

constexpr std::string_view kOtherHardware = "Ortolan runs on the CPU only";
constexpr std::string_view kPlugins =
    "Ortolan has neither ONNX Runtime's provider plug-ins nor its graph objects";
constexpr std::string_view kCompilation = "Ortolan compiles no models ahead of time";
constexpr std::string_view kTraining = "Ortolan does not train";
constexpr std::string_view kOther =
    "it needs a part that standard builds of ONNX Runtime also lack";

void RefuseHardware(OrtApi& api) {
  ORTOLAN_REFUSE(SessionOptionsAppendExecutionProvider_CUDA, kOtherHardware);
  ORTOLAN_REFUSE(SessionOptionsAppendExecutionProvider_ROCM, kOtherHardware);
  ORTOLAN_REFUSE(SessionOptionsAppendExecutionProvider_OpenVINO, kOtherHardware);
  ORTOLAN_REFUSE(SessionOptionsAppendExecutionProvider_TensorRT, kOtherHardware);
  ORTOLAN_REFUSE(SetCurrentGpuDeviceId, kOtherHardware);
  ORTOLAN_REFUSE(GetCurrentGpuDeviceId, kOtherHardware);
  ORTOLAN_REFUSE(SessionOptionsAppendExecutionProvider_TensorRT_V2, kOtherHardware);
  ORTOLAN_REFUSE(CreateTensorRTProviderOptions, kOtherHardware);
  ORTOLAN_REFUSE(UpdateTensorRTProviderOptions, kOtherHardware);
  ORTOLAN_REFUSE(GetTensorRTProviderOptionsAsString, kOtherHardware);
  ORTOLAN_REFUSE(ReleaseTensorRTProviderOptions, kOtherHardware);
  ORTOLAN_REFUSE(GetExecutionProviderApi, kOtherHardware);
  ORTOLAN_REFUSE(SessionOptionsAppendExecutionProvider_CUDA_V2, kOtherHardware);
  ORTOLAN_REFUSE(CreateCUDAProviderOptions, kOtherHardware);
  ORTOLAN_REFUSE(UpdateCUDAProviderOptions, kOtherHardware);
  ORTOLAN_REFUSE(GetCUDAProviderOptionsAsString, kOtherHardware);
  ORTOLAN_REFUSE(ReleaseCUDAProviderOptions, kOtherHardware);
  ORTOLAN_REFUSE(SessionOptionsAppendExecutionProvider_MIGraphX, kOtherHardware);
  ORTOLAN_REFUSE(SessionOptionsAppendExecutionProvider_CANN, kOtherHardware);
  ORTOLAN_REFUSE(CreateCANNProviderOptions, kOtherHardware);
  ORTOLAN_REFUSE(UpdateCANNProviderOptions, kOtherHardware);
  ORTOLAN_REFUSE(GetCANNProviderOptionsAsString, kOtherHardware);
  ORTOLAN_REFUSE(ReleaseCANNProviderOptions, kOtherHardware);
  ORTOLAN_REFUSE(SessionOptionsAppendExecutionProvider_Dnnl, kOtherHardware);
  ORTOLAN_REFUSE(CreateDnnlProviderOptions, kOtherHardware);
  ORTOLAN_REFUSE(UpdateDnnlProviderOptions, kOtherHardware);
  ORTOLAN_REFUSE(GetDnnlProviderOptionsAsString, kOtherHardware);
  ORTOLAN_REFUSE(ReleaseDnnlProviderOptions, kOtherHardware);
  ORTOLAN_REFUSE(CreateROCMProviderOptions, kOtherHardware);
  ORTOLAN_REFUSE(UpdateROCMProviderOptions, kOtherHardware);
  ORTOLAN_REFUSE(GetROCMProviderOptionsAsString, kOtherHardware);
  ORTOLAN_REFUSE(ReleaseROCMProviderOptions, kOtherHardware);
  ORTOLAN_REFUSE(UpdateTensorRTProviderOptionsWithValue, kOtherHardware);
  ORTOLAN_REFUSE(GetTensorRTProviderOptionsByName, kOtherHardware);
  ORTOLAN_REFUSE(UpdateCUDAProviderOptionsWithValue, kOtherHardware);
  ORTOLAN_REFUSE(GetCUDAProviderOptionsByName, kOtherHardware);
  ORTOLAN_REFUSE(SessionOptionsAppendExecutionProvider_OpenVINO_V2, kOtherHardware);
  ORTOLAN_REFUSE(SessionOptionsAppendExecutionProvider_VitisAI, kOtherHardware);
  ORTOLAN_REFUSE(CreateSyncStreamForEpDevice, kOtherHardware);
  ORTOLAN_REFUSE(SyncStream_GetHandle, kOtherHardware);
  ORTOLAN_REFUSE(ReleaseSyncStream, kOtherHardware);
  ORTOLAN_REFUSE(GetInteropApi, kOtherHardware);
  ORTOLAN_REFUSE(RunOptionsSetSyncStream, kOtherHardware);
  ORTOLAN_REFUSE(SessionReleaseCapturedGraph, kOtherHardware);
}

void RefusePlugins(OrtApi& api) {
  ORTOLAN_REFUSE(ReleaseValueInfo, kPlugins);
  ORTOLAN_REFUSE(ReleaseNode, kPlugins);
  ORTOLAN_REFUSE(ReleaseGraph, kPlugins);
  ORTOLAN_REFUSE(ReleaseModel, kPlugins);
  ORTOLAN_REFUSE(GetValueInfoName, kPlugins);
  ORTOLAN_REFUSE(GetValueInfoTypeInfo, kPlugins);
  ORTOLAN_REFUSE(GetModelEditorApi, kPlugins);
  ORTOLAN_REFUSE(RegisterExecutionProviderLibrary, kPlugins);
  ORTOLAN_REFUSE(UnregisterExecutionProviderLibrary, kPlugins);
  ORTOLAN_REFUSE(SessionOptionsSetEpSelectionPolicyDelegate, kPlugins);
  ORTOLAN_REFUSE(GetEpApi, kPlugins);
  ORTOLAN_REFUSE(ValueInfo_GetValueProducer, kPlugins);
  ORTOLAN_REFUSE(ValueInfo_GetValueNumConsumers, kPlugins);
  ORTOLAN_REFUSE(ValueInfo_GetValueConsumers, kPlugins);
  ORTOLAN_REFUSE(ValueInfo_GetInitializerValue, kPlugins);
  ORTOLAN_REFUSE(ValueInfo_GetExternalInitializerInfo, kPlugins);
  ORTOLAN_REFUSE(ValueInfo_IsRequiredGraphInput, kPlugins);
  ORTOLAN_REFUSE(ValueInfo_IsOptionalGraphInput, kPlugins);
  ORTOLAN_REFUSE(ValueInfo_IsGraphOutput, kPlugins);
  ORTOLAN_REFUSE(ValueInfo_IsConstantInitializer, kPlugins);
  ORTOLAN_REFUSE(ValueInfo_IsFromOuterScope, kPlugins);
  ORTOLAN_REFUSE(Graph_GetName, kPlugins);
  ORTOLAN_REFUSE(Graph_GetModelPath, kPlugins);
  ORTOLAN_REFUSE(Graph_GetOnnxIRVersion, kPlugins);
  ORTOLAN_REFUSE(Graph_GetNumOperatorSets, kPlugins);
  ORTOLAN_REFUSE(Graph_GetOperatorSets, kPlugins);
  ORTOLAN_REFUSE(Graph_GetNumInputs, kPlugins);
  ORTOLAN_REFUSE(Graph_GetInputs, kPlugins);
  ORTOLAN_REFUSE(Graph_GetNumOutputs, kPlugins);
  ORTOLAN_REFUSE(Graph_GetOutputs, kPlugins);
  ORTOLAN_REFUSE(Graph_GetNumInitializers, kPlugins);
  ORTOLAN_REFUSE(Graph_GetInitializers, kPlugins);
  ORTOLAN_REFUSE(Graph_GetNumNodes, kPlugins);
  ORTOLAN_REFUSE(Graph_GetNodes, kPlugins);
  ORTOLAN_REFUSE(Graph_GetParentNode, kPlugins);
  ORTOLAN_REFUSE(Graph_GetGraphView, kPlugins);
  ORTOLAN_REFUSE(Node_GetId, kPlugins);
  ORTOLAN_REFUSE(Node_GetName, kPlugins);
  ORTOLAN_REFUSE(Node_GetOperatorType, kPlugins);
  ORTOLAN_REFUSE(Node_GetDomain, kPlugins);
  ORTOLAN_REFUSE(Node_GetSinceVersion, kPlugins);
  ORTOLAN_REFUSE(Node_GetNumInputs, kPlugins);
  ORTOLAN_REFUSE(Node_GetInputs, kPlugins);
  ORTOLAN_REFUSE(Node_GetNumOutputs, kPlugins);
  ORTOLAN_REFUSE(Node_GetOutputs, kPlugins);
  ORTOLAN_REFUSE(Node_GetNumImplicitInputs, kPlugins);
  ORTOLAN_REFUSE(Node_GetImplicitInputs, kPlugins);
  ORTOLAN_REFUSE(Node_GetNumAttributes, kPlugins);
  ORTOLAN_REFUSE(Node_GetAttributes, kPlugins);
  ORTOLAN_REFUSE(Node_GetAttributeByName, kPlugins);
  ORTOLAN_REFUSE(Node_GetNumSubgraphs, kPlugins);
  ORTOLAN_REFUSE(Node_GetSubgraphs, kPlugins);
  ORTOLAN_REFUSE(Node_GetGraph, kPlugins);
  ORTOLAN_REFUSE(Node_GetEpName, kPlugins);
  ORTOLAN_REFUSE(ReleaseExternalInitializerInfo, kPlugins);
  ORTOLAN_REFUSE(ExternalInitializerInfo_GetFilePath, kPlugins);
  ORTOLAN_REFUSE(ExternalInitializerInfo_GetFileOffset, kPlugins);
  ORTOLAN_REFUSE(ExternalInitializerInfo_GetByteSize, kPlugins);
  ORTOLAN_REFUSE(Graph_GetModelMetadata, kPlugins);
  ORTOLAN_REFUSE(CreateExternalInitializerInfo, kPlugins);
  ORTOLAN_REFUSE(GetHardwareDeviceEpIncompatibilityDetails, kPlugins);
  ORTOLAN_REFUSE(DeviceEpIncompatibilityDetails_GetReasonsBitmask, kPlugins);
  ORTOLAN_REFUSE(DeviceEpIncompatibilityDetails_GetNotes, kPlugins);
  ORTOLAN_REFUSE(DeviceEpIncompatibilityDetails_GetErrorCode, kPlugins);
  ORTOLAN_REFUSE(ReleaseDeviceEpIncompatibilityDetails, kPlugins);
  ORTOLAN_REFUSE(Session_GetEpGraphAssignmentInfo, kPlugins);
  ORTOLAN_REFUSE(EpAssignedSubgraph_GetEpName, kPlugins);
  ORTOLAN_REFUSE(EpAssignedSubgraph_GetNodes, kPlugins);
  ORTOLAN_REFUSE(EpAssignedNode_GetName, kPlugins);
  ORTOLAN_REFUSE(EpAssignedNode_GetDomain, kPlugins);
  ORTOLAN_REFUSE(EpAssignedNode_GetOperatorType, kPlugins);
  ORTOLAN_REFUSE(GetExperimentalFunction, kPlugins);
}

void RefuseCompilation(OrtApi& api) {
  ORTOLAN_REFUSE(GetModelCompatibilityForEpDevices, kCompilation);
  ORTOLAN_REFUSE(GetCompatibilityInfoFromModel, kCompilation);
  ORTOLAN_REFUSE(GetCompatibilityInfoFromModelBytes, kCompilation);
  ORTOLAN_REFUSE(SessionOptionsSetWeightlessSourceModelBuffer, kCompilation);
  ORTOLAN_REFUSE(SessionOptionsSetEpContextDataReadFunc, kCompilation);
  ORTOLAN_REFUSE(GetModelPackageApi, kCompilation);
}

void RefuseTraining(OrtApi& api) { ORTOLAN_REFUSE(GetTrainingApi, kTraining); }

void RefuseOthers(OrtApi& api) {
  ORTOLAN_REFUSE(CreateOpaqueValue, kOther);
  ORTOLAN_REFUSE(GetOpaqueValue, kOther);
  ORTOLAN_REFUSE(EnableOrtCustomOps, kOther);
  ORTOLAN_REFUSE(SetPerSessionThreadPoolCallbacks, kOther);
}

// The C# binding reads this table when it starts, so it must exist.
OrtCompileApi MakeCompileApi() {
  OrtCompileApi api{};
  ORTOLAN_REFUSE(ReleaseModelCompilationOptions, kCompilation);
  ORTOLAN_REFUSE(CreateModelCompilationOptionsFromSessionOptions, kCompilation);
  ORTOLAN_REFUSE(ModelCompilationOptions_SetInputModelPath, kCompilation);
  ORTOLAN_REFUSE(ModelCompilationOptions_SetInputModelFromBuffer, kCompilation);
  ORTOLAN_REFUSE(ModelCompilationOptions_SetOutputModelPath, kCompilation);
  ORTOLAN_REFUSE(ModelCompilationOptions_SetOutputModelExternalInitializersFile, kCompilation);
  ORTOLAN_REFUSE(ModelCompilationOptions_SetOutputModelBuffer, kCompilation);
  ORTOLAN_REFUSE(ModelCompilationOptions_SetEpContextEmbedMode, kCompilation);
  ORTOLAN_REFUSE(CompileModel, kCompilation);
  ORTOLAN_REFUSE(ModelCompilationOptions_SetFlags, kCompilation);
  ORTOLAN_REFUSE(ModelCompilationOptions_SetEpContextBinaryInformation, kCompilation);
  ORTOLAN_REFUSE(ModelCompilationOptions_SetGraphOptimizationLevel, kCompilation);
  ORTOLAN_REFUSE(ModelCompilationOptions_SetOutputModelWriteFunc, kCompilation);
  ORTOLAN_REFUSE(ModelCompilationOptions_SetOutputModelGetInitializerLocationFunc, kCompilation);
  ORTOLAN_REFUSE(ModelCompilationOptions_SetInputModel, kCompilation);
  ORTOLAN_REFUSE(ModelCompilationOptions_SetWeightlessEnabled, kCompilation);
  ORTOLAN_REFUSE(ModelCompilationOptions_SetEpContextDataWriteFunc, kCompilation);
  ORTOLAN_REFUSE(ModelCompilationOptions_SetOutputModelExternalInitializersBuffer, kCompilation);
  ORTOLAN_REFUSE(ModelCompilationOptions_SetOutputModelExternalInitializersAlignment, kCompilation);
  return api;
}

const OrtCompileApi* GetCompileApi() {
  static const OrtCompileApi api = MakeCompileApi();
  return &api;
}

}  // namespace

void ServeRefusals(OrtApi& api) {
  RefuseHardware(api);
  RefusePlugins(api);
  RefuseCompilation(api);
  RefuseTraining(api);
  RefuseOthers(api);
  api.GetCompileApi = GetCompileApi;
}

}  // namespace ortolan::capi
