// A tensor as the lines along some of its axes, which reductions, softmax and normalizations work
// on. Whatever the rank and layout, they see three dimensions.
#pragma once

#include <cstdint>

#include "execute/operator.h"

namespace ortolan::cpu {

// The tensor is packed as [outer, size, inner], and a line runs along the middle. So lines are
// rows if `inner` is 1, and else columns. One number for each line is packed as [outer, inner].
struct Lines {
  int64_t count() const { return outer * inner; }

  // The position of a line's first element.
  int64_t start(int64_t line) const { return line / inner * size * inner + line % inner; }

  int64_t outer = 1;
  int64_t size = 1;
  int64_t inner = 1;

  AxisOrder order;
  Placement whole;     // The tensor.
  Placement per_line;  // One number for each line: the axes of the lines have size 1.
};

// So few columns would fill a sliver of a vector, and so many rows make up for turning them.
inline constexpr int64_t kFewColumns = 6;
inline constexpr int64_t kManyRows = 32;

// Reads input 0 as `type`, in the order that it has unless that keeps `axes` apart, or leaves too
// little side by side for a kernel that `wants_vectors`.
Lines ReadLines(Binding& binding, ElementType type, const Extents& axes, bool wants_vectors = true);

// Reads input 0 with `axes` innermost and in the order given, so that lines are rows.
Lines ReadRows(Binding& binding, ElementType type, const Extents& axes);

// Writes an output of the input's shape in the same way, and lets it take the input's memory.
void WriteLikeInput(Binding& binding, const Lines& lines);

// Writes an output of one element for each line, with or without the axes of the lines.
void WritePerLine(Binding& binding, int output, const Lines& lines, const Extents& axes);

// The axes from `first` up to `end`.
Extents AxisRange(int first, int end);

// The shape with `axes` of size 1, or without them.
Shape ReducedShape(const Shape& shape, const Extents& axes, bool keeps_axes = true);

// A few neighbouring lines, as a matrix that starts `offset` elements into the tensor.
struct LineBlock {
  int64_t first_line;
  int64_t line_count;
  int64_t offset;
};

// Visits all lines, on several workers if it pays. `cost` is as in ParallelRanges, per element.
// A block of columns has at most `most_columns`, and one value of the outer index.
inline constexpr int64_t kMostColumns = 128;
void ForEachLineBlock(mlas::Workers& workers, const Lines& lines, int64_t cost,
                      mlas::FunctionRef<void(const LineBlock&)> body,
                      int64_t most_columns = kMostColumns);

}  // namespace ortolan::cpu
