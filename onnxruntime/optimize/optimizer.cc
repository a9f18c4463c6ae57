#include "optimize/optimizer.h"

#include <algorithm>

namespace ortolan {

#define ORTOLAN_REWRITE(name, function) bool function(Editor& editor, Node& node);
#include "optimize/standard_order.inc"
#undef ORTOLAN_REWRITE

std::span<const Rewrite> StandardRewrites() {
  static constexpr Rewrite kRewrites[] = {
#define ORTOLAN_REWRITE(name, function) {name, function},
#include "optimize/standard_order.inc"  // NOLINT(readability-duplicate-include)
#undef ORTOLAN_REWRITE
  };
  return kRewrites;
}

void ApplyRewrite(const Rewrite& rewrite, Graph& graph, const Analyzer& analyzer,
                  Precision precision) {
  const std::vector<Node*> nodes = graph.Nodes();

  // Rewrites trust what shape rules have checked. Only a body can hold a misfit, and then cannot
  // run.
  if (std::ranges::any_of(nodes, &Node::is_misfit)) return;

  bool changed = false;
  for (Node* node : nodes) {
    if (!graph.Contains(*node)) continue;
    for (Graph* body : node->bodies()) ApplyRewrite(rewrite, *body, analyzer, precision);

    changed |= Editor(graph, analyzer, precision, *node).Transact(rewrite);
  }
  if (changed) graph.RemoveUnused();
}

}  // namespace ortolan
