// Copies a tile of two dimensions between any two layouts of one element type.
#pragma once

#include <cstddef>
#include <cstdint>

#include "base/element_type.h"

namespace ortolan {

// The distances between neighbours in a tile, in elements.
struct TileStrides {
  int64_t row;
  int64_t column;
};

using TileMover = void (*)(const void* from, TileStrides from_strides, void* to,
                           TileStrides to_strides, int64_t rows, int64_t columns);

// The mover looks at the strides once per tile, and then copies runs, fills or transposes.
TileMover FindTileMover(ElementType type);

}  // namespace ortolan
