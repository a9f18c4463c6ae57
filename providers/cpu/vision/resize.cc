// Resize, in whichever order the input lies. The innermost resized axis is a line, all that lies
// within it is a pixel, and the axes outside it choose among lines. So a channels-last image has
// wide pixels, and a planar one has pixels of one element.
#include <algorithm>
#include <cmath>
#include <cstring>

#include "base/threads/parallel.h"
#include "cpu/common/checks.h"
#include "cpu/tensor/element_copies.h"
#include "cpu/vision/resize_axis.h"
#include "execute/operator.h"
#include "mlas/vector/taps.h"

namespace ortolan::cpu {
namespace {

struct Level {
  int64_t input = 1;
  int64_t output = 1;
  ResizeTable table;  // Empty if the axis is left as it is.

  int64_t source(int64_t position, int64_t tap = 0) const {
    return table.sources.empty() ? position : table.sources[position * table.taps + tap];
  }
};

struct Plan {
  std::vector<Level> outer;
  Level line;
  int64_t pixel = 1;
  int64_t gap = 0;  // After each output pixel.

  int64_t input_line() const { return line.input * pixel; }
  int64_t output_line() const { return line.output * pixel; }

  int64_t line_stride() const { return line.output * (pixel + gap); }

  int64_t lines() const {
    int64_t count = 1;
    for (const Level& level : outer) count *= level.output;
    return count;
  }

  Extents PositionOf(int64_t index) const {
    Extents position(outer.size());
    for (size_t axis = outer.size(); axis-- > 0; index /= outer[axis].output) {
      position[axis] = index % outer[axis].output;
    }
    return position;
  }

  void Advance(Extents& position) const {
    for (size_t axis = outer.size(); axis-- > 0;) {
      if (++position[axis] < outer[axis].output) return;
      position[axis] = 0;
    }
  }
};

Plan MakePlan(const ResizeFilter& filter, std::span<const ResizeAxis> axes,
              const AxisOrder& order) {
  Plan plan;
  for (const int64_t index : order) {
    const ResizeAxis& axis = axes[index];
    if (!axis.is_resized()) {
      plan.pixel *= axis.input;
      continue;
    }
    if (!plan.line.table.sources.empty()) plan.outer.push_back(std::move(plan.line));
    if (plan.pixel > 1) plan.outer.push_back({plan.pixel, plan.pixel});
    plan.line = {axis.input, axis.output, filter.Tabulate(axis)};
    plan.pixel = 1;
  }
  return plan;
}

// Overwrites the outputs that a crop places outside the input.
template <typename T>
void Extrapolate(const Plan& plan, T value, T* output) {
  const int64_t size = plan.lines() * plan.output_line();
  int64_t slab = size;
  for (size_t axis = 0; axis <= plan.outer.size(); ++axis) {
    const Level& level = axis < plan.outer.size() ? plan.outer[axis] : plan.line;
    const int64_t slice = slab / level.output;
    for (const int64_t position : level.table.outside) {
      for (int64_t start = position * slice; start < size; start += slab) {
        std::fill_n(output + start, slice, value);
      }
    }
    slab = slice;
  }
}

template <typename T>
void CopyNearest(const Plan& plan, const T* input, T* output, int64_t begin, int64_t end) {
  const std::span<const int64_t> sources = plan.line.table.sources;
  const int64_t width = plan.output_line();
  Extents position = plan.PositionOf(begin);
  int64_t previous = -1;

  for (int64_t row = begin; row < end; ++row) {
    T* target = output + row * plan.line_stride();
    int64_t index = 0;
    for (size_t axis = 0; axis < position.size(); ++axis) {
      index = index * plan.outer[axis].input + plan.outer[axis].source(position[axis]);
    }
    const T* line = input + index * plan.input_line();

    if (plan.gap == 0 && index == previous) {
      std::copy_n(target - width, width, target);
    } else if (plan.gap == 0 && plan.pixel == 1) {
#pragma GCC unroll 4
      for (int64_t x = 0; x < width; ++x) target[x] = line[sources[x]];
    } else {
      for (size_t x = 0; x < sources.size(); ++x) {
        std::copy_n(line + sources[x] * plan.pixel, plan.pixel,
                    target + x * (plan.pixel + plan.gap));
      }
    }
    previous = index;
    plan.Advance(position);
  }
}

Call BindNearest(Binding& binding, Plan plan, float outside) {
  const ElementType type = binding.type(0);
  const Tensor fill = type == ElementType::kString ? Tensor(type, {})
                      : type == ElementType::kComplex64 || type == ElementType::kComplex128
                          ? Tensor::List(std::vector<double>(2))
                          : Tensor::Scalar(outside).ConvertedTo(type);

  return DispatchWidth(type, [&]<typename T>() -> Call {
    T value;
    std::memcpy(&value, fill.data(), sizeof(T));
    return [plan = std::move(plan), value](const Frame& frame) {
      ParallelRanges(frame.workers(), plan.lines(), plan.output_line(),
                     [&](int64_t begin, int64_t end, int) {
                       CopyNearest(plan, frame.input<T>(0), frame.output<T>(), begin, end);
                     });
      Extrapolate(plan, value, frame.output<T>());
    };
  });
}

// Each input line is resized once, into a cache, and each output line blends cached lines. The taps
// along an axis are neighbours, so their positions modulo their number are slots that never clash.
template <typename T>
class Interpolator {
 public:
  Interpolator(Binding& binding, Plan plan, float outside)
      : whole_(plan),
        plan_(std::move(plan)),
        outside_(outside),
        rounds_(!IsFloat(binding.type(0))),
        weights_(plan_.line.table.weights.begin(), plan_.line.table.weights.end()) {
    for (const int64_t source : plan_.line.table.sources) offsets_.push_back(source * plan_.pixel);
    if (PaysToJoinLines()) JoinLines();
    for (const Level& level : plan_.outer) slots_ *= level.table.taps;
    cache_ =
        binding.ReserveWorkerScratch(ByteSize(kTypeOf<T>, Extents{slots_, plan_.output_line()}));
    tags_ = binding.ReserveWorkerScratch(slots_ * sizeof(int64_t));
    blend_offsets_ = binding.ReserveWorkerScratch(slots_ * sizeof(ptrdiff_t));
    blend_weights_ = binding.ReserveWorkerScratch(slots_ * sizeof(T));
  }

