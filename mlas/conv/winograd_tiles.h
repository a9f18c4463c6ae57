// How Winograd's method cuts an output into tiles, and a filter into pieces. A dilated filter is an
// undilated one over each of the image's interleaved subgrids.

#pragma once

#include <algorithm>
#include <cstdint>

#include "mlas/conv/conv.h"
#include "mlas/runtime/tasks.h"

namespace ortolan::mlas {

// One axis of a convolution under a form.
struct TiledAxis : ConvAxis {
  size_t piece_taps() const { return tile_outputs == 1 ? 1 : 3; }
  size_t pieces() const { return DivideUp(kernel, piece_taps()); }
  size_t points() const { return tile_outputs + piece_taps() - 1; }
  size_t TapsOf(size_t piece) const {
    return std::min(kernel - piece * piece_taps(), piece_taps());
  }

  // Tiles come in groups, one for each subgrid, of which the last may lose some to the edge.
  size_t tiles() const {
    if (output == 0) return 0;

    const size_t span = tile_outputs * dilation;
    const size_t whole_groups = (output - 1) / span;
    return whole_groups * dilation + std::min(dilation, output - whole_groups * span);
  }

  size_t tile_outputs;
  ptrdiff_t input_stride;
  size_t pixel_stride;  // In the output.
  size_t tap_stride;    // In the filter.
};

// The axes by their part in a tile: one that it does not extend along, its rows, and its columns.
struct Tiling {
  Tiling(const ConvShape& shape, WinogradForm form, const ImageStrides& strides = {})
      : layers{shape.z, form.z, strides.z, shape.y.output * shape.x.output,
               shape.y.kernel * shape.x.kernel},
        rows{shape.y, form.y, strides.y, shape.x.output, shape.x.kernel},
        columns{shape.x, form.x, strides.x, 1, 1} {
    if (form.z > 1) std::swap(layers, rows);
    if (form.x == 1) std::swap(rows, columns);
  }

  size_t points() const { return rows.points() * columns.points(); }
  size_t pieces() const { return layers.pieces() * rows.pieces() * columns.pieces(); }
  size_t image_tiles() const { return layers.tiles() * rows.tiles() * columns.tiles(); }

  // Calls `visit(layer, row, column)` with the place of each piece of the filter, in order.
  template <typename Visit>
  void ForEachPiece(const Visit& visit) const {
    const size_t row_pieces = rows.pieces();
    const size_t column_pieces = columns.pieces();
    for (size_t layer = 0; layer < layers.kernel; ++layer) {
      for (size_t row = 0; row < row_pieces; ++row) {
        for (size_t column = 0; column < column_pieces; ++column) visit(layer, row, column);
      }
    }
  }

  TiledAxis layers;
  TiledAxis rows;
  TiledAxis columns;
};

// A tile's extent along one axis. Steps to the next tile without dividing, since the transform of a
// tile with few channels takes no longer than a few divisions.
class TileSide {
 public:
  TileSide(const TiledAxis& axis, size_t index) : axis_(axis), subgrid_(index % axis.dilation) {
    MoveTo(index / axis.dilation * axis.tile_outputs * axis.dilation + subgrid_);
  }

  size_t first() const { return first_; }
  size_t outputs() const { return outputs_; }

  // Whether it has all its outputs, and reads no padding.
  bool is_inner() const { return is_inner_; }

  // Where its inputs and outputs start.
  ptrdiff_t input_offset() const { return axis_.Source(first_, 0) * axis_.input_stride; }
  size_t pixel() const { return first_ * axis_.pixel_stride; }

  // A bit for each input under a piece that is not padding. Those that only missing outputs or taps
  // need are left out, lest a NaN there spread.
  uint16_t Inside(size_t piece) const {
    const size_t inputs = outputs_ + axis_.TapsOf(piece) - 1;
    unsigned inside = (1U << inputs) - 1;
    for (size_t i = 0; !is_inner_ && i < inputs; ++i) {
      if (!axis_.Contains(axis_.Source(first_, piece * axis_.piece_taps() + i))) inside ^= 1U << i;
    }
    return inside;
  }

  // After the last tile, returns false and starts over.
  bool Advance() {
    size_t next = first_ + 1;
    if (++subgrid_ == axis_.dilation) {
      subgrid_ = 0;
      next += (axis_.tile_outputs - 1) * axis_.dilation;
    }

    const bool exists = next < axis_.output;
    if (!exists) subgrid_ = 0;
    MoveTo(exists ? next : 0);
    return exists;
  }

 private:
  void MoveTo(size_t first) {
    first_ = first;
    outputs_ = axis_.tile_outputs;
    while (first + (outputs_ - 1) * axis_.dilation >= axis_.output) --outputs_;

    is_inner_ = outputs_ == axis_.tile_outputs && axis_.Contains(axis_.Source(first, 0)) &&
                axis_.Contains(axis_.Source(first, outputs_ + axis_.kernel - 2));
  }

  const TiledAxis& axis_;
  size_t subgrid_;
  size_t first_;
  size_t outputs_;
  bool is_inner_;
};

struct TilePlace {
  TilePlace(const Tiling& tiling, size_t tile)
      : image(tile / tiling.image_tiles()),
        layer(tiling.layers,
              tile / tiling.columns.tiles() / tiling.rows.tiles() % tiling.layers.tiles()),
        rows(tiling.rows, tile / tiling.columns.tiles() % tiling.rows.tiles()),
        columns(tiling.columns, tile % tiling.columns.tiles()) {}

  bool is_inner() const { return layer.is_inner() && rows.is_inner() && columns.is_inner(); }

  void Advance() {
    if (!columns.Advance() && !rows.Advance() && !layer.Advance()) ++image;
  }

  size_t image;
  TileSide layer;
  TileSide rows;
  TileSide columns;
};

}  // namespace ortolan::mlas
