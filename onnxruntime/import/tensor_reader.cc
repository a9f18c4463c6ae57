#include "import/tensor_reader.h"

#include "base/copy/convert.h"
#include "base/error.h"
#include "import/limits.h"
#include "import/outline.h"
#include "onnx/onnx_pb.h"

namespace ortolan {
namespace {

using onnx::TensorProto;

void RequireCount(int64_t found, int64_t expected, const char* unit) {
  if (found != expected) {
    Fail(ErrorCode::kInvalidGraph, "its shape needs ", expected, " ", unit, ", and it holds ",
         found);
  }
}

// Typed fields hold narrow elements, or their bit patterns, in the low bytes of wider numbers.
template <typename Field>
void Narrow(const Field& field, size_t width, size_t count, void* elements) {
  RequireCount(field.size(), static_cast<int64_t>(count), "values");
  auto* next = static_cast<std::byte*>(elements);
  for (const auto& number : field) {
    std::memcpy(next, &number, width);
    next += width;
  }
}

void ReadTypedField(const TensorProto& proto, const Tensor& tensor) {
  const ElementType type = tensor.type();
  const size_t count = tensor.size();
  void* const data = tensor.mutable_data();

  switch (type) {
    case ElementType::kFloat32:
    case ElementType::kComplex64:
      return Narrow(proto.float_data(), 4, tensor.bytes() / 4, data);
    case ElementType::kFloat64:
    case ElementType::kComplex128:
      return Narrow(proto.double_data(), 8, tensor.bytes() / 8, data);
    case ElementType::kInt64:
      return Narrow(proto.int64_data(), 8, count, data);
    case ElementType::kUint32:
    case ElementType::kUint64:
      return Narrow(proto.uint64_data(), SizeOf(type), count, data);
    case ElementType::kString:
      RequireCount(proto.string_data_size(), tensor.size(), "strings");
      for (int index = 0; index < proto.string_data_size(); ++index) {
        tensor.SetText(index, proto.string_data(index));
      }
      return;
    default:
      break;
  }

  if (BitsOf(type) > 4) return Narrow(proto.int32_data(), SizeOf(type), count, data);
  std::string packed(PackedByteSize(type, count), '\0');
  Narrow(proto.int32_data(), 1, packed.size(), packed.data());
  UnpackElements(type, packed.data(), data, count);
}

Tensor FromTypedField(const TensorProto& proto, ElementType type, const Extents& shape) {
  // Checked before anything is allocated. One value holds at most four elements.
  const int64_t values = int64_t{proto.float_data_size()} + proto.double_data_size() +
                         proto.int32_data_size() + proto.int64_data_size() +
                         proto.uint64_data_size() + proto.string_data_size();
  if (ElementCount(shape) > 4 * values) RequireCount(values, ElementCount(shape), "values");

  Tensor tensor(type, shape);
  ReadTypedField(proto, tensor);
  return tensor;
}

// Any byte but zero means true, and kernels rely on it being one.
Tensor Normalized(Tensor tensor) {
  if (tensor.type() != ElementType::kBool) return tensor;
  return Tensor(ElementType::kUint8, tensor.shape(), tensor.data()).ConvertedTo(ElementType::kBool);
}

}  // namespace

Tensor TensorReader::Read(const TensorProto& proto) try {
  const ElementType type = ElementTypeFromOnnx(proto.data_type());
  const Extents shape(proto.dims().begin(), proto.dims().end());
  const size_t bytes = ByteSize(type, shape);

  const bool is_external = proto.data_location() == TensorProto::EXTERNAL;
  if (!is_external && !proto.has_segment() && proto.raw_data().empty()) {
    return Normalized(FromTypedField(proto, type, shape));
  }
  if (type == ElementType::kString) Fail(ErrorCode::kInvalidGraph, "strings cannot be raw data");

  const bool is_packed = BitsOf(type) < 8;
  const size_t stored_bytes = is_packed ? PackedByteSize(type, bytes) : bytes;
  const Payload payload =
      is_external ? external_data_.Find(proto, stored_bytes) : FindPayload(proto);
  RequireCount(std::ssize(payload.bytes), static_cast<int64_t>(stored_bytes), "bytes");

  // Large external data that no operator packs is most often a table of embeddings. If it stays
  // mapped, only the rows that are looked up take memory.
  constexpr size_t kFewestBytesKeptMapped = size_t{4} << 20;
  const bool may_keep = is_external && bytes >= kFewestBytesKeptMapped;
  const Tensor stored(type, shape, payload.bytes.data(),
                      Borrow(payload.file, payload.bytes, may_keep));
  if (is_packed) {
    Tensor unpacked(type, shape);
    UnpackElements(type, stored.data(), unpacked.mutable_data(), bytes);
    return unpacked;
  }
  const bool stays = bytes >= kFewestBytesLeftInPlace && (is_external || proto.has_segment());
  return Normalized(stays ? stored : stored.Clone());
} catch (...) {
  RethrowWithContext(Message("tensor ", Quoted(proto.name())));
}

Tensor TensorReader::Read(const onnx::SparseTensorProto& proto) try {
  const Tensor values = Read(proto.values());
  Tensor indices = Read(proto.indices());
  if (!IsInteger(indices.type())) Fail("its indices must be integers, and are ", indices);
  indices = indices.ConvertedTo(ElementType::kInt64);
  const Extents shape(proto.dims().begin(), proto.dims().end());

  dense_bytes_ += ByteSize(values.type(), shape);
  if (dense_bytes_ > kMostDenseBytes) {
    Fail(ErrorCode::kInvalidGraph, "with the shape ", shape, ", the model's sparse tensors expand ",
         "to more than ", kMostDenseBytes >> 30, " GB");
  }

  // Indices are offsets, or rows of coordinates.
  const Extents bounds = indices.rank() == 2 ? shape : Extents{ElementCount(shape)};
  RequireCount(indices.size(), values.size() * std::ssize(bounds), "indices");

  const Tensor dense(values.type(), shape);
  std::memset(dense.mutable_data(), 0, dense.bytes());
  const size_t width = SizeOf(values.type());
  const auto* index = indices.data<int64_t>();
  for (int64_t position = 0; position < values.size(); ++position) {
    int64_t offset = 0;
    for (const int64_t bound : bounds) {
      if (*index < 0 || *index >= bound) Fail("index ", *index, " is outside the shape ", shape);
      offset = offset * bound + *index++;
    }
    std::memcpy(dense.mutable_data<std::byte>() + offset * width,
                values.data<std::byte>() + position * width, width);
  }
  return dense.type() == ElementType::kString ? dense.Clone() : dense;
} catch (...) {
  RethrowWithContext(Message("sparse tensor ", Quoted(proto.values().name())));
}

Payload TensorReader::FindPayload(const TensorProto& proto) const {
  if (!proto.has_segment()) return {std::as_bytes(std::span(proto.raw_data())), nullptr};

  // See ParseOutline. ONNX never put segments to use, but one from the file is checked alike.
  const int64_t begin = proto.segment().begin();
  const int64_t end = proto.segment().end();
  if (begin < 0 || end < begin || end > std::ssize(source_.bytes) || proto.has_raw_data()) {
    Fail(ErrorCode::kNotImplemented, "tensors that are split into segments are not supported");
  }
  return {source_.bytes.subspan(begin, end - begin), source_.file};
}

}  // namespace ortolan
