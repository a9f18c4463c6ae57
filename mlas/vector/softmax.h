// Softmax and its logarithm. A line that holds a NaN, or nothing but minus infinity, becomes NaN.

#pragma once

#include <cstddef>

#include "mlas/runtime/dispatch.h"

namespace ortolan::mlas {

// The rows of both matrices are `stride` values apart. The output may be the input.
using SoftmaxKernel = void (*)(const float* input, float* output, size_t stride, size_t rows,
                               size_t columns, bool logarithm);

struct SoftmaxKernels {
  SoftmaxKernel each_row;
  SoftmaxKernel each_column;
};

}  // namespace ortolan::mlas
