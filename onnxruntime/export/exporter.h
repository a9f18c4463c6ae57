// From a graph to the bytes of an ONNX file.
#pragma once

#include <string>
#include <string_view>

#include "graph/model.h"

namespace ortolan {

struct ExportOptions {
  // If set, initializers from `fewest_external_bytes` on go into this file beside the model.
  // Weights beyond protobuf's 2 GB go into "<model>.data" even without it.
  std::string external_data_name;
  size_t fewest_external_bytes = 1024;
};

// Nodes are written as they are, under the opsets in the model's metadata: see UnifyOpsets.
std::string ExportBytes(const Model& model);
void ExportFile(const Model& model, const std::string& path, ExportOptions options);

// Of a name as in Node::op: "" for "Conv", and "ai.onnx.ml" for "ai.onnx.ml.Scaler".
std::string_view DomainOf(std::string_view op);

}  // namespace ortolan
