// Convolution as a matrix product with one row for each output pixel: the driver that floats and
// integers share. It cuts the product into tasks, and says where in the input each part of a row
// lies. What to do with that differs: the float kernels follow pointers, and bytes are gathered.

#pragma once

#include <algorithm>
#include <cstddef>

#include "mlas/conv/geometry.h"
#include "mlas/gemm/blocking.h"
#include "mlas/runtime/workers.h"

namespace ortolan::mlas {

// Whether the input already is the matrix: one tap, and every pixel at the same distance.
bool IsPlainMatrix(const ConvShape& shape, const ImageStrides& strides);

// Whether the taps of a filter row are adjacent in the input, wherever they are not padding.
bool TapsFormRuns(const ConvShape& shape, const ImageStrides& strides);

// Whether they are, and none of them is ever padding.
bool TapsAreAdjacent(const ConvShape& shape, const ImageStrides& strides);

// One segment of some neighbouring rows.
struct RowSpan {
  size_t segment;
  Range rows;        // Counted from the first that was asked for.
  Range taps;        // Those of the segment that are not padding.
  ptrdiff_t offset;  // Of the first such tap of the first row, in the input.
};

// A row consists of segments, each a run of adjacent taps: one tap, or a whole row of the filter.
class ConvRows {
 public:
  ConvRows(const ConvShape& shape, const ImageStrides& strides, bool joins_taps)
      : shape_(shape), strides_(strides), run_taps_(joins_taps ? shape.x.kernel : 1) {}

  size_t run_taps() const { return run_taps_; }
  size_t segments() const { return shape_.taps() / run_taps_; }
  size_t segment_depth() const { return run_taps_ * shape_.group_inputs; }

  // From one row of a span to the next, in the input.
  ptrdiff_t step() const { return static_cast<ptrdiff_t>(shape_.x.stride) * strides_.x; }

  // Calls `visit(const RowSpan&)` with spans that cover every segment of these pixels' rows once.
  template <typename Visit>
  void ForEachSpan(Range pixels, const Visit& visit) const {
    const size_t width = shape_.x.output;
    for (size_t pixel = pixels.begin; pixel < pixels.end;) {
      const size_t x = pixel % width;
      const Range xs = {x, std::min(width, x + pixels.end - pixel)};
      const OutputLine line(shape_, pixel / width);

      size_t segment = 0;
      for (size_t tap_z = 0; tap_z < shape_.z.kernel; ++tap_z) {
        for (size_t tap_y = 0; tap_y < shape_.y.kernel; ++tap_y) {
          const ptrdiff_t source = line.Source(shape_, strides_, tap_z, tap_y);
          for (size_t tap = 0; tap < shape_.x.kernel; tap += run_taps_) {
            VisitSegment(segment++, pixel - pixels.begin, xs, source, tap, visit);
          }
        }
      }
      pixel += xs.size();
    }
  }

  // Fills a table of [segment][pixel] with where each segment starts, or with `zeros` for padding.
  // No segment may be partly padding.
  PanelProduct Point(Range pixels, const float* input, const float* zeros,
                     const float** table) const;

 private:
  // The pixels `xs` of one line have the rows from `first_row` on.
  template <typename Visit>
  void VisitSegment(size_t segment, size_t first_row, Range xs, ptrdiff_t line, size_t tap,
                    const Visit& visit) const {
    if (line == OutputLine::kPadding) {
      return visit(RowSpan{segment, {first_row, first_row + xs.size()}, {}, 0});
    }

    const ConvAxis& axis = shape_.x;
    const auto run = static_cast<ptrdiff_t>(run_taps_);
    const auto is_cut = [&](size_t x) {
      return !axis.Contains(axis.Source(x, tap)) || !axis.Contains(axis.Source(x, tap) + run - 1);
    };
    const auto visit_from = [&](size_t x, size_t count) {
      const ptrdiff_t source = axis.Source(x, tap);
      const ptrdiff_t begin = std::clamp<ptrdiff_t>(-source, 0, run);
      const ptrdiff_t end = std::clamp(static_cast<ptrdiff_t>(axis.input) - source, begin, run);
      const size_t row = first_row + x - xs.begin;
      visit(RowSpan{segment,
                    {row, row + count},
                    {static_cast<size_t>(begin), static_cast<size_t>(end)},
                    line + (source + begin) * strides_.x});
    };

    Range whole = xs;
    while (whole.size() != 0 && is_cut(whole.begin)) visit_from(whole.begin++, 1);
    while (whole.size() != 0 && is_cut(whole.end - 1)) visit_from(--whole.end, 1);
    if (whole.size() != 0) visit_from(whole.begin, whole.size());
  }

  const ConvShape& shape_;
  ImageStrides strides_;
  size_t run_taps_;
};

// A block's rows are pixels, and its columns are output channels within each of the groups.
using ConvBlockTask = FunctionRef<void(const BlockGrid::Block& block, Range groups, int worker)>;

// Covers the output with about `tasks` blocks, or as many more as the limits need.
void ForEachConvBlock(const ConvShape& shape, const BlockLimits& limits, size_t tasks,
                      Workers& workers, ConvBlockTask multiply);

}  // namespace ortolan::mlas
