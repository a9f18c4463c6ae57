// Reduces each row, or each column, of a matrix of floats to one number.

#pragma once

#include <cstddef>
#include <cstdint>

#include "mlas/runtime/dispatch.h"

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

// Finds where each row or column has its minimum or maximum, as `kind` says. A NaN beats any
// number, and of equals the first or the last wins. A column has fewer than 2^31 elements.
using LocationKernel = void (*)(ReductionKind kind, bool takes_last, const float* input,
                                size_t stride, size_t rows, size_t columns, int64_t* positions);

// In a longer row, searching for the reduced value is quicker.
inline constexpr size_t kLongestLocatedRow = 96;

// What kind of numbers a list holds.
struct Survey {
  float largest;       // Magnitude. Infinite if any value is not finite.
  float least_normal;  // Magnitude, among those that are neither zero nor subnormal. Else infinite.
  size_t zeros;
  bool are_whole;
};

struct ReductionKernels {
  ReductionKernel each_row;
  ReductionKernel each_column;
  LocationKernel locate_in_short_rows;
  LocationKernel locate_in_columns;
  Survey (*survey)(const float* values, size_t count);
};

}  // namespace ortolan::mlas
