// GridSample over any number of spatial axes. A point's taps serve all of its channels.
#include <algorithm>
#include <cmath>
#include <cstring>

#include "base/threads/parallel.h"
#include "cpu/common/checks.h"
#include "cpu/common/sampling.h"
#include "cpu/tensor/element_copies.h"
#include "cpu/vision/resize_axis.h"
#include "execute/operator.h"

namespace ortolan::cpu {
namespace {

class GridSample final : public Kernel {
 public:
  explicit GridSample(const Node& node)
      : interpolation_(ReadInterpolation(node)),
        padding_(node.Choice<Padding>("padding_mode", {"zeros", "border", "reflection"})),
        align_corners_(node.Flag("align_corners")) {}

  void InferShapes(ShapeRule& rule) const override {
    // A cubic point has 4^axes taps.
    constexpr int kMostSpatialAxes = 8;
    rule.RequireRank(0, 3, 2 + kMostSpatialAxes);
    rule.RequireRank(1, rule.rank(0));

    const Shape& grid = rule.shape(1);
    Unify(grid.back(), rule.rank(0) - 2, "the grid's last dimension and the spatial rank");
    Shape shape = {Unify(rule.shape(0)[0], grid[0], "the batch sizes"), rule.shape(0)[1]};
    shape.insert(shape.end(), grid.begin() + 1, grid.end() - 1);
    rule.SetShape(0, std::move(shape));
  }

  Call Bind(Binding& binding) const override {
    RequireElements(binding, 0);

    const bool copies = interpolation_ == Interpolation::kNearest;
    const ElementType part = PartType(binding.type(0));
    const bool is_complex = part != binding.type(0);
    const ElementType type = InterpolationType(copies ? binding.type(1) : part);
    binding.ReadAs(1, type);
    if (!copies && !is_complex) {
      binding.ReadAs(0, type);
      binding.WriteAs(0, type);
    }

    // The two parts of a complex number count as two channels.
    Extents shape = binding.shape(0);
    const AxisOrder order = ChannelsLastOrder(shape.size());
    const int64_t points = binding.output_size() / (shape[0] * shape[1]);
    shape[1] *= is_complex ? 2 : 1;
    const Image image = {.shape = shape,
                         .strides = PackedStrides(shape, order),
                         .element_bytes = SizeOf(copies ? part : type),
                         .points = points,
                         .holds_floats = !copies || part == type};
    binding.ReadInOrder(0, order);
    binding.WriteChannelsLast();

    return Dispatch<float, double>(type, [&]<typename T>() -> Call {
      return [this, image](const Frame& frame) {
        constexpr int64_t kCostOfTaps = 100;
        ParallelRanges(
            frame.workers(), image.shape[0] * image.points, kCostOfTaps + 4 * image.shape[1],
            [&](int64_t begin, int64_t end, int) { Sample<T>(frame, image, begin, end); });
      };
    });
  }

 private:
  enum class Padding { kZeros, kBorder, kReflection };

  struct Image {
    Extents shape;
    Extents strides;
    size_t element_bytes;
    int64_t points;     // In the grid of each image.
    bool holds_floats;  // Of the type that the grid is read as.
  };

  static Interpolation ReadInterpolation(const Node& node) {
    using enum Interpolation;
    constexpr Interpolation kModes[] = {kLinear, kNearest, kCubic, kLinear, kCubic};
    return kModes[node.Choice("mode", {"linear", "nearest", "cubic", "bilinear", "bicubic"})];
  }

  // The pixel that stands for one outside the axis, or -1 for zero.
  int64_t Pad(int64_t index, int64_t size) const {
    if (padding_ == Padding::kZeros) return -1;
    if (padding_ == Padding::kBorder || size == 1) return index < 0 ? 0 : size - 1;

    // The mirrors stand on the outer pixels' centres, or on their outer edges.
    const int64_t period = 2 * (align_corners_ ? size - 1 : size);
    const int64_t phase = (index % period + period) % period;
    return phase < size ? phase : period - phase - (align_corners_ ? 0 : 1);
  }

  template <typename T>
  T PositionOf(T normalized, T size) const {
    return align_corners_ ? (normalized + 1) / 2 * (size - 1) : ((normalized + 1) * size - 1) / 2;
  }

