// Pooling over any number of spatial axes. A window is separable, so each output line takes two
// passes: the input lines under it are combined into one, and the window then slides along that.
#include <algorithm>
#include <cmath>
#include <limits>

#include "base/threads/parallel.h"
#include "cpu/common/checks.h"
#include "cpu/common/window.h"
#include "execute/operator.h"
#include "mlas/vector/taps.h"

namespace ortolan::cpu {
namespace {

// The taps of one window along one axis that lie inside the input.
struct Reach {
  int64_t first = 0;  // The input under the first of them.
  int64_t count = 0;
  int64_t divisor = 0;  // This axis's factor in an average's divisor.
};

Reach ReachOf(const WindowAxis& axis, int64_t output, bool counts_padding) {
  const int64_t start = output * axis.stride - axis.pad_before;
  const auto taps_before = [&](int64_t limit) {
    const int64_t room = std::max<int64_t>(limit - start, 0);
    return std::min((room + axis.dilation - 1) / axis.dilation, axis.kernel);
  };

  // What ceil_mode adds beyond the padding never counts.
  const int64_t skipped = taps_before(0);
  const int64_t count = taps_before(axis.input) - skipped;
  return {count > 0 ? start + skipped * axis.dilation : 0, count,
          counts_padding ? taps_before(axis.input + axis.pad_after) : count};
}

// The windows of one bind, over images whose pixels are evenly spaced. A planar tensor is a batch
// of images of one channel.
class Sweep {
 public:
  Sweep(Binding& binding, const Window& window, bool counts_padding, bool may_leave_gaps)
      : axes_(window.Axes(binding.shape(0))) {
    RequireElements(binding, 0);
    const Extents& shape = binding.shape(0);
    if (StaysPlanar(binding)) {
      images_ = shape[0] * shape[1];
    } else {
      images_ = shape[0];
      channels_ = shape[1];
      pixel_stride_ = binding.ReadChannelsLast(0);
      binding.WriteChannelsLast();
      if (binding.has_output(1)) binding.WriteChannelsLast(1);
      if (may_leave_gaps) gap_ = binding.WriteChannelsSpaced() - channels_;
    }

    int64_t most_rows = 1;
    lines_ = images_;
    for (const WindowAxis& axis : axes_) {
      std::vector<Reach>& reaches = reaches_.emplace_back();
      reaches.reserve(axis.output);
      for (int64_t o = 0; o < axis.output; ++o) reaches.push_back(ReachOf(axis, o, counts_padding));
      if (&axis == &axes_.back()) break;

      most_rows *= std::min(axis.kernel, axis.input);
      lines_ *= axis.output;
    }
    CutLineIntoRuns();

    cost_ = (most_rows + 1) * x().input * channels_;
    rows_ = binding.ReserveWorkerScratch((most_rows + 1) * sizeof(ptrdiff_t));
    line_ = binding.ReserveWorkerScratch(x().input * channels_ * sizeof(double));
  }

  int64_t pixel_stride() const { return pixel_stride_; }
  int64_t channels() const { return channels_; }

  // `combine(taps, divisor)` runs one pass.
  template <typename T>
  void Run(const Frame& frame, const T* input,
           mlas::FunctionRef<void(const mlas::Taps<T>&, double)> combine) const {
    ForEachLine(frame, [&](int64_t line, const Rows& rows, int worker) {
      T* combined = frame.scratch<T>(line_, worker);
      combine({.input = input,
               .output = combined,
               .pixels = static_cast<size_t>(x().input),
               .channels = static_cast<size_t>(channels_),
               .input_stride = static_cast<ptrdiff_t>(pixel_stride_),
               .count = rows.offsets.size(),
               .offsets = rows.offsets.data()},
              1);

      T* output = frame.output<T>() + line * x().output * (channels_ + gap_);
      for (const PixelRun& run : runs_) {
        combine({.input = combined + run.reach.first * channels_,
                 .output = output,
                 .pixels = run.pixels,
                 .channels = static_cast<size_t>(channels_),
                 .input_stride = static_cast<ptrdiff_t>(x().stride * channels_),
                 .output_gap = static_cast<size_t>(gap_),
                 .count = static_cast<size_t>(run.reach.count),
                 .offsets = taps_.data()},
                rows.divisor * run.reach.divisor);
        output += run.pixels * (channels_ + gap_);
      }
    });
  }

  // Writes each window's first maximum, and its index in the row-major input. With
  // `column_major`, the spatial axes count in reverse order.
  template <typename T>
  void FindMaxima(const Frame& frame, bool column_major) const {
    int64_t plane = 1;
    for (const WindowAxis& axis : axes_) plane *= axis.input;

    ForEachLine(frame, [&](int64_t line, const Rows& rows, int) {
      T* best = frame.output<T>() + line * x().output * channels_;
      int64_t* indices = frame.output<int64_t>(1) + line * x().output * channels_;
      const int64_t image = line / (lines_ / images_);

      for (const Reach& reach : reaches_.back()) {
        Scan(frame.input<T>(0), rows, reach, best, indices);
        for (int64_t channel = 0; channel < channels_ && indices[channel] >= 0; ++channel) {
          const int64_t pixel = indices[channel] - image * plane;
          indices[channel] =
              (image * channels_ + channel) * plane + (column_major ? Reversed(pixel) : pixel);
        }
        best += channels_;
        indices += channels_;
      }
    });
  }

