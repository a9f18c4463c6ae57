// Depthwise convolution of bytes, one vector of channels at a time.
//
// The sums are made in floats. They are integers below 2^24 and so exact, and a float multiply-add
// takes no more instructions than pairing up bytes for an integer one would.
//
// A square filter of size 3 or 5 slides along a line with its weights in registers. Each column of
// the input is loaded once, and added to all the outputs under way that it falls under. With VNNI,
// four rows of a column share a lane, and take one dot product. On aarch64 such a filter goes to
// mlas/arch/neon/byte_depthwise.h instead, if it has eight channels.

#include "mlas/kernels/common/math.h"
#include "mlas/kernels/integer/epilogue.h"
#include "mlas/kernels/integer/panel.h"

#if defined(MLAS_TUNED_FOR_AARCH64)
#include "mlas/arch/neon/byte_depthwise.h"
#endif

namespace ortolan::mlas::MLAS_ISA {
namespace {

// With this many, 255 * 255 * taps + 255 is still below 2^24.
constexpr size_t kMostTaps = 256;

// The epilogue for one vector of channels, whose sums are Floats or Ints.
class Finisher {
 public:
  Finisher(const IntegerResult& result, size_t channel)
      : round_(OutputRounder(result.epilogue)), kind_(result.epilogue.kind) {
    const IntegerEpilogue& epilogue = result.epilogue;
    bias_ = epilogue.bias != nullptr ? Read(epilogue.bias + channel) : Ints{};
    high_bias_ = ToFloats(bias_ & ~0xFF);
    if (kind_ != IntegerOutput::kInt32) scale_ = ColumnScales(epilogue, channel, kLanes);
    float_bias_ = FloatBias(epilogue, channel, kLanes);

    const size_t element_bytes = kind_ == IntegerOutput::kByte ? 1 : sizeof(float);
    first_ = static_cast<uint8_t*>(result.data) + channel * element_bytes;
    pixel_bytes_ = result.stride * element_bytes;
  }

  // A bias may have more digits than a float. So its low byte starts a sum of floats, the rest is
  // added last, and the total is rounded only once.
  Floats Start(Floats sum) const { return sum + ToFloats(bias_ & 0xFF); }
  Ints Start(Ints sum) const { return sum + bias_; }

  uint8_t* Pixel(size_t index) const { return first_ + index * pixel_bytes_; }

  // Stores some pixels, and moves on to the next.
  template <typename Sum, size_t kPixels>
  MLAS_INLINE void Finish(const Sum (&sums)[kPixels], uint8_t*& output) const {
    if (kind_ == IntegerOutput::kByte) [[likely]] {
      Floats reals[kPixels];
      MLAS_UNROLL for (size_t i = 0; i < kPixels; ++i) {
        reals[i] = MultiplyAdd(Real(sums[i]), scale_, float_bias_);
      }
      round_.Scatter(output, pixel_bytes_, reals);
    } else {
      MLAS_UNROLL for (size_t i = 0; i < kPixels; ++i) {
        const Floats real = Real(sums[i]) * scale_ + float_bias_;
        Write(output + i * pixel_bytes_,
              kind_ == IntegerOutput::kFloat ? As<Ints>(real) : Whole(sums[i]));
      }
    }
    output += kPixels * pixel_bytes_;
  }

 private:
  Floats Real(Floats sum) const { return sum + high_bias_; }
  static Floats Real(Ints sum) { return ToFloats(sum); }
  Ints Whole(Floats sum) const { return ToInts(sum) + ToInts(high_bias_); }
  static Ints Whole(Ints sum) { return sum; }

  RunRounder round_;
  Ints bias_;
  Floats high_bias_;
  Floats scale_ = {};
  Floats float_bias_;
  IntegerOutput kind_;
  uint8_t* first_;
  size_t pixel_bytes_;
};

MLAS_INLINE bool Inside(ptrdiff_t source, const DepthwiseAxis& axis) {
  return static_cast<size_t>(source) < static_cast<size_t>(axis.input);
}

void ConvolveAnyFilter(const IntegerDepthwise& lines, size_t channel) {
  const DepthwiseAxis y = lines.y;
  const DepthwiseAxis x = lines.x;
  const Finisher finisher(lines.result, channel);
  uint8_t* output = finisher.Pixel(lines.first_row + lines.first_line * x.output);

  for (ptrdiff_t line = lines.first_line; line < lines.end_line; ++line) {
    for (ptrdiff_t position = 0; position < x.output; ++position) {
      Floats sum = finisher.Start(Floats{});
      for (ptrdiff_t tap_y = 0; tap_y < y.kernel; ++tap_y) {
        const ptrdiff_t row = line * y.stride + tap_y * y.dilation - y.pad;
        if (!Inside(row, y)) continue;

        const uint8_t* input = lines.input + row * x.input * lines.pixel_stride + channel;
        const float* weights = lines.filter + tap_y * x.kernel * lines.channels + channel;
        Floats row_sum = {};
        for (ptrdiff_t tap_x = 0; tap_x < x.kernel; ++tap_x, weights += lines.channels) {
          const ptrdiff_t column = position * x.stride + tap_x * x.dilation - x.pad;
          if (!Inside(column, x)) continue;

          const Ints value = Widen(input + column * lines.pixel_stride) - lines.zero_point;
          row_sum = MultiplyAdd(ToFloats(value), Load(weights), row_sum);
        }
        sum += row_sum;
      }
      finisher.Finish({sum}, output);
    }
  }
}

// The two ways in which a sliding filter multiplies. A vector holds kRows rows of one column.
struct InFloats {
  using Vector = Floats;
  static constexpr int kRows = 1;

