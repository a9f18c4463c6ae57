// Reduces each row, or each column, of a matrix of floats to one number.

#pragma once

#include <cstddef>
#include <cstdint>

#include "mlas/dispatch.h"

namespace ortolan::mlas {

enum class ReductionKind : uint8_t {
  kSum,
  kProduct,
  kMin,  // NaN if any element is.
  kMax,  // Likewise.
  kSumOfMagnitudes,
  kSumOfSquares,  // Of x - center.
  kSumOfExps,     // Of x - center, which is not positive.
};

// Rows are `stride` values apart. There is one center for each result; null stands for zeros. A
// result does not depend on which other rows or columns come with its own.
using ReductionKernel = void (*)(ReductionKind kind, const float* input, size_t stride, size_t rows,
                                 size_t columns, const float* centers, float* results);

struct ReductionKernels {
  ReductionKernel each_row;
  ReductionKernel each_column;
};

MLAS_DECLARE_KERNELS(ReductionKernels);

}  // namespace ortolan::mlas
