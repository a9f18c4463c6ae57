// Depthwise convolution of bytes, one vector of channels at a time.
//
// The sums are made in floats. They are integers below 2^24 and so exact, and a float multiply-add
// takes no more instructions than pairing up bytes for an integer one would.
//
// A square filter of size 3 or 5 slides along a line with its weights in registers. Each column of
// the input is loaded once, and added to all the outputs under way that it falls under. On aarch64
// such a filter goes to mlas/arch/neon/byte_depthwise.h instead, if it has eight channels.

#include "mlas/kernels/integer/epilogue.h"

#if defined(MLAS_TUNED_FOR_AARCH64)
#include "mlas/arch/neon/byte_depthwise.h"
#endif

namespace ortolan::mlas::MLAS_ISA {
namespace {

// With this many, 255 * 255 * taps + 255 is still below 2^24.
constexpr size_t kMostTaps = 256;

// The epilogue for one vector of channels. A bias may have more digits than a float. So its low
// byte starts the sum, the rest is added last, and the total is rounded only once.
class Finisher {
 public:
  Finisher(const IntegerResult& result, size_t channel)
      : round_(OutputRounder(result.epilogue)), kind_(result.epilogue.kind) {
    const IntegerEpilogue& epilogue = result.epilogue;
    const Ints bias = epilogue.bias != nullptr ? Read(epilogue.bias + channel) : Ints{};
    low_bias_ = ToFloats(bias & 0xFF);
    high_bias_ = ToFloats(bias & ~0xFF);
    if (kind_ != IntegerOutput::kInt32) scale_ = ColumnScales(epilogue, channel, kLanes);
    float_bias_ = FloatBias(epilogue, channel, kLanes);

    const size_t element_bytes = kind_ == IntegerOutput::kByte ? 1 : sizeof(float);
    first_ = static_cast<uint8_t*>(result.data) + channel * element_bytes;
    pixel_bytes_ = result.stride * element_bytes;
  }

  Floats start() const { return low_bias_; }
  uint8_t* Pixel(size_t index) const { return first_ + index * pixel_bytes_; }

  // Stores one pixel, and moves on to the next.
  MLAS_INLINE void Finish(Floats sum, uint8_t*& output) const {
    if (kind_ == IntegerOutput::kByte) [[likely]] {
      Write(output, LowBytes(round_(MultiplyAdd(sum + high_bias_, scale_, float_bias_))));
    } else if (kind_ == IntegerOutput::kFloat) {
      Write(output, (sum + high_bias_) * scale_ + float_bias_);
    } else {
      Write(output, ToInts(sum) + ToInts(high_bias_));
    }
    output += pixel_bytes_;
  }

 private:
  ByteRounder round_;
  Floats low_bias_;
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
      Floats sum = finisher.start();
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
      finisher.Finish(sum, output);
    }
  }
}

// Inputs keep their zero point, which the start of each sum takes away again. So padding must read
// as the zero point.
template <ptrdiff_t kSize, ptrdiff_t kStride>
struct SlidingFilter {
  static constexpr ptrdiff_t kUnderWay = (kSize + kStride - 1) / kStride;

  Floats weights[kSize][kSize];
  Floats padding;
  Floats start;
  Floats sums[kUnderWay];
  const uint8_t* rows[kSize];
  ptrdiff_t row_steps[kSize];  // 0 for a row of padding.

  // Takes the last kStride columns under the oldest output, and returns that output's sum.
  MLAS_INLINE Floats Advance(ptrdiff_t first_column, const DepthwiseAxis& x) {
    MLAS_UNROLL for (ptrdiff_t i = 0; i < kStride; ++i) {
      const bool inside = Inside(first_column + i, x);
      MLAS_UNROLL for (ptrdiff_t tap_y = 0; tap_y < kSize; ++tap_y) {
        Floats value = padding;
        if (inside) [[likely]] {
          value = ToFloats(Widen(rows[tap_y] + (first_column + i) * row_steps[tap_y]));
        }
        MLAS_UNROLL for (ptrdiff_t age = 0; age < kUnderWay; ++age) {
          const ptrdiff_t tap_x = kSize - (age + 1) * kStride + i;
          if (tap_x >= 0) sums[age] = MultiplyAdd(value, weights[tap_y][tap_x], sums[age]);
        }
      }
    }

    const Floats finished = sums[0];
    MLAS_UNROLL for (ptrdiff_t age = 1; age < kUnderWay; ++age) sums[age - 1] = sums[age];
    sums[kUnderWay - 1] = start;
    return finished;
  }
};

template <ptrdiff_t kSize, ptrdiff_t kStride>
void ConvolveSquareFilter(const IntegerDepthwise& lines, size_t channel) {
  const DepthwiseAxis y = lines.y;
  const DepthwiseAxis x = lines.x;
  const Finisher finisher(lines.result, channel);
  uint8_t* output = finisher.Pixel(lines.first_row + lines.first_line * x.output);
  const Ints padding_bytes = RepeatByte(lines.zero_point);

  SlidingFilter<kSize, kStride> filter;
  filter.padding = ToFloats(Repeat(lines.zero_point));
  Floats total_weight = {};
  MLAS_UNROLL for (ptrdiff_t tap = 0; tap < kSize * kSize; ++tap) {
    total_weight += filter.weights[tap / kSize][tap % kSize] =
        Load(lines.filter + tap * lines.channels + channel);
  }
  filter.start = finisher.start() - total_weight * filter.padding;

  for (ptrdiff_t line = lines.first_line; line < lines.end_line; ++line) {
    MLAS_UNROLL for (ptrdiff_t tap_y = 0; tap_y < kSize; ++tap_y) {
      const ptrdiff_t row = line * y.stride + tap_y * y.dilation - y.pad;
      filter.row_steps[tap_y] = Inside(row, y) ? lines.pixel_stride : 0;
      filter.rows[tap_y] = Inside(row, y)
                               ? lines.input + row * x.input * lines.pixel_stride + channel
                               : reinterpret_cast<const uint8_t*>(&padding_bytes);
    }
    MLAS_UNROLL for (Floats& sum : filter.sums) sum = filter.start;

    for (ptrdiff_t position = 1 - filter.kUnderWay; position < x.output; ++position) {
      const Floats sum = filter.Advance((position - 1) * kStride + kSize - x.pad, x);
      if (position >= 0) finisher.Finish(sum, output);
    }
  }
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
