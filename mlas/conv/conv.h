// Float convolution over one, two or three spatial axes, with channels-last output.
//
// Choose an algorithm, pack the filter for it once, and then convolve inputs of any size:
//
//   const ConvAlgorithm algorithm = ChooseConvAlgorithm(shape, {.winograd = true});
//   float* filter = Allocate(PackedFilterFloats(shape, algorithm));
//   PackFilter(shape, algorithm, weights, filter, workers);
//
//   Conv conv = {shape, algorithm, ChannelsLast(shape), ...};
//   Convolve(conv, Allocate(ConvScratchBytes(conv, workers.count())), workers);

#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "mlas/conv/geometry.h"
#include "mlas/gemm/gemm.h"
#include "mlas/runtime/workers.h"

namespace ortolan::mlas {

// An algorithm fixes the format of the packed filter, which then serves inputs of every size.
enum class ConvAlgorithm : uint8_t {
  kDirect,        // A matrix product whose rows are gathered from the taps. Takes every shape.
  kDepthwise,     // Vectors run across channels. For groups of one input, or of a few to as many.
  kWinograd2,     // F(2x2, 3x3), and
  kWinograd4,     // F(4x4, 3x3). Both need a 3 x 3 filter, stride 1 and one group.
  kNativeHalves,  // As kDirect, with the arithmetic of mlas/gemm/half_gemm.h. Never chosen unasked.
  kPaired,        // As kDirect, with that of mlas/gemm/paired.h.
  kAdaptive,      // Packed as for kDirect. A run that is large enough transforms it for Winograd's
                  // method.
  kPlanar,  // Packed likewise, with vectors along x. A run of either takes it for few outputs.
};

// The outputs of one of Winograd's tiles along each axis. An axis with one is not transformed. That
// leaves y and x, with 2 or 4 each, or any one axis, with 4. Those need a stride of 1.
struct WinogradForm {
  size_t z = 1;
  size_t y = 1;
  size_t x = 1;
};

// The methods that round differently from the textbook's sums, and need weights that are finite.
struct ConvShortcuts {
  bool winograd = false;
  bool pairs = false;
};

ConvAlgorithm ChooseConvAlgorithm(const ConvShape& shape, ConvShortcuts allowed = {});

// `weights` is [output channel][input channel of the group][z][y][x].
size_t PackedFilterFloats(const ConvShape& shape, ConvAlgorithm algorithm);
void PackFilter(const ConvShape& shape, ConvAlgorithm algorithm, const float* weights,
                float* packed, Workers& workers);

// One group's filter, packed for kDirect or one of its kind, as the matrix that it is.
PackedMatrix FilterMatrix(ConvAlgorithm algorithm, const float* packed, size_t depth,
                          size_t columns);

// The output and the residual are matrices with one row for each pixel. The input may have any
// strides: if its channels are not adjacent, it is first copied into the scratch.
struct Conv {
  ConvShape shape = {};
  ConvAlgorithm algorithm = ConvAlgorithm::kDirect;
  ImageStrides strides = {};
  const float* input = nullptr;
  const float* filter = nullptr;
  float* output = nullptr;
  size_t output_stride = 0;
  Epilogue epilogue = {};
  std::optional<WinogradForm> form = {};  // For kAdaptive, in place of its own choice.
};

// The same with the algorithm that it takes at this size, and with its form if that is Winograd's.
Conv Resolved(Conv conv);

// Depends on the shape, the algorithm and the strides alone.
size_t ConvScratchBytes(const Conv& conv, int workers);

// The result does not depend on the number of workers. Scratch is fastest aligned to 64 bytes.
void Convolve(const Conv& conv, void* scratch, Workers& workers);

}  // namespace ortolan::mlas
