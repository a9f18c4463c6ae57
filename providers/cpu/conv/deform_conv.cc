// DeformConv. For a block of output pixels, the displaced taps are sampled into the rows of a
// matrix, [pixel][group][tap][channel], and each group's columns are multiplied by its filter.
#include <algorithm>

#include "base/copy/copy.h"
#include "cpu/common/checks.h"
#include "cpu/common/sampling.h"
#include "cpu/common/window.h"
#include "execute/operator.h"
#include "mlas/gemm/gemm.h"

namespace ortolan::cpu {
namespace {

struct DeformInputs {
  enum Input { kImage, kFilter, kOffset, kBias, kMask };
};

// A whole number of the product's row tiles on every instruction set.
constexpr int64_t kBlockPixels = 48;

// The filter as one matrix for each group, [tap, channel] by [output].
struct FilterShape {
  FilterShape(const Extents& filter, int64_t group_count)
      : groups(group_count),
        outputs(filter[0] / groups),
        channels(filter[1]),
        taps(ElementCount(filter, 2, filter.size())) {}

  size_t depth() const { return taps * channels; }
  size_t size() const { return groups * depth() * outputs; }
  size_t packed_group() const { return mlas::PackedFloats(depth(), outputs); }

  Copier PlanReordering(ElementType from, ElementType to) const {
    const Extents shape = {groups, outputs, channels, taps};
    return PlanCopy(shape, {from, RowMajorStrides(shape)},
                    {to, PackedStrides(shape, {0, 3, 2, 1})});
  }

  void Pack(const float* matrices, float* packed, mlas::Workers& workers) const {
    for (int64_t group = 0; group < groups; ++group) {
      const mlas::RightMatrix matrix = {matrices + group * depth() * outputs,
                                        static_cast<ptrdiff_t>(outputs), 1, depth(),
                                        static_cast<size_t>(outputs)};
      mlas::PackMatrix(matrix, packed + group * packed_group(), workers);
    }
  }

  int64_t groups;
  int64_t outputs;
  int64_t channels;
  int64_t taps;
};

template <typename T>
class DeformCall : DeformInputs {
 public:
  DeformCall(Binding& binding, const Window& window, int64_t groups, int64_t offset_groups,
             const float* packed)
      : filter_(binding.shape(kFilter), groups),
        axes_(window.Axes(binding.shape(kImage),
                          {binding.shape(kFilter).begin() + 2, binding.shape(kFilter).end()})),
        offset_groups_(offset_groups),
        packed_(packed),
        image_strides_(binding.ReadInOrder(kImage, ChannelsLastOrder(binding.rank(kImage)))),
        pixels_(binding.output_size() / binding.shape(kFilter)[0]),
        plane_(pixels_ / binding.shape(kImage)[0]),
        rows_(binding.ReserveWorkerScratch(kBlockPixels * groups * filter_.depth() * sizeof(T))) {
    binding.WriteChannelsLast();
    binding.Report("sampled rows", 2.0 * pixels_ * filter_.size());

    const Extents kernel(binding.shape(kFilter).begin() + 2, binding.shape(kFilter).end());
    const Extents kernel_strides = RowMajorStrides(kernel);
    tap_positions_.reserve(filter_.taps * axes_.size());
    for (int64_t tap = 0; tap < filter_.taps; ++tap) {
      for (size_t axis = 0; axis < axes_.size(); ++axis) {
        const int64_t step = tap / kernel_strides[axis] % kernel[axis];
        tap_positions_.push_back(step * axes_[axis].dilation - axes_[axis].pad_before);
      }
    }

    if (packed != nullptr) return;
    reorder_ = filter_.PlanReordering(kTypeOf<T>, kTypeOf<T>);
    matrices_ = binding.ReserveScratch(filter_.size() * sizeof(T));
    panels_ = binding.ReserveScratch(groups * filter_.packed_group() * sizeof(float));
  }

