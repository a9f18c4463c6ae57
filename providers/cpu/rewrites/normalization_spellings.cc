// Normalizations that exporters spell out become one operator, with the scale and shift after them.
//
//   d = x - Mean(x);  d / Sqrt(Mean(d^2) + epsilon)         becomes    LayerNormalization(x)
//   x / Sqrt(Mean(x^2) + epsilon)                           becomes    RMSNormalization(x)
//   Reshape(InstanceNormalization(Reshape(x, [N, G, -1])))  becomes    GroupNormalization(x)
#include <algorithm>

#include "cpu/common/line_layout.h"
#include "optimize/pattern.h"
#include "optimize/rewrite.h"

namespace ortolan::cpu {
namespace {

// The most ones or zeros that are made up for a missing scale or shift.
constexpr int64_t kMostFilled = 65536;

// The axes that a mean runs over, in rising order. Empty unless they are known and kept.
Extents AxesOfMean(const Node& mean) {
  const int rank = mean.input(0)->rank();
  if (mean.op == "GlobalAveragePool") return AxisRange(2, rank);

  Extents axes = IntegersOf(mean.input(1)).value_or(Extents());
  for (int64_t& axis : axes) {
    if (axis < -rank || axis >= rank) return {};
    if (axis < 0) axis += rank;
  }
  std::ranges::sort(axes);
  return mean.Flag("keepdims", true) ? axes : Extents();
}

// The constants that scale and shift a normalized tensor along some of its axes.
class Affine {
 public:
  Affine(const Edge& x, Extents axes)
      : shape_(*x.shape()), type_(x.element()), axes_(std::move(axes)) {}

  // Takes a constant that has the sizes of the axes, and no others. Returns false for any other.
  bool SetScale(const Edge* constant) { return Take(constant, scale_); }
  bool SetShift(const Edge* constant) { return Take(constant, shift_); }

  // Takes those of a Mul and an Add that follow `edge`, and returns the edge after them.
  Edge* Follow(Edge* edge, bool may_shift) {
    const auto operand = [&](std::string_view op) -> const Edge* {
      const Node* next = OnlyConsumer(edge);
      return next && next->op == op ? next->input(next->input(0) == edge ? 1 : 0) : nullptr;
    };
    if (SetScale(operand("Mul"))) edge = OnlyConsumer(edge)->output();
    if (may_shift && SetShift(operand("Add"))) edge = OnlyConsumer(edge)->output();
    return edge;
  }

  Edge* Scale(Editor& editor) const { return editor.Constant(scale_ ? scale_ : Filled(1)); }
  Edge* Shift(Editor& editor) const { return editor.Constant(shift_ ? shift_ : Filled(0)); }
  bool has_shift() const { return static_cast<bool>(shift_); }

 private:
  bool Take(const Edge* edge, Tensor& target) const {
    if (!edge || !edge->constant || edge->rank() > std::ssize(shape_)) return false;
    Extents padded = edge->constant.shape();
    padded.insert(padded.begin(), shape_.size() - padded.size(), 1);

    Extents sizes;
    for (const int64_t axis : axes_) {
      // An unknown size may turn out to be 1, which the constant would widen.
      if (shape_[axis] != padded[axis]) return false;
      sizes.push_back(padded[axis]);
    }
    if (ElementCount(sizes) != edge->constant.size()) return false;
    target = edge->constant.Reshaped(sizes);
    return true;
  }

  // Of the sizes of the axes, or a single element to broadcast if those are unknown or huge.
  Tensor Filled(float value) const {
    Shape sizes;
    for (const int64_t axis : axes_) sizes.push_back(shape_[axis]);
    Extents shape = ToExtents(sizes).value_or(Extents());
    if (ByteSize(type_, shape) / SizeOf(type_) > kMostFilled) shape.clear();

    const Tensor filled(ElementType::kFloat32, shape);
    std::fill_n(filled.mutable_data<float>(), filled.size(), value);
    return filled.ConvertedTo(type_);
  }

