#include "optimize/folding.h"

#include <algorithm>

#include "execute/step.h"

namespace ortolan {
namespace {

// Folding may double the constants that a node reads, as when float16 weights are cast, and add
// this much, which covers the anchor grids and position tables that models compute from fixed
// shapes.
constexpr double kMostAddedBytes = 4 << 20;

// The output of shape arithmetic whose every element turned out to be a number.
Tensor FromContents(const Edge& edge) {
  const std::optional<Extents> elements = edge.contents ? ToExtents(*edge.contents) : std::nullopt;
  const std::optional<Extents> shape = edge.shape() ? ToExtents(*edge.shape()) : std::nullopt;
  if (!elements || !shape) return {};
  return Tensor::List(*elements).Reshaped(*shape).ConvertedTo(edge.element());
}

bool StaysSmall(const Node& node) {
  double allowance = kMostAddedBytes;
  for (const Edge* input : node.inputs()) {
    if (input) allowance += 2.0 * static_cast<double>(input->constant.bytes());
  }

  for (const Edge* output : node.outputs()) {
    if (!output) continue;
    const std::optional<Extents> shape =
        output->shape() ? ToExtents(*output->shape()) : std::nullopt;
    if (!shape) return false;
    allowance -= static_cast<double>(ByteSize(output->element(), *shape));
  }
  return allowance >= 0;
}

}  // namespace

std::vector<Tensor> KnownResults(const Node& node, std::unique_ptr<Operator> op,
                                 mlas::Workers& workers) try {
  if (node.outputs().size() == 1 && node.output()) {
    if (Tensor result = FromContents(*node.output())) return {std::move(result)};
  }

  const auto is_known = [](const Edge* input) { return !input || input->constant; };
  if (!std::ranges::all_of(node.inputs(), is_known)) return {};

  // Weights stay quantized, for the integer kernels to take.
  if (node.op.ends_with("DequantizeLinear") || node.op == "DequantizePacked") return {};
  if (op->traits().is_random || !dynamic_cast<Kernel*>(op.get()) || !StaysSmall(node)) return {};

  const Step step(node, std::move(op));
  BindInputs inputs{{}, std::vector<Tensor>(step.inputs.size())};
  for (const Operand& input : step.inputs) inputs.placements.push_back(PlacementOf(input));
  return EvaluateStep(step, std::move(inputs), workers).results;
} catch (const Error&) {
  // The node may be in a branch that is never taken. If it does run, it fails then.
  return {};
}

}  // namespace ortolan
