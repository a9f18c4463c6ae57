// One walk over a graph that checks each node, infers its types and shapes, and folds it if its
// result is already known.
#pragma once

#include <span>
#include <vector>

#include "execute/provider.h"
#include "graph/graph.h"

namespace ortolan {

class Analyzer {
 public:
  Analyzer(const Providers& providers, mlas::Workers& workers, bool folds_constants)
      : providers_(providers), workers_(workers), folds_constants_(folds_constants) {}

  // Afterwards every edge has a type, bodies included, and a provider takes every node: one that
  // none took has been replaced by its function body.
  void Analyze(Graph& graph) const;

  // For a node that a rewrite has just added. It may be folded away; its output edges remain.
  void AnalyzeNew(Graph& graph, Node& node) const;

 private:
  class NodeTypeRule;

  // A body may never run, and so is allowed shapes that do not fit.
  enum class ShapeErrors : uint8_t { kFail, kLeaveToRun };

  void Walk(Graph& graph, ShapeErrors shape_errors) const;
  std::vector<Edge*> Substitute(Graph& graph, Node& node, bool has_operator) const;
  void Infer(Node& node, const Operator& op, ShapeErrors shape_errors) const;
  void FoldIfKnown(Graph& graph, Node& node, std::unique_ptr<Operator> op) const;

  const Providers& providers_;
  mlas::Workers& workers_;
  bool folds_constants_;
};

}  // namespace ortolan
