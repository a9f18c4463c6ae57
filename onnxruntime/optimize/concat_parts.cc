// A Concat takes as one piece what already exists as one. Its pieces can then be made in their
// places, and nothing is copied.
//
//   Concat(Split(x)..., c)                becomes   Concat(x, c)
//   y = Concat(a, b), Concat(a, b, c)     becomes   Concat(y, c)
#include <algorithm>

#include "execute/operands.h"
#include "optimize/pattern.h"
#include "optimize/rewrite.h"

namespace ortolan {
namespace {

// These keep the searches from growing with the graph. A block of DenseNet-264 joins 65 pieces over
// some 500 nodes.
constexpr size_t kMostPieces = 256;
constexpr int kFarthest = 2048;

bool StartsWith(std::span<Edge* const> edges, std::span<Edge* const> start) {
  return start.size() > 1 && start.size() <= edges.size() &&
         std::ranges::equal(start, edges.first(start.size()));
}

bool RunsShortlyBefore(const Graph& graph, const Node* first, const Node* second) {
  for (int steps = 0; first && steps < kFarthest; ++steps) {
    first = graph.After(first);
    if (first == second) return true;
  }
  return false;
}

// Otherwise the Split may be an error.
bool CutsAllOfIt(const Node& split) {
  const Shape* whole = split.input(0)->shape();
  const auto has_shape = [](const Edge* part) { return part->shape() != nullptr; };
  if (!whole || !std::ranges::all_of(split.outputs(), has_shape)) return false;

  const int axis = NormalizeAxis(split.Int("axis", 0), static_cast<int>(whole->size()));
  Dim size = 0;
  for (const Edge* part : split.outputs()) size = size + (*part->shape())[axis];
  return size == (*whole)[axis];
}

// Replaces the pieces from `first` on by their whole, if there is one.
bool MergeAt(const Graph& graph, const Node& node, std::vector<Edge*>& pieces, size_t first) {
  const std::span<Edge* const> rest = std::span(pieces).subspan(first);
  const auto merge = [&](size_t count, Edge* whole) {
    pieces.erase(pieces.begin() + first + 1, pieces.begin() + first + count);
    pieces[first] = whole;
    return true;
  };

  const int64_t axis = node.Int("axis", 1);
  const Node* split = ProducerIf(rest[0], "Split");
  if (split && split->Int("axis", 0) == axis && StartsWith(rest, split->outputs()) &&
      CutsAllOfIt(*split)) {
    return merge(split->outputs().size(), split->input(0));
  }

  // Other joins are of sizes, which many nodes share, or too rare to look for.
  if (first > 0 || rest[0]->rank() < 3 || rest[0]->use_count() > kMostPieces) return false;
  for (const Node* other : rest[0]->consumers()) {
    if (other->op == "Concat" && other->Int("axis", 1) == axis && other->output() &&
        other->inputs().size() < rest.size() && StartsWith(rest, other->inputs()) &&
        RunsShortlyBefore(graph, other, &node)) {
      return merge(other->inputs().size(), other->output());
    }
  }
  return false;
}

}  // namespace

bool MergeConcatParts(Editor& editor, Node& node) {
  if (node.op != "Concat" || node.inputs().size() > kMostPieces) return false;

  std::vector<Edge*> pieces = node.inputs();
  for (size_t first = 0; first < pieces.size();) {
    if (!MergeAt(editor.graph(), node, pieces, first)) ++first;
  }
  if (pieces.size() == node.inputs().size()) return false;
  return editor.Replace(node.output(), editor.Add("Concat", pieces, node));
}

}  // namespace ortolan
