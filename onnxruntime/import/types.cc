#include "import/types.h"

#include <algorithm>
#include <cctype>

#include "base/error.h"
#include "onnx/onnx_pb.h"

namespace ortolan {
namespace {

using onnx::TypeProto;

bool EqualIgnoringCase(std::string_view a, std::string_view b) {
  return std::ranges::equal(
      a, b, [](unsigned char x, unsigned char y) { return std::tolower(x) == std::tolower(y); });
}

Dim ReadDimension(const onnx::TensorShapeProto::Dimension& proto, const ImportOptions& options) {
  if (proto.has_dim_value() && proto.dim_value() >= 0) return proto.dim_value();

  for (const auto& [name, size] : options.dimensions_by_name) {
    if (proto.has_dim_param() && name == proto.dim_param()) return size;
  }
  for (const auto& [denotation, size] : options.dimensions_by_denotation) {
    if (proto.has_denotation() && EqualIgnoringCase(denotation, proto.denotation())) return size;
  }
  return Dim::Unknown();
}

template <typename TensorType>
ValueType ReadTensorType(const TensorType& proto, const ImportOptions& options) {
  ValueType type;
  if (proto.elem_type() != 0) type.element = ElementTypeFromOnnx(proto.elem_type());
  if (!proto.has_shape()) return type;

  type.shape = UnknownShape(proto.shape().dim_size());
  for (int axis = 0; axis < proto.shape().dim_size(); ++axis) {
    (*type.shape)[axis] = ReadDimension(proto.shape().dim(axis), options);
  }
  return type;
}

const onnx::TensorShapeProto& InnermostShape(const TypeProto& proto) {
  if (proto.has_sequence_type()) return InnermostShape(proto.sequence_type().elem_type());
  if (proto.has_optional_type()) return InnermostShape(proto.optional_type().elem_type());
  if (proto.has_map_type()) return InnermostShape(proto.map_type().value_type());
  return proto.has_sparse_tensor_type() ? proto.sparse_tensor_type().shape()
                                        : proto.tensor_type().shape();
}

std::string_view SchemaSpelling(ElementType type) {
  if (type == ElementType::kFloat32) return "float";
  return type == ElementType::kFloat64 ? "double" : ToString(type);
}

}  // namespace

ValueType ReadType(const TypeProto& proto, const ImportOptions& options) {
  switch (proto.value_case()) {
    case TypeProto::kTensorType:
      return ReadTensorType(proto.tensor_type(), options);
    case TypeProto::kSparseTensorType:
      return ReadTensorType(proto.sparse_tensor_type(), options);
    case TypeProto::kSequenceType:
      return ValueType::SequenceOf(ReadType(proto.sequence_type().elem_type(), options));
    case TypeProto::kOptionalType:
      return ValueType::OptionalOf(ReadType(proto.optional_type().elem_type(), options));
    case TypeProto::kMapType:
      return ValueType::MapOf(ElementTypeFromOnnx(proto.map_type().key_type()),
                              ReadType(proto.map_type().value_type(), options));
    case TypeProto::kOpaqueType:
      Fail(ErrorCode::kNotImplemented, "opaque types are not supported");
    default:
      return {};
  }
}

Port ReadPort(const onnx::ValueInfoProto& proto, const ImportOptions& options) try {
  Port port{proto.name(), ReadType(proto.type(), options), {}, proto.type().denotation()};
  port.is_sparse = proto.type().has_sparse_tensor_type();
  for (const auto& dimension : InnermostShape(proto.type()).dim()) {
    const bool is_fixed = ReadDimension(dimension, options).known();
    port.dimension_names.push_back(is_fixed ? "" : dimension.dim_param());
  }
  return port;
} catch (...) {
  RethrowWithContext(Message("the type of ", Quoted(proto.name())));
}

void WriteType(const ValueType& type, TypeProto& proto) {
  switch (type.kind) {
    case ValueType::Kind::kSequence:
      return WriteType(*type.inner, *proto.mutable_sequence_type()->mutable_elem_type());
    case ValueType::Kind::kOptional:
      return WriteType(*type.inner, *proto.mutable_optional_type()->mutable_elem_type());
    case ValueType::Kind::kMap:
      proto.mutable_map_type()->set_key_type(static_cast<int>(type.element));
      return WriteType(*type.inner, *proto.mutable_map_type()->mutable_value_type());
    case ValueType::Kind::kTensor:
      break;
  }

  proto.mutable_tensor_type()->set_elem_type(static_cast<int>(type.element));
  if (!type.shape) return;
  onnx::TensorShapeProto& shape = *proto.mutable_tensor_type()->mutable_shape();
  for (const Dim dim : *type.shape) {
    onnx::TensorShapeProto::Dimension& dimension = *shape.add_dim();
    if (dim.known()) dimension.set_dim_value(dim.value());
  }
}

std::string SchemaSpelling(const ValueType& type) {
  switch (type.kind) {
    case ValueType::Kind::kSequence:
      return Message("seq(", SchemaSpelling(*type.inner), ")");
    case ValueType::Kind::kOptional:
      return Message("optional(", SchemaSpelling(*type.inner), ")");
    case ValueType::Kind::kMap:
      return Message("map(", SchemaSpelling(type.element), ",", SchemaSpelling(*type.inner), ")");
    case ValueType::Kind::kTensor:
      break;
  }
  return Message("tensor(", SchemaSpelling(type.element), ")");
}

}  // namespace ortolan
