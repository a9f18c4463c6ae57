// Copies part of a matrix into the layout that the microkernels read: [depth][width], where the
// width is the number of columns rounded up to whole vectors, and the extra columns are zero.

#pragma once

#include "mlas/gemm/gemm_kernels.h"
#include "mlas/kernels/common/shuffle.h"
#include "mlas/kernels/common/vector.h"

namespace ortolan::mlas::MLAS_ISA {

// Gives the place in a panel of each row of the source in turn, reordering a filter's taps.
class PanelRows {
 public:
  PanelRows(const PanelSource& source, float* panel)
      : width_((source.columns + kLanes - 1) / kLanes * kLanes),
        taps_(source.taps),
        tap_stride_(source.depth / source.taps * width_),
        channel_(panel) {}

  MLAS_INLINE float* Next() {
    float* row = channel_ + tap_ * tap_stride_;
    if (++tap_ == taps_) {
      tap_ = 0;
      channel_ += width_;
    }
    return row;
  }

 private:
  size_t width_;
  size_t taps_;
  size_t tap_stride_;
  float* channel_;
  size_t tap_ = 0;
};

inline void PackFromRows(const PanelSource& source, float* panel) {
  const Floats scale = Broadcast(source.scale);
  const size_t columns = source.columns;
  const float* row = source.data;
  PanelRows rows(source, panel);

  for (size_t k = source.depth; k != 0; --k, row += source.depth_stride) {
    float* target = rows.Next();
    for (size_t n = 0; n < columns; n += kLanes) {
      Store(target + n, LoadUpTo(row + n, columns - n) * scale);
    }
  }
}

// Packs the kLanes columns from `column` on, when each column is contiguous in the source.
inline void PackFromColumns(const PanelSource& source, size_t column, float* panel) {
  const Floats scale = Broadcast(source.scale);
  const size_t columns = source.columns - column;
  const size_t depth = source.depth;
  const ptrdiff_t stride = source.column_stride;
  const float* data = source.data + static_cast<ptrdiff_t>(column) * stride;
  PanelRows rows(source, panel + column);

  for (size_t k = 0; k < depth; k += kLanes) {
    Floats square[kLanes];
    MLAS_UNROLL for (size_t n = 0; n < kLanes; ++n) {
      square[n] = n < columns ? LoadUpTo(data + static_cast<ptrdiff_t>(n) * stride + k, depth - k)
                              : Floats{};
    }
    TransposeSquare(square);
    MLAS_UNROLL for (size_t i = 0; i < kLanes; ++i) {
      if (k + i < depth) Store(rows.Next(), square[i] * scale);
    }
  }
}

inline void PackFromAnyStrides(const PanelSource& source, float* panel) {
  const auto columns = static_cast<ptrdiff_t>(source.columns);
  const float* row = source.data;
  PanelRows rows(source, panel);

  for (size_t k = source.depth; k != 0; --k, row += source.depth_stride) {
    float* target = rows.Next();
    Store(target + (columns - 1) / kLanes * kLanes, Floats{});
    for (ptrdiff_t n = 0; n < columns; ++n) {
      target[n] = row[n * source.column_stride] * source.scale;
    }
  }
}

inline void PackPanel(const PanelSource& source, float* panel) {
  if (source.column_stride == 1) {
    PackFromRows(source, panel);
  } else if (source.depth_stride == 1) {
    for (size_t column = 0; column < source.columns; column += kLanes) {
      PackFromColumns(source, column, panel);
    }
  } else {
    PackFromAnyStrides(source, panel);
  }
}

}  // namespace ortolan::mlas::MLAS_ISA
