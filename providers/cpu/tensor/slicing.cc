// Operators that cut a tensor into parts, which are views, and the one that joins parts.
#include <algorithm>
#include <vector>

#include "cpu/common/checks.h"
#include "cpu/common/stacking.h"
#include "cpu/tensor/element_copies.h"

namespace ortolan::cpu {
namespace {

// The positions first, first + step, ... on one axis.
struct Progression {
  int64_t first;
  int64_t count;
  int64_t step;
};

// Bounds and steps may be any int64, so they are clamped before any other arithmetic.
Progression SliceOfAxis(int64_t size, int64_t start, int64_t end, int64_t step) {
  if (size == 0) return {0, 0, 1};

  if (start < 0) start += size;
  if (end < 0) end += size;
  step = std::clamp(step, -size, size);

  const bool forwards = step > 0;
  start = std::clamp<int64_t>(start, 0, forwards ? size : size - 1);
  end = forwards ? std::clamp<int64_t>(end, 0, size) : std::clamp<int64_t>(end, -1, size - 1);

  const int64_t distance = forwards ? end - start : start - end;
  return {start, distance > 0 ? (distance - 1) / std::abs(step) + 1 : 0, step};
}

Dim SlicedSize(Dim size, Dim start, Dim end, int64_t step) {
  if (size.known() && start.known() && end.known()) {
    return SliceOfAxis(size.value(), start.value(), end.value(), step).count;
  }

  // No axis is this long (see ByteSize).
  constexpr int64_t kFar = int64_t{1} << 48;
  const auto is_far_after = [](Dim bound) { return bound.known() && bound.value() >= kFar; };
  const auto is_far_before = [](Dim bound) { return bound.known() && bound.value() <= -kFar; };
  const bool whole_forwards =
      step == 1 && (start == 0 || is_far_before(start)) && (end == size || is_far_after(end));
  const bool whole_backwards =
      step == -1 && (start == -1 || is_far_after(start)) && is_far_before(end);
  if (whole_forwards || whole_backwards) return size;

  return Dim::Opaque(':', Dim::Opaque(':', size, step), Dim::Opaque(':', start, end));
}

class Slice final : public Kernel {
 public:
  Traits traits() const override {
    return {.deciding_inputs = InputSet(kStarts, kEnds, kAxes, kSteps)};
  }

  void InferShapes(ShapeRule& rule) const override {
    for (const int list : {kEnds, kAxes, kSteps}) {
      if (rule.has_input(list)) rule.RequireSize(list, ElementCount(rule.shape(kStarts)));
    }

    const std::optional<Shape> starts = rule.Dims(kStarts);
    const std::optional<Shape> ends = rule.Dims(kEnds);
    if (!starts || !ends || !rule.Integers(kAxes) || !rule.Integers(kSteps)) {
      rule.SetShape(0, UnknownShape(rule.rank(0)));
      return;
    }

    const Extents axes = Axes(rule, starts->size());
    const Extents steps = Steps(rule, starts->size());
    Shape shape = rule.shape(0);
    for (size_t entry = 0; entry < axes.size(); ++entry) {
      Dim& size = shape[axes[entry]];
      size = SlicedSize(size, (*starts)[entry], (*ends)[entry], steps[entry]);
    }
    rule.SetShape(0, std::move(shape));

    if (axes.size() == 1) PassOnSizes(rule, starts->front(), ends->front(), steps.front());
  }

  Call Bind(Binding& binding) const override {
    const Extents starts = *binding.Integers(kStarts);
    const Extents ends = *binding.Integers(kEnds);
    const Extents axes = Axes(binding, starts.size());
    const Extents steps = Steps(binding, starts.size());

    Extents strides = binding.ReadStrided(0);
    int64_t offset = 0;
    for (size_t entry = 0; entry < axes.size(); ++entry) {
      const int64_t axis = axes[entry];
      const Progression taken =
          SliceOfAxis(binding.shape(0)[axis], starts[entry], ends[entry], steps[entry]);
      offset += taken.first * strides[axis];
      if (taken.count > 1) strides[axis] *= taken.step;
    }
    binding.View(0, 0, std::move(strides), offset);
    return {};
  }

