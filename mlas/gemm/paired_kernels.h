// The contract of the kernels for paired products, which mlas/gemm/paired.h explains.
//
// Of every four steps of a product's depth, the first two form a pair. Steps that are left over at
// the end are plain.

#pragma once

#include <cstddef>

#include "mlas/gemm/gemm_kernels.h"

namespace ortolan::mlas {

// What the kernel needs to know of a row that has been scaled to the weights' magnitude.
struct RowBalance {
  float term;    // The sum of the products of its pairs.
  float factor;  // Undoes the scaling. Zero if the row is unfit for pairing, and was only copied.
};

struct RowsToBalance {
  size_t rows = 0;
  size_t depth = 0;
  const float* source = nullptr;
  size_t source_stride = 0;

  // For each step, the mean square of its weights; and the sum of those.
  const float* importances = nullptr;
  float weights_energy = 0;

  float* target = nullptr;  // May be the source.
  size_t target_stride = 0;
  RowBalance* balances = nullptr;
};

struct PairedKernels {
  size_t tile_rows;
  size_t most_depth;  // Of one product.
  size_t row_stride;  // Of its left operand.

  // Scales each column of a packed panel by a power of two, to one magnitude. Gives the `width`
  // factors that undo that, and adds the squares of each step's weights to `importances`.
  void (*balance_columns)(float* panel, size_t depth, size_t width, float* factors,
                          float* importances);

  // For each column, the sum of the products of its pairs.
  void (*sum_column_pairs)(const float* panel, size_t depth, size_t width, float* terms);

  void (*balance_rows)(const RowsToBalance& rows);

  // For plain rows, which come with `balances`, and a panel with `column_terms`.
  void (*multiply_panel)(const PanelProduct& product);
};

}  // namespace ortolan::mlas
