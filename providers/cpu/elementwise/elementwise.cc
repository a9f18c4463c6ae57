#include "cpu/elementwise/elementwise.h"

#include <algorithm>
#include <tuple>

namespace ortolan::cpu {
namespace {

// The order that an input suggests for the output, to which it is broadcast.
AxisOrder OrderFrom(const Binding& binding, int input) {
  const Extents& shape = binding.output_shape();
  if (binding.size(input) == 1) return RowMajorOrder(shape.size());
  return MemoryOrder(shape, BroadcastStrides(binding.shape(input), binding.strides(input), shape));
}

// The largest input decides, so that the least data is reordered. Between equals, an image that is
// channels-last wins: it comes from a convolution, and most likely goes to one. An order
// that is neither that nor row-major loses, since hardly any reader takes it.
AxisOrder ChooseOrder(const Binding& binding) {
  const Extents& shape = binding.output_shape();
  const AxisOrder channels_last = ChannelsLastOrder(shape.size());

  AxisOrder best = RowMajorOrder(shape.size());
  std::tuple<int64_t, bool, bool, bool> best_claim = {1, true, true, true};
  for (int input = 0; input < binding.input_count(); ++input) {
    if (!binding.has_input(input) || binding.size(input) < std::get<0>(best_claim)) continue;

    AxisOrder order = OrderFrom(binding, input);
    const std::tuple claim = {binding.size(input), binding.constant(input) == nullptr,
                              shape.size() >= 4 && order == channels_last,
                              order == channels_last || std::ranges::is_sorted(order)};
    if (claim > best_claim) {
      best_claim = claim;
      best = std::move(order);
    }
  }
  return best;
}

// The axis along which neighbours in memory lie, or -1.
int ContiguousAxis(const Extents& shape, const Extents& strides) {
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] > 1 && strides[axis] == 1) return static_cast<int>(axis);
  }
  return -1;
}

}  // namespace

void Elementwise::InferShapes(ShapeRule& rule) const {
  Shape shape = rule.shape(0);
  for (int input = 1; input < rule.input_count(); ++input) {
    if (rule.has_input(input)) shape = Broadcast(shape, rule.shape(input));
  }
  rule.SetShape(0, std::move(shape));
}

Call Elementwise::Bind(Binding& binding) const {
  const Formula formula = Compose(binding);
  const Placement output = PlaceOutput(binding);

  const int input_count = std::min(binding.input_count(), Formula::kMostInputs);
  absl::InlinedVector<Placement, 3> inputs(input_count);
  for (int input = 0; input < input_count; ++input) {
    if (formula.Reads(input)) {
      inputs[input] = PlaceInput(binding, input, output);
      binding.AllowInPlace(0, input);
    } else {
      binding.Ignore(input);
    }
  }

  return [pass = FormulaPass(binding, formula, inputs, output)](const Frame& frame) {
    const void* addresses[Formula::kMostInputs];
    for (int input = 0; input < Formula::kMostInputs; ++input) {
      addresses[input] = frame.input(input);
    }
    pass.Run(frame, addresses, frame.output());
  };
}

Placement Elementwise::PlaceOutput(Binding& binding) {
  const ElementType type = ArithmeticType(binding.output_type());
  binding.WriteAs(0, type);
  return {type, binding.output_shape(), binding.WriteInOrder(0, ChooseOrder(binding))};
}

Placement Elementwise::PlaceInput(Binding& binding, int input, const Placement& output) const {
  const ElementType type = ReadType(binding, input);
  binding.ReadAs(input, type);
  Placement placement = {type, binding.shape(input), binding.ReadStrided(input)};

  // Tiles are a few long rows, which is no shape to transpose in. A copy has better ones.
  if (placement.shape == output.shape) {
    const int axis = ContiguousAxis(placement.shape, placement.strides);
    const int output_axis = ContiguousAxis(output.shape, output.strides);
    if (axis >= 0 && axis != output_axis && placement.strides[output_axis] != 0) {
      placement.strides = binding.ReadInOrder(input, MemoryOrder(output.shape, output.strides));
    }
  }
  return placement;
}

void Elementwise::CombineContents(ShapeRule& rule, mlas::FunctionRef<Dim(const Shape&)> combine) {
  if (rule.type(rule.input_count() - 1) != ElementType::kInt64) return;

  absl::InlinedVector<Shape, 3> inputs;
  Shape shape;
  for (int input = 0; input < rule.input_count(); ++input) {
    const Dim count = ElementCount(rule.shape(input));
    if (rule.rank(input) > 1 || !count.known() || count.value() > kMaxRank) return;
    inputs.push_back(*rule.Dims(input));
    shape = Broadcast(shape, rule.shape(input));
  }

  Shape contents;
  for (int64_t index = 0; index < ElementCount(shape).value(); ++index) {
    Shape arguments;
    for (const Shape& input : inputs) arguments.push_back(input[input.size() == 1 ? 0 : index]);
    contents.push_back(combine(arguments));
  }
  rule.SetContents(0, std::move(contents));
}

}  // namespace ortolan::cpu
