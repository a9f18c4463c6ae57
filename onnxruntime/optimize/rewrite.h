// What a rewrite is, and the editor through which it changes the graph.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "graph/graph.h"

namespace ortolan {

class Analyzer;

// New nodes go just before the node that the rewrite was called on, and take its name. Their types
// and shapes are inferred at once, and a node whose inputs are all constant is folded: so
// arithmetic on weights is written as nodes too.
class Editor {
 public:
  Editor(Graph& graph, const Analyzer& analyzer, Node& position)
      : graph_(graph), analyzer_(analyzer), position_(position) {}

  Graph& graph() const { return graph_; }

  // Null inputs are absent.
  Edge* Add(std::string op, std::vector<Edge*> inputs, Attributes attributes = {});
  std::vector<Edge*> AddWithOutputs(size_t output_count, std::string op, std::vector<Edge*> inputs,
                                    Attributes attributes = {});

  Edge* Constant(Tensor tensor);
  Edge* Integers(const Extents& list);
  Edge* Number(double value, ElementType type);  // Of rank 0.

  // Makes the readers of `edge` read `replacement`, and returns true; unless their element types or
  // ranks are known to differ. Whatever ends up unused is removed once the rewrite returns.
  bool Replace(Edge* edge, Edge* replacement);

  // Removes what the edits left unused.
  void Finish();

 private:
  Graph& graph_;
  const Analyzer& analyzer_;
  Node& position_;
  std::vector<Node*> maybe_unused_;
};

// Each rewrite makes one sweep over the graph in running order, so it sees its own earlier results
// among a node's producers. It must preserve results. `apply` returns whether it changed anything.
struct Rewrite {
  std::string_view name;  // By which a caller switches it off.
  bool (*apply)(Editor& editor, Node& node);
};

}  // namespace ortolan
