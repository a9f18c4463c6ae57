// Function bodies, a model's own or the standard's, made ready for one call.
#pragma once

#include <span>

#include "graph/node.h"
#include "onnx/onnx_pb.h"

namespace onnx {
class OpSchema;
}

namespace ortolan {

// Replaces each reference to an attribute by the call's, else by the function's default. One with
// neither is left out, so that the operator's own default holds.
void BindAttributes(onnx::FunctionProto& function, const onnx::NodeProto& call);

bool HasStandardBody(const onnx::OpSchema& schema);

// The body that the standard gives for this call, whose analyzed form is `node`, with its
// attributes bound.
onnx::FunctionProto StandardBody(const onnx::OpSchema& schema, const onnx::NodeProto& call,
                                 const Node& node);

}  // namespace ortolan
