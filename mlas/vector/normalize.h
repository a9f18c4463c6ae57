// Layer normalization and RMS normalization of rows, with the additions that come before them.

#pragma once

#include <cstddef>

#include "mlas/runtime/dispatch.h"

namespace ortolan::mlas {

// Matrices are packed, and an output may be one of the inputs. Any pointer but `input`, `scale` and
// `output` may be null.
struct RowNormalization {
  size_t rows = 0;
  size_t columns = 0;
  float epsilon = 0;
  bool subtracts_mean = true;

  // What is normalized is input + residual + bias. The bias is one row, and needs a residual.
  const float* input = nullptr;
  const float* residual = nullptr;
  const float* bias = nullptr;

  const float* scale = nullptr;  // One row.
  const float* shift = nullptr;  // One row.

  float* output = nullptr;
  float* sum = nullptr;                 // What was normalized, if there is a residual.
  float* means = nullptr;               // One for each row.
  float* inverse_deviations = nullptr;  // One for each row.
};

struct NormalizationKernels {
  void (*each_row)(const RowNormalization& task);
};

}  // namespace ortolan::mlas
