// Float convolution over one, two or three spatial axes, with channels-last output.
//
// Choose a recipe, pack the filter for it once, and then convolve inputs of any size:
//
//   const ConvRecipe recipe = ChooseConvRecipe(shape, {.winograd = true});
//   float* filter = Allocate(PackedFilterFloats(shape, recipe));
//   PackFilter(shape, recipe, weights, filter, workers);
//
//   Conv conv = {shape, recipe, ChannelsLast(shape), ...};
//   Convolve(conv, Allocate(ConvScratchBytes(conv, workers.count())), workers);

#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "mlas/conv/geometry.h"
#include "mlas/gemm/gemm.h"
#include "mlas/runtime/workers.h"

namespace ortolan::mlas {

enum class ConvAlgorithm : uint8_t {
  kDirect,     // A matrix product whose rows are gathered from the taps. Takes every shape.
  kDepthwise,  // Vectors run across channels. For groups of one input, or of a few to as many.
  kWinograd,   // For one group. In plain float32, only for a 3 x 3 filter.
  kAdaptive,   // Packed as for kDirect. A run that is large enough transforms it for Winograd's
               // method.
  kPlanar,     // Packed likewise, with vectors along x. A run of either takes it for few outputs.
  kByPixel,    // As kDirect in words or bytes, but converts each input pixel once. For one group.
};

// The outputs of one of Winograd's tiles along each axis. An axis with one is not transformed. That
// leaves y and x, with 2 or 4 each, or any one axis, with 4. Those need a stride of 1.
struct WinogradForm {
  bool exists() const { return z * y * x > 1; }

  size_t z = 1;
  size_t y = 1;
  size_t x = 1;
};

// It fixes the format of the packed filter, which then serves inputs of every size.
struct ConvRecipe {
  ConvAlgorithm algorithm = ConvAlgorithm::kDirect;
  Arithmetic arithmetic = Arithmetic::kPlain;  // Not any other for kAdaptive and kPlanar.
  WinogradForm form = {};  // For kWinograd; for kAdaptive, in place of its own choice.
};

// The methods that round differently from the textbook's sums, and need weights that are finite.
struct ConvShortcuts {
  bool winograd = false;
  std::span<const Arithmetic> arithmetics = {};
};

ConvRecipe ChooseConvRecipe(const ConvShape& shape, ConvShortcuts allowed = {});

// In float16 where that can serve, on a CPU that has it.
ConvRecipe ChooseHalfRecipe(const ConvShape& shape);

// `weights` is [output channel][input channel of the group][z][y][x]. Plain float32 needs no
// scratch.
size_t PackedFilterFloats(const ConvShape& shape, const ConvRecipe& recipe);
size_t FilterPackingFloats(const ConvShape& shape, const ConvRecipe& recipe);
void PackFilter(const ConvShape& shape, const ConvRecipe& recipe, const float* weights,
                float* packed, Workers& workers, float* scratch = nullptr);

// The output and the residual are matrices with one row for each pixel. The input may have any
// strides: if its channels are not adjacent, it is first copied into the scratch.
struct Conv {
  ConvShape shape = {};
  ConvRecipe recipe = {};
  ImageStrides strides = {};
  const float* input = nullptr;
  const float* filter = nullptr;
  float* output = nullptr;
  size_t output_stride = 0;
  Epilogue epilogue = {};
};

// The same with the algorithm that it takes at this size, and with its form if that is Winograd's.
ConvRecipe Resolved(const ConvShape& shape, ConvRecipe recipe);

// Depends on the shape, the recipe and the strides alone.
size_t ConvScratchBytes(const Conv& conv, int workers);

// The result does not depend on the number of workers. Scratch is fastest aligned to 64 bytes.
void Convolve(const Conv& conv, void* scratch, Workers& workers);

}  // namespace ortolan::mlas
