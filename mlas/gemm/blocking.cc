#include "mlas/gemm/blocking.h"

#include <algorithm>

#include "mlas/gemm/converted.h"
#include "mlas/vector/conversions.h"

namespace ortolan::mlas {
namespace {

// With this many rows, prefetching hides the time that weights take to come from memory.
constexpr size_t kLeastRowsOfAWorker = 24;

// Weights are prefetched, and values from another core's cache are not. Between two distant cores,
// one such value measured as costly as this many weights.
constexpr size_t kWeightsPerSharedValue = 6;

// With this many pieces for each worker, one more for some of them hardly matters.
constexpr size_t kPiecesThatHideImbalance = 16;

// A little over the block is better than two halves.
size_t MostDepth(size_t block) { return block + block / 4; }

// A cut through the depth of a product: whole segments, or a part of one.
struct DepthSlice {
  Range segments;
  Range depth;
};

// The slices depend on the shape of the weights alone, and so does the rounding of the result.
class DepthSlices {
 public:
  DepthSlices(const PanelProduct& product, size_t block)
      : segments_(product.segments), depth_(product.depth) {
    const size_t most = MostDepth(block);
    if (depth_ > most) {
      cuts_per_segment_ = DivideUp(depth_, block);
      count_ = segments_ * cuts_per_segment_;
    } else if (segments_ * depth_ > most) {
      count_ = DivideUp(segments_, most / depth_);
    }
  }

  size_t size() const { return count_; }

  DepthSlice operator[](size_t index) const {
    if (cuts_per_segment_ == 1) {
      return {EvenPart(segments_, count_, index), {0, depth_}};
    }

    constexpr size_t kCacheLineFloats = kCacheLineBytes / sizeof(float);
    const size_t segment = index / cuts_per_segment_;
    return {{segment, segment + 1},
            EvenPart(depth_, cuts_per_segment_, index % cuts_per_segment_, kCacheLineFloats)};
  }

