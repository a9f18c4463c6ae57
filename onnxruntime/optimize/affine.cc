#include "optimize/affine.h"

#include <algorithm>
#include <cmath>

namespace ortolan {
namespace {

// x * scale + shift. Each is a constant with one element for each channel, or null. They are
// float32 for narrower floats, so that folding rounds only once.
struct Affine {
  Edge* scale = nullptr;
  Edge* shift = nullptr;
};

// Arithmetic on weights is not a constant once folding has reached its limit.
Edge* As(Editor& editor, Edge* edge, ElementType type) {
  if (edge->element() == type) return edge;
  return edge->constant ? editor.Constant(edge->constant.ConvertedTo(type))
                        : editor.Add("Cast", {edge}, {{"to", static_cast<int64_t>(type)}});
}

// The largest magnitude in a list. Infinite unless that is constant and finite.
double Largest(const Edge* list) {
  if (!list) return 0;
  if (!list->constant) return INFINITY;

  double largest = 0;
  const Tensor numbers = list->constant.ConvertedTo(ElementType::kFloat64).Aligned();
  for (const double number : numbers.elements<double>()) {
    largest = std::max<double>(largest, std::isnan(number) ? INFINITY : std::abs(number));
  }
  return largest;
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
  Edge* scaled_mean = editor.Add("Mul", {input(3), scale});
  if (Largest(scaled_mean) >= kLeastCoarseShift) return std::nullopt;
  return Affine{scale, editor.Add("Sub", {input(2), scaled_mean})};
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

std::optional<Affine> AsAffine(Editor& editor, const Node& node, const Edge* x, int axis,
                               int64_t channels) {
  if (node.op != "BatchNormalization") return FromArithmetic(editor, node, x, axis, channels);
  if (node.input(0) != x || (axis != 1 && axis != 1 - x->rank())) return std::nullopt;
  return FromBatchNormalization(editor, node, ArithmeticType(x->element()), channels);
}

Edge* ScaledWeights(Editor& editor, Edge* weights, int axis, const Edge* factors) {
  Extents shape(weights->rank(), 1);
  shape[axis] = factors->constant.size();
  Edge* scale = editor.Constant(factors->constant.Reshaped(shape));
  Edge* scaled = editor.Add("Mul", {As(editor, weights, scale->element()), scale});
  return As(editor, scaled, weights->element());
}

// A sum is rounded to the last digit of each constant that it meets. Joining two must not save it
// from that, as it would where they are large or cancel: (x + m) - m is a way to round.
bool MayJoinShifts(const Edge* first, const Edge* second, const Edge* both) {
  const double largest = std::max(Largest(first), Largest(second));
  return largest < kLeastCoarseShift && largest <= Largest(both) * kLeastCoarseShift;
}

}  // namespace

std::optional<WeightsAndBias> FoldAffine(Editor& editor, const Node& product, const Node& node,
                                         int channel_axis, int weight_axis) {
  Edge* weights = product.input(1);
  Edge* bias = product.input(2);
  const ElementType type = weights->element();
  const int64_t channels = weights->constant.shape()[weight_axis];
  if (!IsFloat(type) ||
      (bias && !(bias->constant && bias->constant.shape() == Extents{channels}))) {
    return std::nullopt;
  }

  const std::optional<Affine> affine =
      AsAffine(editor, node, product.output(), channel_axis, channels);
  if (!affine) return std::nullopt;
  if (bias) bias = As(editor, bias, ArithmeticType(type));

  if (Edge* scale = affine->scale) {
    const ShortcutGuard guard(editor.precision(), weights->constant, *node.output());
    if (!scale->constant || !guard.MayScaleWeights(scale->constant)) return std::nullopt;
    if (bias) bias = editor.Add("Mul", {bias, scale});
  }

  if (Edge* shift = affine->shift) {
    if (bias && !MayRoundOtherwise(editor.precision(), *node.output())) return std::nullopt;
    Edge* both = bias ? editor.Add("Add", {bias, shift}) : shift;
    if (!MayJoinShifts(bias, shift, both)) return std::nullopt;
    bias = both;
  }
  if (Largest(bias) > LargestFinite(type)) return std::nullopt;

  if (affine->scale) weights = ScaledWeights(editor, weights, weight_axis, affine->scale);
  return WeightsAndBias{weights, bias ? As(editor, bias, type) : nullptr};
}

}  // namespace ortolan
