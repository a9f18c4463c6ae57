// Cuts a product into blocks that fit the caches and keep the workers busy. Shared by matrix
// products and convolutions.

#pragma once

#include <cstddef>

#include "mlas/gemm.h"

namespace ortolan::mlas {

inline constexpr size_t kCacheLineBytes = 64;

// Moving one value through memory takes about as long as this many multiply-adds.
inline constexpr size_t kWorkPerValueMoved = 8;

constexpr size_t DivideUp(size_t value, size_t divisor) { return (value + divisor - 1) / divisor; }
constexpr size_t RoundUp(size_t value, size_t unit) { return DivideUp(value, unit) * unit; }

struct Range {
  size_t begin = 0;
  size_t end = 0;

  size_t size() const { return end - begin; }
};

// Part `index` of `total` items that are cut, at multiples of `unit`, into `parts` near-equal
// parts.
Range EvenPart(size_t total, size_t parts, size_t index, size_t unit = 1);

// How many tasks to make of work that takes about as long as `multiply_adds` in a matrix product.
size_t TaskCount(size_t multiply_adds, int workers);

// A grid of blocks over the output of a product, one for each task.
class BlockGrid {
 public:
  struct Block {
    Range rows;
    Range columns;
    size_t next_column;  // Where the following task starts, for prefetching.
  };

  // Makes about `tasks` blocks, or more where the cache or an even share for `workers` needs them.
  BlockGrid(const GemmKernels& kernels, size_t rows, size_t depth, size_t columns, size_t tasks,
            int workers = 1);

  // No block is taller than this, whatever the depth and the number of tasks.
  static constexpr size_t kMostRows = 256;

  // Every block streams the weights again, and with fewer rows than this that starts to show.
  static constexpr size_t kLeastRows = 48;

  size_t size() const { return row_parts_ * column_parts_; }
  Block operator[](size_t task) const;

 private:
  size_t rows_;
  size_t columns_;
  size_t row_unit_;
  size_t column_unit_;
  size_t workers_;
  bool by_rows_;
  size_t row_parts_;
  size_t column_parts_;
};

// Multiplies some rows by the block's columns of `right`, one cache-sized piece of a panel at a
// time. `rows` gives the left operand, and the output and epilogue as they are for column 0. A
// `next_column` past the last one prefetches whatever follows the matrix, usually the next weights.
void MultiplyBlock(const GemmKernels& kernels, const PanelProduct& rows, const PackedMatrix& right,
                   Range columns, size_t next_column, float* widening = nullptr);

// The most values in such a piece, which is the size of `widening` for float16 weights.
size_t MostPieceFloats(const GemmKernels& kernels);

// Multiply, for callers that cut a product up themselves: a single row rounds as it would among
// others.
void MultiplyInBlocks(const Gemm& gemm, Workers& workers);

// The epilogue of the part of an output whose corner is at `row` and `column`.
inline Epilogue EpilogueAt(const Epilogue& whole, size_t row, size_t column) {
  return {
      whole.bias != nullptr ? whole.bias + column : nullptr,
      whole.residual != nullptr ? whole.residual + row * whole.residual_stride + column : nullptr,
      whole.residual_stride, whole.activation};
}

}  // namespace ortolan::mlas
