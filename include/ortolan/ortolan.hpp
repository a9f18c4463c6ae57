// Ortolan for C++17: a header-only wrapper of the C API.
//
//   ortolan::Runtime runtime;
//   ortolan::Session session(runtime, "model.onnx");
//   std::vector<float> pixels(3 * 224 * 224);
//   auto outputs = session.Run({{"image", runtime.Wrap(pixels.data(), {1, 3, 224, 224})}});
//   const float* logits = outputs[0].data<float>();
//
// Every class is a shared handle: copies refer to one object, and the last of them releases it.
// Failures throw ortolan::Error. For anything that is not wrapped, pass get() to api().

#ifndef ORTOLAN_ORTOLAN_HPP_
#define ORTOLAN_ORTOLAN_HPP_

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "ortolan/c_api.h"

namespace ortolan {

// Keeps these names apart from the engine's own when it is linked statically.
inline namespace cpp_api {

using ElementType = ONNXTensorElementDataType;
using Shape = std::vector<int64_t>;

// A failure that the engine reported.
class Error : public std::runtime_error {
 public:
  Error(OrtErrorCode code, const std::string& message) : std::runtime_error(message), code_(code) {}

  OrtErrorCode code() const { return code_; }

 private:
  OrtErrorCode code_;
};

// The element type that stands for T.
template <typename T>
constexpr ElementType ElementTypeOf() {
  static_assert(std::is_arithmetic_v<T> && sizeof(T) <= 8, "T has no ONNX element type");
  constexpr bool is_signed = std::is_signed_v<T>;
  if (std::is_same_v<std::remove_cv_t<T>, bool>) return ONNX_TENSOR_ELEMENT_DATA_TYPE_BOOL;
  if (std::is_floating_point_v<T>) {
    return sizeof(T) == 4 ? ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT
                          : ONNX_TENSOR_ELEMENT_DATA_TYPE_DOUBLE;
  }
  switch (sizeof(T)) {
    case 1:
      return is_signed ? ONNX_TENSOR_ELEMENT_DATA_TYPE_INT8 : ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT8;
    case 2:
      return is_signed ? ONNX_TENSOR_ELEMENT_DATA_TYPE_INT16 : ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT16;
    case 4:
      return is_signed ? ONNX_TENSOR_ELEMENT_DATA_TYPE_INT32 : ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT32;
    default:
      return is_signed ? ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64 : ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT64;
  }
}

// One library's table of functions, and the C API's conventions turned into C++ ones.
class Api {
 public:
  // The wrapper calls nothing newer, so it also drives older builds of the ABI.
  static constexpr uint32_t kOldestVersion = 15;

  explicit Api(const OrtApi* table) : table_(table) {
    if (table == nullptr) throw Error(ORT_FAIL, "the library does not offer this API version");
  }

  const OrtApi* operator->() const { return table_; }

  // Throws, and releases the status, unless it is null.
  void Check(OrtStatus* status) const {
    if (status == nullptr) return;
    const std::shared_ptr<OrtStatus> owner(status, table_->ReleaseStatus);
    throw Error(table_->GetErrorCode(status), table_->GetErrorMessage(status));
  }

  // Calls a function whose last parameter receives a T, and returns that.
  template <typename T, typename Function, typename... Arguments>
  T Get(Function function, Arguments... arguments) const {
    T result{};
    Check(function(arguments..., &result));
    return result;
  }

  // As Get, for a function that creates an object which `release` frees.
  template <typename T, typename Function, typename... Arguments>
  std::shared_ptr<T> Create(void (*release)(T*), Function function, Arguments... arguments) const {
    return std::shared_ptr<T>(Get<T*>(function, arguments...), release);
  }

  OrtAllocator* allocator() const {
    return Get<OrtAllocator*>(table_->GetAllocatorWithDefaultOptions);
  }

  // Copies and frees a string that came from allocator().
  std::string TakeString(char* text) const {
    std::string copy = text != nullptr ? text : "";
    Check(table_->AllocatorFree(allocator(), text));
    return copy;
  }

  Shape ShapeOf(const OrtTensorTypeAndShapeInfo* info) const {
    Shape shape(Get<size_t>(table_->GetDimensionsCount, info));
    if (!shape.empty()) Check(table_->GetDimensions(info, shape.data(), shape.size()));
    return shape;
  }

 private:
  const OrtApi* table_;
};

// A tensor, a sequence, a map, or an optional that holds nothing.
class Value {
 public:
  // Takes ownership of `value`.
  Value(Api api, OrtValue* value) : api_(api), value_(value, api->ReleaseValue) {}

  OrtValue* get() const { return value_.get(); }
  bool has_value() const { return value_ && api_.Get<int>(api_->HasValue, get()) != 0; }
  ONNXType kind() const { return api_.Get<ONNXType>(api_->GetValueType, get()); }

  // These describe a tensor.
  ElementType element_type() const {
    return api_.Get<ElementType>(api_->GetTensorElementType, Describe().get());
  }
  Shape shape() const { return api_.ShapeOf(Describe().get()); }
  size_t size() const {
    return api_.Get<size_t>(api_->GetTensorShapeElementCount, Describe().get());
  }

  // A tensor's elements in row-major order. T must be its element type, or void.
  template <typename T>
  T* data() const {
    if constexpr (!std::is_void_v<T>) {
      if (element_type() != ElementTypeOf<T>()) {
        throw Error(ORT_INVALID_ARGUMENT,
                    "asked for elements of ONNX type " + std::to_string(ElementTypeOf<T>()) +
                        " from a tensor of type " + std::to_string(element_type()));
      }
    }
    return static_cast<T*>(api_.Get<void*>(api_->GetTensorMutableData, get()));
  }

  // A copy of a string tensor's elements.
  std::vector<std::string> strings() const {
    std::vector<std::string> texts(size());
    for (size_t i = 0; i < texts.size(); ++i) {
      texts[i].resize(api_.Get<size_t>(api_->GetStringTensorElementLength, get(), i));
      api_.Check(api_->GetStringTensorElement(get(), texts[i].size(), i, texts[i].data()));
    }
    return texts;
  }

  // A sequence's elements, or a map's two tensors: its keys and its values.
  std::vector<Value> items() const {
    const int count = static_cast<int>(api_.Get<size_t>(api_->GetValueCount, get()));
    std::vector<Value> values;
    for (int i = 0; i < count; ++i) {
      values.emplace_back(api_, api_.Get<OrtValue*>(api_->GetValue, get(), i, api_.allocator()));
    }
    return values;
  }

 private:
  std::shared_ptr<OrtTensorTypeAndShapeInfo> Describe() const {
    return api_.Create(api_->ReleaseTensorTypeAndShapeInfo, api_->GetTensorTypeAndShape, get());
  }

  Api api_;
  std::shared_ptr<OrtValue> value_;
};

// A library and its environment. It makes values, and sessions are made from it.
class Runtime {
 public:
  // Uses the library that the program is linked with.
  Runtime() : Runtime(OrtGetApiBase()->GetApi(Api::kOldestVersion)) {}

  // Uses any build of the ABI, such as one that dlopen found. Several may share a process.
  explicit Runtime(const OrtApi* table, OrtLoggingLevel level = ORT_LOGGING_LEVEL_WARNING)
      : api_(table),
        environment_(api_.Create(api_->ReleaseEnv, api_->CreateEnv, level, "ortolan")),
        memory_(api_.Create(api_->ReleaseMemoryInfo, api_->CreateCpuMemoryInfo, OrtDeviceAllocator,
                            OrtMemTypeDefault)) {}

  const Api& api() const { return api_; }
  OrtEnv* get() const { return environment_.get(); }

  // A tensor over the caller's elements, which must outlive it. Nothing is copied.
  template <typename T>
  Value Wrap(const T* data, const Shape& shape) const {
    size_t bytes = sizeof(T);
    for (const int64_t dimension : shape) bytes *= static_cast<size_t>(dimension);
    return Wrap(ElementTypeOf<T>(), data, bytes, shape);
  }

  // The same for any element type but strings, float16 among them.
  Value Wrap(ElementType type, const void* data, size_t bytes, const Shape& shape) const {
    return Make(api_->CreateTensorWithDataAsOrtValue, memory_.get(), const_cast<void*>(data), bytes,
                shape.data(), shape.size(), type);
  }

  // A tensor that owns its elements, which start out undefined.
  Value Allocate(ElementType type, const Shape& shape) const {
    return Make(api_->CreateTensorAsOrtValue, api_.allocator(), shape.data(), shape.size(), type);
  }

  Value Strings(const std::vector<std::string>& texts, const Shape& shape) const {
    std::vector<const char*> pointers;
    for (const std::string& text : texts) pointers.push_back(text.c_str());

    Value tensor = Allocate(ONNX_TENSOR_ELEMENT_DATA_TYPE_STRING, shape);
    api_.Check(api_->FillStringTensor(tensor.get(), pointers.data(), pointers.size()));
    return tensor;
  }

  Value Sequence(const std::vector<Value>& items) const {
    return Combine(ONNX_TYPE_SEQUENCE, items);
  }
  Value Map(const Value& keys, const Value& values) const {
    return Combine(ONNX_TYPE_MAP, {keys, values});
  }

 private:
  template <typename Function, typename... Arguments>
  Value Make(Function function, Arguments... arguments) const {
    return Value(api_, api_.Get<OrtValue*>(function, arguments...));
  }

  Value Combine(ONNXType kind, const std::vector<Value>& items) const {
    std::vector<const OrtValue*> pointers;
    for (const Value& item : items) pointers.push_back(item.get());
    return Make(api_->CreateValue, pointers.data(), pointers.size(), kind);
  }

  Api api_;
  std::shared_ptr<OrtEnv> environment_;
  std::shared_ptr<OrtMemoryInfo> memory_;
};

// Settings for a session. The calls chain.
class SessionOptions {
 public:
  explicit SessionOptions(const Runtime& runtime)
      : api_(runtime.api()),
        options_(api_.Create(api_->ReleaseSessionOptions, api_->CreateSessionOptions)) {}

  OrtSessionOptions* get() const { return options_.get(); }

  // The threads of one run, the caller's included. Zero chooses a default.
  SessionOptions& Threads(int count) { return Set(api_->SetIntraOpNumThreads, count); }

  SessionOptions& Optimization(GraphOptimizationLevel level) {
    return Set(api_->SetSessionGraphOptimizationLevel, level);
  }

  // Promises the size of a named free dimension.
  SessionOptions& Dimension(const std::string& name, int64_t size) {
    return Set(api_->AddFreeDimensionOverrideByName, name.c_str(), size);
  }

  // Offers nodes to a plug-in provider: "XNNPACK", or the path of a library. Order is priority.
  SessionOptions& Provider(const std::string& name) {
    return Set(api_->SessionOptionsAppendExecutionProvider, name.c_str(), nullptr, nullptr,
               size_t{0});
  }

  // How far the arithmetic may go: "strict", "default", "fast" or "fastest".
  SessionOptions& Precision(const std::string& name) { return Config("ortolan.precision", name); }

  SessionOptions& Config(const std::string& key, const std::string& value) {
    return Set(api_->AddSessionConfigEntry, key.c_str(), value.c_str());
  }

 private:
  template <typename Function, typename... Arguments>
  SessionOptions& Set(Function function, Arguments... arguments) {
    api_.Check(function(get(), arguments...));
    return *this;
  }

  Api api_;
  std::shared_ptr<OrtSessionOptions> options_;
};

// The type that a model declares for an input or an output.
struct Type {
  ONNXType kind = ONNX_TYPE_UNKNOWN;

  // Of a tensor's elements, or of a map's keys.
  ElementType element_type = ONNX_TENSOR_ELEMENT_DATA_TYPE_UNDEFINED;

  // A tensor's dimensions, -1 where one is free, and their names, empty where there is none.
  Shape shape;
  std::vector<std::string> dimension_names;

  // The one type that a sequence or an optional holds, or that a map's values have.
  std::vector<Type> contained;
};

struct Port {
  std::string name;
  Type type;
};

// Values by the name of the input that they go to.
using Feeds = std::vector<std::pair<std::string, Value>>;

// A loaded model. Any number of threads may run it at once.
class Session {
 public:
  Session(const Runtime& runtime, const std::string& path)
      : Session(runtime, path, SessionOptions(runtime)) {}

  Session(const Runtime& runtime, const std::string& path, const SessionOptions& options)
      : Session(runtime, runtime.api().Get<OrtSession*>(runtime.api()->CreateSession, runtime.get(),
                                                        path.c_str(), options.get())) {}

  // Loads the contents of an ONNX file, which the caller may then free.
  Session(const Runtime& runtime, const void* model, size_t bytes, const SessionOptions& options)
      : Session(runtime,
                runtime.api().Get<OrtSession*>(runtime.api()->CreateSessionFromArray, runtime.get(),
                                               model, bytes, options.get())) {}

  const Api& api() const { return runtime_.api(); }
  const Runtime& runtime() const { return runtime_; }
  OrtSession* get() const { return session_.get(); }

  const std::vector<Port>& inputs() const { return inputs_; }
  const std::vector<Port>& outputs() const { return outputs_; }

  // Inputs that have a default value, and so need not be fed.
  const std::vector<Port>& defaulted_inputs() const { return defaulted_inputs_; }

  // Computes every output, in the order of outputs().
  std::vector<Value> Run(const Feeds& feeds) const {
    std::vector<std::string> names;
    for (const Port& output : outputs_) names.push_back(output.name);
    return Run(feeds, names);
  }

  std::vector<Value> Run(const Feeds& feeds, const std::vector<std::string>& wanted) const {
    std::vector<const char*> input_names;
    std::vector<const OrtValue*> input_values;
    for (const auto& [name, value] : feeds) {
      input_names.push_back(name.c_str());
      input_values.push_back(value.get());
    }

    std::vector<const char*> output_names;
    for (const std::string& name : wanted) output_names.push_back(name.c_str());
    std::vector<OrtValue*> produced(wanted.size());
    api().Check(api()->Run(get(), nullptr, input_names.data(), input_values.data(), feeds.size(),
                           output_names.data(), wanted.size(), produced.data()));

    std::vector<Value> results;
    for (OrtValue* value : produced) results.emplace_back(api(), value);
    return results;
  }

  // The keys and values that the model's author attached to it.
  std::map<std::string, std::string> Metadata() const {
    const auto all =
        api().Create(api()->ReleaseModelMetadata, api()->SessionGetModelMetadata, get());
    OrtAllocator* allocator = api().allocator();
    char** keys = nullptr;
    const auto count = api().Get<int64_t>(api()->ModelMetadataGetCustomMetadataMapKeys, all.get(),
                                          allocator, &keys);

    std::map<std::string, std::string> entries;
    for (int64_t i = 0; i < count; ++i) {
      const std::string key = api().TakeString(keys[i]);
      entries[key] = api().TakeString(api().Get<char*>(api()->ModelMetadataLookupCustomMetadataMap,
                                                       all.get(), allocator, key.c_str()));
    }
    if (keys != nullptr) api().Check(api()->AllocatorFree(allocator, keys));
    return entries;
  }

 private:
  Session(Runtime runtime, OrtSession* session)
      : runtime_(std::move(runtime)),
        session_(session, api()->ReleaseSession),
        inputs_(ListPorts(api()->SessionGetInputCount, api()->SessionGetInputName,
                          api()->SessionGetInputTypeInfo)),
        outputs_(ListPorts(api()->SessionGetOutputCount, api()->SessionGetOutputName,
                           api()->SessionGetOutputTypeInfo)),
        defaulted_inputs_(ListPorts(api()->SessionGetOverridableInitializerCount,
                                    api()->SessionGetOverridableInitializerName,
                                    api()->SessionGetOverridableInitializerTypeInfo)) {}

  template <typename GetCount, typename GetName, typename GetType>
  std::vector<Port> ListPorts(GetCount get_count, GetName get_name, GetType get_type) const {
    std::vector<Port> ports(api().Get<size_t>(get_count, get()));
    for (size_t i = 0; i < ports.size(); ++i) {
      ports[i].name = api().TakeString(api().Get<char*>(get_name, get(), i, api().allocator()));
      ports[i].type = TakeType(api().Get<OrtTypeInfo*>(get_type, get(), i));
    }
    return ports;
  }

  // Copies and releases a type description.
  Type TakeType(OrtTypeInfo* info) const {
    const Api& api = runtime_.api();
    const std::shared_ptr<OrtTypeInfo> owner(info, api->ReleaseTypeInfo);
    Type type;
    type.kind = api.Get<ONNXType>(api->GetOnnxTypeFromTypeInfo, info);

    OrtTypeInfo* contained = nullptr;
    if (type.kind == ONNX_TYPE_TENSOR || type.kind == ONNX_TYPE_SPARSETENSOR) {
      ReadTensorType(api.Get<const OrtTensorTypeAndShapeInfo*>(api->CastTypeInfoToTensorInfo, info),
                     type);
    } else if (type.kind == ONNX_TYPE_SEQUENCE) {
      auto* sequence =
          api.Get<const OrtSequenceTypeInfo*>(api->CastTypeInfoToSequenceTypeInfo, info);
      api.Check(api->GetSequenceElementType(sequence, &contained));
    } else if (type.kind == ONNX_TYPE_OPTIONAL) {
      auto* optional =
          api.Get<const OrtOptionalTypeInfo*>(api->CastTypeInfoToOptionalTypeInfo, info);
      api.Check(api->GetOptionalContainedTypeInfo(optional, &contained));
    } else if (type.kind == ONNX_TYPE_MAP) {
      auto* map = api.Get<const OrtMapTypeInfo*>(api->CastTypeInfoToMapTypeInfo, info);
      type.element_type = api.Get<ElementType>(api->GetMapKeyType, map);
      api.Check(api->GetMapValueType(map, &contained));
    }

    if (contained != nullptr) type.contained.push_back(TakeType(contained));
    return type;
  }

  void ReadTensorType(const OrtTensorTypeAndShapeInfo* info, Type& type) const {
    type.element_type = api().Get<ElementType>(api()->GetTensorElementType, info);
    type.shape = api().ShapeOf(info);
    if (type.shape.empty()) return;

    std::vector<const char*> names(type.shape.size(), "");
    api().Check(api()->GetSymbolicDimensions(info, names.data(), names.size()));
    type.dimension_names.assign(names.begin(), names.end());
  }

  // Declared first, so that the environment outlives the session.
  Runtime runtime_;
  std::shared_ptr<OrtSession> session_;
  std::vector<Port> inputs_;
  std::vector<Port> outputs_;
  std::vector<Port> defaulted_inputs_;
};

}  // namespace cpp_api
}  // namespace ortolan

#endif  // ORTOLAN_ORTOLAN_HPP_
