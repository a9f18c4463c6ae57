// What a custom operator can do while it computes.

#include <algorithm>

#include "capi/boundary.h"
#include "capi/custom_ops/kernel.h"

namespace ortolan::capi {
namespace {

using Context = OrtKernelContext;

void KernelContext_GetInputCount(const Context& context, size_t& out) {
  out = context.inputs.size();
}

void KernelContext_GetOutputCount(const Context& context, size_t& out) {
  out = context.outputs.size();
}

void KernelContext_GetInput(const Context& context, size_t index, const OrtValue*& out) {
  const bool is_present = index < context.inputs.size() && !context.inputs[index].content.is_none();
  out = is_present ? &context.inputs[index] : nullptr;
}

void KernelContext_GetOutput(Context& context, size_t index, const int64_t* sizes, size_t rank,
                             OrtValue*& out) {
  out = nullptr;
  if (index >= context.outputs.size() || !context.evaluation.has_output(index)) return;

  const ElementType type = context.evaluation.output_type(index).element;
  const Extents shape = ReadShape(sizes, rank, type);
  Value& output = context.outputs[index].content;
  if (output.is_none()) output = NewTensor(type, shape);
  if (output.tensor().shape() != shape) {
    Fail("output ", index, " is already ", output, ", and cannot take the shape ", shape);
  }
  out = &context.outputs[index];
}

void KernelContext_GetPreallocatedOutput(const Context& context, size_t index, OrtValue*& out) {
  if (index >= context.outputs.size()) Fail("the node has no output ", index);

  const OrtValue& output = context.outputs[index];
  out = output.content.is_none() ? nullptr : const_cast<OrtValue*>(&output);
}

void KernelContext_GetLogger(const Context& context, const OrtLogger*& out) {
  out = &context.info.host->logger;
}

void KernelContext_GetAllocator(const Context&, const OrtMemoryInfo& info, OrtAllocator*& out) {
  LastingCpuMemory(info);
  out = &DefaultAllocator();
}

void KernelContext_GetScratchBuffer(const Context&, const OrtMemoryInfo& info, size_t bytes,
                                    void*& out) {
  LastingCpuMemory(info);
  out = AllocateWith(DefaultAllocator(), bytes);
}

template <typename Stream>
void GetNoStream(const Context&, Stream*& out) {
  out = nullptr;
}

void KernelContext_GetResource(const Context&, int, int, void*& out) { out = nullptr; }

void KernelContext_ParallelFor(const Context& context, void (&body)(void*, size_t), size_t total,
                               size_t most_batches, void* state) {
  const size_t batches = most_batches == 0 ? total : std::min(total, most_batches);
  const auto first_of = [&](size_t batch) {
    return batch * (total / batches) + std::min(batch, total % batches);
  };
  context.evaluation.workers().Run(batches, [&](size_t batch, int) {
    for (size_t index = first_of(batch); index < first_of(batch + 1); ++index) body(state, index);
  });
}

void Logger_LogMessage(const OrtLogger& logger, OrtLoggingLevel severity, std::string_view message,
                       const char* file, int line, const char* function) {
  const std::string_view path = file ? file : "";
  const std::string location =
      Message(path.substr(path.rfind('/') + 1), ":", line, " ", function ? function : "");
  logger.Log(ReadSeverity(severity), std::string(message), location.c_str());
}

void Logger_GetLoggingSeverityLevel(const OrtLogger& logger, OrtLoggingLevel& out) {
  out = logger.threshold;
}

// Later nodes pass handles to the characters around, so those must belong to the run.
Tensor WithTextsOfRun(const Tensor& strings, const Evaluation& evaluation) {
  Tensor result(strings.type(), strings.shape());
  std::ranges::transform(strings.elements<Text>(), result.mutable_data<Text>(),
                         [&](Text text) { return evaluation.NewText(text.view()); });
  return result;
}

}  // namespace

void ServeKernelContext(OrtApi& api) {
  ORTOLAN_SERVE(KernelContext_GetInputCount);
  ORTOLAN_SERVE(KernelContext_GetOutputCount);
  ORTOLAN_SERVE(KernelContext_GetInput);
  ORTOLAN_SERVE(KernelContext_GetOutput);
  ORTOLAN_SERVE(KernelContext_GetPreallocatedOutput);
  ORTOLAN_SERVE(KernelContext_GetAllocator);
  ORTOLAN_SERVE(KernelContext_GetScratchBuffer);
  ORTOLAN_SERVE(KernelContext_ParallelFor);
  ORTOLAN_SERVE_WITH(KernelContext_GetGPUComputeStream, GetNoStream<void>);
  ORTOLAN_SERVE_WITH(KernelContext_GetSyncStream, GetNoStream<OrtSyncStream>);
  ORTOLAN_SERVE(KernelContext_GetResource);

  ORTOLAN_SERVE(KernelContext_GetLogger);
  ORTOLAN_SERVE(Logger_LogMessage);
  ORTOLAN_SERVE(Logger_GetLoggingSeverityLevel);
}

}  // namespace ortolan::capi

OrtKernelContext::OrtKernelContext(const OrtKernelInfo& node, const ortolan::Evaluation& call)
    : info(node), evaluation(call), inputs(call.input_count()), outputs(call.output_count()) {
  for (int index = 0; index < call.input_count(); ++index) {
    if (call.has_input(index)) inputs[index].content = ortolan::capi::ToCaller(call.value(index));
  }
}

void OrtKernelContext::Finish() const {
  using namespace ortolan;

  for (int index = 0; index < evaluation.output_count(); ++index) {
    if (!evaluation.has_output(index)) continue;
    if (outputs[index].content.is_none()) {
      Fail(ErrorCode::kFail, "the kernel did not call KernelContext_GetOutput for output ", index);
    }

    const Tensor output = capi::ToEngine(outputs[index]).tensor();
    const bool has_strings = output.type() == ElementType::kString;
    evaluation.SetOutput(index, has_strings ? capi::WithTextsOfRun(output, evaluation) : output);
  }
}
