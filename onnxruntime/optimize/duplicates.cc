// Common subexpressions.
//
//   a = Op(x); b = Op(x); y = F(a, b)    becomes    a = Op(x); y = F(a, a)
#include <algorithm>

#include "base/hash_table.h"
#include "optimize/optimizer.h"

namespace ortolan {
namespace {

// Axes, shapes and scalars, which exporters write anew for every node. Weights are not compared.
constexpr size_t kMostBytesCompared = 128;

// Bounds the search among nodes that differ only in their attributes.
constexpr size_t kMostCandidates = 16;

using Constants = HashMap<std::string, Edge*>;

void MergeConstant(Graph& graph, Edge* edge, Constants& seen) {
  if (!edge || !edge->constant || edge->element() == ElementType::kString) return;
  const Tensor& tensor = edge->constant;
  if (tensor.bytes() > kMostBytesCompared) return;

  const std::string key = ToString(tensor).append(tensor.data<char>(), tensor.bytes());
  graph.Redirect(edge, seen.try_emplace(key, edge).first->second);
}

bool ComputesTheSame(const Node& a, const Node& b) {
  const auto both_or_neither = [](const Edge* x, const Edge* y) { return !x == !y; };
  return a.version == b.version && std::ranges::equal(a.outputs(), b.outputs(), both_or_neither) &&
         Identical(a, b);
}

}  // namespace

void MergeDuplicates(Graph& graph, const Providers& providers) {
  Constants constants;
  HashMap<std::pair<std::string_view, std::vector<Edge*>>, std::vector<Node*>> seen;

  for (Node* node : graph.Nodes()) {
    for (Graph* body : node->bodies()) MergeDuplicates(*body, providers);
    for (Edge* input : node->inputs()) MergeConstant(graph, input, constants);

    std::vector<Node*>& candidates = seen[{node->op, node->inputs()}];
    const auto twin = std::ranges::find_if(
        candidates, [&](Node* other) { return ComputesTheSame(*other, *node); });
    if (twin == candidates.end()) {
      if (candidates.size() < kMostCandidates) candidates.push_back(node);
    } else if (!providers.Choose(*node).op->traits().is_random) {
      for (size_t index = 0; index < node->outputs().size(); ++index) {
        graph.Redirect(node->output(index), (*twin)->output(index));
      }
    }
  }
  graph.RemoveUnused();
}

}  // namespace ortolan
