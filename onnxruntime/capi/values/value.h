// Values as callers see them. They differ from the engine's in one way: elements narrower than a
// byte are packed, so Tensor::bytes and Tensor::Clone must not be used on them.
#pragma once

#include <string>

#include "base/value.h"
#include "capi/memory.h"
#include "capi/values/sparse.h"

struct OrtValue {
  ortolan::Value content;
  const OrtMemoryInfo* memory = &ortolan::capi::kCpuMemory;

  // What an empty sequence would hold, if that is known.
  std::shared_ptr<const ortolan::ValueType> item_type;

  // Of a sparse tensor, whose `content` is nothing.
  std::shared_ptr<ortolan::capi::SparseTensor> sparse;
};

namespace ortolan::capi {

ElementType FromAbi(ONNXTensorElementDataType type);  // Fails on a number that names no type.
ONNXTensorElementDataType ToAbi(ElementType type);

// Fails on a negative size, or on a shape too large for any memory.
Extents ReadShape(const int64_t* sizes, size_t rank, ElementType type);

// Fails unless the value is a dense tensor.
const Tensor& TensorOf(const OrtValue& value);

inline bool IsNarrow(ElementType type) { return type >= ElementType::kUint4 && BitsOf(type) < 8; }

// The size of a tensor in the caller's form.
size_t StoredBytes(const Tensor& tensor);

// New tensors and deep copies, in the caller's form.
Tensor NewTensor(ElementType type, Extents shape, OrtAllocator& allocator = DefaultAllocator());
Value CopyValue(const Value& value, OrtAllocator& allocator = DefaultAllocator());
void CopyElements(const Tensor& from, const Tensor& to);

// Between the two forms. The result shares memory with the argument wherever it can.
Value ToEngine(const OrtValue& value);
Value ToCaller(Value value);

// Gives a preallocated value the engine's result, unless it was computed in place. Fails if a
// tensor has another type or shape.
void Deliver(Value result, OrtValue& destination);

// The elements of a string tensor, to change. Fails on any other value.
std::span<std::string> MutableStrings(OrtValue& value);

}  // namespace ortolan::capi
