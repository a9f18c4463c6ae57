// Products in another arithmetic than plain float32. A matrix that is converted for one consists of
// slices of the depth, each of which stands alone:
//
//   [slice] { table of steps, [panel] piece }
//
// A block of rows is converted a slice at a time, and then meets that slice's pieces. What a row
// becomes depends on that row alone.

#pragma once

#include "mlas/gemm/blocking.h"
#include "mlas/gemm/converted_kernels.h"

namespace ortolan::mlas {

// Null for the arithmetics that convert nothing, and for those that this CPU gains nothing by.
const ConvertingKernels* KernelsFor(Arithmetic arithmetic);

class ConvertedMatrix {
 public:
  // Needs no data to give sizes. The depth may consist of `segments` that are converted apart, as
  // the pixels under a filter are. A slice then takes the same steps of each, with a piece for
  // each.
  explicit ConvertedMatrix(const PackedMatrix& matrix, size_t segments = 1);

  size_t bytes() const { return SliceStart(slices_ - 1) + SliceBytes(slices_ - 1); }
  size_t slices() const { return slices_; }

  // Moves on to a matrix of the same shape, this much further in memory.
  void Advance(size_t bytes) { data_ += bytes; }

  // The weights from some column on, for at least a panel: [depth][stride].
  struct PlainColumns {
    const float* data;
    size_t stride;
  };

  // Writes the matrix.
  void Pack(FunctionRef<PlainColumns(size_t column)> columns_from, void* packed) const;

  // The same from a matrix that is packed plain.
  void Pack(const float* plain, void* packed) const;

  // The memory for one slice of this many rows, and that in which rows are joined from segments.
  size_t RowsBytes(size_t rows) const;
  size_t JoiningBytes() const;

  // A block of rows on its way through one slice. `rows` is as for MultiplyBlock.
  struct Pass {
    const PanelProduct& rows;
    Runs runs;
    size_t slice;
    std::byte* converted;
    float* joining;
  };

  void Convert(const Pass& pass) const;

  // Only some rows of a pass that has one run, counted from its first.
  void Convert(const Pass& pass, Range some) const;

  // Here the output and the epilogue are those of the first of the columns. `upcoming` is the piece
  // to prefetch after the last slice.
  void Multiply(const Pass& pass, Range columns, const void* upcoming) const;

  // What MultiplyRuns does for such a matrix.
  void MultiplyRuns(const PanelProduct& rows, Runs runs, Range columns, size_t next_column,
                    float* scratch) const;

  // The same for one plain row, where the kernels have `multiply_row`.
  void MultiplyRow(const PanelProduct& row, Range columns) const;

  // For a column past the last, whatever follows the matrix.
  const std::byte* Piece(size_t slice, size_t column) const;
  const float* StepsOf(size_t slice) const;
  Range DepthOf(size_t slice) const;

 private:
  size_t SliceBytes(size_t slice) const;
  size_t SliceStart(size_t slice) const { return slice * slice_bytes_; }
  size_t PieceStart(size_t slice, size_t column) const;

  // `place` is that of the first row among those of the pass.
  void ConvertRun(const Pass& pass, Range run, size_t place) const;

  void MultiplyByFitness(const Pass& pass, Range run, const PanelProduct& converted,
                         const bool* are_unfit) const;

  const ConvertingKernels& kernels_;
  const std::byte* data_;
  size_t segments_;
  size_t depth_;  // Of a segment.
  size_t columns_;
  size_t slices_;
  size_t slice_depth_;  // Of all but the last, like the next.
  size_t slice_bytes_;
};

// Calls `visit(rows, is_unfit)` for each stretch of neighbouring rows that take the same kernel.
template <typename Visit>
void ForLikeRows(std::span<const bool> are_unfit, const Visit& visit) {
  for (Range like = {0, 0}; like.end < are_unfit.size();) {
    like.begin = like.end;
    while (like.end < are_unfit.size() && are_unfit[like.end] == are_unfit[like.begin]) ++like.end;
    visit(like, are_unfit[like.begin]);
  }
}

}  // namespace ortolan::mlas
