// Elementwise work on floats becomes one pass, whose intermediate results never leave L1.
//
//   Relu(Add(Mul(x, a), b))                  becomes    ortolan.Chain(x, a, b)
//   BatchNormalization(x, constants...)      becomes    ortolan.Chain(x, scale, shift)
#include <algorithm>
#include <cmath>
#include <limits>

#include "cpu/elementwise/activation.h"
#include "cpu/elementwise/chain.h"
#include "graph/rounding.h"
#include "optimize/pattern.h"
#include "optimize/rewrite.h"

namespace ortolan::cpu {
namespace {

using Kind = ChainStep::Kind;
using Steps = std::vector<ChainStep>;
using enum mlas::BinaryKind;

constexpr mlas::Activation kNoClamp = {mlas::ActivationKind::kClamp,
                                       -std::numeric_limits<float>::infinity(),
                                       std::numeric_limits<float>::infinity()};

bool IsComputedInFloat32(const Edge* edge) {
  return edge && edge->shape() && edge->element() != ElementType::kUndefined &&
         BitsOf(edge->element()) >= 16 && ArithmeticType(edge->element()) == ElementType::kFloat32;
}

ChainStep Binary(mlas::BinaryKind kind, int64_t a, int64_t b) {
  return {.kind = Kind::kBinary, .arguments = {a, b}, .binary = kind};
}

// What a node does, in terms of its own inputs. No steps if it cannot be part of a chain.
Steps StepsOf(const Node& node) {
  constexpr std::pair<std::string_view, mlas::BinaryKind> kBinary[] = {
      {"Add", kAdd},    {"Sum", kAdd}, {"Sub", kSubtract}, {"Mul", kMultiply},
      {"Div", kDivide}, {"Min", kMin}, {"Max", kMax},      {"PRelu", kLeakyRelu}};

  if (node.outputs().size() != 1) return {};
  if (!IsComputedInFloat32(node.output()) || !IsComputedInFloat32(node.input(0))) return {};
  if (node.op == "ortolan.Chain") return ReadChain(node);

  // Inside a chain it would miss the rounding of a narrow float.
  if (node.input(0)->element() != ElementType::kFloat32 && Jumps(node)) return {};

  if (const std::optional<mlas::Activation> function = UnaryFunctionOf(node)) {
    return {{.arguments = {0}, .function = *function}};
  }
  for (const auto& [op, kind] : kBinary) {
    if (node.op == op && node.inputs().size() == 2) return {Binary(kind, 0, 1)};
  }

  if (node.op != "Pow" || node.input(0)->rank() != node.output()->rank()) return {};
  const std::optional<double> power = ScalarOf(node.input(1));
  if (power == 2) return {Binary(kMultiply, 0, 0)};
  if (power == 3) return {Binary(kMultiply, 0, 0), Binary(kMultiply, Formula::kMostInputs, 0)};
  if (power == 0.5) return {{.arguments = {0}, .function = {mlas::ActivationKind::kSqrt}}};
  return {};
}

// The chain that computes the first of some nodes, and the others on the way.
class JoinedNodes {
 public:
  explicit JoinedNodes(const std::vector<const Node*>& members) : members_(members) {
    TermOf(members.front()->output());
  }

  bool fits() const {
    return inputs_.size() <= Formula::kMostInputs && steps_.size() <= kMostChainSteps;
  }
  const std::vector<Edge*>& inputs() const { return inputs_; }
  const Steps& steps() const { return steps_; }

 private:
  int64_t TermOf(Edge* edge) {
    const auto known = std::ranges::find(terms_, edge, &std::pair<Edge*, int64_t>::first);
    if (known != terms_.end()) return known->second;

    const bool is_inside = std::ranges::count(members_, edge->producer()) > 0;
    const int64_t term = is_inside ? Append(*edge->producer()) : std::ssize(inputs_);
    if (!is_inside) inputs_.push_back(edge);
    terms_.emplace_back(edge, term);
    return term;
  }

  int64_t Append(const Node& node) {
    Extents results;
    for (ChainStep& step : StepsOf(node)) {
      for (int64_t& term : step.arguments) {
        const bool is_input = term < Formula::kMostInputs;
        term = is_input ? TermOf(node.input(term)) : results[term - Formula::kMostInputs];
      }
      if (IsClampOfLastStep(node, step)) {
        steps_.back().function = step.function;
      } else {
        steps_.push_back(std::move(step));
      }
      results.push_back(LastTerm());
    }
    return results.back();
  }

