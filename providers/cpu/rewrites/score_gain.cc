#include "cpu/rewrites/score_gain.h"

#include <algorithm>
#include <cmath>

#include "cpu/common/weights.h"
#include "mlas/vector/reduce.h"
#include "optimize/pattern.h"

namespace ortolan::cpu {
namespace {

// A normalization ends the search long before, in any model that can be trained.
constexpr int kMostDepth = 200;

float RootMeanSquare(const Tensor& constant) {
  if (constant.size() == 0) return 0;

  float squares = 0;
  const auto count = static_cast<size_t>(constant.size());
  mlas::ActiveKernels().reduction->each_row(mlas::ReductionKind::kSumOfSquares,
                                            AsFloat32(constant).data<float>(), count, 1, count,
                                            nullptr, &squares);
  return std::sqrt(squares / static_cast<float>(count));
}

// The length of the sum that a node makes along the last axis of this value.
float RootOfWidth(const Edge& edge) {
  constexpr float kWidest = 4096;
  const bool is_known = edge.rank() > 0 && edge.shape()->back().known();
  return std::sqrt(is_known ? static_cast<float>(edge.shape()->back().value()) : kWidest);
}

}  // namespace

float ScoreGain::Of(const Node& attention) {
  const float scale = attention.Float("scale", attention.op == "ortolan.Attention" ? 1 : 0);
  const float factor = scale == 0 ? 1 : std::abs(scale) * RootOfWidth(*attention.input(0));
  const float bias =
      attention.op.ends_with("MultiHeadAttention") ? SizeOf(attention.input(3), 0) : 0;
  const float gain =
      (SizeOf(attention.input(0), 0) + bias) * (SizeOf(attention.input(1), 0) + bias) * factor;
  return std::isnan(gain) ? INFINITY : gain;
}

float ScoreGain::SizeOf(const Edge* edge, int depth) {
  if (edge == nullptr || !IsFloat(edge->element())) return 0;
  if (depth > kMostDepth) return INFINITY;
  if (const auto found = sizes_.find(edge); found != sizes_.end()) return found->second;

  const float size = edge->constant     ? RootMeanSquare(edge->constant)
                     : edge->producer() ? SizeOfResult(*edge->producer(), depth + 1)
                                        : 1;
  return sizes_[edge] = size;
}

float ScoreGain::SizeOfResult(const Node& node, int depth) {
  const auto input = [&](size_t index) { return SizeOf(node.input(index), depth); };
  const auto sum_from = [&](size_t first) {
    float sum = 0;
    for (size_t index = first; index < node.inputs().size(); ++index) sum += input(index);
    return sum;
  };

  if (node.op == "ortolan.Linear") {
    const float gain = input(1) * RootOfWidth(*node.input(0));
    return input(0) * gain + sum_from(2);
  }

  // Only its scale and shift count, which follow the one or two values that it normalizes.
  if (node.op.ends_with("Normalization")) {
    return sum_from(node.op.starts_with("com.microsoft.Skip") ? 2 : 1);
  }
  if (node.op.ends_with("Attention")) return input(2);
  if (node.op == "Mul") return input(0) * input(1);
  if (node.op == "Div") {
    return input(0) / static_cast<float>(std::abs(ScalarOf(node.input(1)).value_or(1)));
  }
  if (node.op == "Add" || node.op == "Sub" || node.op == "Sum") return sum_from(0);

  // Tables and positions come before the first layer, whose tokens a run measures.
  if (node.op == "Gather" || node.input(0) == nullptr) return 1;
  return std::max(input(0), 1.0F);
}

}  // namespace ortolan::cpu
