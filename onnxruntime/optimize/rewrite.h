// What a rewrite is, and the editor through which it changes the graph.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/hash_table.h"
#include "execute/shortcuts.h"
#include "graph/graph.h"

namespace ortolan {

class Analyzer;

class Editor;

// Each rewrite makes one sweep over the graph in running order, so it sees its own earlier results
// among a node's producers. It must preserve results, and errors too. `apply` returns whether it
// has staged a change.
struct Rewrite {
  std::string_view name;  // By which a caller switches it off.
  bool (*apply)(Editor& editor, Node& node);
};

// One rewrite of one node, as a transaction. The rewrite builds its replacement beside what is
// there, and stages the exchange. The graph's results change over only if every new node fits its
// inputs and every replacement fits what it replaces. Otherwise the new nodes are dropped.
//
// New nodes go just before the node that the rewrite was called on, and take its name. Their types
// and shapes are inferred at once, and a node whose inputs are all constant is folded: so
// arithmetic on weights is written as nodes too.
class Editor {
 public:
  Editor(Graph& graph, const Analyzer& analyzer, Precision precision, Node& position)
      : graph_(graph), analyzer_(analyzer), precision_(precision), position_(&position) {}

  // Returns whether the graph changed.
  bool Transact(const Rewrite& rewrite);

  Graph& graph() const { return graph_; }
  Precision precision() const { return precision_; }

  // For a rewrite of a whole graph: new nodes now go before this one.
  void MoveTo(Node& position) { position_ = &position; }

  // Null inputs are absent. A node that does not fit ends the rewrite at once.
  Edge* Add(std::string op, std::vector<Edge*> inputs, Attributes attributes = {});
  std::vector<Edge*> AddWithOutputs(size_t output_count, std::string op, std::vector<Edge*> inputs,
                                    Attributes attributes = {}, int version = kNewestOpset);

  // The same operator, in the same opset, on other inputs.
  std::vector<Edge*> AddLike(const Node& node, std::vector<Edge*> inputs);

  Edge* Constant(Tensor tensor);
  Edge* Integers(const Extents& list);
  Edge* Number(double value, ElementType type);  // Of rank 0.

  // Stages that the readers of `edge`, new nodes included, are to read `replacement`. Returns
  // whether that fits: it has the same element type, and as far as is known the same shape.
  bool Replace(Edge* edge, Edge* replacement);

  // What the readers of `edge` will read once the staged changes are made.
  Edge* ReplacementOf(Edge* edge) const;

 private:
  void Commit();

  Graph& graph_;
  const Analyzer& analyzer_;
  Precision precision_;
  Node* position_;
  std::vector<Edge*> replaced_;  // In the order of staging.
  HashMap<const Edge*, Edge*> replacements_;
  bool fits_ = true;
  std::vector<Node*> maybe_unused_;
};

}  // namespace ortolan
