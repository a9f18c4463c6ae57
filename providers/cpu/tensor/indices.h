// The two ways in which a tensor of indices (input 1) addresses data (input 0). Each serves a
// Gather and the Scatter that undoes it.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "base/copy/walk.h"
#include "cpu/tensor/element_copies.h"

namespace ortolan::cpu {

// Each entry addresses one element: the one at its own coordinates, but for one axis, on which the
// entry gives the coordinate.
class ElementIndices {
 public:
  static void Check(const ShapeRule& rule, int axis);

  ElementIndices(Binding& binding, int axis, const Extents& data_strides);

  // Calls visit(entry, offset) for each entry, counted in row-major order, with the offset of its
  // element. Several threads may do so at once.
  template <typename Visit>
  void ForEach(const Frame& frame, const Visit& visit) const {
    walk_.Run(frame.workers(), kCostPerEntry, [&](const Walk::Tile& tile, int) {
      const Walk::Offsets steps = walk_.columns().strides;
      const int64_t columns = tile.columns;
      const int64_t axis_stride = axis_stride_;

      for (int64_t row = 0; row < tile.rows; ++row) {
        const auto start = [&](Operand operand) {
          return tile.offsets[operand] + row * walk_.rows().strides[operand];
        };
        const int64_t* indices = frame.input<int64_t>(1) + start(kIndices);
        const int64_t first_entry = start(kEntries);
        const int64_t first_offset = start(kData);

        for (int64_t column = 0; column < columns; ++column) {
          const int64_t position = range_.Position(indices[column * steps[kIndices]]);
          visit(first_entry + column,
                first_offset + column * steps[kData] + position * axis_stride);
        }
      }
    });
  }

 private:
  enum Operand : uint8_t { kData, kIndices, kEntries };
  static constexpr int64_t kCostPerEntry = 8;

  static Walk PlanWalk(Binding& binding, int axis, Extents data_strides);

  IndexRange range_;
  int64_t axis_stride_;
  Walk walk_;
};

// Each row of the indices is a tuple of leading coordinates, after those of the batch axes that
// data and indices share. It addresses a slice of the row-major data.
class IndexTuples {
 public:
  // The shape of all addressed slices together; nothing if the length of a tuple is unknown.
  static std::optional<Shape> SlicesShape(const ShapeRule& rule, int64_t batch_rank);

  IndexTuples(Binding& binding, int batch_rank);

  int64_t slice_size() const { return slice_size_; }

  // For each tuple, the number of slices before its own.
  std::span<const int64_t> Positions(const Frame& frame) const;

 private:
  std::vector<IndexRange> ranges_;
  int64_t batches_;
  int64_t tuples_per_batch_;
  int64_t slice_size_;
  Scratch positions_;
};

}  // namespace ortolan::cpu
