// The parts of a graph: nodes, and the edges that carry values between them.
#pragma once

#include <limits>
#include <memory>
#include <string>
#include <vector>

#include "graph/attributes.h"

namespace ortolan {

class Node;

// Each end of a link knows its place at the other, so that editing one takes constant time however
// many readers a value has.
using Positions = absl::InlinedVector<uint32_t, 4>;

// One value: defined once, as a graph input, a constant or a node's output.
class Edge {
 public:
  ElementType element() const { return type.element; }
  const Shape* shape() const { return type.shape ? &*type.shape : nullptr; }
  int rank() const { return type.shape ? static_cast<int>(type.shape->size()) : -1; }

  Node* producer() const { return producer_; }
  size_t number() const { return number_; }  // Within its graph, for tables of edges.

  // A node appears once for each of its inputs that reads this edge.
  const std::vector<Node*>& consumers() const { return consumers_; }
  bool is_graph_output() const { return !graph_outputs_.empty(); }
  size_t use_count() const { return consumers_.size() + graph_outputs_.size(); }

  std::string name;  // For messages only: names need not be unique.
  ValueType type;
  Tensor constant;

  // The elements of a small integer tensor that is computed from shapes, as far as they are known.
  std::optional<Shape> contents;

  // Some reader broadcasts it against a value of unknown rank, which its own rank may then raise.
  bool meets_unknown_rank = false;

  // It goes, after a few steps at most, to an operator that turns its last digit into a whole step.
  bool feeds_jump = false;

  // It goes to a logarithm, for which its faintest elements count as much as its loudest.
  bool feeds_logarithm = false;

 private:
  friend class Graph;

  Node* producer_ = nullptr;
  size_t number_ = 0;
  std::vector<Node*> consumers_;
  Positions consumer_inputs_;  // Which input of each consumer this is.
  Positions graph_outputs_;    // Which outputs of the graph this is.
};

// What the ONNX standard says about one node. Import supplies it, so that later stages can use
// schemas without seeing protobuf.
class Definition {
 public:
  virtual ~Definition() = default;

  // Fails if the types of the inputs are not ones that the operator takes.
  virtual void CheckTypes(const Node& node) const = 0;

  // Whether the standard defines the operator as a function of others.
  virtual bool has_body() const = 0;

  // Inserts that function's nodes before `node`, and returns the edges that stand for its outputs.
  virtual std::vector<Edge*> Expand(Graph& graph, Node& node) const = 0;
};

// The version of nodes that the engine creates.
inline constexpr int kNewestOpset = std::numeric_limits<int>::max();

class Node : public Attributes {
 public:
  // An optional input or output that is left out is null, as is any index past the end.
  Edge* input(size_t index) const { return index < inputs_.size() ? inputs_[index] : nullptr; }
  Edge* output(size_t index = 0) const {
    return index < outputs_.size() ? outputs_[index] : nullptr;
  }
  const std::vector<Edge*>& inputs() const { return inputs_; }
  const std::vector<Edge*>& outputs() const { return outputs_; }

  // The graphs among the attributes.
  std::vector<Graph*> bodies() const;

  std::string name;

  // The operator, after its domain unless that is the default one: "Conv", "ai.onnx.ml.Scaler".
  // The engine's own fused operators are in the domain "ortolan".
  std::string op;

  // The opset of that domain which the model imports. Import rewrites old forms to the newest one
  // where it can (see import/opsets/upgrade.cc), so few operators read this.
  int version = kNewestOpset;

  // Bodies do not look names up in outer graphs. Whatever they read from there is passed in: the
  // last `capture_count` inputs of this node are also the last inputs of each of its bodies.
  size_t capture_count = 0;

  std::shared_ptr<const Definition> definition;  // Null if ONNX has no schema for the operator.

  // Its shape rule has failed. A body may hold such a node, since it may never run.
  bool is_misfit = false;

 private:
  friend class Graph;

  std::vector<Edge*> inputs_;
  Positions places_;  // Where this node stands among the consumers of each input.
  std::vector<Edge*> outputs_;
  Node* previous_ = nullptr;
  Node* next_ = nullptr;
  bool removed_ = false;
};

std::string ToString(const Node& node);  // node "encoder/lookup" (Gather)

}  // namespace ortolan
