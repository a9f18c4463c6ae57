#include "optimize/pattern.h"

#include <algorithm>
#include <cmath>

namespace ortolan {
namespace {

bool IsCommutative(std::string_view op) {
  return op == "Add" || op == "Mul" || op == "And" || op == "Or" || op == "Equal";
}

bool IsNumber(const Edge* edge, double expected) {
  const std::optional<double> found = ScalarOf(edge);
  if (!found) return false;

  // Exporters print constants such as the square root of two to about seven digits.
  double tolerance = 0;
  if (IsFloat(edge->element()) && expected != std::round(expected)) {
    tolerance = BitsOf(edge->element()) >= 32 ? 1e-6 : 4e-3;
  }
  return *found == expected || std::abs(*found - expected) < tolerance * std::abs(expected);
}

// A search with backtracking: the goals are the pairs that must still match, and a capture is
// undone if the goals that follow it fail.
struct Goal {
  Edge* edge;
  const Pattern* pattern;
};

bool Solve(std::vector<Goal> goals);

bool SolveChildren(const Goal& goal, std::vector<Goal> goals) {
  const Pattern& pattern = *goal.pattern;
  if (pattern.op.empty()) {
    if (pattern.children.empty()) return Solve(std::move(goals));
    goals.emplace_back();
    return std::any_of(pattern.children.begin(), pattern.children.end(),
                       [&](const Pattern& choice) {
                         goals.back() = {goal.edge, &choice};
                         return Solve(goals);
                       });
  }

  const Node* node = ProducerIf(goal.edge, pattern.op);
  if (!node) return false;

  for (size_t index = pattern.children.size(); index-- > 0;) {
    goals.push_back({node->input(index), &pattern.children[index]});
  }
  if (Solve(goals)) return true;
  if (pattern.children.size() != 2 || !IsCommutative(pattern.op)) return false;

  std::swap(goals.end()[-1].edge, goals.end()[-2].edge);
  return Solve(std::move(goals));
}

bool Solve(std::vector<Goal> goals) {
  if (goals.empty()) return true;
  const Goal goal = goals.back();
  goals.pop_back();

  const auto& [edge, pattern] = goal;
  if (pattern->must_be_constant && !(edge && edge->constant)) return false;
  if (pattern->must_be_unshared && !(edge && edge->use_count() == 1)) return false;
  if (pattern->number && !IsNumber(edge, *pattern->number)) return false;

  Capture* capture = pattern->capture;
  if (!capture || capture->edge) {
    return (!capture || capture->edge == edge) && SolveChildren(goal, std::move(goals));
  }
  if (!edge) return false;

  capture->edge = edge;
  if (SolveChildren(goal, std::move(goals))) return true;
  capture->edge = nullptr;
  return false;
}

}  // namespace

Pattern Pattern::As(Capture& target) && {
  capture = &target;
  return std::move(*this);
}

Pattern Pattern::Unshared() && {
  must_be_unshared = true;
  return std::move(*this);
}

Pattern Constant(Capture& target) {
  Pattern pattern(target);
  pattern.must_be_constant = true;
  return pattern;
}

Pattern Number(double value) {
  Pattern pattern;
  pattern.number = value;
  return pattern;
}

bool Match(Edge* edge, const Pattern& pattern) { return Solve({{edge, &pattern}}); }

std::optional<double> ScalarOf(const Edge* edge) {
  if (!edge || !edge->constant || edge->constant.size() != 1) return std::nullopt;

  // Editor::Replace could not tell whether the constant raised the rank of a result.
  if (edge->constant.rank() > 0 && edge->meets_unknown_rank) return std::nullopt;

  const ElementType type = edge->element();
  if (!IsFloat(type) && !IsInteger(type) && type != ElementType::kBool) return std::nullopt;
  return edge->constant.Number();
}

std::optional<Extents> IntegersOf(const Edge* edge) {
  if (!edge || !edge->constant || !IsInteger(edge->element())) return std::nullopt;
  const Tensor integers = edge->constant.ConvertedTo(ElementType::kInt64);
  return Extents(integers.data<int64_t>(), integers.data<int64_t>() + integers.size());
}

Node* ProducerIf(const Edge* edge, std::string_view op) {
  Node* producer = edge ? edge->producer() : nullptr;
  return producer && producer->op == op && producer->output() == edge ? producer : nullptr;
}

Node* OnlyConsumer(const Edge* edge) {
  return edge && edge->use_count() == 1 && !edge->is_graph_output() ? edge->consumers()[0]
                                                                    : nullptr;
}

}  // namespace ortolan