  MLAS_INLINE static Floats Everywhere(int value) { return ToFloats(Repeat(value)); }
  MLAS_INLINE static Floats WithWeights(Floats, int, Floats weights) { return weights; }
  MLAS_INLINE static Floats WithInputs(Floats, int, const uint8_t* row) {
    return ToFloats(Widen(row));
  }
  MLAS_INLINE static Floats Add(Floats sum, Floats inputs, Floats weights) {
    return MultiplyAdd(inputs, weights, sum);
  }
};

struct InBytes {
  using Vector = Ints;
  [[maybe_unused]] static constexpr int kRows = 4;

  MLAS_INLINE static Ints Everywhere(int value) { return RepeatByte(value); }
  MLAS_INLINE static Ints WithWeights(Ints others, int place, Floats weights) {
    return others | (ToInts(weights) & 0xFF) << (8 * place);
  }
  MLAS_INLINE static Ints WithInputs(Ints others, int place, const uint8_t* row) {
    return place == 0 ? Widen(row) : WidenInto(others, place, row);
  }
  MLAS_INLINE static Ints Add(Ints sum, Ints inputs, Ints weights) {
    return Dot(sum, inputs, weights);
  }
};

// Inputs keep their zero point, which the start of each sum takes away again. So a column of
// padding reads as the zero point. A row of padding has no weights, and reads any other row.
template <typename Way, int kSize, int kStride>
class SlidingFilter {
 public:
  using Vector = Way::Vector;

  SlidingFilter(const IntegerDepthwise& lines, size_t channel, const Finisher& finisher)
      : lines_(lines),
        x_(lines.x),
        pixel_stride_(lines.pixel_stride),
        channel_(channel),
        finisher_(finisher),
        padding_(Way::Everywhere(lines.zero_point)) {}

  MLAS_INLINE void StartLine(ptrdiff_t line) {
    const DepthwiseAxis& y = lines_.y;
    uint32_t inside = 0;
    MLAS_UNROLL for (int tap_y = 0; tap_y < kSize; ++tap_y) {
      const ptrdiff_t row = line * y.stride + tap_y * y.dilation - y.pad;
      rows_[tap_y] =
          lines_.input + (Inside(row, y) ? row : 0) * x_.input * pixel_stride_ + channel_;
      inside |= uint32_t{Inside(row, y)} << tap_y;
    }
    if (inside != weighted_rows_) LoadWeights(inside);

    column_ = kSize - kUnderWay * kStride - x_.pad;
    MLAS_UNROLL for (Vector& sum : sums_) sum = start_;
    MLAS_UNROLL for (int age = 1; age < kUnderWay; ++age) Advance<true>();
  }

  // Whether so many more outputs read no padding that the earlier ones have not.
  MLAS_INLINE bool IsClearFor(ptrdiff_t outputs) const {
    return column_ >= 0 && column_ + outputs * kStride <= x_.input;
  }

  // Takes the last kStride columns under the oldest output, and returns that output's sum.
  template <bool kMayBePadding>
  MLAS_INLINE Vector Advance() {
    MLAS_UNROLL for (int i = 0; i < kStride; ++i, ++column_) {
      MLAS_UNROLL for (int part = 0; part < kParts; ++part) {
        const Vector inputs = !kMayBePadding || Inside(column_, x_) ? Inputs(part) : padding_;
        MLAS_UNROLL for (int age = 0; age < kUnderWay; ++age) {
          const int tap_x = kSize - (age + 1) * kStride + i;
          if (tap_x >= 0) sums_[age] = Way::Add(sums_[age], inputs, weights_[part][tap_x]);
        }
      }
    }

    const Vector finished = sums_[0];
    MLAS_UNROLL for (int age = 1; age < kUnderWay; ++age) sums_[age - 1] = sums_[age];
    sums_[kUnderWay - 1] = start_;
    return finished;
  }

 private:
  static constexpr int kUnderWay = (kSize + kStride - 1) / kStride;
  static constexpr int kParts = (kSize + Way::kRows - 1) / Way::kRows;

