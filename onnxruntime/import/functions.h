// Finds the functions that nodes call, and copies them for each call, within limits.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string_view>
#include <tuple>

#include "import/node_order.h"
#include "onnx/onnx_pb.h"

namespace ortolan {

class Functions {
 public:
  // Takes note of the model's functions. Before anything is copied, it fails if one that the graph
  // reaches calls itself, or if inlining them would break a limit.
  void Survey(const onnx::ModelProto& model);

  // The model's function that this node calls, or null.
  const onnx::FunctionProto* Find(const onnx::NodeProto& call) const;

  // A lasting copy in which each reference to an attribute is replaced by the call's, else by the
  // function's default. One with neither is left out, so that the operator's own default holds.
  const onnx::FunctionProto& Bind(onnx::FunctionProto function, const onnx::NodeProto& call);

 private:
  // What inlining makes.
  struct Size {
    void Add(Size more);  // Fails beyond a limit.

    uint64_t nodes = 0;
    uint64_t bytes = 0;
  };

  Size SizeOfCalls(const NodeProtos& nodes, int depth);
  Size SizeOfCall(const onnx::FunctionProto& function, int depth);
  void BindNodes(NodeProtos& nodes, const onnx::NodeProto& call,
                 const onnx::FunctionProto& function);

  // By domain, name and overload.
  using Name = std::tuple<std::string_view, std::string_view, std::string_view>;
  std::map<Name, const onnx::FunctionProto*> by_name_;

  // A function has no size while it is being surveyed.
  std::map<const onnx::FunctionProto*, std::optional<Size>> sizes_;

  // The survey cannot see what calls pass as attributes, so the copies are counted too.
  std::deque<onnx::FunctionProto> copies_;
  Size copied_;
};

// Fails if a node or a function has more attributes than the limit, or one name twice.
void CheckAttributeList(const AttributeProtos& attributes);

void CheckNesting(int depth);

}  // namespace ortolan
