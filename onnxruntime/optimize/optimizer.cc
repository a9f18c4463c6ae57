#include "optimize/optimizer.h"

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

void ApplyRewrite(const Rewrite& rewrite, Graph& graph, const Analyzer& analyzer) {
  bool changed = false;
  for (Node* node : graph.Nodes()) {
    if (!graph.Contains(*node)) continue;
    for (Graph* body : node->bodies()) ApplyRewrite(rewrite, *body, analyzer);

    Editor editor(graph, analyzer, *node);
    changed |= rewrite.apply(editor, *node);
    editor.Finish();
  }
  if (changed) graph.RemoveUnused();
}

}  // namespace ortolan
