// Which names nodes read, and an order in which they can run.
#pragma once

#include <string_view>
#include <vector>

#include "onnx/onnx_pb.h"

namespace ortolan {

using NodeProtos = google::protobuf::RepeatedPtrField<onnx::NodeProto>;
using AttributeProtos = google::protobuf::RepeatedPtrField<onnx::AttributeProto>;

// The names that a graph reads but does not define.
std::vector<std::string_view> FreeNames(const onnx::GraphProto& graph);

// The names that a node's bodies read from outside, each once.
std::vector<std::string_view> CapturedNames(const onnx::NodeProto& node);

// Keeps the order of the file wherever that works. Fails on a cycle, naming a node on it.
std::vector<const onnx::NodeProto*> InRunningOrder(const NodeProtos& nodes);

std::string Describe(const onnx::NodeProto& node);  // As ToString does for a Node.

}  // namespace ortolan
