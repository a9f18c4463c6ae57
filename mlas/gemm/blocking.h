// Cuts a product into blocks that fit the caches and keep the workers busy. Shared by matrix
// products and convolutions.

#pragma once

#include <cstddef>
#include <span>

#include "mlas/gemm/gemm.h"
#include "mlas/runtime/tasks.h"

namespace ortolan::mlas {

// The units in which the output of a product may be cut.
struct BlockLimits {
  size_t tile_rows;
  size_t panel_width;
  size_t most_rows;  // Of a block, for the cache's sake. No more than BlockGrid::kMostRows.
};

// Those of a float product.
BlockLimits LimitsOf(Arithmetic arithmetic, size_t depth);

// A grid of blocks over the output of a product, one for each task.
class BlockGrid {
 public:
  struct Block {
    Range rows;
    Range columns;
    size_t next_column;  // Where the following task starts, for prefetching.
  };

  // Makes about `tasks` blocks, or more where the cache or an even share for `workers` needs them.
  BlockGrid(const BlockLimits& limits, size_t rows, size_t depth, size_t columns, size_t tasks,
            int workers = 1);

  // No block is taller than this, whatever the depth and the number of tasks.
  static constexpr size_t kMostRows = 256;

  // Every block streams the weights again, and with fewer rows than this that starts to show.
  static constexpr size_t kLeastRows = 48;

  size_t size() const { return row_parts_ * column_parts_; }
  Block operator[](size_t task) const;

  size_t row_parts() const { return row_parts_; }
  size_t RowPartOf(size_t task) const {
    return by_rows_ ? task / column_parts_ : task % row_parts_;
  }
  Range RowsOfPart(size_t part) const { return EvenPart(rows_, row_parts_, part, row_unit_); }

 private:
  void CutBothWays(size_t tasks);

  size_t rows_;
  size_t columns_;
  size_t row_unit_;
  size_t column_unit_;
  size_t workers_;
  bool by_rows_ = false;
  size_t row_parts_;
  size_t column_parts_ = 1;
};

// Multiplies some rows by the block's columns of `right`, one cache-sized piece of a panel at a
// time. `rows` gives the left operand, and the output and epilogue as they are for column 0. A
// `next_column` past the last one prefetches whatever follows the matrix, usually the next weights.
void MultiplyBlock(const PanelProduct& rows, const PackedMatrix& right, Range columns,
                   size_t next_column, float* scratch = nullptr);

// The same for only some stretches of the rows, which together are a block's worth.
using Runs = std::span<const Range>;
void MultiplyRuns(const PanelProduct& rows, Runs runs, const PackedMatrix& right, Range columns,
                  size_t next_column, float* scratch);

// Gives one of `count` products by the same panel its share of the prefetching.
void SharePrefetch(PanelProduct& product, size_t index, size_t count);

// The width of the panel that starts at `first_column`, in a matrix of that many columns.
size_t PanelWidth(const GemmKernels& kernels, size_t columns, size_t first_column);

// The greatest depth of a piece of a panel.
size_t MostPieceDepth(const GemmKernels& kernels);

// The same product on some of its rows.
PanelProduct RowsOf(const PanelProduct& whole, Range rows);

// Multiply, for callers that cut a product up themselves: a single row rounds as it would among
// others.
void MultiplyInBlocks(const Gemm& gemm, Workers& workers);

// Some columns of a product of at most BlockGrid::kMostRows rows, with that worker's scratch.
void MultiplyColumns(const Gemm& gemm, Range columns, size_t next_column, int worker);

// In a matrix that is not converted.
inline const void* WeightAt(const PackedMatrix& matrix, size_t position) {
  return static_cast<const std::byte*>(matrix.data) +
         position * (matrix.arithmetic == Arithmetic::kPlain ? sizeof(float) : sizeof(uint16_t));
}

// The epilogue of a slice of the depth. Later slices add to what the earlier ones stored, and the
// last one finishes the sum.
inline Epilogue EpilogueOfSlice(const PanelProduct& whole, bool is_first, bool is_last) {
  Epilogue epilogue = whole.epilogue;
  if (!is_first) epilogue = {epilogue.bias, whole.output, whole.output_stride, epilogue.activation};
  if (!is_last) epilogue = {nullptr, epilogue.residual, epilogue.residual_stride, {}};
  return epilogue;
}

// The epilogue of the part of an output whose corner is at `row` and `column`.
inline Epilogue EpilogueAt(const Epilogue& whole, size_t row, size_t column) {
  return {
      whole.bias != nullptr ? whole.bias + column : nullptr,
      whole.residual != nullptr ? whole.residual + row * whole.residual_stride + column : nullptr,
      whole.residual_stride, whole.activation};
}

}  // namespace ortolan::mlas
