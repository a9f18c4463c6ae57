#include "optimize/affine.h"

#include <algorithm>
#include <cmath>

namespace ortolan {
namespace {

// Arithmetic on weights is not a constant once folding has reached its limit.
Edge* As(Editor& editor, Edge* edge, ElementType type) {
  if (edge->element() == type) return edge;
  return edge->constant ? editor.Constant(edge->constant.ConvertedTo(type))
                        : editor.Add("Cast", {edge}, {{"to", static_cast<int64_t>(type)}});
}

// An infinite factor would turn sums that it meets only afterwards into NaNs.
bool IsFinite(const Edge* edge) {
  if (!edge) return true;
  if (!edge->constant) return false;
  const Tensor numbers = edge->constant.ConvertedTo(ElementType::kFloat64);
  return std::ranges::all_of(numbers.elements<double>(), [](double x) { return std::isfinite(x); });
}

std::optional<Affine> FromBatchNormalization(Editor& editor, const Node& node, ElementType type,
                                             int64_t channels) {
  if (node.Flag("training_mode") || node.outputs().size() != 1) return std::nullopt;
  for (size_t index = 1; index <= 4; ++index) {
    const Tensor& statistic = node.input(index)->constant;
    if (!statistic || statistic.shape() != Extents{channels}) return std::nullopt;
  }

  const auto input = [&](size_t index) { return As(editor, node.input(index), type); };
  Edge* epsilon = editor.Number(node.Float("epsilon", 1e-5F), type);
  Edge* deviation = editor.Add("Sqrt", {editor.Add("Add", {input(4), epsilon})});
  Edge* scale = editor.Add("Div", {input(1), deviation});
  return Affine{scale, editor.Add("Sub", {input(2), editor.Add("Mul", {input(3), scale})})};
}

// The constant as a list of `channels`, if broadcasting puts it along `axis` of `x` and adds no
// axis.
Edge* AlongChannels(Editor& editor, Edge* constant, const Edge* x, int axis, int64_t channels) {
  if (!constant->constant) return nullptr;
  const Extents& shape = constant->constant.shape();
  const int rank = x->shape() ? x->rank() : axis < 0 ? -axis : -1;
  if (std::ssize(shape) > rank) return nullptr;

  const int64_t size = constant->constant.size();
  const int64_t position = std::ssize(shape) + (axis < 0 ? axis : axis - rank);
  if (size != 1 && (size != channels || position < 0 || shape[position] != channels)) {
    return nullptr;
  }

  const Tensor list = constant->constant.ConvertedTo(ArithmeticType(x->element())).Reshaped({size});
  return editor.Add("Expand", {editor.Constant(list), editor.Integers({channels})});
}

std::optional<Affine> FromArithmetic(Editor& editor, const Node& node, const Edge* x, int axis,
                                     int64_t channels) {
  const bool commutes = node.op == "Add" || node.op == "Mul";
  if (!commutes && ((node.op != "Sub" && node.op != "Div") || node.input(0) != x)) {
    return std::nullopt;
  }

  Edge* list = AlongChannels(editor, node.input(node.input(0) == x ? 1 : 0), x, axis, channels);
  if (!list) return std::nullopt;

  if (node.op == "Add") return Affine{.shift = list};
  if (node.op == "Sub") return Affine{.shift = editor.Add("Neg", {list})};
  return Affine{.scale = node.op == "Mul" ? list : editor.Add("Reciprocal", {list})};
}

}  // namespace

std::optional<Affine> AsAffine(Editor& editor, const Node& node, const Edge* x, int axis,
                               int64_t channels) {
  if (!IsFloat(x->element())) return std::nullopt;

  std::optional<Affine> affine;
  if (node.op != "BatchNormalization") {
    affine = FromArithmetic(editor, node, x, axis, channels);
  } else if (node.input(0) == x && (axis == 1 || axis == 1 - x->rank())) {
    affine = FromBatchNormalization(editor, node, ArithmeticType(x->element()), channels);
  }
  return affine && IsFinite(affine->scale) && IsFinite(affine->shift) ? affine : std::nullopt;
}

Edge* ScaledWeights(Editor& editor, Edge* weights, int axis, const Affine& affine) {
  if (!affine.scale) return weights;

  Extents shape(weights->rank(), 1);
  shape[axis] = affine.scale->constant.size();
  Edge* scale = editor.Constant(affine.scale->constant.Reshaped(shape));
  Edge* scaled = editor.Add("Mul", {As(editor, weights, scale->element()), scale});
  return As(editor, scaled, weights->element());
}

Edge* TransformedBias(Editor& editor, Edge* bias, ElementType type, const Affine& affine) {
  if (bias) bias = As(editor, bias, ArithmeticType(type));
  if (bias && affine.scale) bias = editor.Add("Mul", {bias, affine.scale});
  if (affine.shift) bias = bias ? editor.Add("Add", {bias, affine.shift}) : affine.shift;
  return bias ? As(editor, bias, type) : nullptr;
}

}  // namespace ortolan
