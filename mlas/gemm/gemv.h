// Products of a few rows with a matrix that is read where it lies. Each of its values is used so
// few times that packing it first would take longer than the product.

#pragma once

#include <cstddef>

#include "mlas/gemm/gemm.h"
#include "mlas/runtime/dispatch.h"

namespace ortolan::mlas {

// output[n] += scale * sum over k of vector[k] * matrix(k, n), for n below `count`.
struct VectorProduct {
  const float* vector;
  const float* matrix;
  ptrdiff_t stride;
  size_t depth;
  size_t count;
  float scale;
  float* output;
};

struct GemvKernels {
  void (*add_by_rows)(const VectorProduct& product);     // matrix[k * stride + n]
  void (*add_by_columns)(const VectorProduct& product);  // matrix[n * stride + k]
};

// Whether MultiplyUnpacked takes this product, and is faster than packing. It looks at no address.
bool IsBetterUnpacked(const Gemm& gemm, const RightMatrix& right);

// Like Multiply, with `right` in the place of `gemm.right`.
void MultiplyUnpacked(const Gemm& gemm, const RightMatrix& right, Workers& workers);

}  // namespace ortolan::mlas