 private:
  // Neighbouring outputs whose windows are cut alike.
  struct PixelRun {
    Reach reach;
    size_t pixels;
  };

  // The input lines under one output line.
  struct Rows {
    std::span<const ptrdiff_t> offsets;
    double divisor;
  };

  const WindowAxis& x() const { return axes_.back(); }

  // Vectors can run along a plane's lines only under a stride of one. Otherwise a change of layout
  // pays as soon as the channels fill the narrowest vector.
  bool StaysPlanar(const Binding& binding) const {
    constexpr int64_t kNarrowestVector = 4;
    constexpr int64_t kShortestLine = 32;
    if (binding.order(0) != RowMajorOrder(binding.rank(0))) return false;
    return binding.shape(0)[1] < kNarrowestVector ||
           (x().stride == 1 && x().output >= kShortestLine);
  }

  void CutLineIntoRuns() {
    for (const Reach& reach : reaches_.back()) {
      PixelRun* run = runs_.empty() ? nullptr : &runs_.back();
      if (run != nullptr && run->reach.count == reach.count &&
          run->reach.divisor == reach.divisor &&
          run->reach.first + static_cast<int64_t>(run->pixels) * x().stride == reach.first) {
        ++run->pixels;
      } else {
        runs_.push_back({reach, 1});
      }
    }
    for (int64_t tap = 0; tap < std::min(x().kernel, x().input); ++tap) {
      taps_.push_back(tap * x().dilation * channels_);
    }
  }

  Rows RowsUnder(int64_t line, ptrdiff_t* offsets) const {
    size_t count = 1;
    double divisor = 1;
    int64_t stride = x().input * pixel_stride_;
    offsets[0] = 0;

    // Each axis repeats the list so far once for each of its taps.
    for (size_t index = axes_.size() - 1; index-- > 0;) {
      const WindowAxis& axis = axes_[index];
      const Reach& reach = reaches_[index][line % axis.output];
      for (int64_t tap = reach.count; tap-- > 0;) {
        const int64_t shift = (reach.first + tap * axis.dilation) * stride;
        for (size_t row = 0; row < count; ++row) offsets[tap * count + row] = offsets[row] + shift;
      }
      count *= reach.count;
      divisor *= reach.divisor;
      stride *= axis.input;
      line /= axis.output;
    }

    for (size_t row = 0; row < count; ++row) offsets[row] += line * stride;
    return {{offsets, count}, divisor};
  }

  void ForEachLine(const Frame& frame,
                   mlas::FunctionRef<void(int64_t line, const Rows&, int worker)> body) const {
    ParallelRanges(frame.workers(), lines_, cost_, [&](int64_t begin, int64_t end, int worker) {
      for (int64_t line = begin; line < end; ++line) {
        body(line, RowsUnder(line, frame.scratch<ptrdiff_t>(rows_, worker)), worker);
      }
    });
  }

  // Leaves each channel's maximum and its pixel, which is -1 for a window wholly in the padding.
  template <typename T>
  void Scan(const T* input, const Rows& rows, const Reach& reach, T* best, int64_t* pixels) const {
    using Limits = std::numeric_limits<T>;
    const int64_t channels = channels_;
    const bool is_empty = rows.offsets.empty() || reach.count == 0;
    std::fill_n(best, channels, Limits::has_infinity ? -Limits::infinity() : Limits::lowest());
    std::fill_n(pixels, channels, is_empty ? -1 : rows.offsets[0] / pixel_stride_ + reach.first);

    for (const ptrdiff_t row : rows.offsets) {
      int64_t pixel = row / pixel_stride_ + reach.first;
      for (int64_t tap = 0; tap < reach.count; ++tap, pixel += x().dilation) {
        const T* values = input + pixel * pixel_stride_;
        for (int64_t channel = 0; channel < channels; ++channel) {
          // A branch here would be mispredicted half of the time.
          const int64_t wins = values[channel] > best[channel] ? -1 : 0;
          pixels[channel] += (pixel - pixels[channel]) & wins;
          best[channel] = std::max(best[channel], values[channel]);
        }
      }
    }
  }

  int64_t Reversed(int64_t pixel) const {
    int64_t result = 0;
    for (size_t axis = axes_.size(); axis-- > 0; pixel /= axes_[axis].input) {
      result = result * axes_[axis].input + pixel % axes_[axis].input;
    }
    return result;
  }

  std::vector<WindowAxis> axes_;
  int64_t images_ = 0;
  int64_t channels_ = 1;
  int64_t pixel_stride_ = 1;
  int64_t gap_ = 0;  // After each output pixel.
  int64_t lines_ = 0;
  int64_t cost_ = 0;
  std::vector<std::vector<Reach>> reaches_;  // [axis][output]
  std::vector<PixelRun> runs_;
  std::vector<ptrdiff_t> taps_;  // Along the combined line.
  Scratch rows_;
  Scratch line_;
};

class Pool : public Kernel {
 public:
  explicit Pool(const Node& node) : window_(node) {}

