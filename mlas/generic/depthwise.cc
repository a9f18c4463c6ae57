// Depthwise convolution. A tile is eight neighbouring pixels of one vector of channels. With the
// filter's width and stride known, each input is loaded once for each filter row and feeds every
// sum that needs it: 8 sums, up to 7 weights and 1 input fit sixteen registers.

#include "mlas/depthwise_kernels.h"
#include "mlas/generic/epilogue.h"
#include "mlas/generic/vector.h"

namespace ortolan::mlas::MLAS_ISA {
namespace {

constexpr size_t kTile = 8;

// A tile's place along x.
struct Place {
  size_t first;
  size_t count;
  ptrdiff_t source;  // The input under the first tap of the first pixel, perhaps in the padding.
};

// One filter row of a known width and stride, without dilation.
template <size_t kWidth, size_t kStride>
class FixedRow {
 public:
  FixedRow(const ConvAxis& axis, const Place& place) {
    const auto needed = static_cast<ptrdiff_t>((place.count - 1) * kStride + kWidth);
    const auto bits_below = [&](ptrdiff_t i) {
      return (1U << (i < 0 ? 0 : i > needed ? needed : i)) - 1;
    };
    inside_ =
        bits_below(static_cast<ptrdiff_t>(axis.input) - place.source) & ~bits_below(-place.source);
  }

  MLAS_INLINE void Accumulate(const float* input, ptrdiff_t stride, const float* filter,
                              size_t lanes, Floats (&sums)[kTile]) const {
    Floats weights[kWidth];
    MLAS_UNROLL for (size_t tap = 0; tap < kWidth; ++tap) weights[tap] =
        Load(filter + tap * kLanes);

    MLAS_UNROLL for (size_t i = 0; i < (kTile - 1) * kStride + kWidth; ++i, input += stride) {
      if (__builtin_expect((inside_ & (1U << i)) == 0, 0)) continue;

      const Floats value = LoadUpTo(input, lanes);
      MLAS_UNROLL for (size_t tap = 0; tap < kWidth; ++tap) {
        const size_t pixel = (i - tap) / kStride;
        if (tap <= i && (i - tap) % kStride == 0 && pixel < kTile) {
          sums[pixel] = MultiplyAdd(value, weights[tap], sums[pixel]);
        }
      }
    }
  }

 private:
  uint32_t inside_;  // Bit i: the tile's i-th input is needed, and is not padding.
};

// One filter row of any width, stride and dilation.
class AnyRow {
 public:
  AnyRow(const ConvAxis& axis, const Place& place) : axis_(axis), place_(place) {}

  MLAS_INLINE void Accumulate(const float* input, ptrdiff_t stride, const float* filter,
                              size_t lanes, Floats (&sums)[kTile]) const {
    for (size_t tap = 0; tap < axis_.kernel; ++tap) {
      const Floats weight = Load(filter + tap * kLanes);
      size_t offset = tap * axis_.dilation;
      MLAS_UNROLL for (size_t i = 0; i < kTile; ++i, offset += axis_.stride) {
        if (i < place_.count && place_.source + offset < axis_.input) {
          const Floats value = LoadUpTo(input + static_cast<ptrdiff_t>(offset) * stride, lanes);
          sums[i] = MultiplyAdd(value, weight, sums[i]);
        }
      }
    }
  }

 private:
  ConvAxis axis_;
  Place place_;
};

template <typename Row>
MLAS_INLINE void ConvolveTile(const DepthwiseLine& line, const Place& place, const Row& row,
                              size_t channel, size_t lanes) {
  Floats sums[kTile];
  const Floats bias = LoadBias(line.epilogue.bias, channel, lanes);
  MLAS_UNROLL for (size_t i = 0; i < kTile; ++i) sums[i] = bias;

  const ptrdiff_t offset = place.source * line.input_stride + static_cast<ptrdiff_t>(channel);
  const float* filter = line.filter + channel * line.filter_rows * line.x.kernel;
  for (size_t r = 0; r < line.filter_rows; ++r, filter += line.x.kernel * kLanes) {
    if (line.inputs[r] != nullptr) {
      row.Accumulate(line.inputs[r] + offset, line.input_stride, filter, lanes, sums);
    }
  }

  FinishPixels(sums, place.count, lanes, line.epilogue,
               place.first * line.epilogue.residual_stride + channel,
               line.output + place.first * line.output_stride + channel, line.output_stride);
}

template <typename Row>
[[gnu::noinline]] void ConvolveLineWith(const DepthwiseLine& line) {
  for (size_t first = 0; first < line.x.output; first += kTile) {
    const Place place = {first, Smaller(line.x.output - first, kTile),
                         static_cast<ptrdiff_t>(first * line.x.stride) - line.x.pad};
    const Row row(line.x, place);

    size_t channel = 0;
    for (; channel + kLanes <= line.channels; channel += kLanes) {
      ConvolveTile(line, place, row, channel, kLanes);
    }
    if (channel < line.channels) {
      ConvolveTile(line, place, row, channel, line.channels % kLanes);
    }

    ActivateStored(line.epilogue.activation, line.output + first * line.output_stride, place.count,
                   line.channels, line.output_stride);
  }
}

void ConvolveLine(const DepthwiseLine& line) {
  const auto is = [&](size_t width, size_t stride) {
    return line.x.kernel == width && line.x.stride == stride && line.x.dilation == 1;
  };

  if (is(3, 1)) return ConvolveLineWith<FixedRow<3, 1>>(line);
  if (is(3, 2)) return ConvolveLineWith<FixedRow<3, 2>>(line);
  if (is(5, 1)) return ConvolveLineWith<FixedRow<5, 1>>(line);
  if (is(5, 2)) return ConvolveLineWith<FixedRow<5, 2>>(line);
  if (is(7, 1)) return ConvolveLineWith<FixedRow<7, 1>>(line);
  ConvolveLineWith<AnyRow>(line);
}

}  // namespace

constinit const DepthwiseKernels kDepthwiseKernels = {.convolve_line = ConvolveLine};

}  // namespace ortolan::mlas::MLAS_ISA
