#include "capi/values/value.h"

#include <algorithm>
#include <typeinfo>

#include "base/copy/convert.h"
#include "base/memory/block.h"
#include "capi/boundary.h"

namespace ortolan::capi {
namespace {

// One string for each element, so that a caller can overwrite elements without end.
struct StringStorage final : Storage {
  explicit StringStorage(size_t count) : strings(count) {
    handles.reserve(count);
    for (const std::string& characters : strings) handles.emplace_back(&characters);
  }

  std::vector<std::string> strings;
  std::vector<Text> handles;
};

struct AllocatorStorage final : Storage {
  AllocatorStorage(OrtAllocator& owner, size_t bytes)
      : allocator(owner), block(AllocateWith(owner, bytes)) {}
  ~AllocatorStorage() override {
    if (block) allocator.Free(&allocator, block);
  }

  OrtAllocator& allocator;
  void* block;
};

StringStorage* StringsOf(const Tensor& tensor) {
  // Callers come here for each element, and a dynamic_cast takes several times as long.
  Storage* storage = tensor.storage().get();
  return storage && &typeid(*storage) == &typeid(StringStorage)
             ? static_cast<StringStorage*>(storage)
             : nullptr;
}

// Applies `change` to each tensor in a value.
template <typename Change>
Value Transform(const Value& value, const Change& change) {
  switch (value.kind()) {
    case Value::Kind::kTensor:
      return change(value.tensor());
    case Value::Kind::kMap:
      return Value::Map(change(value.keys()), change(value.values()));
    case Value::Kind::kNone:
      return value;
    case Value::Kind::kSequence:
      break;
  }
  std::vector<Value> items;
  items.reserve(value.items().size());
  for (const Value& item : value.items()) items.push_back(Transform(item, change));
  return Value::Sequence(std::move(items));
}

// The items of a sequence all have one type, and a map has no such elements.
bool HoldsNarrowElements(const Value& value) {
  if (value.is_tensor()) return IsNarrow(value.tensor().type());
  return value.kind() == Value::Kind::kSequence && !value.items().empty() &&
         HoldsNarrowElements(value.items().front());
}

Tensor Unpacked(const Tensor& tensor) {
  if (!IsNarrow(tensor.type())) return tensor.Aligned();

  Tensor unpacked(tensor.type(), tensor.shape());
  UnpackElements(tensor.type(), tensor.data(), unpacked.mutable_data(), tensor.size());
  return unpacked;
}

Tensor Packed(const Tensor& tensor) {
  if (!IsNarrow(tensor.type())) return tensor;

  Tensor packed(tensor.type(), tensor.shape());
  PackElements(tensor.type(), tensor.data(), packed.mutable_data(), tensor.size());
  return packed;
}

}  // namespace

ElementType FromAbi(ONNXTensorElementDataType type) {
  if (type == ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT2) return ElementType::kUint2;
  if (type == ONNX_TENSOR_ELEMENT_DATA_TYPE_INT2) return ElementType::kInt2;
  if (type == ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT8E8M0) return ElementType::kFloat8E8M0;
  return ElementTypeFromOnnx(type);
}

ONNXTensorElementDataType ToAbi(ElementType type) {
  if (type == ElementType::kUint2) return ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT2;
  if (type == ElementType::kInt2) return ONNX_TENSOR_ELEMENT_DATA_TYPE_INT2;
  if (type == ElementType::kFloat8E8M0) return ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT8E8M0;
  return static_cast<ONNXTensorElementDataType>(type);
}

Extents ReadShape(const int64_t* sizes, size_t rank, ElementType type) {
  const std::span<const int64_t> shape = Array(sizes, rank, "dimensions");
  ByteSize(type, shape);
  return {shape.begin(), shape.end()};
}

const Tensor& TensorOf(const OrtValue& value) {
  if (value.sparse) Fail("expected a dense tensor, and found a sparse one");
  return value.content.tensor();
}

size_t StoredBytes(const Tensor& tensor) {
  return IsNarrow(tensor.type()) ? PackedByteSize(tensor.type(), tensor.size()) : tensor.bytes();
}

Tensor NewTensor(ElementType type, Extents shape, OrtAllocator& allocator) {
  if (type == ElementType::kString) {
    const auto storage = std::make_shared<StringStorage>(ElementCount(shape));
    return {type, std::move(shape), storage->handles.data(), storage};
  }
  if (IsOwnAllocator(allocator)) return {type, std::move(shape)};

  const size_t bytes = StoredBytes(Tensor(type, shape, nullptr));
  const auto storage = std::make_shared<AllocatorStorage>(allocator, bytes);
  return {type, std::move(shape), storage->block, storage};
}

void CopyElements(const Tensor& from, const Tensor& to) {
  if (from.size() == 0 || from.data() == to.data()) return;

  if (from.type() != ElementType::kString) {
    std::memcpy(to.mutable_data(), from.data(), StoredBytes(from));
    return;
  }
  StringStorage* storage = StringsOf(to);
  int64_t index = 0;
  for (const Text text : from.elements<Text>()) {
    if (storage) {
      storage->strings[index++] = text.view();
    } else {
      to.SetText(index++, text.view());
    }
  }
}

Value CopyValue(const Value& value, OrtAllocator& allocator) {
  return Transform(value, [&](const Tensor& tensor) {
    Tensor copy = NewTensor(tensor.type(), tensor.shape(), allocator);
    CopyElements(tensor, copy);
    return copy;
  });
}

Value ToEngine(const OrtValue& value) {
  return value.sparse ? value.sparse->ToDense() : Transform(value.content, Unpacked);
}

Value ToCaller(Value value) {
  if (!HoldsNarrowElements(value)) return value;
  return Transform(value, Packed);
}

void Deliver(Value result, OrtValue& destination) {
  if (!destination.content.is_tensor()) {
    destination.content = ToCaller(std::move(result));
    return;
  }

  const Tensor& tensor = destination.content.tensor();
  if (!result.is_tensor() || result.tensor().type() != tensor.type() ||
      result.tensor().shape() != tensor.shape()) {
    Fail("the result is ", result, ", and the tensor given for it is ", tensor);
  }
  CopyElements(Packed(result.tensor()), tensor);
}

std::span<std::string> MutableStrings(OrtValue& value) {
  if (TensorOf(value).type() != ElementType::kString) {
    Fail("expected a tensor of strings, and found ", value.content);
  }
  if (!StringsOf(value.content.tensor())) value.content = CopyValue(value.content);
  return StringsOf(value.content.tensor())->strings;
}

}  // namespace ortolan::capi
