// How Winograd's method cuts an output into tiles of m x m pixels. A dilated filter is an undilated
// one over each of the image's interleaved subgrids.

#pragma once

#include <algorithm>
#include <cstdint>

#include "mlas/conv/geometry.h"

namespace ortolan::mlas {

inline size_t TilesAlong(const ConvAxis& axis, size_t m) {
  if (axis.output == 0) return 0;

  // Tiles come in groups of `dilation`, of which the last may lose some to the edge.
  const size_t span = m * axis.dilation;
  const size_t whole_groups = (axis.output - 1) / span;
  return whole_groups * axis.dilation + std::min(axis.dilation, axis.output - whole_groups * span);
}

inline size_t WinogradTileCount(const ConvShape& shape, size_t m) {
  return shape.batch * TilesAlong(shape.y, m) * TilesAlong(shape.x, m);
}

// A tile's extent along one axis. Steps to the next tile without dividing, since the transform of a
// tile with few channels takes no longer than a few divisions.
class TileSide {
 public:
  TileSide(const ConvAxis& axis, size_t m, size_t index)
      : axis_(axis), m_(m), subgrid_(index % axis.dilation) {
    MoveTo(index / axis.dilation * m * axis.dilation + subgrid_);
  }

  size_t first() const { return first_; }
  size_t outputs() const { return outputs_; }
  uint32_t inside() const { return inside_; }

  // After the last tile, returns false and starts over.
  bool Advance() {
    size_t next = first_ + 1;
    if (++subgrid_ == axis_.dilation) {
      subgrid_ = 0;
      next += (m_ - 1) * axis_.dilation;
    }

    const bool exists = next < axis_.output;
    if (!exists) subgrid_ = 0;
    MoveTo(exists ? next : 0);
    return exists;
  }

 private:
  void MoveTo(size_t first) {
    first_ = first;
    outputs_ = m_;
    while (first + (outputs_ - 1) * axis_.dilation >= axis_.output) --outputs_;

    // Inputs that only missing outputs need are left out, lest a NaN there spread.
    const size_t inputs = outputs_ + 2;
    inside_ = (1U << inputs) - 1;
    if (axis_.Contains(axis_.Source(first, 0)) && axis_.Contains(axis_.Source(first, inputs - 1))) {
      return;
    }
    for (size_t i = 0; i < inputs; ++i) {
      if (!axis_.Contains(axis_.Source(first, i))) inside_ &= ~(1U << i);
    }
  }

  const ConvAxis& axis_;
  size_t m_;
  size_t subgrid_;
  size_t first_;
  size_t outputs_;
  uint32_t inside_;
};

struct TilePlace {
  void Advance() {
    if (!x.Advance() && !y.Advance()) ++image;
  }

  size_t image;
  TileSide y;
  TileSide x;
};

}  // namespace ortolan::mlas
