// Pad, as a list of box copies: the kept part of the input, then the margins around it.
#include <algorithm>
#include <ranges>
#include <vector>

#include "cpu/common/checks.h"
#include "cpu/tensor/element_copies.h"

namespace ortolan::cpu {
namespace {

enum class Mode : uint8_t { kConstant, kReflect, kEdge, kWrap };

// Plans the margins of an output whose interior is written. The written box grows by one axis at a
// time, so the margins of later axes take in the corners.
class Margins {
 public:
  Margins(Mode mode, ElementType type, Extents interior, BoxCopy::Place place)
      : mode_(mode), type_(type), box_(std::move(interior)), place_(std::move(place)) {}

  void Grow(int64_t axis, int64_t before, int64_t after) {
    const int64_t size = box_[axis];
    const int64_t stride = place_.strides[axis];
    AddSide(axis, place_.offset + (size - 1) * stride, stride, after);
    AddSide(axis, place_.offset, -stride, before);

    box_[axis] += before + after;
    place_.offset -= before * stride;
  }

  // In constant mode these read one element, and otherwise the output itself.
  std::vector<BoxCopy> TakeCopies() { return std::move(copies_); }

 private:
  // Adds `missing` slices beyond the one at the offset `edge`, which lie `outwards` apart. A margin
  // wider than the input repeats what is written so far, which doubles with each copy.
  void AddSide(int64_t axis, int64_t edge, int64_t outwards, int64_t missing) {
    for (int64_t written = box_[axis]; missing > 0;) {
      int64_t count = missing;
      BoxCopy::Place from{place_.strides, edge};
      from.strides[axis] = 0;

      if (mode_ == Mode::kConstant) {
        from = {Extents(box_.size(), 0)};
      } else if (mode_ == Mode::kWrap) {
        count = std::min(missing, written);
        from.offset -= (written - 1) * outwards;
        from.strides[axis] = outwards;
      } else if (mode_ == Mode::kReflect && written > 1) {
        count = std::min(missing, written - 1);
        from.offset -= outwards;
        from.strides[axis] = -outwards;
      }

      BoxCopy::Place to{place_.strides, edge + outwards};
      to.strides[axis] = outwards;
      Add(axis, count, std::move(from), std::move(to));

      edge += count * outwards;
      written += count;
      missing -= count;
    }
  }

  // Turns the copy round if need be, so that it writes forwards.
  void Add(int64_t axis, int64_t count, BoxCopy::Place from, BoxCopy::Place to) {
    if (to.strides[axis] < 0) {
      for (BoxCopy::Place* side : {&from, &to}) {
        side->offset += (count - 1) * side->strides[axis];
        side->strides[axis] *= -1;
      }
    }

    Extents box = box_;
    box[axis] = count;
    copies_.emplace_back(type_, box, from, to);
  }

  Mode mode_;
  ElementType type_;
  Extents box_;
  BoxCopy::Place place_;
  std::vector<BoxCopy> copies_;
};

class Pad final : public Kernel {
 public:
  explicit Pad(const Node& node)
      : mode_(node.Choice<Mode>("mode", {"constant", "reflect", "edge", "wrap"})) {}

  Traits traits() const override { return {.deciding_inputs = InputSet(kPads, kAxes)}; }

  void InferShapes(ShapeRule& rule) const override {
    RequireScalar(rule, kValue);

    const std::optional<Shape> pads = rule.Dims(kPads);
    if (!pads || !rule.Integers(kAxes)) return rule.SetShape(0, UnknownShape(rule.rank(0)));

    const Extents axes = Axes(rule);
    rule.RequireSize(kPads, 2 * std::ssize(axes));
    Shape shape = rule.shape(0);
    for (size_t entry = 0; entry < axes.size(); ++entry) {
      shape[axes[entry]] = shape[axes[entry]] + ((*pads)[entry] + (*pads)[axes.size() + entry]);
    }
    rule.SetShape(0, std::move(shape));
  }

  Call Bind(Binding& binding) const override {
    const Extents axes = Axes(binding);
    const Extents pads = *binding.Integers(kPads);

    // Negative pads crop, and do so first.
    Extents kept = binding.shape(0);
    Extents before(kept.size(), 0);
    BoxCopy::Place from{binding.ReadStrided(0)};
    for (size_t entry = 0; entry < axes.size(); ++entry) {
      int64_t& size = kept[axes[entry]];
      const int64_t dropped_before = -std::clamp<int64_t>(pads[entry], -size, 0);
      const int64_t dropped_after = -std::clamp<int64_t>(pads[axes.size() + entry], -size, 0);
      size = std::max<int64_t>(size - dropped_before - dropped_after, 0);
      from.offset += dropped_before * from.strides[axes[entry]];
      before[axes[entry]] = std::max<int64_t>(pads[entry], 0);
    }

    if (kept == binding.output_shape()) {
      binding.View(0, 0, from.strides, from.offset);
      return {};
    }
    return ElementCount(kept) == 0 ? BindFill(binding) : BindCopies(binding, kept, from, before);
  }

 private:
  enum Input : uint8_t { kPads = 1, kValue, kAxes };

  static Extents Axes(const Operands& operands) {
    return operands.has_input(kAxes) ? DistinctAxes(operands, *operands.Integers(kAxes))
                                     : RowMajorOrder(operands.rank(0));
  }

  static const void* PaddingValue(const Frame& frame) {
    static constexpr uint64_t kZero[2] = {};
    return frame.input(kValue) ? frame.input(kValue) : kZero;
  }

  Call BindFill(const Binding& binding) const {
    if (mode_ != Mode::kConstant) Fail("nothing is left of ", binding.Describe(0), ", to pad with");

    return [type = binding.type(0), count = binding.output_size()](const Frame& frame) {
      FillElements(type, PaddingValue(frame), frame.output(), count, frame.workers());
    };
  }

  Call BindCopies(Binding& binding, const Extents& kept, const BoxCopy::Place& from,
                  const Extents& before) const {
    const AxisOrder order = binding.order(0);
    BoxCopy::Place to{binding.WriteInOrder(0, order)};
    for (const int64_t axis : order) to.offset += before[axis] * to.strides[axis];

    Margins margins(mode_, binding.type(0), kept, to);
    for (const int64_t axis : std::views::reverse(order)) {
      margins.Grow(axis, before[axis], binding.output_shape()[axis] - kept[axis] - before[axis]);
    }

    return [this, copy_interior = BoxCopy(binding.type(0), kept, from, to),
            copies = margins.TakeCopies()](const Frame& frame) {
      copy_interior(frame.input(0), frame.output(), frame.workers());

      const void* source = mode_ == Mode::kConstant ? PaddingValue(frame) : frame.output();
      for (const BoxCopy& copy : copies) copy(source, frame.output(), frame.workers());
    };
  }

  Mode mode_;
};

}  // namespace

OperatorRows PadOperators() {
  static constexpr OperatorRow kRows[] = {{"Pad", Make<Pad>}};
  return kRows;
}

}  // namespace ortolan::cpu