  // On a plane of a few channels, listing a point's taps would take longer than summing them. This
  // takes the points from `begin` on for as long as they have no tap in the
  // padding but zeros, and returns where it stopped.
  template <typename T>
  int64_t SampleNarrow(const Frame& frame, const Image& image, int64_t begin, int64_t end) const {
    const int64_t channels = image.shape[1];
    const int64_t height = image.shape[2];
    const int64_t width = image.shape[3];
    const T* pixels = frame.input<T>(0) + begin / image.points * image.strides[0];
    int64_t next_image = (begin / image.points + 1) * image.points;
    const T* grid = frame.input<T>(1);
    T* output = frame.output<T>() + begin * channels;

    for (; begin < end; ++begin, output += channels) {
      if (begin == next_image) {
        next_image += image.points;
        pixels += image.strides[0];
      }

      const T x = PositionOf(grid[2 * begin], static_cast<T>(width));
      const T y = PositionOf(grid[2 * begin + 1], static_cast<T>(height));
      const bool is_inside = (x >= 0) & (y >= 0) & (x < width - 1) & (y < height - 1);
      if (!is_inside) {
        if (padding_ != Padding::kZeros || (x >= -1 && y >= -1 && x < width && y < height)) break;
        for (int64_t channel = 0; channel < channels; ++channel) output[channel] = 0;
        continue;
      }

      const auto left = static_cast<int64_t>(x);
      const auto top = static_cast<int64_t>(y);
      const T across = x - static_cast<T>(left);
      const T down = y - static_cast<T>(top);
      const T* upper = pixels + (top * width + left) * channels;
      const T* lower = upper + width * channels;
      if (interpolation_ == Interpolation::kNearest) {
        // Halves go to the even neighbour.
        const auto rounds_up = [](T rest, int64_t below) {
          return (rest > T{0.5}) | ((rest == T{0.5}) & (below & 1));
        };
        upper += (rounds_up(down, top) * width + rounds_up(across, left)) * channels;
        for (int64_t channel = 0; channel < channels; ++channel) output[channel] = upper[channel];
        continue;
      }
      for (int64_t channel = 0; channel < channels; ++channel) {
        output[channel] =
            (1 - down) * ((1 - across) * upper[channel] + across * upper[channels + channel]) +
            down * ((1 - across) * lower[channel] + across * lower[channels + channel]);
      }
    }
    return begin;
  }

  template <typename T>
  void SpreadAlong(T normalized, int64_t size, int64_t stride, SampleTaps<T>& taps) const {
    const T position = LimitPosition(PositionOf(normalized, static_cast<T>(size)));
    const int64_t below = FloorToInteger(position);
    const T fraction = position - below;

    AxisTap<T> axis[4];
    size_t count = 0;
    const auto add = [&](int64_t index, T weight) {
      if (index < 0 || index >= size) index = Pad(index, size);
      if (index >= 0) axis[count++] = {static_cast<ptrdiff_t>(index * stride), weight};
    };

    if (interpolation_ == Interpolation::kLinear) {
      add(below, 1 - fraction);
      add(below + 1, fraction);
    } else if (interpolation_ == Interpolation::kNearest) {
      add(static_cast<int64_t>(std::rint(position)), 1);
    } else {
      for (int step = -1; step <= 2; ++step) {
        add(below + step, CubicWeight<T>(fraction - step, -0.75));
      }
    }
    taps.Spread(axis, count);
  }

  template <typename T>
  void Sample(const Frame& frame, const Image& image, int64_t begin, int64_t end) const {
    const auto weighted_sum = mlas::TapsOf<T>().weighted_sum;
    const size_t rank = image.shape.size();
    const int64_t channels = image.shape[1];
    const size_t pixel_bytes = channels * image.element_bytes;
    SampleTaps<T> taps;

    constexpr int64_t kFewChannels = 4;
    const bool is_narrow = rank == 4 && channels <= kFewChannels && image.holds_floats &&
                           interpolation_ != Interpolation::kCubic;

    for (int64_t point = begin; point < end; ++point) {
      if (is_narrow) point = SampleNarrow<T>(frame, image, point, end);
      if (point == end) break;

      // The grid lists a point's coordinates from the last axis to the first.
      const T* coordinates = frame.input<T>(1) + point * (rank - 2);
      taps.Start(1);
      for (size_t axis = 2; axis < rank; ++axis) {
        SpreadAlong(coordinates[rank - 1 - axis], image.shape[axis], image.strides[axis], taps);
      }

      const int64_t origin = point / image.points * image.strides[0];
      if (interpolation_ != Interpolation::kNearest) {
        T* output = frame.output<T>() + point * channels;
        weighted_sum(taps.Over(frame.input<T>(0) + origin, channels, output));
      } else if (std::byte* output = frame.output<std::byte>() + point * pixel_bytes;
                 taps.count() == 0) {
        std::memset(output, 0, pixel_bytes);
      } else {
        const size_t source = (origin + taps.offset(0)) * image.element_bytes;
        std::memcpy(output, frame.input<std::byte>(0) + source, pixel_bytes);
      }
    }
  }

  Interpolation interpolation_;
  Padding padding_;
  bool align_corners_;
};

}  // namespace

OperatorRows GridSampleOperators() {
  static constexpr OperatorRow kRows[] = {{"GridSample", Make<GridSample>}};
  return kRows;
}

}  // namespace ortolan::cpu
