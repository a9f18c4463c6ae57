// A library of custom operators in the domain "test", written against the C API alone.

#include <functional>

#include "ortolan/ortolan.hpp"

namespace {

constexpr auto kAny = ONNX_TENSOR_ELEMENT_DATA_TYPE_UNDEFINED;
constexpr auto kFloat = ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT;
constexpr auto kString = ONNX_TENSOR_ELEMENT_DATA_TYPE_STRING;

const OrtApi* table = nullptr;

// One call of a kernel.
struct Call {
  const OrtValue* Input(size_t index) const {
    return api.Get<const OrtValue*>(api->KernelContext_GetInput, context, index);
  }

  ortolan::Shape shape() const {
    return api.ShapeOf(
        api.Create(api->ReleaseTensorTypeAndShapeInfo, api->GetTensorTypeAndShape, Input(0)).get());
  }

  // Of the shape of input 0.
  OrtValue* Output() const {
    return api.Get<OrtValue*>(api->KernelContext_GetOutput, context, 0, shape().data(),
                              shape().size());
  }

  float* Floats(const OrtValue* value) const {
    return static_cast<float*>(
        api.Get<void*>(api->GetTensorMutableData, const_cast<OrtValue*>(value)));
  }

  ortolan::Api api;
  OrtKernelContext* context;
};

using Kernel = std::function<void(const Call&)>;
using Factory = Kernel (*)(const ortolan::Api& api, const OrtKernelInfo* info);

// An operator with one output, of the type of its inputs.
struct Operator : OrtCustomOp {
  Operator(const char* op_name, ONNXTensorElementDataType op_type, size_t optional_inputs,
           Factory op_factory)
      : OrtCustomOp{.version = ORT_API_VERSION},
        name(op_name),
        type(op_type),
        input_count(1 + optional_inputs),
        factory(op_factory) {
    GetName = [](const OrtCustomOp* op) { return Self(op).name; };
    GetExecutionProviderType = [](const OrtCustomOp*) -> const char* { return nullptr; };
    GetInputTypeCount = [](const OrtCustomOp* op) { return Self(op).input_count; };
    GetOutputTypeCount = [](const OrtCustomOp*) { return size_t{1}; };
    GetInputType = GetOutputType = [](const OrtCustomOp* op, size_t) { return Self(op).type; };
    GetInputCharacteristic = GetOutputCharacteristic = [](const OrtCustomOp*, size_t index) {
      return index == 0 ? INPUT_OUTPUT_REQUIRED : INPUT_OUTPUT_OPTIONAL;
    };
    GetInputMemoryType = [](const OrtCustomOp*, size_t) { return OrtMemTypeDefault; };

    CreateKernelV2 = [](const OrtCustomOp* op, const OrtApi* api, const OrtKernelInfo* info,
                        void** kernel) -> OrtStatus* {
      try {
        *kernel = new Kernel(Self(op).factory(ortolan::Api(api), info));
        return nullptr;
      } catch (const ortolan::Error& error) {
        return api->CreateStatus(error.code(), error.what());
      }
    };
    KernelCompute = [](void* kernel, OrtKernelContext* context) {
      (*static_cast<Kernel*>(kernel))({ortolan::Api(table), context});
    };
    KernelDestroy = [](void* kernel) { delete static_cast<Kernel*>(kernel); };
  }

  static const Operator& Self(const OrtCustomOp* op) { return *static_cast<const Operator*>(op); }

  const char* name;
  ONNXTensorElementDataType type;
  size_t input_count;
  Factory factory;
};

// y = x * scale + bias, in parallel, for a list x and an optional list bias.
Kernel Affine(const ortolan::Api& api, const OrtKernelInfo* info) {
  const auto scale = api.Get<float>(api->KernelInfoGetAttribute_float, info, "scale");
  return [scale](const Call& call) {
    const float* x = call.Floats(call.Input(0));
    const bool has_bias =
        call.api.Get<size_t>(call.api->KernelContext_GetInputCount, call.context) > 1 &&
        call.Input(1);
    const float* bias = has_bias ? call.Floats(call.Input(1)) : nullptr;
    float* y = call.Floats(call.Output());

    auto body = [&](size_t index) { y[index] = x[index] * scale + (bias ? bias[index] : 0); };
    const auto step = [](void* state, size_t index) {
      (*static_cast<decltype(body)*>(state))(index);
    };
    call.api.Check(
        call.api->KernelContext_ParallelFor(call.context, step, call.shape()[0], 2, &body));
  };
}

// Appends the attribute "suffix" to each string.
Kernel Append(const ortolan::Api& api, const OrtKernelInfo* info) {
  auto size = api.Get<size_t>(api->KernelInfoGetAttribute_string, info, "suffix", nullptr);
  std::string suffix(size - 1, '?');
  api.Check(api->KernelInfoGetAttribute_string(info, "suffix", suffix.data(), &size));

  return [suffix](const Call& call) {
    for (int64_t index = 0; index < call.shape()[0]; ++index) {
      std::string text(
          call.api.Get<size_t>(call.api->GetStringTensorElementLength, call.Input(0), index), '?');
      call.api.Check(
          call.api->GetStringTensorElement(call.Input(0), text.size(), index, text.data()));
      call.api.Check(
          call.api->FillStringTensorElement(call.Output(), (text + suffix).c_str(), index));
    }
  };
}

// Calls the built-in LeakyRelu with a slope of one half.
Kernel Delegate(const ortolan::Api& api, const OrtKernelInfo* info) {
  const float slope = 0.5;
  const auto alpha =
      api.Create(api->ReleaseOpAttr, api->CreateOpAttr, "alpha", &slope, 1, ORT_OP_ATTR_FLOAT);
  const OrtOpAttr* attribute = alpha.get();
  const char* constraint = "T";
  const auto op = api.Create(api->ReleaseOp, api->CreateOp, info, "LeakyRelu", "", 16, &constraint,
                             &kFloat, 1, &attribute, 1, 1, 1);

  return [op](const Call& call) {
    const OrtValue* input = call.Input(0);
    OrtValue* output = call.Output();
    call.api.Check(call.api->InvokeOp(call.context, op.get(), &input, 1, &output, 1));
  };
}

Kernel Throw(const ortolan::Api&, const OrtKernelInfo*) {
  return [](const Call&) { throw std::runtime_error("out of birdseed"); };
}

}  // namespace

extern "C" __attribute__((visibility("default"))) OrtStatus* RegisterCustomOps(
    OrtSessionOptions* options, const OrtApiBase* base) {
  static const Operator operators[] = {{"Affine", kFloat, 1, Affine},
                                       {"Append", kString, 0, Append},
                                       {"Delegate", kAny, 0, Delegate},
                                       {"Throw", kFloat, 0, Throw}};

  table = base->GetApi(ORT_API_VERSION);
  static const auto domain = [] {
    const ortolan::Api api(table);
    auto created = api.Create(api->ReleaseCustomOpDomain, api->CreateCustomOpDomain, "test");
    for (const Operator& op : operators) api.Check(api->CustomOpDomain_Add(created.get(), &op));
    return created;
  }();
  return table->AddCustomOpDomain(options, domain.get());
}
