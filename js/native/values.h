// Converts values and their types between the engine and the plain objects of src/native.ts.

#ifndef ORTOLAN_JS_NATIVE_VALUES_H_
#define ORTOLAN_JS_NATIVE_VALUES_H_

#include <napi.h>

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "engine.h"

namespace ortolan::js {

inline Owned<OrtValue> ImportStrings(const Napi::Array& strings, const std::vector<int64_t>& dims) {
  auto tensor = Make<OrtValue>(Api().CreateTensorAsOrtValue, Allocator(), dims.data(), dims.size(),
                               ONNX_TENSOR_ELEMENT_DATA_TYPE_STRING);
  for (uint32_t i = 0; i < strings.Length(); ++i) {
    const std::string text = strings.Get(i).As<Napi::String>();
    text.copy(Get<char*>(Api().GetResizedStringTensorElementBuffer, tensor.get(), i, text.size()),
              text.size());
  }
  return tensor;
}

// A numeric tensor borrows the memory of `tensor.data`, which must outlive it.
inline Owned<OrtValue> ImportTensor(const Napi::Object& tensor) {
  const auto sizes = tensor.Get("dims").As<Napi::Array>();
  std::vector<int64_t> dims(sizes.Length());
  for (uint32_t i = 0; i < dims.size(); ++i) dims[i] = sizes.Get(i).ToNumber();

  const Napi::Value data = tensor.Get("data");
  if (data.IsArray()) return ImportStrings(data.As<Napi::Array>(), dims);

  auto bytes = data.As<Napi::Uint8Array>();
  const auto type = ONNXTensorElementDataType(tensor.Get("type").ToNumber().Int32Value());
  const auto* memory = Get<const OrtMemoryInfo*>(Api().AllocatorGetInfo, Allocator());
  return Make<OrtValue>(Api().CreateTensorWithDataAsOrtValue, memory, bytes.Data(),
                        bytes.ByteLength(), dims.data(), dims.size(), type);
}

// Gives `{type, dims}`. A dimension that is not fixed appears as its name.
inline Napi::Object ExportTensorType(Napi::Env env, const OrtTensorTypeAndShapeInfo* info) {
  const auto rank = Get<size_t>(Api().GetDimensionsCount, info);
  std::vector<int64_t> sizes(rank);
  std::vector<const char*> names(rank);
  Check(Api().GetDimensions(info, sizes.data(), rank));
  Check(Api().GetSymbolicDimensions(info, names.data(), rank));

  auto dims = Napi::Array::New(env, rank);
  for (uint32_t i = 0; i < rank; ++i) {
    dims.Set(i, sizes[i] < 0 ? Napi::Value::From(env, names[i]) : Napi::Value::From(env, sizes[i]));
  }

  auto result = Napi::Object::New(env);
  result.Set("type", int{Get<ONNXTensorElementDataType>(Api().GetTensorElementType, info)});
  result.Set("dims", dims);
  return result;
}

inline Napi::Array ExportStrings(Napi::Env env, const OrtValue* tensor, size_t count) {
  auto strings = Napi::Array::New(env, count);
  std::string text;
  for (uint32_t i = 0; i < count; ++i) {
    text.resize(Get<size_t>(Api().GetStringTensorElementLength, tensor, i));
    Check(Api().GetStringTensorElement(tensor, text.size(), i, text.data()));
    strings.Set(i, text);
  }
  return strings;
}

// The buffer takes over the tensor, and releases it once it is detached or collected.
inline Napi::ArrayBuffer ExportMemory(Napi::Env env, Owned<OrtValue> tensor) {
  const auto size = Get<size_t>(Api().GetTensorSizeInBytes, tensor.get());
  if (size == 0) return Napi::ArrayBuffer::New(env, 0);

  void* data = Get<void*>(Api().GetTensorMutableData, tensor.get());
  const auto release = [](Napi::Env, void*, OrtValue* owner) { Api().ReleaseValue(owner); };
  return Napi::ArrayBuffer::New(env, data, size, release, tensor.release());
}

inline Napi::Object ExportTensor(Napi::Env env, Owned<OrtValue> tensor) {
  const auto info = Make<OrtTensorTypeAndShapeInfo>(Api().GetTensorTypeAndShape, tensor.get());
  const auto type = Get<ONNXTensorElementDataType>(Api().GetTensorElementType, info.get());

  Napi::Object result = ExportTensorType(env, info.get());
  if (type == ONNX_TENSOR_ELEMENT_DATA_TYPE_STRING) {
    const auto count = Get<size_t>(Api().GetTensorShapeElementCount, info.get());
    result.Set("data", ExportStrings(env, tensor.get(), count));
  } else {
    result.Set("data", ExportMemory(env, std::move(tensor)));
  }
  return result;
}

inline Napi::Value ExportValue(Napi::Env env, Owned<OrtValue> value) {
  if (!value || !Get<int>(Api().HasValue, value.get())) return env.Null();

  const auto kind = Get<ONNXType>(Api().GetValueType, value.get());
  if (kind == ONNX_TYPE_TENSOR) return ExportTensor(env, std::move(value));

  const auto part = [&](uint32_t index) {
    return ExportValue(env, Make<OrtValue>(Api().GetValue, value.get(), index, Allocator()));
  };
  if (kind == ONNX_TYPE_MAP) {
    auto map = Napi::Object::New(env);
    map.Set("keys", part(0));
    map.Set("values", part(1));
    return map;
  }

  const auto count = Get<size_t>(Api().GetValueCount, value.get());
  auto sequence = Napi::Array::New(env, count);
  for (uint32_t i = 0; i < count; ++i) sequence.Set(i, part(i));
  return sequence;
}

}  // namespace ortolan::js

#endif  // ORTOLAN_JS_NATIVE_VALUES_H_
