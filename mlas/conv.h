// Float convolution over one, two or three spatial axes, with channels-last output.
//
// Choose an algorithm, pack the filter for it once, and then convolve inputs of any size:
//
//   const ConvAlgorithm algorithm = ChooseConvAlgorithm(shape, /*allow_winograd=*/true);
//   float* filter = Allocate(PackedFilterFloats(shape, algorithm));
//   PackFilter(shape, algorithm, weights, filter, workers);
//
//   Conv conv = {shape, algorithm, ChannelsLast(shape), ...};
//   Convolve(conv, Allocate(ConvScratchBytes(conv, workers.count())), workers);

#pragma once

#include <cstddef>
#include <cstdint>

#include "mlas/gemm.h"
#include "mlas/workers.h"

namespace ortolan::mlas {

// Output `o` reads input `o * stride + tap * dilation - pad`, and zero where that lies outside.
struct ConvAxis {
  size_t input = 1;
  size_t output = 1;
  size_t kernel = 1;
  size_t stride = 1;
  size_t dilation = 1;
  ptrdiff_t pad = 0;

  ptrdiff_t Source(size_t position, size_t tap) const {
    return static_cast<ptrdiff_t>(position * stride + tap * dilation) - pad;
  }

  bool Contains(ptrdiff_t source) const { return static_cast<size_t>(source) < input; }
};

// With fewer than three spatial axes, the leading ones keep their defaults.
struct ConvShape {
  size_t batch = 1;
  size_t groups = 1;
  size_t group_inputs = 1;  // Channels in each group.
  size_t group_outputs = 1;
  ConvAxis z = {};
  ConvAxis y = {};
  ConvAxis x = {};

  size_t input_channels() const { return groups * group_inputs; }
  size_t output_channels() const { return groups * group_outputs; }
  size_t taps() const { return z.kernel * y.kernel * x.kernel; }
  size_t weight_count() const { return output_channels() * group_inputs * taps(); }
  size_t output_lines() const { return batch * z.output * y.output; }
  size_t output_pixels() const { return output_lines() * x.output; }
};

// Any strides will do. Input whose channels are not adjacent is first copied into the scratch.
struct ImageStrides {
  ptrdiff_t batch = 0;
  ptrdiff_t z = 0;
  ptrdiff_t y = 0;
  ptrdiff_t x = 0;
  ptrdiff_t channel = 1;
};

// The strides of a dense channels-last input.
ImageStrides ChannelsLast(const ConvShape& shape);

// An algorithm fixes the format of the packed filter, which then serves inputs of every size.
enum class ConvAlgorithm : uint8_t {
  kDirect,        // A matrix product whose rows are gathered from the taps. Takes every shape.
  kDepthwise,     // Vectors run across channels. Needs one input channel in each group.
  kWinograd2,     // F(2x2, 3x3), and
  kWinograd4,     // F(4x4, 3x3). Both need a 3 x 3 filter, stride 1 and one group.
  kNativeHalves,  // As kDirect, with the arithmetic of mlas/half_gemm.h. Never chosen unasked.
};

// Winograd rounds differently, and spreads a NaN or an infinity over its whole tile.
ConvAlgorithm ChooseConvAlgorithm(const ConvShape& shape, bool allow_winograd);

// `weights` is [output channel][input channel of the group][z][y][x].
size_t PackedFilterFloats(const ConvShape& shape, ConvAlgorithm algorithm);
void PackFilter(const ConvShape& shape, ConvAlgorithm algorithm, const float* weights,
                float* packed, Workers& workers);

// One group's filter, packed for kDirect or kNativeHalves, as the matrix that it is.
PackedMatrix FilterMatrix(ConvAlgorithm algorithm, const float* packed, size_t depth,
                          size_t columns);

// The output and the residual are matrices with one row for each pixel.
struct Conv {
  ConvShape shape = {};
  ConvAlgorithm algorithm = ConvAlgorithm::kDirect;
  ImageStrides strides = {};
  const float* input = nullptr;
  const float* filter = nullptr;
  float* output = nullptr;
  size_t output_stride = 0;
  Epilogue epilogue = {};
};

// Depends on the shape, the algorithm and the strides alone.
size_t ConvScratchBytes(const Conv& conv, int workers);

// The result does not depend on the number of workers. Scratch is fastest aligned to 64 bytes.
void Convolve(const Conv& conv, void* scratch, Workers& workers);

}  // namespace ortolan::mlas
