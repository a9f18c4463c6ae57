// Pooling of regions of interest to a fixed size, on channels-last images.
#include <algorithm>
#include <cmath>
#include <limits>

#include "base/threads/parallel.h"
#include "cpu/common/checks.h"
#include "cpu/common/sampling.h"
#include "execute/operator.h"

namespace ortolan::cpu {
namespace {

// What both operators share: input 0 is the image, and input 1 has a row for each region.
class RegionPool : public Kernel {
 protected:
  struct Image {
    int64_t batch;
    int64_t channels;
    int64_t height;
    int64_t width;
    int64_t pixel_stride;

    // The offset of the image that a region names. The index may be an integer or a float.
    int64_t Origin(double index, int64_t region) const {
      if (!(index >= 0 && index < batch)) {
        Fail("region ", region, " names image ", index, " of a batch of ", batch);
      }
      return static_cast<int64_t>(index) * height * width * pixel_stride;
    }
  };

  template <typename T>
  using AxisTaps = absl::InlinedVector<AxisTap<T>, 16>;

  RegionPool(const Node& node, Extents bins)
      : bins_(std::move(bins)), scale_(node.Float("spatial_scale", 1)) {
    if (bins_.size() != 2 || bins_[0] < 1 || bins_[1] < 1) {
      Fail("the pooled shape must be two positive sizes, but is ", bins_);
    }
  }

  void InferPooledShape(ShapeRule& rule, int64_t row_width) const {
    rule.RequireRank(0, 4);
    rule.RequireRank(1, 2);
    rule.RequireShape(1, {rule.shape(1)[0], row_width});
    rule.SetShape(0, {rule.shape(1)[0], rule.shape(0)[1], bins_[0], bins_[1]});
  }

  // Calls `pool.Pool<T>(frame, image, region)` for each region.
  template <typename Pooling>
  static Call BindRegions(Binding& binding, const Pooling& pool) {
    RequireElements(binding, 0);

    const ElementType type = binding.ComputeInFloat();
    const Extents& shape = binding.shape(0);
    const Image image = {shape[0], shape[1], shape[2], shape[3], binding.ReadChannelsLast(0)};
    binding.WriteChannelsLast();
    const int64_t regions = binding.shape(1)[0];
    const int64_t cost = 8 * binding.output_size() / regions;

    return Dispatch<float, double>(type, [&]<typename T>() -> Call {
      return [=, &pool](const Frame& frame) {
        ParallelRanges(frame.workers(), regions, cost, [&](int64_t begin, int64_t end, int) {
          for (int64_t region = begin; region < end; ++region) {
            pool.template Pool<T>(frame, image, region);
          }
        });
      };
    });
  }

  Extents bins_;
  float scale_;
};

class RoiAlign final : public RegionPool {
 public:
  explicit RoiAlign(const Node& node)
      : RegionPool(node, {node.Int("output_height", 1), node.Int("output_width", 1)}),
        takes_maximum_(node.Choice("mode", {"avg", "max"}) == 1),
        half_pixel_(ReadHalfPixel(node)),
        samples_(node.IntIn("sampling_ratio", {0, kMostSamples}, 0)) {}

  void InferShapes(ShapeRule& rule) const override {
    InferPooledShape(rule, 4);
    rule.RequireShape(2, {rule.shape(1)[0]});
  }

  Call Bind(Binding& binding) const override { return BindRegions(binding, *this); }

  template <typename T>
  void Pool(const Frame& frame, const Image& image, int64_t region) const {
    const T* input = frame.input<T>(0) + image.Origin(frame.input<int64_t>(2)[region], region);
    const T* box = frame.input<T>(1) + region * 4;
    T* output = frame.output<T>() + region * bins_[0] * bins_[1] * image.channels;

    const auto weighted_sum = mlas::TapsOf<T>().weighted_sum;
    SampleTaps<T> taps;
    AxisTaps<T> rows;
    AxisTaps<T> columns;
    for (int64_t y = 0; y < bins_[0]; ++y) {
      const Span<T> vertical = Divide(box[1], box[3], bins_[0], y);
      SampleBin(vertical, image.height, image.width * image.pixel_stride, rows);

      for (int64_t x = 0; x < bins_[1]; ++x, output += image.channels) {
        const Span<T> horizontal = Divide(box[0], box[2], bins_[1], x);
        SampleBin(horizontal, image.width, image.pixel_stride, columns);

        const T samples = std::max<T>(vertical.samples * horizontal.samples, 1);
        taps.Start(takes_maximum_ ? 1 : 1 / samples);
        taps.Spread(rows.data(), rows.size());
        taps.Spread(columns.data(), columns.size());
        if (takes_maximum_) {
          LargestProduct(taps.Over(input, image.channels, output), taps.count() < 4 * samples);
        } else {
          weighted_sum(taps.Over(input, image.channels, output));
        }
      }
    }
  }

 private:
  static constexpr int64_t kMostSamples = 4096;

  // One bin along one axis.
  template <typename T>
  struct Span {
    T start;
    T length;
    T samples;
  };

  static bool ReadHalfPixel(const Node& node) {
    constexpr std::string_view kName = "coordinate_transformation_mode";
    if (!node.Has(kName)) return node.version >= 16;
    return node.Choice(kName, {"half_pixel", "output_half_pixel"}) == 0;
  }

