// The function bodies by which the standard defines some of its operators.
#pragma once

#include "graph/node.h"
#include "onnx/onnx_pb.h"

namespace onnx {
class OpSchema;
}

namespace ortolan {

bool HasStandardBody(const onnx::OpSchema& schema);

// The body for this call, whose analyzed form is `node`. Its attributes are not yet bound.
onnx::FunctionProto StandardBody(const onnx::OpSchema& schema, const onnx::NodeProto& call,
                                 const Node& node);

}  // namespace ortolan
