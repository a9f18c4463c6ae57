// The one graph representation, from import to compilation.
#pragma once

#include <deque>
#include <memory_resource>
#include <string>
#include <vector>

#include "graph/node.h"

namespace ortolan {

// Nodes are always in an order in which they can run, and each edge always knows its readers. Nodes
// and edges keep their addresses for as long as the graph lives, even once removed.
class Graph {
 public:
  Graph() = default;
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;

  const std::vector<Edge*>& inputs() const { return inputs_; }
  const std::vector<Edge*>& outputs() const { return outputs_; }

  // The nodes as they are now. A loop over them that edits the graph must ask Contains.
  std::vector<Node*> Nodes() const;
  bool Contains(const Node& node) const { return !node.removed_; }

  // For walking the graph while nodes are inserted. Null stands before the first and after the
  // last.
  Node* After(const Node* node) const { return node ? node->next_ : first_; }
  Node* Before(const Node* node) const { return node ? node->previous_ : last_; }

  // Every edge's number is below this.
  size_t edge_count() const { return edges_.size(); }

  Edge* AddInput(std::string name, ValueType type);
  Edge* AddConstant(std::string name, Tensor tensor);
  void AddOutput(Edge* edge);

  // The type of an output, with the sizes that its file declares wherever none could be inferred.
  // Declared sizes are often stale, so they serve only where there is no value to measure.
  ValueType DescribeOutput(size_t index) const;
  void DeclareOutputs(std::vector<ValueType> types) { declared_outputs_ = std::move(types); }

  // Drops every other input. Nothing may read those.
  void KeepInputs(std::vector<Edge*> inputs) { inputs_ = std::move(inputs); }

  // Adds a node without outputs before `position`, or at the end if that is null.
  Node& AddNode(std::string op, std::vector<Edge*> inputs, Attributes attributes = {},
                Node* position = nullptr);

  // Gives a node one more output, or one more place where an optional output is left out.
  Edge* AddNodeOutput(Node& node, std::string name);
  void SkipNodeOutput(Node& node) { node.outputs_.push_back(nullptr); }

  // The caller must leave the nodes in an order in which they can run.
  void MoveBefore(Node& node, Node* position);

  void SetInputs(Node& node, std::vector<Edge*> inputs);

  // Makes every reader of `edge`, graph outputs included, read `replacement`, which must be defined
  // before all of them.
  void Redirect(Edge* edge, Edge* replacement);

  // Removes the node, and turns its outputs into constants with these values.
  void Fold(Node& node, std::vector<Tensor> results);

  // Removes the node if nothing reads its outputs, then likewise the nodes that only it needed.
  // Constants that lose their last reader give their memory back.
  void RemoveIfUnused(Node* node);
  void RemoveUnused();

  // The caller has said that it reads no output where the masks of attention mark padding.
  bool padding_is_unread = false;

 private:
  Edge& NewEdge(std::string name);
  static void Connect(Node& node, uint32_t input);
  static void Disconnect(Node& node);
  void Link(Node& node, Node* position);
  void Unlink(Node& node);

  // Side by side in memory, since every rewrite sweeps over them.
  std::pmr::monotonic_buffer_resource node_memory_;
  std::pmr::monotonic_buffer_resource edge_memory_;
  std::pmr::deque<Node> nodes_{&node_memory_};
  std::pmr::deque<Edge> edges_{&edge_memory_};

  std::vector<Edge*> inputs_;
  std::vector<Edge*> outputs_;
  std::vector<ValueType> declared_outputs_;
  Node* first_ = nullptr;
  Node* last_ = nullptr;
};

// Copies the nodes of `body` into `graph` before `position`, reading `arguments` for the inputs of
// `body`. Returns the edges that stand for its outputs. Nested bodies are shared, not copied.
std::vector<Edge*> Inline(const Graph& body, const std::vector<Edge*>& arguments, Graph& graph,
                          Node* position);

// The size of the constants that the nodes of a graph and of its bodies read.
uint64_t ConstantBytes(const Graph& graph);

}  // namespace ortolan
