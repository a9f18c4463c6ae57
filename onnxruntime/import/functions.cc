#include "import/functions.h"

#include "base/error.h"
#include "import/limits.h"

namespace ortolan {
namespace {

using onnx::AttributeProto;

const AttributeProto* FindAttribute(const AttributeProtos& attributes, const std::string& name) {
  for (const AttributeProto& attribute : attributes) {
    if (attribute.name() == name) return &attribute;
  }
  return nullptr;
}

// With those of their bodies, which get deeper than any in the file if calls wrap and pass them on.
uint64_t CountNodes(const NodeProtos& nodes, int depth = 0) {
  CheckNesting(depth);

  uint64_t count = nodes.size();
  for (const onnx::NodeProto& node : nodes) {
    for (const AttributeProto& attribute : node.attribute()) {
      count += CountNodes(attribute.g().node(), depth + 1);
    }
  }
  return count;
}

}  // namespace

void Functions::Size::Add(Size more) {
  nodes += more.nodes;
  bytes += more.bytes;
  if (nodes > kMostInlinedNodes || bytes > kMostInlinedBytes) {
    Fail(ErrorCode::kInvalidGraph, "the model's functions expand to more than ", kMostInlinedNodes,
         " nodes or ", kMostInlinedBytes >> 20, " MB");
  }
}

void Functions::Survey(const onnx::ModelProto& model) {
  for (const onnx::FunctionProto& function : model.functions()) {
    by_name_[{function.domain(), function.name(), function.overload()}] = &function;
  }
  if (!by_name_.empty()) SizeOfCalls(model.graph().node(), 1);
}

const onnx::FunctionProto* Functions::Find(const onnx::NodeProto& call) const {
  const auto found = by_name_.find({call.domain(), call.op_type(), call.overload()});
  return found == by_name_.end() ? nullptr : found->second;
}

Functions::Size Functions::SizeOfCalls(const NodeProtos& nodes, int depth) {
  CheckNesting(depth);

  Size size;
  for (const onnx::NodeProto& node : nodes) {
    try {
      if (const onnx::FunctionProto* function = Find(node)) size.Add(SizeOfCall(*function, depth));
      for (const AttributeProto& attribute : node.attribute()) {
        if (attribute.has_g()) size.Add(SizeOfCalls(attribute.g().node(), depth + 1));
      }
    } catch (...) {
      RethrowWithContext(Describe(node));
    }
  }
  return size;
}

Functions::Size Functions::SizeOfCall(const onnx::FunctionProto& function, int depth) {
  const auto [entry, is_new] = sizes_.try_emplace(&function);
  std::optional<Size>& size = entry->second;
  if (is_new) {
    CheckAttributeList(function.attribute_proto());
    size = SizeOfCalls(function.node(), depth + 1);
    size->Add({CountNodes(function.node()), function.ByteSizeLong()});
  }
  if (!size) Fail(ErrorCode::kInvalidGraph, "function ", Quoted(function.name()), " calls itself");
  return *size;
}

const onnx::FunctionProto& Functions::Bind(onnx::FunctionProto function,
                                           const onnx::NodeProto& call) {
  copied_.Add({CountNodes(function.node()), function.ByteSizeLong()});
  BindNodes(*function.mutable_node(), call, function);
  return copies_.emplace_back(std::move(function));
}

void Functions::BindNodes(NodeProtos& nodes, const onnx::NodeProto& call,
                          const onnx::FunctionProto& function) {
  for (onnx::NodeProto& node : nodes) {
    AttributeProtos bound;
    for (AttributeProto& attribute : *node.mutable_attribute()) {
      if (attribute.ref_attr_name().empty()) {
        if (attribute.has_g()) BindNodes(*attribute.mutable_g()->mutable_node(), call, function);
        *bound.Add() = std::move(attribute);
        continue;
      }

      const AttributeProto* value = FindAttribute(call.attribute(), attribute.ref_attr_name());
      if (!value) value = FindAttribute(function.attribute_proto(), attribute.ref_attr_name());
      if (!value) continue;

      copied_.Add({CountNodes(value->g().node()), value->ByteSizeLong()});
      (*bound.Add() = *value).set_name(attribute.name());
    }
    node.mutable_attribute()->Swap(&bound);
  }
}

void CheckAttributeList(const AttributeProtos& attributes) {
  if (attributes.size() > kMostAttributes) {
    Fail(ErrorCode::kInvalidGraph, "it has more than ", kMostAttributes, " attributes");
  }
  for (const AttributeProto& attribute : attributes) {
    if (FindAttribute(attributes, attribute.name()) != &attribute) {
      Fail(ErrorCode::kInvalidGraph, "attribute ", Quoted(attribute.name()), " is given twice");
    }
  }
}

void CheckNesting(int depth) {
  if (depth > kDeepestNesting) {
    Fail(ErrorCode::kInvalidGraph, "bodies and functions nest more than ", kDeepestNesting,
         " deep");
  }
}

}  // namespace ortolan
