// One walk over a graph that checks each node, infers its types and shapes, and folds it if its
// result is already known.
#pragma once

#include <span>
#include <vector>

#include "execute/provider.h"
#include "graph/graph.h"

namespace ortolan {

class Folder;

class Analyzer {
 public:
  // Without a folder, nothing is folded.
  Analyzer(const Providers& providers, Folder* folder) : providers_(providers), folder_(folder) {}

  // Afterwards every edge has a type, bodies included, and a provider takes every node: one that
  // none took has been replaced by its function body.
  void Analyze(Graph& graph) const;

  // For a node that a rewrite has just added. It may be folded away; its output edges remain.
  // Returns false if no provider runs it, or its types or shapes do not fit.
  bool AnalyzeNew(Graph& graph, Node& node) const;

 private:
  class NodeTypeRule;

  // A body may never run, and so is allowed shapes that do not fit.
  enum class ShapeErrors : uint8_t { kFail, kLeaveToRun };

  void Walk(Graph& graph, ShapeErrors shape_errors) const;
  std::vector<Edge*> Substitute(Graph& graph, Node& node, bool has_operator) const;
  void Infer(Node& node, const Operator& op, ShapeErrors shape_errors) const;

  const Providers& providers_;
  Folder* folder_;
};

}  // namespace ortolan