  // A step that scales and shifts can also clamp, for nothing.
  bool IsClampOfLastStep(const Node& node, const ChainStep& step) const {
    if (node.op == "ortolan.Chain" || step.function.kind != kNoClamp.kind) return false;
    if (steps_.empty() || step.arguments[0] != LastTerm() || !OnlyConsumer(node.input(0))) {
      return false;
    }

    const ChainStep& last = steps_.back();
    return last.kind == Kind::kScaleAndShift && last.function.alpha == kNoClamp.alpha &&
           last.function.beta == kNoClamp.beta;
  }

  int64_t LastTerm() const { return Formula::kMostInputs + std::ssize(steps_) - 1; }

  const std::vector<const Node*>& members_;
  std::vector<std::pair<Edge*, int64_t>> terms_;
  std::vector<Edge*> inputs_;
  Steps steps_;
};

// A step on a value that is broadcast later would be repeated for every element of the result.
bool IsAsLargeAs(const Edge& edge, const Edge& result) {
  const auto is_not_repeated = [](Dim dim, Dim result_dim) { return dim != 1 || result_dim == 1; };
  return std::ranges::equal(*edge.shape(), *result.shape(), is_not_repeated);
}

bool MayJoin(const Edge* edge, const std::vector<const Node*>& members) {
  const auto is_member = [&](const Node* node) { return std::ranges::count(members, node) > 0; };
  return edge && edge->producer() && !is_member(edge->producer()) && !edge->is_graph_output() &&
         edge->use_count() <= kMostChainSteps &&
         std::ranges::all_of(edge->consumers(), is_member) && !StepsOf(*edge->producer()).empty() &&
         IsAsLargeAs(*edge, *members.front()->output());
}

}  // namespace

bool ChainElementwise(Editor& editor, Node& node) {
  if (StepsOf(node).empty()) return false;

  // A producer may join once its last reader has, and is looked at again from that reader.
  std::vector<const Node*> members = {&node};
  for (size_t index = 0; index < members.size(); ++index) {
    for (const Edge* input : members[index]->inputs()) {
      if (!MayJoin(input, members)) continue;
      members.push_back(input->producer());
      if (!JoinedNodes(members).fits()) members.pop_back();
    }
  }
  if (members.size() == 1) return false;

  const JoinedNodes chain(members);
  return editor.Replace(node.output(),
                        editor.Add("ortolan.Chain", chain.inputs(), WriteChain(chain.steps())));
}

bool ChainBatchNormalization(Editor& editor, Node& node) {
  if (node.op != "BatchNormalization" || node.outputs().size() != 1) return false;
  Edge* x = node.input(0);
  if (node.Flag("training_mode") || !IsComputedInFloat32(x) || x->rank() < 2) return false;
  if (!MayRoundOtherwise(editor.precision(), *node.output())) return false;

  // The scale, the shift, the mean and the variance.
  Tensor terms[4];
  for (int index = 0; index < 4; ++index) {
    const Edge* input = node.input(index + 1);
    if (!input || !input->constant || *input->shape() != Shape{(*x->shape())[1]}) return false;
    terms[index] = input->constant.ConvertedTo(ElementType::kFloat64).Aligned();
  }

  Extents shape(x->rank() - 1, 1);
  shape[0] = terms[0].size();
  const Tensor scale(ElementType::kFloat32, shape);
  const Tensor shift(ElementType::kFloat32, shape);
  const double epsilon = node.Float("epsilon", 1e-5F);
  for (int64_t channel = 0; channel < shape[0]; ++channel) {
    const auto term = [&](int index) { return terms[index].data<double>()[channel]; };
    const double factor = term(0) / std::sqrt(term(3) + epsilon);
    const bool is_tame = factor == 0 || std::isnormal(static_cast<float>(factor));
    if (!is_tame || !(std::abs(term(2) * factor) < kLeastCoarseShift)) return false;

    scale.mutable_data<float>()[channel] = static_cast<float>(factor);
    shift.mutable_data<float>()[channel] = static_cast<float>(term(1) - term(2) * factor);
  }

  const Attributes chain = WriteChain({{Kind::kScaleAndShift, {0, 1, 2}, kNoClamp}});
  return editor.Replace(
      node.output(),
      editor.Add("ortolan.Chain", {x, editor.Constant(scale), editor.Constant(shift)}, chain));
}

}  // namespace ortolan::cpu