  MLAS_INLINE void LoadWeights(uint32_t rows) {
    Vector excess = {};
    MLAS_UNROLL for (int tap_x = 0; tap_x < kSize; ++tap_x) {
      MLAS_UNROLL for (int part = 0; part < kParts; ++part) weights_[part][tap_x] = Vector{};
      MLAS_UNROLL for (int tap_y = 0; tap_y < kSize; ++tap_y) {
        if ((rows >> tap_y & 1) == 0) continue;

        const float* source = lines_.filter + (tap_y * kSize + tap_x) * lines_.channels + channel_;
        Vector& weights = weights_[tap_y / Way::kRows][tap_x];
        weights = Way::WithWeights(weights, tap_y % Way::kRows, Load(source));
      }
      MLAS_UNROLL for (int part = 0; part < kParts; ++part) {
        excess = Way::Add(excess, padding_, weights_[part][tap_x]);
      }
    }
    start_ = finisher_.Start(-excess);
    weighted_rows_ = rows;
  }

  MLAS_INLINE Vector Inputs(int part) const {
    Vector inputs = {};
    MLAS_UNROLL for (int place = 0; place < Way::kRows; ++place) {
      const int tap_y = part * Way::kRows + place;
      if (tap_y < kSize)
        inputs = Way::WithInputs(inputs, place, rows_[tap_y] + column_ * pixel_stride_);
    }
    return inputs;
  }

  const IntegerDepthwise& lines_;
  DepthwiseAxis x_;
  ptrdiff_t pixel_stride_;
  size_t channel_;
  const Finisher& finisher_;

  Vector padding_;
  Vector weights_[kParts][kSize] = {};
  Vector start_ = {};
  uint32_t weighted_rows_ = UINT32_MAX;

  const uint8_t* rows_[kSize] = {};
  ptrdiff_t column_ = 0;
  Vector sums_[kUnderWay] = {};
};

template <typename Way, int kSize, int kStride>
void Slide(const IntegerDepthwise& lines, size_t channel) {
  constexpr ptrdiff_t kRun = RunRounder::kMostVectors;
  const ptrdiff_t width = lines.x.output;
  const Finisher finisher(lines.result, channel);
  uint8_t* output = finisher.Pixel(lines.first_row + lines.first_line * width);
  SlidingFilter<Way, kSize, kStride> filter(lines, channel, finisher);

  for (ptrdiff_t line = lines.first_line; line < lines.end_line; ++line) {
    filter.StartLine(line);
    ptrdiff_t left = width;
    for (; left >= kRun; left -= kRun) {
      typename Way::Vector sums[kRun];
      if (filter.IsClearFor(kRun)) [[likely]] {
        MLAS_UNROLL for (auto& sum : sums) sum = filter.template Advance<false>();
      } else {
        MLAS_UNROLL for (auto& sum : sums) sum = filter.template Advance<true>();
      }
      finisher.Finish(sums, output);
    }
    for (; left > 0; --left) finisher.Finish({filter.template Advance<true>()}, output);
  }
}

// Less their zero points, weights may need nine bits.
[[maybe_unused]] bool WeightsAreBytes(const IntegerDepthwise& lines, size_t channel,
                                      ptrdiff_t taps) {
  Floats farthest = {};
  for (ptrdiff_t tap = 0; tap < taps; ++tap) {
    farthest = Max(farthest, Abs(Load(lines.filter + tap * lines.channels + channel) + 0.5F));
  }
  return MaxOfLanes(farthest)[0] < 128;
}

template <int kSize, int kStride>
void ConvolveSquareFilter(const IntegerDepthwise& lines, size_t channel) {
  if constexpr (kHasDotProduct && !kFirstIsSigned) {
    if (WeightsAreBytes(lines, channel, kSize * kSize)) {
      return Slide<InBytes, kSize, kStride>(lines, channel);
    }
  }
  Slide<InFloats, kSize, kStride>(lines, channel);
}

void Convolve(const IntegerDepthwise& lines) {
  const DepthwiseAxis& x = lines.x;
  auto* convolve = ConvolveAnyFilter;
  size_t width = kLanes;
  if (x.kernel == lines.y.kernel && x.dilation == 1 && x.stride <= 2) {
#if defined(MLAS_TUNED_FOR_AARCH64)
    if (x.kernel == 3 && lines.channels >= kTileChannels) {
      convolve = x.stride == 1 ? ConvolveInTiles<3, 1> : ConvolveInTiles<3, 2>;
      width = kTileChannels;
    } else if (x.kernel == 5 && lines.channels >= kTileChannels) {
      convolve = x.stride == 1 ? ConvolveInTiles<5, 1> : ConvolveInTiles<5, 2>;
      width = kTileChannels;
    }
#else
    if (x.kernel == 3) {
      convolve = x.stride == 1 ? ConvolveSquareFilter<3, 1> : ConvolveSquareFilter<3, 2>;
    } else if (x.kernel == 5) {
      convolve = x.stride == 1 ? ConvolveSquareFilter<5, 1> : ConvolveSquareFilter<5, 2>;
    }
#endif
  }

  // The last vector overlaps the one before it.
  for (size_t channel = 0; channel < lines.channels; channel += width) {
    convolve(lines, Smaller(channel, lines.channels - width));
  }
}

}  // namespace

constinit const IntegerDepthwiseKernels kIntegerDepthwiseKernels = {
    .lanes = kLanes,
    .most_taps = kMostTaps,
    .convolve = Convolve,
};

}  // namespace ortolan::mlas::MLAS_ISA
