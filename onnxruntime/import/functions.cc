#include "import/functions.h"

#include <algorithm>

#include "base/error.h"
#include "import/node_order.h"
#include "import/types.h"
#include "onnx/defs/schema.h"

namespace ortolan {
namespace {

using onnx::AttributeProto;
using AttributeProtos = google::protobuf::RepeatedPtrField<AttributeProto>;

const AttributeProto* FindAttribute(const AttributeProtos& attributes, const std::string& name) {
  for (const AttributeProto& attribute : attributes) {
    if (attribute.name() == name) return &attribute;
  }
  return nullptr;
}

void Bind(NodeProtos& nodes, const AttributeProtos& given, const AttributeProtos& defaults) {
  for (onnx::NodeProto& node : nodes) {
    AttributeProtos bound;
    for (AttributeProto& attribute : *node.mutable_attribute()) {
      if (attribute.ref_attr_name().empty()) {
        if (attribute.has_g()) Bind(*attribute.mutable_g()->mutable_node(), given, defaults);
        *bound.Add() = std::move(attribute);
        continue;
      }

      const AttributeProto* value = FindAttribute(given, attribute.ref_attr_name());
      if (!value) value = FindAttribute(defaults, attribute.ref_attr_name());
      if (value) (*bound.Add() = *value).set_name(attribute.name());
    }
    node.mutable_attribute()->Swap(&bound);
  }
}

// The newest of the opsets that a body is given for that the model allows, else the oldest.
int ChooseOpset(const std::vector<int>& ascending, int model_opset) {
  const auto later = std::ranges::upper_bound(ascending, model_opset);
  return later == ascending.begin() ? ascending.front() : later[-1];
}

}  // namespace

void BindAttributes(onnx::FunctionProto& function, const onnx::NodeProto& call) {
  Bind(*function.mutable_node(), call.attribute(), function.attribute_proto());
}

bool HasStandardBody(const onnx::OpSchema& schema) {
  return schema.HasFunction() || schema.HasContextDependentFunction();
}

onnx::FunctionProto StandardBody(const onnx::OpSchema& schema, const onnx::NodeProto& call,
                                 const Node& node) {
  onnx::FunctionProto function;
  if (schema.HasFunction()) {
    function = *schema.GetFunction(ChooseOpset(schema.function_opset_versions(), node.version));
  } else {
    std::vector<onnx::TypeProto> types(call.input_size());
    for (size_t index = 0; index < types.size(); ++index) {
      if (node.input(index)) WriteType(node.input(index)->type, types[index]);
    }
    const int opset = ChooseOpset(schema.context_dependent_function_opset_versions(), node.version);
    const onnx::FunctionBodyBuildContextImpl context(call, types);
    if (!schema.BuildContextDependentFunction(context, function, opset)) {
      Fail(ErrorCode::kNotImplemented, "ONNX defines no body for these inputs and attributes");
    }
  }

  for (const auto& [name, attribute] : schema.attributes()) {
    if (attribute.default_value.has_name())
      *function.add_attribute_proto() = attribute.default_value;
  }
  BindAttributes(function, call);
  return function;
}

}  // namespace ortolan
