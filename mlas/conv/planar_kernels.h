// The contract of the convolution kernel whose vectors run along a line of pixels.

#pragma once

#include <cstddef>

#include "mlas/runtime/dispatch.h"

namespace ortolan::mlas {

// sums[o][x] = bias[o] + sum over k of weights[k][o] * input[offsets[k] + x]
struct PlanarLine {
  const float* input;
  const ptrdiff_t* offsets;
  size_t depth;

  const float* weights;
  size_t weight_stride;
  const float* bias;  // May be null.
  size_t outputs;

  float* sums;
  size_t pixels;  // Whole vectors. It is also the distance between two outputs' sums.
  bool accumulates;
};

struct PlanarKernels {
  void (*convolve_line)(const PlanarLine& line);
};

}  // namespace ortolan::mlas