  Shape shape_;
  ElementType type_;
  Extents axes_;
  Tensor scale_;
  Tensor shift_;
};

// The edges of a layer or RMS normalization that is spelled out. The mean may be computed twice.
struct Spelling {
  Capture x, mean, mean_again, variance, epsilon;
  Capture scale, shift;  // Where they are mixed in, instead of following.
};

Pattern Mean(const Pattern& x) { return AnyOf(Op("ReduceMean", x), Op("GlobalAveragePool", x)); }

// Mean(deviation^2) + epsilon
Pattern Spread(Spelling& found, const Pattern& deviation) {
  const Pattern square = AnyOf(Op("Pow", deviation, Number(2)), Op("Mul", deviation, deviation));
  return Op("Add", Mean(square).As(found.variance), Constant(found.epsilon));
}

Pattern Root(const Pattern& x) { return AnyOf(Op("Sqrt", x), Op("Pow", x, Number(0.5))); }

Pattern InverseRoot(const Pattern& x) {
  return AnyOf(Op("Reciprocal", Root(x)), Op("Div", Number(1), Root(x)),
               Op("Pow", x, Number(-0.5)));
}

Pattern OverRoot(const Pattern& numerator, const Pattern& x) {
  return AnyOf(Op("Div", numerator, Root(x)), Op("Mul", numerator, InverseRoot(x)));
}

bool MatchNormalization(const Node& node, Spelling& found) {
  const auto mean = [&](Capture& edge) { return Mean(found.x).As(edge); };
  const Pattern spread = Spread(found, Op("Sub", found.x, mean(found.mean_again)));

  // TensorFlow: f = scale / Sqrt(spread);  x * f + (shift - mean * f)
  if (node.op == "Add") {
    const Pattern factor = Op("Mul", InverseRoot(spread), Constant(found.scale));
    const Pattern offset = Op("Sub", Constant(found.shift), Op("Mul", mean(found.mean), factor));
    return Match(node, Op("Add", Op("Mul", found.x, factor), offset));
  }
  return Match(node, AnyOf(OverRoot(Op("Sub", found.x, mean(found.mean)), spread),
                           OverRoot(found.x, Spread(found, found.x))));
}

// A test that is much cheaper than building the pattern.
bool MayEndNormalization(const Node& node) {
  const auto is_fed_by = [&](std::string_view op) {
    return ProducerIf(node.input(0), op) || ProducerIf(node.input(1), op);
  };
  if (node.op == "Add") return is_fed_by("Sub") && is_fed_by("Mul");
  if (node.op == "Div") return is_fed_by("Sqrt") || is_fed_by("Pow");
  return node.op == "Mul" && (is_fed_by("Reciprocal") || is_fed_by("Div") || is_fed_by("Pow"));
}

bool IsAll(const Edge* edge, double value) {
  if (!edge || !edge->constant) return false;
  for (int64_t index = 0; index < edge->constant.size(); ++index) {
    if (edge->constant.Number(index) != value) return false;
  }
  return true;
}

}  // namespace

bool RecognizeLayerNormalization(Editor& editor, Node& node) {
  Spelling found;
  if (!MayEndNormalization(node) || !MatchNormalization(node, found)) return false;

  // An epsilon of float64 would not fit the attribute.
  Edge* x = found.x;
  const int rank = x->rank();
  const std::optional<double> epsilon = ScalarOf(found.epsilon);
  if (ArithmeticType(x->element()) != ElementType::kFloat32 || !epsilon || rank < 1) return false;
  if (node.output()->rank() != rank || node.output()->feeds_jump) return false;

  const Extents axes = AxesOfMean(found.variance.node());
  const bool is_centered = found.mean.edge != nullptr;
  if (axes.empty()) return false;
  if (is_centered &&
      (AxesOfMean(found.mean.node()) != axes || AxesOfMean(found.mean_again.node()) != axes)) {
    return false;
  }

  const bool are_last = axes == AxisRange(axes[0], rank);
  if (!are_last && axes.size() > 1) return false;

  Affine affine(*x, axes);
  Edge* result = node.output();
  if (!found.scale.edge) {
    result = affine.Follow(result, is_centered);
  } else if (!affine.SetScale(found.scale) || !affine.SetShift(found.shift)) {
    return false;
  }

  // Another axis is moved last and back, which costs nothing for the channels of an image.
  Extents there = RowMajorOrder(rank);
  Extents back = there;
  std::rotate(there.begin() + axes[0], there.begin() + axes[0] + 1, there.end());
  std::rotate(back.begin() + axes[0], back.end() - 1, back.end());
  const auto permuted = [&](Edge* edge, const Extents& order) {
    return are_last ? edge : editor.Add("Transpose", {edge}, {{"perm", order}});
  };

  Edge* normalized = editor.Add(
      is_centered ? "LayerNormalization" : "RMSNormalization",
      {permuted(x, there), affine.Scale(editor),
       affine.has_shift() ? affine.Shift(editor) : nullptr},
      {{"axis", -static_cast<int64_t>(axes.size())}, {"epsilon", static_cast<float>(*epsilon)}});
  return editor.Replace(result, permuted(normalized, back));
}

bool RecognizeGroupNormalization(Editor& editor, Node& node) {
  if (node.op != "Reshape" || !node.output()) return false;
  const Node* instance = ProducerIf(node.input(0), "InstanceNormalization");
  const Node* grouping = instance ? ProducerIf(instance->input(0), "Reshape") : nullptr;
  if (!grouping || !IsAll(instance->input(1), 1) || !IsAll(instance->input(2), 0)) return false;

  Edge* x = grouping->input(0);
  const Shape* grouped = grouping->output()->shape();
  if (x->rank() < 2 || !grouped || grouped->size() < 2 || !node.output()->shape()) return false;

  const Shape& shape = *x->shape();
  const Dim groups = (*grouped)[1];
  if (shape != *node.output()->shape() || shape[0] != (*grouped)[0]) return false;
  if (!shape[1].known() || !groups.known() || groups == 0 || shape[1].value() > kMostFilled ||
      shape[1].value() % groups.value() != 0) {
    return false;
  }

  Affine affine(*x, {1});
  Edge* result = affine.Follow(node.output(), true);
  Attributes attributes = {{"num_groups", groups.value()},
                           {"epsilon", instance->Float("epsilon", 1e-5F)}};

  // The second Reshape takes a size of zero for "as before", and fails on an axis that was not.
  if (!node.Flag("allowzero")) attributes.Set("nonempty_from_axis", std::ssize(*grouped));
  return editor.Replace(
      result, editor.Add("GroupNormalization", {x, affine.Scale(editor), affine.Shift(editor)},
                         attributes));
}

}  // namespace ortolan::cpu
