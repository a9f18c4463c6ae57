// Visits several strided tensors in step. Copies and elementwise passes use it, and so see only
// tiles of two dimensions, whatever the rank and layout.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "absl/container/inlined_vector.h"
#include "base/extents.h"
#include "mlas/runtime/workers.h"

namespace ortolan {

class Walk {
 public:
  static constexpr size_t kMostOperands = 8;

  // One number of elements for each operand.
  using Offsets = std::array<int64_t, kMostOperands>;

  struct Axis {
    int64_t size = 1;
    Offsets strides = {};
  };

  struct Tile {
    Offsets offsets = {};  // Of its first element.
    int64_t rows = 0;
    int64_t columns = 0;
  };

  // Takes the axes in `order`, which may leave some out. Drops those of size 1, and merges
  // neighbours that every operand crosses evenly. The innermost two become the rows and columns.
  Walk(const Extents& shape, const AxisOrder& order, std::span<const Extents> strides);

  const Axis& columns() const { return columns_; }
  const Axis& rows() const { return rows_; }
  int64_t size() const;

  // Makes the rows an axis along which `operand` is contiguous, if there is one but the columns.
  bool ChooseRowsContiguousIn(size_t operand);

  // Tiles span all rows and columns until they are limited.
  void LimitTiles(int64_t rows, int64_t columns);

  // Limits tiles to about `elements`, in whole rows if one fits.
  void LimitTiles(int64_t elements);

  int64_t tile_rows() const { return tile_rows_; }
  int64_t tile_columns() const { return tile_columns_; }
  int64_t tile_count() const { return tile_count_; }

  // Visits the tiles from number `begin` up to `end`, in order.
  void Visit(int64_t begin, int64_t end, mlas::FunctionRef<void(const Tile&)> body) const;
  void Visit(mlas::FunctionRef<void(const Tile&)> body) const { Visit(0, tile_count_, body); }

  // Visits all tiles, on several workers if it pays. `cost` is as in ParallelRanges, per element.
  void Run(mlas::Workers& workers, int64_t cost,
           mlas::FunctionRef<void(const Tile&, int worker)> body) const;

 private:
  Axis columns_;
  Axis rows_;
  absl::InlinedVector<Axis, 2> outer_;  // The innermost first.
  int64_t tile_rows_ = 0;
  int64_t tile_columns_ = 0;
  int64_t tile_count_ = 0;
};

}  // namespace ortolan
