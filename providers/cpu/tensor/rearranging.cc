// Operators that repeat, shuffle, reverse or mask the elements of one tensor by a fixed rule.
#include <algorithm>
#include <cstring>

#include "base/threads/parallel.h"
#include "cpu/common/checks.h"
#include "cpu/tensor/element_copies.h"

namespace ortolan::cpu {
namespace {

Call CallOf(Copier copy) {
  return [copy = std::move(copy)](const Frame& frame) {
    copy(frame.input(0), frame.output(), frame.workers());
  };
}

class Tile final : public Kernel {
 public:
  Traits traits() const override { return {.deciding_inputs = InputSet(1)}; }

  void InferShapes(ShapeRule& rule) const override {
    rule.RequireSize(1, rule.rank(0));
    const Shape repeats = rule.Dims(1).value_or(UnknownShape(rule.rank(0)));

    Shape shape = rule.shape(0);
    for (size_t axis = 0; axis < shape.size(); ++axis) shape[axis] = shape[axis] * repeats[axis];
    rule.SetShape(0, std::move(shape));
  }

  // Each axis of the output is split into the repeat, on which the input does not move, and the
  // position within it.
  Call Bind(Binding& binding) const override {
    const Extents& shape = binding.shape(0);
    const Extents strides = binding.ReadStrided(0);
    if (BroadcastsTo(ToShape(shape), ToShape(binding.output_shape()))) {
      binding.View(0, 0, BroadcastStrides(shape, strides, binding.output_shape()));
      return {};
    }

    const Extents repeats = *binding.Integers(1);
    const Extents output_strides = binding.WriteInOrder(0, binding.order(0));
    Extents box;
    Layout from{binding.type(0)};
    Layout to{binding.type(0)};
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      box.insert(box.end(), {repeats[axis], shape[axis]});
      from.strides.insert(from.strides.end(), {0, strides[axis]});
      to.strides.insert(to.strides.end(),
                        {shape[axis] * output_strides[axis], output_strides[axis]});
    }
    return CallOf(PlanCopy(box, from, to));
  }
};

// DepthToSpace and SpaceToDepth. Both sides are seen as [batch, channel, y, dy, x, dx], where dy
// and dx lie within a block: of pixels in the wide image, and of channels in the deep one.
class PixelShuffle final : public Kernel {
 public:
  PixelShuffle(const Node& node, bool widens)
      : widens_(widens),
        block_(node.IntIn("blocksize", kPositive)),
        channel_is_outermost_(node.Choice("mode", {"DCR", "CRD"}) == 1) {}

  void InferShapes(ShapeRule& rule) const override {
    rule.RequireRank(0, 4);
    const Shape& image = rule.shape(0);
    const Dim area = Dim(block_) * block_;

    const auto divided = [&](Dim size, Dim divisor) {
      const Dim quotient = DivideExactly(size, divisor);
      if (Differ(quotient * divisor, size)) {
        Fail(rule.Describe(0), ", does not divide into blocks of size ", block_);
      }
      return quotient;
    };
    if (widens_) {
      rule.SetShape(0, {image[0], divided(image[1], area), image[2] * block_, image[3] * block_});
    } else {
      rule.SetShape(
          0, {image[0], image[1] * area, divided(image[2], block_), divided(image[3], block_)});
    }
  }

  Call Bind(Binding& binding) const override {
    const Extents input = binding.ReadStrided(0);
    const Extents output = binding.WriteInOrder(0, binding.order(0));
    const Extents& wide = widens_ ? binding.output_shape() : binding.shape(0);
    const int64_t channels = wide[1];

    const Extents box = {wide[0], channels, wide[2] / block_, block_, wide[3] / block_, block_};
    const ElementType type = binding.type(0);
    return CallOf(PlanCopy(box, {type, widens_ ? DeepStrides(input, channels) : WideStrides(input)},
                           {type, widens_ ? WideStrides(output) : DeepStrides(output, channels)}));
  }

 private:
  Extents WideStrides(const Extents& image) const {
    return {image[0], image[1], image[2] * block_, image[2], image[3] * block_, image[3]};
  }

  Extents DeepStrides(const Extents& image, int64_t channels) const {
    const int64_t channel = image[1] * (channel_is_outermost_ ? block_ * block_ : 1);
    const int64_t dx = image[1] * (channel_is_outermost_ ? 1 : channels);
    return {image[0], channel, image[2], dx * block_, image[3], dx};
  }