  void operator()(const Frame& frame) const {
    ParallelRanges(frame.workers(), plan_.lines(), plan_.output_line() * slots_,
                   [&](int64_t begin, int64_t end, int worker) { Run(frame, begin, end, worker); });
    Extrapolate(whole_, outside_, frame.output<T>());
  }

 private:
  struct Blend {
    const T* input;
    T* cache;
    int64_t* tags;  // The input line in each slot.
    ptrdiff_t* offsets;
    T* weights;
  };

  // Short lines take longer to reach than to compute.
  bool PaysToJoinLines() const {
    constexpr int64_t kTapsPerCall = 48;
    constexpr int64_t kLargestTable = 8192;
    if (plan_.outer.empty() || plan_.outer.back().table.weights.empty()) return false;

    const Level& level = plan_.outer.back();
    const int64_t line_taps = std::ssize(offsets_);
    if (plan_.pixel != 1 || level.output * level.table.taps > kLargestTable / line_taps)
      return false;

    const int64_t fetches = std::min(level.input, level.output * level.table.taps);
    return level.output * level.table.taps * line_taps <
           fetches * (line_taps + kTapsPerCall) + level.output * kTapsPerCall;
  }

  // Makes one line of the innermost two axes, whose table has the taps of both.
  void JoinLines() {
    const Level& level = plan_.outer.back();
    Level& line = plan_.line;
    std::vector<ptrdiff_t> offsets;
    std::vector<T> weights;
    for (int64_t y = 0; y < level.output; ++y) {
      for (int64_t x = 0; x < line.output; ++x) {
        for (int64_t down = 0; down < level.table.taps; ++down) {
          for (int64_t tap = x * line.table.taps; tap < (x + 1) * line.table.taps; ++tap) {
            offsets.push_back(level.source(y, down) * line.input + offsets_[tap]);
            weights.push_back(level.table.weights[y * level.table.taps + down] * weights_[tap]);
          }
        }
      }
    }

    offsets_ = std::move(offsets);
    weights_ = std::move(weights);
    line = {
        level.input * line.input, level.output * line.output, {level.table.taps * line.table.taps}};
    plan_.outer.pop_back();
  }

  void Run(const Frame& frame, int64_t begin, int64_t end, int worker) const {
    const int64_t width = plan_.output_line();
    const Blend start = {
        frame.input<T>(0), frame.scratch<T>(cache_, worker), frame.scratch<int64_t>(tags_, worker),
        frame.scratch<ptrdiff_t>(blend_offsets_, worker), frame.scratch<T>(blend_weights_, worker)};
    std::fill_n(start.tags, slots_, -1);

    Extents position = plan_.PositionOf(begin);
    for (int64_t line = begin; line < end; ++line, plan_.Advance(position)) {
      Blend blend = start;
      Collect(position, 0, 0, 0, 1, blend);

      T* output = frame.output<T>() + line * plan_.line_stride();
      kernels_->weighted_sum({.input = start.cache,
                              .output = output,
                              .pixels = static_cast<size_t>(plan_.line.output),
                              .channels = static_cast<size_t>(plan_.pixel),
                              .input_stride = static_cast<ptrdiff_t>(plan_.pixel),
                              .output_gap = static_cast<size_t>(plan_.gap),
                              .count = static_cast<size_t>(slots_),
                              .offsets = start.offsets,
                              .weights = start.weights});
      if (rounds_) std::transform(output, output + width, output, [](T x) { return std::rint(x); });
    }
  }