 private:
  size_t segments_;
  size_t depth_;
  size_t cuts_per_segment_ = 1;
  size_t count_ = 1;
};

// The rows of `whole`, cut to one slice.
PanelProduct SliceOf(const PanelProduct& whole, const DepthSlice& slice, bool first, bool last) {
  PanelProduct part = whole;
  part.segments = slice.segments.size();
  part.depth = slice.depth.size();
  part.row_offset += slice.depth.begin;
  if (whole.row_pointers != nullptr) {
    part.row_pointers += slice.segments.begin * whole.left_stride;
  }

  part.epilogue = EpilogueOfSlice(whole, first, last);
  return part;
}

// `piece` and `next` are positions in the packed matrix.
void AimAtPiece(const PackedMatrix& right, Range piece, Range next, float* widening,
                PanelProduct& product) {
  product.panel = WeightAt(right, piece.begin);
  product.prefetch = WeightAt(right, next.begin);
  product.prefetch_bytes = next.size() * sizeof(float);
  if (right.arithmetic == Arithmetic::kPlain) return;

  ActiveKernels().conversions->from_float16(static_cast<const uint16_t*>(product.panel), widening,
                                            piece.size());
  product.panel = widening;
  product.prefetch_bytes /= 2;
}

// A slice of the rows stays in L2 while the panels pass through it.
size_t MostRowsOf(size_t bytes) {
  return std::min(Level2CacheBytes() * 2 / 5 / std::max<size_t>(bytes, 1), BlockGrid::kMostRows);
}

}  // namespace

BlockLimits LimitsOf(Arithmetic arithmetic, size_t depth) {
  if (const ConvertingKernels* kernels = KernelsFor(arithmetic)) {
    return {kernels->tile_rows, kernels->panel_width,
            MostRowsOf(std::min(depth, kernels->most_depth) * kernels->weight_bytes)};
  }

  const GemmKernels& kernels = *ActiveKernels().gemm;
  return {kernels.tile_rows, kernels.panel_width,
          MostRowsOf(std::min(depth, kernels.depth_block) * sizeof(float))};
}

BlockGrid::BlockGrid(const BlockLimits& limits, size_t rows, size_t depth, size_t columns,
                     size_t tasks, int workers)
    : rows_(rows),
      columns_(columns),
      row_unit_(limits.tile_rows),
      column_unit_(limits.panel_width),
      workers_(workers) {
  const size_t tiles = DivideUp(rows, row_unit_);
  row_parts_ = DivideUp(tiles, limits.most_rows / row_unit_);

  if (workers_ > 2 && tasks > 2 && rows < kLeastRows * std::min(tasks, workers_)) {
    CutBothWays(tasks);
    return;
  }

  // A worker that keeps the same rows from layer to layer finds its input in its own cache. Only
  // for few rows or many weights is it cheaper to share the rows, and divide the weights.
  const size_t panels = DivideUp(columns, column_unit_);
  by_rows_ =
      rows >= columns || (rows / workers_ >= kLeastRowsOfAWorker &&
                          depth * columns <= kWeightsPerSharedValue * rows * (depth + columns));
  if (by_rows_) {
    const size_t wanted =
        std::max(row_parts_, std::min(tasks, rows / kLeastRows / workers_ * workers_));
    row_parts_ = std::min(RoundUp(wanted, std::min(tasks, workers_)), tiles);
  }
  column_parts_ = std::min(DivideUp(tasks, row_parts_), panels);
  row_parts_ = std::max(row_parts_, std::min(tasks / column_parts_, tiles));

  // Five panels do not divide between two workers, but ten halves do.
  const auto is_uneven = [&] {
    const size_t pieces = row_parts_ * (column_parts_ == 1 ? 1 : panels);
    return pieces % workers_ != 0 && pieces < kPiecesThatHideImbalance * workers_;
  };
  while (tasks >= workers_ && row_parts_ < tiles && is_uneven()) ++row_parts_;
}

// Many workers, and too few rows to give each its own. A block fetches all its rows and all its
// weights, so blocks are as few as keep the workers busy, and about square.
void BlockGrid::CutBothWays(size_t tasks) {
  // In multiply-adds, for each step of the depth: to fetch and convert a row, and to fetch a
  // weight.
  constexpr size_t kRowCost = 16;
  constexpr size_t kColumnCost = 8;

  const size_t tiles = DivideUp(rows_, row_unit_);
  const size_t panels = DivideUp(columns_, column_unit_);
  const size_t team = std::min(tasks, workers_);
  const size_t least_row_parts = row_parts_;
  const size_t rounds = DivideUp(least_row_parts, team);

  size_t least = SIZE_MAX;
  for (size_t parts = least_row_parts; parts <= std::min(tiles, rounds * team); ++parts) {
    const size_t panels_each = DivideUp(panels, rounds * team / parts);
    const size_t height = DivideUp(tiles, parts) * row_unit_;
    const size_t width = panels_each * column_unit_;
    const size_t cost = height * width + height * kRowCost + width * kColumnCost;
    if (cost < least) {
      least = cost;
      row_parts_ = parts;
      column_parts_ = DivideUp(panels, panels_each);
    }
    if (width * kColumnCost > least) break;
  }

  // Wide blocks lose little by being halved, and then stealing can even out the workers' speeds.
  constexpr size_t kWideColumns = 16 * kRowCost;
  while (2 * size() <= tasks && columns_ >= 2 * column_parts_ * kWideColumns) column_parts_ *= 2;
}

BlockGrid::Block BlockGrid::operator[](size_t task) const {
  // Neighbouring tasks share a worker.
  const auto columns_of = [&](size_t index) {
    const size_t part = by_rows_ ? index % column_parts_ : index / row_parts_;
    return EvenPart(columns_, column_parts_, part, column_unit_);
  };

  const bool ends_share = (task + 1) * workers_ % size() == 0;
  return {RowsOfPart(RowPartOf(task)), columns_of(task),
          ends_share ? columns_ : columns_of(task + 1).begin};
}

size_t PanelWidth(const GemmKernels& kernels, size_t columns, size_t first_column) {
  return RoundUp(std::min(columns - first_column, kernels.panel_width), kernels.lanes);
}

size_t MostPieceDepth(const GemmKernels& kernels) { return MostDepth(kernels.depth_block); }

PanelProduct RowsOf(const PanelProduct& whole, Range rows) {
  PanelProduct part = whole;
  part.rows = rows.size();
  if (whole.row_pointers != nullptr) {
    part.row_pointers += rows.begin;
  } else {
    part.left += rows.begin * whole.left_stride;
    part.converted_rows += rows.begin * whole.converted_stride;
  }
  part.output += rows.begin * whole.output_stride;
  part.epilogue = EpilogueAt(whole.epilogue, rows.begin, 0);
  return part;
}

void MultiplyBlock(const PanelProduct& rows, const PackedMatrix& right, Range columns,
                   size_t next_column, float* scratch) {
  const Range all = {0, rows.rows};
  MultiplyRuns(rows, {&all, 1}, right, columns, next_column, scratch);
}

void SharePrefetch(PanelProduct& product, size_t index, size_t count) {
  if (count == 1) return;
  product.prefetch_bytes = DivideUp(product.prefetch_bytes, count);
  product.prefetch =
      static_cast<const std::byte*>(product.prefetch) + index * product.prefetch_bytes;
}

void MultiplyRuns(const PanelProduct& rows, Runs runs, const PackedMatrix& right, Range columns,
                  size_t next_column, float* scratch) {
  if (right.arithmetic > Arithmetic::kStoredHalves) {
    return ConvertedMatrix(right).MultiplyRuns(rows, runs, columns, next_column, scratch);
  }

  const GemmKernels& kernels = *ActiveKernels().gemm;
  const DepthSlices slices(rows, kernels.depth_block);

  const size_t padded_columns = RoundUp(right.columns, kernels.lanes);
  const auto locate = [&](const DepthSlice& slice, size_t column) {
    const size_t start = column < right.columns ? column : padded_columns;
    const size_t width =
        std::min(padded_columns - (column < right.columns ? column : 0), kernels.panel_width);
    const size_t first =
        start * right.depth + (slice.segments.begin * rows.depth + slice.depth.begin) * width;
    return Range{first, first + slice.segments.size() * slice.depth.size() * width};
  };

  for (size_t index = 0; index < slices.size(); ++index) {
    const bool last = index + 1 == slices.size();
    const DepthSlice slice = slices[index];
    const PanelProduct sliced = SliceOf(rows, slice, index == 0, last);

    for (size_t column = columns.begin; column < columns.end; column += kernels.panel_width) {
      const Range next = column + kernels.panel_width < columns.end
                             ? locate(slice, column + kernels.panel_width)
                         : last ? locate(slices[0], next_column)
                                : locate(slices[index + 1], columns.begin);

      PanelProduct part = sliced;
      part.columns = std::min(columns.end - column, kernels.panel_width);
      part.output += column;
      part.epilogue = EpilogueAt(sliced.epilogue, 0, column);
      AimAtPiece(right, locate(slice, column), next, scratch, part);
      for (size_t run = 0; run < runs.size(); ++run) {
        PanelProduct product = RowsOf(part, runs[run]);
        SharePrefetch(product, run, runs.size());
        kernels.multiply_panel(product);
      }
    }
  }
}

}  // namespace ortolan::mlas