  bool widens_;
  int64_t block_;
  bool channel_is_outermost_;
};

class Trilu final : public Kernel {
 public:
  explicit Trilu(const Node& node) : upper_(node.Flag("upper", true)) {}

  void InferShapes(ShapeRule& rule) const override {
    rule.RequireRank(0, 2, kMaxRank);
    RequireScalar(rule, 1);
    rule.SetShape(0, rule.shape(0));
  }

  Call Bind(Binding& binding) const override {
    const int64_t rows = binding.shape(0).end()[-2];
    const int64_t columns = binding.shape(0).back();
    const int64_t all_rows = binding.size(0) / columns;
    const size_t width = SizeOf(binding.type(0));
    binding.AllowInPlace(0, 0);

    return [=, this](const Frame& frame) {
      const int64_t* k = frame.input<int64_t>(1);
      const int64_t first_cut = (k ? std::clamp(*k, -rows, columns) : 0) + (upper_ ? 0 : 1);

      ParallelRanges(frame.workers(), all_rows, columns, [&](int64_t begin, int64_t end, int) {
        // Rows may be short, so they are copied together, and then cleared where they must be.
        const size_t row_bytes = columns * width;
        std::byte* output = frame.output<std::byte>() + begin * row_bytes;
        if (frame.output() != frame.input(0)) {
          std::memcpy(output, frame.input<std::byte>(0) + begin * row_bytes,
                      (end - begin) * row_bytes);
        }

        for (int64_t row = begin % rows; begin < end; ++begin, output += row_bytes) {
          const size_t cut = std::clamp<int64_t>(first_cut + row, 0, columns) * width;
          const size_t cleared = upper_ ? cut : row_bytes - cut;
          if (cleared != 0) std::memset(upper_ ? output : output + cut, 0, cleared);
          if (++row == rows) row = 0;
        }
      });
    };
  }

 private:
  bool upper_;
};

class ReverseSequence final : public Kernel {
 public:
  explicit ReverseSequence(const Node& node) : batch_axis_(node.Int("batch_axis", 1)) {
    const int64_t time_axis = node.Int("time_axis", 0);
    if (std::min(batch_axis_, time_axis) != 0 || std::max(batch_axis_, time_axis) != 1) {
      Fail("the batch and time axes must be 0 and 1, and are ", batch_axis_, " and ", time_axis);
    }
  }

  void InferShapes(ShapeRule& rule) const override {
    rule.RequireRank(0, 2, kMaxRank);
    rule.RequireSize(1, rule.shape(0)[batch_axis_]);
    rule.SetShape(0, rule.shape(0));
  }

  Call Bind(Binding& binding) const override {
    const Extents& shape = binding.shape(0);
    const int64_t batches = shape[batch_axis_];
    const int64_t steps = shape[1 - batch_axis_];
    const int64_t batch_stride = batch_axis_ == 0 ? steps : 1;
    const int64_t step_stride = batch_axis_ == 0 ? 1 : batches;

    const size_t rows = batches * steps;
    const AroundAxis source({batches * steps, ElementCount(shape, 2, shape.size())}, 0);
    const Scratch scratch = binding.ReserveScratch(rows * sizeof(int64_t));

    return [=, type = binding.type(0)](const Frame& frame) {
      auto* positions = frame.scratch<int64_t>(scratch);
      for (int64_t batch = 0; batch < batches; ++batch) {
        const int64_t length = frame.input<int64_t>(1)[batch];
        if (length < 0 || length > steps) Fail("length ", length, " is outside 0 to ", steps);

        for (int64_t step = 0; step < steps; ++step) {
          const int64_t mirrored = step < length ? length - 1 - step : step;
          positions[batch * batch_stride + step * step_stride] =
              batch * batch_stride + mirrored * step_stride;
        }
      }
      GatherRows(type, source, {positions, rows}, frame.input(0), frame.output(), frame.workers());
    };
  }

 private:
  int64_t batch_axis_;
};

}  // namespace

OperatorRows RearrangingOperators() {
  static constexpr OperatorRow kRows[] = {
      {"DepthToSpace", Make<PixelShuffle, true>},
      {"ReverseSequence", Make<ReverseSequence>},
      {"SpaceToDepth", Make<PixelShuffle, false>},
      {"Tile", Make<Tile>},
      {"Trilu", Make<Trilu>},
  };
  return kRows;
}

}  // namespace ortolan::cpu
