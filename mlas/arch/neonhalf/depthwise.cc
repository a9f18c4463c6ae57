// Depthwise convolution with sums in float16, for ARMv8.2. Inputs and outputs are float32 in
// memory, so an input is narrowed in its register and must then serve several taps. That leaves
// rows of 3, 5 or 7 taps at a stride of 1. A tile is 12 pixels of 8 channels.

#include "mlas/arch/neonhalf/halves.h"
#include "mlas/conv/depthwise_kernels.h"
#include "mlas/kernels/common/epilogue.h"

namespace ortolan::mlas::MLAS_ISA {
namespace {

constexpr size_t kPixels = 12;
constexpr size_t kMostRows = 7;

// `kChecks` is for tiles that reach into the padding, or past the end of the line.
template <size_t kWidth, bool kChecks>
void ConvolveTile(const DepthwiseLine& line, const Halves* filter, size_t channel, size_t x) {
  const ptrdiff_t first = static_cast<ptrdiff_t>(x) - line.x.pad;
  Halves sums[kPixels] = {};
  for (size_t row = 0; row < line.filter_rows; ++row, filter += kWidth) {
    if (line.inputs[row] == nullptr) continue;

    const float* input = line.inputs[row] + line.input_offset + channel;
    MLAS_UNROLL for (size_t i = 0; i + 1 < kPixels + kWidth; ++i) {
      const ptrdiff_t source = first + static_cast<ptrdiff_t>(i);
      if (kChecks && static_cast<size_t>(source) >= line.x.input) continue;

      const float* pixel = input + source * line.input_stride;
      const Halves values = Narrow(Load(pixel), Load(pixel + kLanes));
      MLAS_UNROLL for (size_t tap = 0; tap < kWidth; ++tap) {
        if (i - tap < kPixels) sums[i - tap] = vfmaq_f16(sums[i - tap], values, filter[tap]);
      }
    }
  }

  MLAS_UNROLL for (size_t half = 0; half < 2; ++half, channel += kLanes) {
    const Floats bias = LoadBias(line.epilogue.bias, channel, kLanes);
    Floats wide[kPixels];
    MLAS_UNROLL for (size_t i = 0; i < kPixels; ++i) {
      wide[i] =
          (half == 0 ? vcvt_f32_f16(vget_low_f16(sums[i])) : vcvt_high_f32_f16(sums[i])) + bias;
    }
    FinishPixels(wide, kChecks ? Smaller(line.x.output - x, kPixels) : kPixels, kLanes,
                 line.epilogue, x * line.epilogue.residual_stride + channel,
                 line.output + x * line.output_stride + channel, line.output_stride);
  }
}

template <size_t kWidth>
void ConvolveLineOf(const DepthwiseLine& line) {
  const size_t taps = line.filter_rows * kWidth;
  for (size_t channel = 0; channel < line.channels; channel += kHalfLanes) {
    const float* weights = line.filter + channel * taps;
    Halves filter[kMostRows * kWidth];
    for (size_t tap = 0; tap < taps; ++tap) {
      filter[tap] = Narrow(Load(weights + tap * kLanes), Load(weights + (taps + tap) * kLanes));
    }

    for (size_t x = 0; x < line.x.output; x += kPixels) {
      const ptrdiff_t first = static_cast<ptrdiff_t>(x) - line.x.pad;
      const bool is_inside = first >= 0 && first + kPixels + kWidth - 1 <= line.x.input &&
                             x + kPixels <= line.x.output;
      (is_inside ? ConvolveTile<kWidth, false> : ConvolveTile<kWidth, true>)(line, filter, channel,
                                                                             x);
    }
  }
  ActivateStored(line.epilogue.activation, line.output, line.x.output, line.channels,
                 line.output_stride);
}

bool Takes(const ConvShape& shape) {
  const size_t width = shape.x.kernel;
  return (width == 3 || width == 5 || width == 7) && shape.x.stride == 1 && shape.x.dilation == 1 &&
         shape.z.kernel * shape.y.kernel <= kMostRows && shape.group_inputs == 1 &&
         shape.groups * shape.group_outputs % kHalfLanes == 0;
}

void ConvolveLine(const DepthwiseLine& line) {
  if (line.x.kernel == 3) return ConvolveLineOf<3>(line);
  (line.x.kernel == 5 ? ConvolveLineOf<5> : ConvolveLineOf<7>)(line);
}

}  // namespace

constinit const DepthwiseKernels kDepthwiseKernels = {.convolve_line = ConvolveLine,
                                                      .takes = Takes};

}  // namespace ortolan::mlas::MLAS_ISA