  template <typename T>
  Span<T> Divide(T from, T to, int64_t bins, int64_t bin) const {
    const T shift = half_pixel_ ? 0.5 : 0;
    const T start = LimitPosition<T>(from * scale_ - shift);
    const T extent = LimitPosition<T>(to * scale_ - shift) - start;
    const T length = (half_pixel_ ? extent : std::max<T>(extent, 1)) / bins;
    const T samples = samples_ > 0 ? samples_ : std::max<T>(std::ceil(length), 0);
    return {start + bin * length, length, samples};
  }

  // Samples lie on a grid and are interpolated along each axis in turn, so a bin's taps are the
  // product of two such lists. For an average, taps on one pixel merge: the 16 taps of the usual
  // 2 x 2 samples then become 4 to 9 in all but large regions.
  template <typename T>
  void SampleBin(const Span<T>& span, int64_t size, int64_t stride, AxisTaps<T>& taps) const {
    taps.erase(taps.begin(), taps.end());
    const auto add = [&](int64_t index, T weight) {
      const ptrdiff_t offset = index * stride;
      for (size_t back = 1; !takes_maximum_ && back <= std::min<size_t>(taps.size(), 2); ++back) {
        if (AxisTap<T>& tap = taps[taps.size() - back]; tap.offset == offset) {
          tap.weight += weight;
          return;
        }
      }
      taps.push_back({offset, weight});
    };

    // A bin may be far larger than the image. Only samples near the image are visited.
    int64_t first = 0;
    auto end = static_cast<int64_t>(span.samples);
    if (samples_ == 0 && span.length > 1) {
      const double spacing = static_cast<double>(span.length) / span.samples;
      first = std::max(first, static_cast<int64_t>((-2.0 - span.start) / spacing));
      end = std::min(end, static_cast<int64_t>((size + 2.0 - span.start) / spacing));
    }

    for (int64_t sample = first; sample < end; ++sample) {
      const T position = span.start + (sample + T{0.5}) * span.length / span.samples;
      if (position < -1 || position > size) continue;

      const T inside = std::clamp<T>(position, 0, size - 1);
      const int64_t below = std::min(static_cast<int64_t>(inside), size - 1);
      add(below, 1 - (inside - below));
      add(std::min(below + 1, size - 1), inside - below);
    }
  }

  // The standard's maximum is over weighted corners, not over interpolated samples. A sample
  // outside the image counts as zero.
  template <typename T>
  static void LargestProduct(const mlas::Taps<T>& taps, bool has_outside) {
    std::fill_n(taps.output, taps.channels, has_outside ? 0 : -std::numeric_limits<T>::infinity());
    for (size_t tap = 0; tap < taps.count; ++tap) {
      const T* pixel = taps.input + taps.offsets[tap];
      for (size_t channel = 0; channel < taps.channels; ++channel) {
        taps.output[channel] = std::max(taps.output[channel], taps.weights[tap] * pixel[channel]);
      }
    }
  }

  bool takes_maximum_;
  bool half_pixel_;
  int64_t samples_;
};

class MaxRoiPool final : public RegionPool {
 public:
  explicit MaxRoiPool(const Node& node) : RegionPool(node, node.Ints("pooled_shape")) {}

  void InferShapes(ShapeRule& rule) const override { InferPooledShape(rule, 5); }

  Call Bind(Binding& binding) const override { return BindRegions(binding, *this); }

  template <typename T>
  void Pool(const Frame& frame, const Image& image, int64_t region) const {
    const T* row = frame.input<T>(1) + region * 5;
    const T* input = frame.input<T>(0) + image.Origin(row[0], region);
    T* output = frame.output<T>() + region * bins_[0] * bins_[1] * image.channels;

    SampleTaps<T> taps;
    AxisTaps<T> rows;
    AxisTaps<T> columns;
    for (int64_t y = 0; y < bins_[0]; ++y) {
      CoverBin(row[2], row[4], y, bins_[0], image.height, image.width * image.pixel_stride, rows);

      for (int64_t x = 0; x < bins_[1]; ++x, output += image.channels) {
        CoverBin(row[1], row[3], x, bins_[1], image.width, image.pixel_stride, columns);
        taps.Start(1);
        taps.Spread(rows.data(), rows.size());
        taps.Spread(columns.data(), columns.size());
        if (taps.count() == 0) {
          std::fill_n(output, image.channels, 0);
        } else {
          mlas::TapsOf<T>().maximum(taps.Over(input, image.channels, output));
        }
      }
    }
  }

 private:
  // Lists the pixels along one axis that a bin touches. Both ends of a region are included.
  template <typename T>
  void CoverBin(T from, T to, int64_t bin, int64_t bins, int64_t size, int64_t stride,
                AxisTaps<T>& taps) const {
    const T start = std::round(LimitPosition<T>(from * scale_));
    const T length = std::max<T>(std::round(LimitPosition<T>(to * scale_)) - start + 1, 1) / bins;
    const auto first = static_cast<int64_t>(start + std::floor(bin * length));
    const auto end = static_cast<int64_t>(start + std::ceil((bin + 1) * length));

    taps.erase(taps.begin(), taps.end());
    for (int64_t index = std::max<int64_t>(first, 0); index < std::min(end, size); ++index) {
      taps.push_back({static_cast<ptrdiff_t>(index * stride), 1});
    }
  }
};

}  // namespace

OperatorRows RegionOperators() {
  static constexpr OperatorRow kRows[] = {
      {"MaxRoiPool", Make<MaxRoiPool>},
      {"RoiAlign", Make<RoiAlign>},
  };
  return kRows;
}

}  // namespace ortolan::cpu