  // Appends the lines that the output at `position` reads, over the axes from `axis` on.
  void Collect(const Extents& position, size_t axis, int64_t line, int64_t slot, double weight,
               Blend& blend) const {
    if (axis == position.size()) {
      if (blend.tags[slot] != line) Fetch(line, slot, blend);
      *blend.offsets++ = slot * plan_.output_line();
      *blend.weights++ = static_cast<T>(weight);
      return;
    }

    const Level& level = plan_.outer[axis];
    const ResizeTable& table = level.table;
    for (int64_t tap = 0; tap < table.taps; ++tap) {
      const int64_t source = level.source(position[axis], tap);
      const int64_t place = table.taps <= 2 ? source & (table.taps - 1) : source % table.taps;
      const double factor =
          table.weights.empty() ? 1 : table.weights[position[axis] * table.taps + tap];
      Collect(position, axis + 1, line * level.input + source, slot * table.taps + place,
              weight * factor, blend);
    }
  }

  void Fetch(int64_t line, int64_t slot, const Blend& blend) const {
    const auto taps = static_cast<size_t>(plan_.line.table.taps);
    kernels_->weighted_sum({.input = blend.input + line * plan_.input_line(),
                            .output = blend.cache + slot * plan_.output_line(),
                            .pixels = static_cast<size_t>(plan_.line.output),
                            .channels = static_cast<size_t>(plan_.pixel),
                            .count = taps,
                            .offsets = offsets_.data(),
                            .weights = weights_.data(),
                            .table_stride = taps});
    blend.tags[slot] = line;
  }

  const mlas::TapFunctions<T>* kernels_ = &mlas::TapsOf<T>();
  Plan whole_;
  Plan plan_;  // The same, unless lines were joined.
  T outside_;
  bool rounds_;
  std::vector<T> weights_;
  std::vector<ptrdiff_t> offsets_;
  int64_t slots_ = 1;
  Scratch cache_;
  Scratch tags_;
  Scratch blend_offsets_;
  Scratch blend_weights_;
};

class Resize final : public Kernel {
 public:
  explicit Resize(const Node& node)
      : filter_(node),
        axes_(node.Ints("axes")),
        policy_(node.Choice<Policy>("keep_aspect_ratio_policy",
                                    {"stretch", "not_larger", "not_smaller"})),
        outside_(node.Float("extrapolation_value", 0)),
        ends_row_major_(node.output() != nullptr && node.output()->is_graph_output()) {}

  Traits traits() const override { return {.deciding_inputs = InputSet(kCrop, kScales, kSizes)}; }

  void InferShapes(ShapeRule& rule) const override {
    const Extents axes = Axes(rule);
    const std::optional<std::vector<double>> scales = rule.Numbers(kScales);
    const std::optional<Shape> sizes = rule.has_input(kSizes) ? rule.Dims(kSizes) : Shape();
    const bool has_scales = scales && !scales->empty();
    const bool has_sizes = sizes && !sizes->empty();
    if (scales && sizes && has_scales == has_sizes && !axes.empty()) {
      Fail("exactly one of scales and sizes must be given");
    }

    Shape shape = rule.shape(0);
    if (has_scales) {
      rule.RequireSize(kScales, std::ssize(axes));
      for (size_t i = 0; i < axes.size(); ++i) {
        shape[axes[i]] = Scaled(shape[axes[i]], (*scales)[i]);
      }
    } else if (has_sizes) {
      rule.RequireSize(kSizes, std::ssize(axes));
      const Shape fitted = Fit(shape, axes, *sizes);
      for (size_t i = 0; i < axes.size(); ++i) shape[axes[i]] = fitted[i];
    } else {
      for (const int64_t axis : axes) shape[axis] = Dim::Unknown();
    }
    rule.SetShape(0, std::move(shape));
  }

  Call Bind(Binding& binding) const override {
    RequireElements(binding, 0);

    const AxisOrder order = Order(binding);
    Plan plan = MakePlan(filter_, Geometry(binding), order);
    for (const int input : {kCrop, kScales, kSizes}) binding.Ignore(input);
    if (plan.line.table.sources.empty()) {
      binding.View(0, 0, binding.ReadStrided(0));
      return {};
    }

    binding.ReadInOrder(0, order);
    binding.WriteInOrder(0, order);
    if (order.size() > 2 && order == ChannelsLastOrder(order.size()) && !filter_.crops() &&
        plan.pixel > 1 && plan.pixel == binding.output_shape()[1]) {
      plan.gap = binding.WriteChannelsSpaced() - plan.pixel;
    }

    if (filter_.is_nearest()) return BindNearest(binding, std::move(plan), outside_);

    const ElementType type = InterpolationType(binding.type(0));
    binding.ReadAs(0, type);
    binding.WriteAs(0, type);
    return Dispatch<float, double>(type, [&]<typename T>() -> Call {
      return Interpolator<T>(binding, std::move(plan), outside_);
    });
  }

