// Descriptions of types, as the C API hands them out.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/value.h"
#include "ortolan/c_api.h"

struct OrtTensorTypeAndShapeInfo {
  ONNXTensorElementDataType element = ONNX_TENSOR_ELEMENT_DATA_TYPE_UNDEFINED;
  ortolan::Extents shape;          // -1 where a dimension is not fixed.
  std::vector<std::string> names;  // May be shorter than the shape.
  bool has_shape = true;
};

struct OrtSequenceTypeInfo {
  std::shared_ptr<const OrtTypeInfo> item;
};

struct OrtMapTypeInfo {
  ONNXTensorElementDataType key = ONNX_TENSOR_ELEMENT_DATA_TYPE_UNDEFINED;
  std::shared_ptr<const OrtTypeInfo> value;
};

struct OrtOptionalTypeInfo {
  std::shared_ptr<const OrtTypeInfo> content;
};

struct OrtTypeInfo {
  ONNXType kind = ONNX_TYPE_UNKNOWN;
  std::string denotation;

  // Only the one that `kind` names is handed out.
  OrtTensorTypeAndShapeInfo tensor;
  OrtSequenceTypeInfo sequence;
  OrtMapTypeInfo map;
  OrtOptionalTypeInfo optional;
};

namespace ortolan::capi {

ONNXType KindOf(const ValueType& type);

OrtTensorTypeAndShapeInfo Describe(const Tensor& tensor);
OrtTypeInfo Describe(const ValueType& type, std::span<const std::string> dimension_names = {});

}  // namespace ortolan::capi