 private:
  enum Input : uint8_t { kStarts = 1, kEnds, kAxes, kSteps };

  static Extents Axes(const Operands& operands, size_t count) {
    return DistinctAxes(
        operands, operands.has_input(kAxes) ? *operands.Integers(kAxes) : RowMajorOrder(count));
  }

  static Extents Steps(const Operands& operands, size_t count) {
    Extents steps = operands.has_input(kSteps) ? *operands.Integers(kSteps) : Extents(count, 1);
    if (std::ranges::count(steps, 0) > 0) Fail("the steps ", steps, " must not be zero");
    return steps;
  }

  static void PassOnSizes(ShapeRule& rule, Dim start, Dim end, int64_t step) {
    const std::optional<Shape> sizes = SizeList(rule, 0);
    if (!sizes || !start.known() || !end.known()) return;

    const Progression taken = SliceOfAxis(std::ssize(*sizes), start.value(), end.value(), step);
    Shape contents;
    for (int64_t index = 0; index < taken.count; ++index) {
      contents.push_back((*sizes)[taken.first + index * taken.step]);
    }
    rule.SetContents(0, std::move(contents));
  }
};

class Split final : public Kernel {
 public:
  explicit Split(const Node& node)
      : axis_(node.Int("axis", 0)), may_be_uneven_(node.version >= 18) {
    const int64_t outputs = std::ssize(node.outputs());
    if (outputs == 0 || node.Int("num_outputs", outputs) != outputs) {
      Fail("there are ", outputs, " outputs, and must be ", node.Int("num_outputs", 1));
    }
  }

  Traits traits() const override { return {.deciding_inputs = InputSet(1)}; }

  void InferShapes(ShapeRule& rule) const override {
    const int axis = rule.Axis(axis_);
    const Shape lengths = Lengths(rule, rule.shape(0)[axis], GivenLengths(rule));
    const std::optional<Shape> sizes = ToExtents(lengths) ? SizeList(rule, 0) : std::nullopt;

    int64_t start = 0;
    for (int output = 0; output < rule.output_count(); ++output) {
      Shape shape = rule.shape(0);
      shape[axis] = lengths[output];
      rule.SetShape(output, std::move(shape));

      if (!sizes) continue;
      const int64_t end = start + lengths[output].value();
      rule.SetContents(output, Shape(sizes->begin() + start, sizes->begin() + end));
      start = end;
    }
  }

  Call Bind(Binding& binding) const override {
    const int axis = binding.Axis(axis_);
    const Shape lengths = Lengths(binding, binding.shape(0)[axis], ToShape(*binding.Integers(1)));
    const Extents strides = binding.ReadStrided(0);

    int64_t start = 0;
    for (int output = 0; output < binding.output_count(); ++output) {
      binding.View(output, 0, strides, start * strides[axis]);
      start += lengths[output].value();
    }
    return {};
  }

 private:
  static Shape GivenLengths(const ShapeRule& rule) {
    if (std::optional<Shape> lengths = rule.Dims(1)) return std::move(*lengths);

    Shape unknowns(rule.output_count());
    std::ranges::generate(unknowns, Dim::Unknown);
    return unknowns;
  }

  Shape Lengths(const Operands& operands, Dim size, Shape given) const {
    if (given.empty()) return EvenLengths(operands, size);

    Dim total = 0;
    bool is_negative = false;
    for (const Dim length : given) {
      is_negative |= length.known() && length.value() < 0;
      total = total + length;
    }
    if (is_negative || Differ(total, size) || std::ssize(given) != operands.output_count()) {
      Fail("the lengths ", given, " do not split axis ", axis_, " of ", operands.Describe(0),
           ", into ", operands.output_count(), " parts");
    }
    return given;
  }

