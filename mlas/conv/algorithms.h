// What each convolution algorithm provides to conv.cc. By the time an input reaches
// one of them, the output is not empty, and except for kPlanar its channels are adjacent.

#pragma once

#include <cstddef>

#include "mlas/conv/conv.h"

namespace ortolan::mlas {

struct FilterToPack {
  const ConvShape& shape;
  const ConvRecipe& recipe;
  const float* weights;
  float* packed;
  float* scratch;
};

struct ConvMethod {
  size_t (*filter_floats)(const ConvShape& shape, const ConvRecipe& recipe);
  size_t (*packing_floats)(const ConvShape& shape, const ConvRecipe& recipe);  // Null for none.
  void (*pack)(const FilterToPack& filter, Workers& workers);
  size_t (*scratch_bytes)(const Conv& conv, int workers);
  void (*run)(const Conv& conv, std::byte* scratch, Workers& workers);
};

extern const ConvMethod kDirectMethod;
extern const ConvMethod kDepthwiseMethod;
extern const ConvMethod kWinogradMethod;
extern const ConvMethod kAdaptiveMethod;  // Runs only where a form of Winograd's method is chosen.
extern const ConvMethod kPlanarMethod;
extern const ConvMethod kByPixelMethod;

// The filter of kDirect, which the last three share.
size_t DirectFilterFloats(const ConvShape& shape, const ConvRecipe& recipe);
size_t DirectPackingFloats(const ConvShape& shape, const ConvRecipe& recipe);
void PackDirectFilter(const FilterToPack& filter, Workers& workers);

inline constexpr size_t kMostAdaptiveTaps = 128;

}  // namespace ortolan::mlas
