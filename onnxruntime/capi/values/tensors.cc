// Creating dense tensors, and reaching their elements.

#include "base/memory/block.h"
#include "capi/boundary.h"
#include "capi/values/value.h"

namespace ortolan::capi {
namespace {

struct AdoptedStorage final : Storage {
  AdoptedStorage(OrtAllocator& owner, void* data) : deleter(owner), block(data) {}
  ~AdoptedStorage() override { deleter.Free(&deleter, block); }

  OrtAllocator& deleter;
  void* block;
};

Tensor Wrap(void* data, size_t bytes, const int64_t* shape, size_t rank,
            ONNXTensorElementDataType abi_type) {
  const ElementType type = FromAbi(abi_type);
  if (type == ElementType::kString) {
    Fail("a tensor of strings cannot wrap a buffer: use CreateTensorAsOrtValue");
  }

  Tensor tensor(type, ReadShape(shape, rank, type), data);
  const size_t needed = StoredBytes(tensor);
  if (bytes < needed) Fail("a tensor ", tensor, " needs ", needed, " bytes, and was given ", bytes);
  if (!data && needed > 0) Fail("the buffer for a tensor ", tensor, " is null");
  return tensor;
}

void CreateTensorAsOrtValue(OrtAllocator& allocator, const int64_t* shape, size_t rank,
                            ONNXTensorElementDataType abi_type, OrtValue*& out) {
  const ElementType type = FromAbi(abi_type);
  out = new OrtValue{NewTensor(type, ReadShape(shape, rank, type), allocator)};
}

void CreateTensorWithDataAsOrtValue(const OrtMemoryInfo& info, void* data, size_t bytes,
                                    const int64_t* shape, size_t rank,
                                    ONNXTensorElementDataType type, OrtValue*& out) {
  out = new OrtValue{Wrap(data, bytes, shape, rank, type), &LastingCpuMemory(info)};
}

void CreateTensorWithDataAndDeleterAsOrtValue(OrtAllocator& deleter, void* data, size_t bytes,
                                              const int64_t* shape, size_t rank,
                                              ONNXTensorElementDataType type, OrtValue*& out) {
  const Tensor view = Wrap(data, bytes, shape, rank, type);
  out = new OrtValue{
      Tensor(view.type(), view.shape(), data, std::make_shared<AdoptedStorage>(deleter, data))};
}

void IsTensor(const OrtValue& value, int& out) { out = value.content.is_tensor(); }

void HasValue(const OrtValue& value, int& out) { out = !value.content.is_none() || value.sparse; }

// As in ONNX Runtime, the elements of a string tensor appear here as std::string.
void GetTensorMutableData(OrtValue& value, void*& out) {
  const Tensor& tensor = TensorOf(value);
  out =
      tensor.type() == ElementType::kString ? MutableStrings(value).data() : tensor.mutable_data();
}

void GetTensorData(const OrtValue& value, const void*& out) {
  void* data = nullptr;
  GetTensorMutableData(const_cast<OrtValue&>(value), data);
  out = data;
}

void GetTensorSizeInBytes(const OrtValue& value, size_t& out) {
  const Tensor& tensor = TensorOf(value);
  if (tensor.type() == ElementType::kString) Fail("a tensor of strings has no size in bytes");
  out = StoredBytes(tensor);
}

void GetTensorMemoryInfo(const OrtValue& value, const OrtMemoryInfo*& out) { out = value.memory; }

void GetTensorElementTypeAndShapeDataReference(const OrtValue& value,
                                               ONNXTensorElementDataType& type,
                                               const int64_t*& shape, size_t& rank) {
  const Tensor& tensor = TensorOf(value);
  type = ToAbi(tensor.type());
  rank = tensor.shape().size();
  shape = rank > 0 ? tensor.shape().data() : nullptr;
}

void TensorAt(OrtValue& value, const int64_t* location, size_t rank, void*& out) {
  const Tensor& tensor = TensorOf(value);
  const std::span<const int64_t> coordinates = Array(location, rank, "coordinates");
  if (tensor.type() == ElementType::kString || IsNarrow(tensor.type())) {
    Fail("the elements of ", tensor, " have no addresses of their own");
  }
  if (rank != tensor.shape().size()) Fail("a tensor ", tensor, " has no element ", coordinates);

  int64_t index = 0;
  for (size_t axis = 0; axis < rank; ++axis) {
    if (coordinates[axis] < 0 || coordinates[axis] >= tensor.shape()[axis]) {
      Fail("a tensor ", tensor, " has no element ", coordinates);
    }
    index = index * tensor.shape()[axis] + coordinates[axis];
  }
  out = tensor.mutable_data<std::byte>() + index * SizeOf(tensor.type());
}

void CopyTensors(const OrtEnv&, const OrtValue* const& sources, OrtValue* const& destinations,
                 OrtSyncStream*, size_t count) {
  for (size_t index = 0; index < count; ++index) {
    const Tensor& from = TensorOf(*Required((&sources)[index], "a source"));
    const Tensor& to = TensorOf(*Required((&destinations)[index], "a destination"));
    if (from.type() != to.type() || from.size() != to.size()) {
      Fail("cannot copy ", from, " to ", to);
    }
    CopyElements(from, to);
  }
}

}  // namespace

void ServeTensors(OrtApi& api) {
  ORTOLAN_SERVE(CreateTensorAsOrtValue);
  ORTOLAN_SERVE(CreateTensorWithDataAsOrtValue);
  ORTOLAN_SERVE(CreateTensorWithDataAndDeleterAsOrtValue);
  ORTOLAN_SERVE_WITH(ReleaseValue, Release<OrtValue>);
  ORTOLAN_SERVE(IsTensor);
  ORTOLAN_SERVE(HasValue);
  ORTOLAN_SERVE(GetTensorMutableData);
  ORTOLAN_SERVE(GetTensorData);
  ORTOLAN_SERVE(GetTensorSizeInBytes);
  ORTOLAN_SERVE(GetTensorMemoryInfo);
  ORTOLAN_SERVE(GetTensorElementTypeAndShapeDataReference);
  ORTOLAN_SERVE(TensorAt);
  ORTOLAN_SERVE(CopyTensors);
}

}  // namespace ortolan::capi