  void operator()(const Frame& frame) const {
    const T* filter = FilterFor(frame);
    frame.workers().Run((pixels_ + kBlockPixels - 1) / kBlockPixels, [&](size_t block, int worker) {
      const int64_t first = block * kBlockPixels;
      const int64_t count = std::min(kBlockPixels, pixels_ - first);
      T* rows = frame.scratch<T>(rows_, worker);

      SampleTaps<T> taps;
      for (int64_t row = 0; row < count; ++row) {
        SampleRow(frame, first + row, taps, rows + row * filter_.groups * filter_.depth());
      }
      for (int64_t group = 0; group < filter_.groups; ++group) {
        const T* bias = frame.input<T>(kBias);
        Multiply(rows + group * filter_.depth(), count, filter, group,
                 bias != nullptr ? bias + group * filter_.outputs : nullptr,
                 frame.output<T>() + (first * filter_.groups + group) * filter_.outputs);
      }
    });
  }

 private:
  const T* FilterFor(const Frame& frame) const {
    if (reorder_) reorder_(frame.input(kFilter), frame.scratch(matrices_), frame.workers());
    if constexpr (std::is_same_v<T, float>) {
      if (packed_ != nullptr) return packed_;
      filter_.Pack(frame.scratch<T>(matrices_), frame.scratch<T>(panels_), frame.workers());
      return frame.scratch<T>(panels_);
    } else {
      return frame.scratch<T>(matrices_);
    }
  }

  void SampleRow(const Frame& frame, int64_t pixel, SampleTaps<T>& taps, T* row) const {
    const auto weighted_sum = mlas::TapsOf<T>().weighted_sum;
    const size_t rank = axes_.size();
    const int64_t image = pixel / plane_;
    const int64_t place = pixel % plane_;
    const int64_t shared = filter_.groups * filter_.channels / offset_groups_;
    const T* input = frame.input<T>(kImage) + image * image_strides_[0];
    const T* mask = frame.input<T>(kMask);

    Extents origin(rank);
    for (int64_t axis = rank, rest = place; axis-- > 0; rest /= axes_[axis].output) {
      origin[axis] = rest % axes_[axis].output * axes_[axis].stride;
    }

    for (int64_t set = 0; set < offset_groups_; ++set) {
      for (int64_t tap = 0; tap < filter_.taps; ++tap) {
        const int64_t entry = (image * offset_groups_ + set) * filter_.taps + tap;
        taps.Start(mask != nullptr ? mask[entry * plane_ + place] : 1);
        for (size_t axis = 0; axis < rank; ++axis) {
          const T shift = frame.input<T>(kOffset)[(entry * rank + axis) * plane_ + place];
          SpreadAlong(axis, origin[axis] + tap_positions_[tap * rank + axis] + shift, taps);
        }

        // The channels that share these offsets may belong to several groups.
        for (int64_t channel = set * shared; channel < (set + 1) * shared;) {
          const int64_t group = channel / filter_.channels;
          const int64_t end = std::min((set + 1) * shared, (group + 1) * filter_.channels);
          T* target = row + (group * (filter_.taps - 1) + tap) * filter_.channels + channel;
          weighted_sum(taps.Over(input + channel, end - channel, target));
          channel = end;
        }
      }
    }
  }

  void SpreadAlong(size_t axis, T position, SampleTaps<T>& taps) const {
    position = LimitPosition(position);
    const int64_t below = FloorToInteger(position);
    const T weights[] = {1 - (position - below), position - below};

    AxisTap<T> inside[2];
    size_t count = 0;
    for (int64_t index = below; index <= below + 1; ++index) {
      if (index < 0 || index >= axes_[axis].input) continue;
      inside[count++] = {static_cast<ptrdiff_t>(index * image_strides_[axis + 2]),
                         weights[index - below]};
    }
    taps.Spread(inside, count);
  }

  void Multiply(const T* rows, size_t count, const T* filter, int64_t group, const T* bias,
                T* output) const {
    const size_t depth = filter_.depth();
    const size_t columns = filter_.outputs;
    const size_t groups = filter_.groups;

    if constexpr (std::is_same_v<T, float>) {
      mlas::Workers this_thread;
      mlas::Multiply({.rows = count,
                      .left = rows,
                      .left_stride = groups * depth,
                      .right = {filter + group * filter_.packed_group(), depth, columns},
                      .output = output,
                      .output_stride = groups * columns,
                      .epilogue = {.bias = bias}},
                     this_thread);
    } else {
      for (size_t row = 0; row < count; ++row, rows += groups * depth, output += groups * columns) {
        for (size_t n = 0; n < columns; ++n) output[n] = bias != nullptr ? bias[n] : 0;
        for (size_t k = 0; k < depth; ++k) {
          const T* weights = filter + (group * depth + k) * columns;
          for (size_t n = 0; n < columns; ++n) output[n] += rows[k] * weights[n];
        }
      }
    }
  }