  void InferShapes(ShapeRule& rule) const override {
    const Shape shape = window_.OutputShape(rule.shape(0));
    rule.SetShape(0, shape);
    rule.SetShape(1, shape);
  }

 protected:
  Window window_;
};

class MaxPool final : public Pool {
 public:
  explicit MaxPool(const Node& node) : Pool(node), column_major_(node.Flag("storage_order")) {}

  void InferTypes(TypeRule& rule) const override {
    rule.SetType(0, rule.type(0));
    rule.SetType(1, ElementType::kInt64);
  }

  Call Bind(Binding& binding) const override {
    if (!binding.has_output(0)) Fail("the output Y is missing");
    const ElementType type = IsFloat(binding.type(0)) ? binding.ComputeInFloat() : binding.type(0);

    return Dispatch<float, double, int8_t, uint8_t>(type, [&]<typename T>() -> Call {
      const Sweep sweep(binding, window_, /*counts_padding=*/false,
                        /*may_leave_gaps=*/!binding.has_output(1));
      return [this, sweep](const Frame& frame) {
        if (frame.output(1) != nullptr) return sweep.FindMaxima<T>(frame, column_major_);

        const auto maximum = mlas::TapsOf<T>().maximum;
        sweep.Run<T>(frame, frame.input<T>(0), [&](const auto& taps, double) { maximum(taps); });
      };
    });
  }

 private:
  bool column_major_;
};

class AveragePool final : public Pool {
 public:
  explicit AveragePool(const Node& node)
      : Pool(node), counts_padding_(node.Flag("count_include_pad")) {}

  Call Bind(Binding& binding) const override {
    return Dispatch<float, double>(binding.ComputeInFloat(), [&]<typename T>() -> Call {
      const Sweep sweep(binding, window_, counts_padding_, /*may_leave_gaps=*/true);
      return [sweep](const Frame& frame) {
        const auto divided_sum = mlas::TapsOf<T>().divided_sum;
        sweep.Run<T>(frame, frame.input<T>(0), [&](const auto& taps, double divisor) {
          divided_sum(taps, static_cast<size_t>(std::clamp<double>(divisor, 1, UINT32_MAX)));
        });
      };
    });
  }

 private:
  bool counts_padding_;
};

// Raises every element once, sums the windows, and takes roots.
class LpPool final : public Pool {
 public:
  explicit LpPool(const Node& node) : Pool(node), power_(ReadPower(node)) {
    if (!(power_ > 0)) Fail("p must be positive, but is ", power_);
  }

  Call Bind(Binding& binding) const override {
    return Dispatch<float, double>(binding.ComputeInFloat(), [&]<typename T>() -> Call {
      const Sweep sweep(binding, window_, /*counts_padding=*/false, /*may_leave_gaps=*/false);
      const int64_t gaps = sweep.pixel_stride() - sweep.channels();
      const int64_t pixels = binding.size(0) / sweep.channels();
      const int64_t input_span = pixels > 0 ? pixels * sweep.pixel_stride() - gaps : 0;
      const int64_t output_size = binding.output_size();
      const Scratch powers = binding.ReserveScratch(input_span * sizeof(T));

      return [=, this](const Frame& frame) {
        Raise<T>(frame, frame.input<T>(0), frame.scratch<T>(powers), input_span, power_);
        sweep.Run<T>(frame, frame.scratch<T>(powers),
                     [](const auto& taps, double) { mlas::TapsOf<T>().divided_sum(taps, 1); });
        Raise<T>(frame, frame.output<T>(), frame.output<T>(), output_size, 1 / power_);
      };
    });
  }

 private:
  static double ReadPower(const Node& node) {
    const Attribute* power = node.Find("p");
    if (power != nullptr && std::holds_alternative<float>(power->content)) return node.Float("p");
    return static_cast<double>(node.Int("p", 2));
  }

  template <typename T>
  static void Raise(const Frame& frame, const T* input, T* output, int64_t count, T power) {
    ParallelRanges(frame.workers(), count, 4, [&](int64_t begin, int64_t end, int) {
      const auto map = [&](auto function) {
        std::transform(input + begin, input + end, output + begin, function);
      };
      if (power == 1) return map([](T x) { return std::abs(x); });
      if (power == 2) return map([](T x) { return x * x; });
      if (power == T{0.5}) return map([](T x) { return std::sqrt(std::abs(x)); });
      map([&](T x) { return std::pow(std::abs(x), power); });
    });
  }

  double power_;
};

}  // namespace

OperatorRows PoolingOperators() {
  static constexpr OperatorRow kRows[] = {
      {"AveragePool", Make<AveragePool>},
      {"LpPool", Make<LpPool>},
      {"MaxPool", Make<MaxPool>},
  };
  return kRows;
}

}  // namespace ortolan::cpu
