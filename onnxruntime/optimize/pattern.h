// The matcher that every rewrite shares. A pattern is written like the expression it finds:
//
//   Capture x;
//   if (!Match(node, Op("Mul", x, Op("Sigmoid", x)))) return false;
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "graph/node.h"

namespace ortolan {

// Stands for any edge, and holds it after a match. Where it appears twice, the edge is the same.
struct Capture {
  operator Edge*() const { return edge; }
  Edge* operator->() const { return edge; }
  Node& node() const { return *edge->producer(); }

  Edge* edge = nullptr;
};

// Describes an edge. The default matches any edge, and an absent input too.
struct Pattern {
  Pattern() = default;
  Pattern(Capture& target) : capture(&target) {}

  // The same pattern, with the edge that it matches captured.
  Pattern As(Capture& target) &&;

  // The same pattern, for an edge that nothing else reads: needed where a rewrite would otherwise
  // repeat costly work.
  Pattern Unshared() &&;

  std::string_view op;
  std::vector<Pattern> children;  // The inputs of `op`, or without one, alternatives.
  std::optional<double> number;
  Capture* capture = nullptr;
  bool must_be_constant = false;
  bool must_be_unshared = false;
};

// The first output of a node whose first inputs match. Those of Add, Mul and the like may be
// swapped.
template <typename... Inputs>
Pattern Op(std::string_view op, Inputs&&... inputs) {
  Pattern pattern;
  pattern.op = op;
  (pattern.children.emplace_back(std::forward<Inputs>(inputs)), ...);
  return pattern;
}

template <typename... Alternatives>
Pattern AnyOf(Alternatives&&... alternatives) {
  return Op("", std::forward<Alternatives>(alternatives)...);
}

Pattern Constant(Capture& target);

// A constant of one element that is `value`, to within the rounding of its type. It may have any
// rank, and so raise that of a broadcast: Editor::Replace guards against that.
Pattern Number(double value);

// Building a pattern allocates, so a rewrite first compares node.op.
bool Match(Edge* edge, const Pattern& pattern);
inline bool Match(const Node& node, const Pattern& pattern) {
  return Match(node.output(), pattern);
}

// The element of a numeric constant that has just one.
std::optional<double> ScalarOf(const Edge* edge);

// The elements of an integer constant.
std::optional<Extents> IntegersOf(const Edge* edge);

// The node that has this edge as its first output, if it is an `op`.
Node* ProducerIf(const Edge* edge, std::string_view op);

// The node that reads this edge, if nothing else does.
Node* OnlyConsumer(const Edge* edge);

}  // namespace ortolan