  Shape EvenLengths(const Operands& operands, Dim size) const {
    const int parts = operands.output_count();
    if (!may_be_uneven_) {
      const Dim length = DivideExactly(size, parts);
      if (Differ(length * parts, size)) {
        Fail("axis ", axis_, " of ", operands.Describe(0), ", has no ", parts, " equal parts");
      }
      return Shape(parts, length);
    }

    const Dim longest = CeilDivide(size, parts);
    Shape lengths;
    for (Dim rest = size; std::ssize(lengths) < parts; rest = rest - lengths.back()) {
      lengths.push_back(Min(longest, rest));
    }
    return lengths;
  }

  int64_t axis_;
  bool may_be_uneven_;
};

class Concat final : public Kernel {
 public:
  explicit Concat(const Node& node) : axis_(node.Int("axis", 1)) {}

  Traits traits() const override { return {.joins_channels = axis_ == 1}; }

  void InferShapes(ShapeRule& rule) const override {
    RequireOneType(rule);
    const int axis = rule.Axis(axis_);
    Shape shape = rule.shape(0);
    for (int input = 1; input < rule.input_count(); ++input) {
      rule.RequireRank(input, rule.rank(0));
      if (!AppendShape(shape, rule.shape(input), axis)) {
        Fail(rule.Describe(input), ", must have the shape ", shape, " apart from axis ", axis);
      }
    }
    rule.SetShape(0, std::move(shape));
    PassOnSizes(rule);
  }

  // The output lies as the largest input does, which makes the most of the copying plain.
  Call Bind(Binding& binding) const override {
    int largest = 0;
    for (int input = 0; input < binding.input_count(); ++input) {
      if (binding.size(input) > binding.size(largest)) largest = input;
      if (binding.size(input) == 0) binding.Ignore(input);
    }
    if (binding.size(largest) == binding.output_size()) {
      binding.View(0, largest, binding.ReadStrided(largest));
      return {};
    }

    const int axis = binding.Axis(axis_);
    BoxCopy::Place to{binding.WriteInOrder(0, binding.order(largest))};
    if (Extents whole = binding.output_shape();
        whole.size() > 2 && binding.order(largest) == ChannelsLastOrder(whole.size())) {
      whole[1] = binding.WriteChannelsSpaced();
      to.strides = PackedStrides(whole, binding.order(largest));
    }

    std::vector<std::pair<int, BoxCopy>> copies;
    for (int input = 0; input < binding.input_count(); ++input) {
      if (binding.size(input) == 0) continue;

      const Extents& part = binding.shape(input);
      copies.emplace_back(input, BoxCopy(binding.type(0), part, {binding.ReadStrided(input)}, to));
      to.offset += part[axis] * to.strides[axis];
    }

    return [copies = std::move(copies)](const Frame& frame) {
      for (const auto& [input, copy] : copies) {
        if (copy.IsInPlace(frame.input(input), frame.output())) continue;
        copy(frame.input(input), frame.output(), frame.workers());
      }
    };
  }

 private:
  static void PassOnSizes(ShapeRule& rule) {
    Shape contents;
    for (int input = 0; input < rule.input_count(); ++input) {
      const std::optional<Shape> sizes = SizeList(rule, input);
      if (!sizes || contents.size() + sizes->size() > 2 * kMaxRank) return;
      contents.insert(contents.end(), sizes->begin(), sizes->end());
    }
    rule.SetContents(0, std::move(contents));
  }

  int64_t axis_;
};

}  // namespace

OperatorRows SlicingOperators() {
  static constexpr OperatorRow kRows[] = {
      {"Concat", Make<Concat>},
      {"Slice", Make<Slice>},
      {"Split", Make<Split>},
  };
  return kRows;
}

}  // namespace ortolan::cpu
