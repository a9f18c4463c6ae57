#include "capi/values/type_info.h"

#include <algorithm>

#include "capi/boundary.h"
#include "capi/values/value.h"

namespace ortolan::capi {
namespace {

using TensorInfo = OrtTensorTypeAndShapeInfo;

// The items of a container may differ in shape, so none is given.
ValueType TypeOf(const Value& value) {
  switch (value.kind()) {
    case Value::Kind::kTensor:
      return ValueType::OfTensor(value.tensor().type());
    case Value::Kind::kSequence:
      return ValueType::SequenceOf(value.items().empty() ? ValueType() : TypeOf(value.items()[0]));
    case Value::Kind::kMap:
      return ValueType::MapOf(value.keys().type(), ValueType::OfTensor(value.values().type()));
    case Value::Kind::kNone:
      break;
  }
  return {};
}

TensorInfo DescribeTensor(const OrtValue& value) {
  if (value.sparse) return {ToAbi(value.sparse->type), value.sparse->dense_shape};
  return Describe(TensorOf(value));
}

void GetValueType(const OrtValue& value, ONNXType& out) {
  constexpr ONNXType kByKind[] = {ONNX_TYPE_UNKNOWN, ONNX_TYPE_TENSOR, ONNX_TYPE_SEQUENCE,
                                  ONNX_TYPE_MAP};
  out = value.sparse ? ONNX_TYPE_SPARSETENSOR : kByKind[static_cast<int>(value.content.kind())];
}

void GetTensorTypeAndShape(const OrtValue& value, TensorInfo*& out) {
  out = new TensorInfo(DescribeTensor(value));
}

void GetTypeInfo(const OrtValue& value, OrtTypeInfo*& out) {
  OrtTypeInfo info;
  GetValueType(value, info.kind);
  if (info.kind == ONNX_TYPE_TENSOR || value.sparse) {
    info.tensor = DescribeTensor(value);
  } else if (info.kind == ONNX_TYPE_SEQUENCE && value.content.items().empty() && value.item_type) {
    info = Describe(ValueType::SequenceOf(*value.item_type));
  } else if (info.kind != ONNX_TYPE_UNKNOWN) {
    info = Describe(TypeOf(value.content));
  }
  out = new OrtTypeInfo(std::move(info));
}

void GetOnnxTypeFromTypeInfo(const OrtTypeInfo& info, ONNXType& out) { out = info.kind; }

void GetDenotationFromTypeInfo(const OrtTypeInfo& info, const char*& text, size_t& length) {
  text = info.denotation.c_str();
  length = info.denotation.size();
}

void CastTypeInfoToTensorInfo(const OrtTypeInfo& info, const TensorInfo*& out) {
  out =
      info.kind == ONNX_TYPE_TENSOR || info.kind == ONNX_TYPE_SPARSETENSOR ? &info.tensor : nullptr;
}

void CastTypeInfoToSequenceTypeInfo(const OrtTypeInfo& info, const OrtSequenceTypeInfo*& out) {
  out = info.kind == ONNX_TYPE_SEQUENCE ? &info.sequence : nullptr;
}

void CastTypeInfoToMapTypeInfo(const OrtTypeInfo& info, const OrtMapTypeInfo*& out) {
  out = info.kind == ONNX_TYPE_MAP ? &info.map : nullptr;
}

void CastTypeInfoToOptionalTypeInfo(const OrtTypeInfo& info, const OrtOptionalTypeInfo*& out) {
  out = info.kind == ONNX_TYPE_OPTIONAL ? &info.optional : nullptr;
}

void GetSequenceElementType(const OrtSequenceTypeInfo& sequence, OrtTypeInfo*& out) {
  out = new OrtTypeInfo(*sequence.item);
}

void GetMapKeyType(const OrtMapTypeInfo& map, ONNXTensorElementDataType& out) { out = map.key; }

void GetMapValueType(const OrtMapTypeInfo& map, OrtTypeInfo*& out) {
  out = new OrtTypeInfo(*map.value);
}

void GetOptionalContainedTypeInfo(const OrtOptionalTypeInfo& optional, OrtTypeInfo*& out) {
  out = new OrtTypeInfo(*optional.content);
}

void CreateTensorTypeAndShapeInfo(TensorInfo*& out) {
  out = new TensorInfo{.element = ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT, .has_shape = false};
}

void SetTensorElementType(TensorInfo& info, ONNXTensorElementDataType type) { info.element = type; }

void SetDimensions(TensorInfo& info, const int64_t* sizes, size_t rank) {
  const std::span<const int64_t> shape = Array(sizes, rank, "dimensions");
  if (std::ranges::any_of(shape, [](int64_t size) { return size < -1; })) {
    Fail("a dimension is a size or -1, and these are ", shape);
  }
  info.shape.assign(shape.begin(), shape.end());
  info.has_shape = true;
}

void SetSymbolicDimensions(TensorInfo& info, const char** names, size_t rank) {
  info.names.clear();
  for (const char* name : Array(names, rank, "names")) info.names.emplace_back(name ? name : "");
  if (info.shape.size() < rank) info.shape.resize(rank, -1);
  info.has_shape = true;
}

void GetTensorElementType(const TensorInfo& info, ONNXTensorElementDataType& out) {
  out = info.element;
}

bool TensorTypeAndShape_HasShape(const TensorInfo& info) { return info.has_shape; }

void GetDimensionsCount(const TensorInfo& info, size_t& out) { out = info.shape.size(); }

void GetDimensions(const TensorInfo& info, int64_t* sizes, size_t capacity) {
  const size_t count = std::min(capacity, info.shape.size());
  std::copy_n(info.shape.begin(), count, Array(sizes, count, "dimensions").begin());
}

void GetSymbolicDimensions(const TensorInfo& info, const char** names, size_t capacity) {
  size_t axis = 0;
  for (const char*& name : Array(names, std::min(capacity, info.shape.size()), "names")) {
    name = axis < info.names.size() ? info.names[axis].c_str() : "";
    ++axis;
  }
}

void GetTensorShapeElementCount(const TensorInfo& info, size_t& out) {
  const bool is_fixed = std::ranges::none_of(info.shape, [](int64_t size) { return size < 0; });
  out = is_fixed ? ElementCount(info.shape) : -1;
}

}  // namespace

OrtTensorTypeAndShapeInfo Describe(const Tensor& tensor) {
  return {ToAbi(tensor.type()), tensor.shape()};
}

ONNXType KindOf(const ValueType& type) {
  constexpr ONNXType kByKind[] = {ONNX_TYPE_TENSOR, ONNX_TYPE_SEQUENCE, ONNX_TYPE_MAP,
                                  ONNX_TYPE_OPTIONAL};
  return kByKind[static_cast<int>(type.kind)];
}

OrtTypeInfo Describe(const ValueType& type, std::span<const std::string> dimension_names) {
  OrtTypeInfo info = {KindOf(type)};
  if (type.inner) {
    const auto inner = std::make_shared<const OrtTypeInfo>(Describe(*type.inner, dimension_names));
    info.sequence = {inner};
    info.map = {ToAbi(type.element), inner};
    info.optional = {inner};
    return info;
  }

  info.tensor.element = ToAbi(type.element);
  info.tensor.has_shape = type.shape.has_value();
  info.tensor.names.assign(dimension_names.begin(), dimension_names.end());
  for (const Dim size : type.shape.value_or(Shape())) {
    info.tensor.shape.push_back(size.known() ? size.value() : -1);
  }
  return info;
}

void ServeTypeInfo(OrtApi& api) {
  ORTOLAN_SERVE(GetValueType);
  ORTOLAN_SERVE(GetTensorTypeAndShape);
  ORTOLAN_SERVE(GetTypeInfo);
  ORTOLAN_SERVE_WITH(ReleaseTypeInfo, Release<OrtTypeInfo>);
  ORTOLAN_SERVE(GetOnnxTypeFromTypeInfo);
  ORTOLAN_SERVE(GetDenotationFromTypeInfo);

  ORTOLAN_SERVE(CastTypeInfoToTensorInfo);
  ORTOLAN_SERVE(CastTypeInfoToSequenceTypeInfo);
  ORTOLAN_SERVE(CastTypeInfoToMapTypeInfo);
  ORTOLAN_SERVE(CastTypeInfoToOptionalTypeInfo);
  ORTOLAN_SERVE(GetSequenceElementType);
  ORTOLAN_SERVE(GetMapKeyType);
  ORTOLAN_SERVE(GetMapValueType);
  ORTOLAN_SERVE(GetOptionalContainedTypeInfo);

  // Callers get these two only as views of an OrtTypeInfo, which owns them.
  api.ReleaseSequenceTypeInfo = [](OrtSequenceTypeInfo*) {};
  api.ReleaseMapTypeInfo = [](OrtMapTypeInfo*) {};

  ORTOLAN_SERVE(CreateTensorTypeAndShapeInfo);
  ORTOLAN_SERVE_WITH(ReleaseTensorTypeAndShapeInfo, Release<TensorInfo>);
  ORTOLAN_SERVE(SetTensorElementType);
  ORTOLAN_SERVE(SetDimensions);
  ORTOLAN_SERVE(SetSymbolicDimensions);
  ORTOLAN_SERVE(GetTensorElementType);
  ORTOLAN_SERVE(TensorTypeAndShape_HasShape);
  ORTOLAN_SERVE(GetDimensionsCount);
  ORTOLAN_SERVE(GetDimensions);
  ORTOLAN_SERVE(GetSymbolicDimensions);
  ORTOLAN_SERVE(GetTensorShapeElementCount);
}

}  // namespace ortolan::capi
