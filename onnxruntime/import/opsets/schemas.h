// ONNX's operator schemas. Creating all of them takes 15 ms, so each is made when a model needs it.
#pragma once

#include <map>
#include <memory>
#include <string>

#include "graph/node.h"

namespace onnx {
class NodeProto;
class OpSchema;
}  // namespace onnx

namespace ortolan {

class Schemas {
 public:
  // The schema in force at `opset`, or null. Where the operator is newer than that opset or has
  // been deprecated, its nearest version: other engines run such models, so they exist.
  const onnx::OpSchema* Find(const std::string& op, int opset);

 private:
  std::map<std::pair<std::string, int>, std::shared_ptr<const onnx::OpSchema>> found_;
};

// The opset that introduced it.
int VersionOfSchema(const onnx::OpSchema& schema);

// Checks the numbers of inputs and outputs, and the names and types of attributes.
void CheckForm(const onnx::OpSchema& schema, const onnx::NodeProto& proto);

// Checks the types of the node's first `count` inputs, and that only optional ones are absent.
void CheckInputTypes(const onnx::OpSchema& schema, const Node& node, size_t count);

}  // namespace ortolan
