#include "base/copy/walk.h"

#include <algorithm>
#include <limits>

#include "base/threads/parallel.h"

namespace ortolan {
namespace {

constexpr int64_t kNoLimit = std::numeric_limits<int64_t>::max();

int64_t PartCount(int64_t size, int64_t part) { return (size + part - 1) / part; }

void Advance(Walk::Offsets& offsets, const Walk::Axis& axis, int64_t steps) {
  for (size_t operand = 0; operand < offsets.size(); ++operand) {
    offsets[operand] += axis.strides[operand] * steps;
  }
}

bool Continues(const Walk::Axis& outer, const Walk::Axis& inner) {
  Walk::Offsets after_inner = {};
  Advance(after_inner, inner, inner.size);
  return after_inner == outer.strides;
}

}  // namespace

Walk::Walk(const Extents& shape, const AxisOrder& order, std::span<const Extents> strides) {
  absl::InlinedVector<Axis, 4> axes;
  for (size_t position = order.size(); position-- > 0;) {
    Axis axis{.size = shape[order[position]]};
    if (axis.size == 1) continue;

    for (size_t operand = 0; operand < strides.size(); ++operand) {
      axis.strides[operand] = strides[operand][order[position]];
    }
    if (!axes.empty() && Continues(axis, axes.back())) {
      axes.back().size *= axis.size;
    } else {
      axes.push_back(axis);
    }
  }

  // A single element counts as contiguous.
  columns_.strides.fill(1);
  if (!axes.empty()) columns_ = axes[0];
  if (axes.size() > 1) rows_ = axes[1];
  if (axes.size() > 2) outer_.assign(axes.begin() + 2, axes.end());
  LimitTiles(kNoLimit, kNoLimit);
}

int64_t Walk::size() const {
  int64_t count = rows_.size * columns_.size;
  for (const Axis& axis : outer_) count *= axis.size;
  return count;
}

bool Walk::ChooseRowsContiguousIn(size_t operand) {
  for (Axis& axis : outer_) {
    if (rows_.strides[operand] != 1 && axis.strides[operand] == 1) std::swap(axis, rows_);
  }
  LimitTiles(kNoLimit, kNoLimit);
  return rows_.strides[operand] == 1;
}

void Walk::LimitTiles(int64_t rows, int64_t columns) {
  tile_rows_ = std::max<int64_t>(std::min(rows, rows_.size), 1);
  tile_columns_ = std::max<int64_t>(std::min(columns, columns_.size), 1);

  tile_count_ = PartCount(rows_.size, tile_rows_) * PartCount(columns_.size, tile_columns_);
  for (const Axis& axis : outer_) tile_count_ *= axis.size;
}

void Walk::LimitTiles(int64_t elements) {
  LimitTiles(elements / std::max<int64_t>(columns_.size, 1), elements);
}

void Walk::Visit(int64_t begin, int64_t end, mlas::FunctionRef<void(const Tile&)> body) const {
  if (begin >= end) return;
  if (tile_count_ == 1) return body({.rows = tile_rows_, .columns = tile_columns_});

  const int64_t tiles_across = PartCount(columns_.size, tile_columns_);
  const int64_t tiles_down = PartCount(rows_.size, tile_rows_);
  int64_t column = begin % tiles_across * tile_columns_;
  int64_t row = begin / tiles_across % tiles_down * tile_rows_;

  // `corner` follows the outer axes, whose positions count like the digits of a number.
  Offsets corner = {};
  int64_t positions[kMaxRank];
  int64_t rest = begin / tiles_across / tiles_down;
  for (size_t axis = 0; axis < outer_.size(); ++axis) {
    positions[axis] = rest % outer_[axis].size;
    rest /= outer_[axis].size;
    Advance(corner, outer_[axis], positions[axis]);
  }

  for (int64_t index = begin; index < end; ++index) {
    Tile tile = {corner, std::min(tile_rows_, rows_.size - row),
                 std::min(tile_columns_, columns_.size - column)};
    if (row > 0) Advance(tile.offsets, rows_, row);
    if (column > 0) Advance(tile.offsets, columns_, column);
    body(tile);

    column += tile_columns_;
    if (column < columns_.size) continue;
    column = 0;

    row += tile_rows_;
    if (row < rows_.size) continue;
    row = 0;

    for (size_t axis = 0; axis < outer_.size(); ++axis) {
      Advance(corner, outer_[axis], 1);
      if (++positions[axis] < outer_[axis].size) break;
      Advance(corner, outer_[axis], -outer_[axis].size);
      positions[axis] = 0;
    }
  }
}

void Walk::Run(mlas::Workers& workers, int64_t cost,
               mlas::FunctionRef<void(const Tile&, int worker)> body) const {
  if (tile_count_ == 1) return body({.rows = tile_rows_, .columns = tile_columns_}, 0);

  ParallelRanges(workers, tile_count_, cost * tile_rows_ * tile_columns_,
                 [&](int64_t begin, int64_t end, int worker) {
                   Visit(begin, end, [&](const Tile& tile) { body(tile, worker); });
                 });
}

}  // namespace ortolan
