#include "optimize/optimizer.h"

#include <algorithm>

namespace ortolan {

#define ORTOLAN_REWRITE(name, function) bool function(Editor& editor, Node& node);
#include "optimize/standard_order.inc"
#undef ORTOLAN_REWRITE

namespace {

// A sweep does little with most nodes, so in a large graph it would mostly wait for memory.
void PrefetchAhead(std::span<Node* const> nodes) {
  constexpr size_t kAhead = 8;
  if (nodes.size() <= 2 * kAhead) return;

  for (size_t byte = 0; byte < sizeof(Node); byte += 64) {
    __builtin_prefetch(reinterpret_cast<const std::byte*>(nodes[2 * kAhead]) + byte);
  }
  __builtin_prefetch(nodes[kAhead]->inputs().data());
  __builtin_prefetch(nodes[kAhead]->outputs().data());
  __builtin_prefetch(nodes[kAhead]->attribute_list().data());
}

}  // namespace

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
  for (size_t index = 0; index < nodes.size(); ++index) {
    Node* node = nodes[index];
    PrefetchAhead(std::span(nodes).subspan(index));
    if (!graph.Contains(*node)) continue;
    for (Graph* body : node->bodies()) ApplyRewrite(rewrite, *body, analyzer, precision);

    changed |= Editor(graph, analyzer, precision, *node).Transact(rewrite);
  }
  if (changed) graph.RemoveUnused();
}

}  // namespace ortolan