  FilterShape filter_;
  std::vector<WindowAxis> axes_;
  int64_t offset_groups_;
  const float* packed_;  // Null unless the filter was packed at load.
  Extents image_strides_;
  int64_t pixels_;
  int64_t plane_;
  std::vector<int64_t> tap_positions_;  // [tap][axis]
  Copier reorder_;
  Scratch rows_;
  Scratch matrices_;
  Scratch panels_;
};

class DeformConv final : public Kernel, DeformInputs {
 public:
  explicit DeformConv(const Node& node)
      : window_(node),
        groups_(node.IntIn("group", kPositive, 1)),
        offset_groups_(node.IntIn("offset_group", kPositive, 1)) {}

  void InferShapes(ShapeRule& rule) const override {
    rule.RequireRank(kImage, 3, kMaxRank);
    rule.RequireRank(kFilter, rule.rank(kImage));
    const Shape& filter = rule.shape(kFilter);
    const Shape kernel(filter.begin() + 2, filter.end());
    const Dim channels = Unify(rule.shape(kImage)[1], filter[1] * groups_, "the input channels");
    if (Differ(FloorDivide(filter[0], groups_) * groups_, filter[0]) ||
        Differ(FloorDivide(channels, offset_groups_) * offset_groups_, channels)) {
      Fail(groups_, " groups and ", offset_groups_, " offset groups do not divide the channels of ",
           rule.Describe(kFilter));
    }

    Shape shape = window_.OutputShape(rule.shape(kImage), kernel);
    shape[1] = ElementCount(kernel) * offset_groups_;
    if (rule.has_input(kMask)) rule.RequireShape(kMask, shape);
    shape[1] = shape[1] * std::ssize(kernel);
    rule.RequireShape(kOffset, shape);
    if (rule.has_input(kBias)) rule.RequireShape(kBias, {filter[0]});

    shape[1] = filter[0];
    rule.SetShape(0, std::move(shape));
  }

  void Prepare(Preparation& preparation) override {
    const Tensor* weights = preparation.constant(kFilter);
    if (weights == nullptr || weights->type() == ElementType::kFloat64 || weights->rank() < 3 ||
        weights->size() == 0 || weights->shape()[0] % groups_ != 0) {
      return;
    }

    const FilterShape filter(weights->shape(), groups_);
    const size_t bytes = groups_ * filter.packed_group() * sizeof(float);
    packed_ = preparation.Pack(kFilter, Message("DeformConv/", groups_), bytes, [&](void* packed) {
      mlas::Workers this_thread;
      std::vector<float> matrices(filter.size());
      filter.PlanReordering(weights->type(), ElementType::kFloat32)(weights->Aligned().data(),
                                                                    matrices.data(), this_thread);
      filter.Pack(matrices.data(), static_cast<float*>(packed), this_thread);
    });
    preparation.Release(kFilter);
  }

  Call Bind(Binding& binding) const override {
    RequireElements(binding, kImage);
    const ElementType type = binding.ComputeInFloat();
    if (packed_) binding.Ignore(kFilter);

    return Dispatch<float, double>(type, [&]<typename T>() -> Call {
      return DeformCall<T>(binding, window_, groups_, offset_groups_,
                           static_cast<const float*>(packed_.get()));
    });
  }

 private:
  Window window_;
  int64_t groups_;
  int64_t offset_groups_;
  std::shared_ptr<const void> packed_;
};

}  // namespace

OperatorRows DeformConvOperators() {
  static constexpr OperatorRow kRows[] = {{"DeformConv", Make<DeformConv>}};
  return kRows;
}

}  // namespace ortolan::cpu
