// Transposes a block of elements, which are moved as bits.

#pragma once

#include <cstddef>

#include "mlas/runtime/dispatch.h"

namespace ortolan::mlas {

// output[column * output_stride + row] = input[row * input_stride + column], with strides in
// elements. The caller cuts large matrices into blocks that fit the cache.
using TransposeKernel = void (*)(const void* input, ptrdiff_t input_stride, void* output,
                                 ptrdiff_t output_stride, size_t rows, size_t columns);

struct TransposeKernels {
  TransposeKernel of_8_bits;
  TransposeKernel of_16_bits;
  TransposeKernel of_32_bits;
  TransposeKernel of_64_bits;
};

}  // namespace ortolan::mlas
