// Matrix products in float64 and in integers, which wrap around. Nothing is packed ahead.

#pragma once

#include <cstddef>
#include <cstdint>

#include "mlas/runtime/dispatch.h"

namespace ortolan::mlas {

// output += left x right, where the rows of each are contiguous.
template <typename T>
struct PlainProduct {
  size_t rows;
  size_t depth;
  size_t columns;
  const T* left;
  ptrdiff_t left_stride;
  const T* right;
  ptrdiff_t right_stride;
  T* output;
  ptrdiff_t output_stride;
};

template <typename T>
struct PlainProductFunction {
  void (*add)(const PlainProduct<T>& product);
};

struct PlainGemmKernels : PlainProductFunction<double>,
                          PlainProductFunction<uint32_t>,
                          PlainProductFunction<uint64_t> {};

}  // namespace ortolan::mlas