 private:
  enum class Policy { kStretch, kNotLarger, kNotSmaller };
  static constexpr int kCrop = 1;
  static constexpr int kScales = 2;
  static constexpr int kSizes = 3;

  Extents Axes(const Operands& operands) const {
    return axes_.empty() ? RowMajorOrder(operands.rank(0)) : DistinctAxes(operands, axes_);
  }

  static Dim Scaled(Dim size, double scale) {
    constexpr double kLargest = 1e12;
    if (!(scale > 0 && scale < kLargest)) Fail("scale ", scale, " is not positive and finite");
    if (scale == std::floor(scale)) return size * static_cast<int64_t>(scale);
    if (!size.known()) return Dim::Unknown();

    // The product is rounded to float32, as the scale was, so that 10 * 0.7 is 7.
    const float product = static_cast<float>(size.value()) * static_cast<float>(scale);
    if (product > kLargest) Fail("scale ", scale, " makes an axis of ", size, " too large");
    return static_cast<int64_t>(product);
  }

  // Among `axes`, the position of the one whose scale all take when the aspect ratio is kept.
  size_t LeadingAxis(const Extents& shape, const Extents& axes, const Extents& sizes) const {
    const auto scale = [&](size_t i) { return static_cast<double>(sizes[i]) / shape[axes[i]]; };
    size_t best = 0;
    for (size_t i = 1; i < axes.size(); ++i) {
      if (policy_ == Policy::kNotLarger ? scale(i) < scale(best) : scale(i) > scale(best)) best = i;
    }
    return best;
  }

  Shape Fit(const Shape& shape, const Extents& axes, const Shape& sizes) const {
    if (policy_ == Policy::kStretch) return sizes;

    const std::optional<Extents> input = ToExtents(shape);
    const std::optional<Extents> bounds = ToExtents(sizes);
    if (!input || !bounds) return UnknownShape(axes.size());

    const size_t leader = LeadingAxis(*input, axes, *bounds);
    const Dim denominator = shape[axes[leader]];
    Shape fitted;
    for (const int64_t axis : axes) {
      fitted.push_back(FloorDivide(2 * shape[axis] * sizes[leader] + denominator, 2 * denominator));
    }
    return fitted;
  }

  std::vector<ResizeAxis> Geometry(const Binding& binding) const {
    const Extents& shape = binding.shape(0);
    const Extents axes = Axes(binding);
    const std::vector<double> crop = *binding.Numbers(kCrop);
    const std::vector<double> scales = *binding.Numbers(kScales);
    const Extents sizes = *binding.Integers(kSizes);
    const bool crops = filter_.crops() && !crop.empty();
    if (crops) binding.RequireSize(kCrop, 2 * std::ssize(axes));

    std::vector<ResizeAxis> geometry;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      geometry.push_back({shape[axis], binding.output_shape()[axis]});
    }
    for (size_t i = 0; i < axes.size(); ++i) {
      ResizeAxis& axis = geometry[axes[i]];
      if (scales.empty()) {
        const size_t leader = policy_ == Policy::kStretch ? i : LeadingAxis(shape, axes, sizes);
        axis.scale_numerator = sizes[leader];
        axis.scale_denominator = shape[axes[leader]];
      } else {
        axis.scale_numerator = scales[i];
      }
      if (crops) {
        axis.crop_start = crop[i];
        axis.crop_end = crop[axes.size() + i];
      }
    }
    return geometry;
  }

  // A result that must end up row-major is reordered while it is still small. An image of one pixel
  // lies in every order, and grows into a channels-last one.
  AxisOrder Order(const Binding& binding) const {
    constexpr int64_t kLeastGrowth = 4;
    const Extents& shape = binding.shape(0);
    if (ends_row_major_ && binding.output_size() >= kLeastGrowth * binding.size(0)) {
      return RowMajorOrder(shape.size());
    }

    const bool is_one_pixel = shape.size() > 2 && ElementCount(shape, 2, shape.size()) == 1;
    return is_one_pixel ? ChannelsLastOrder(shape.size()) : binding.order(0);
  }

  ResizeFilter filter_;
  Extents axes_;
  Policy policy_;
  float outside_;
  bool ends_row_major_;
};

}  // namespace

OperatorRows ResizeOperators() {
  static constexpr OperatorRow kRows[] = {{"Resize", Make<Resize>}};
  return kRows;
}

}  // namespace ortolan::cpu
