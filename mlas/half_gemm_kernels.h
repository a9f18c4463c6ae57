// The contract between mlas/half_gemm.cc and the microkernels that multiply in float16.

#pragma once

#include <cstddef>
#include <cstdint>

#include "mlas/gemm_kernels.h"

namespace ortolan::mlas {

// The sizes by which such a product is packed and cut. Only `depth_block` products are ever summed
// in float16, which bounds the rounding error however deep the product is.
inline constexpr GemmKernels kHalfTiling = {
    .lanes = 8, .panel_width = 32, .tile_rows = 5, .depth_block = 256};

// The distance between narrowed rows. The extra vector may be overwritten, and keeps the rows from
// sharing a few sets of the cache.
inline constexpr size_t kNarrowedStride = kHalfTiling.depth_block + kHalfTiling.lanes;

struct HalfGemmKernels {
  // Rounds `depth` values of each of the product's rows to float16. They start at `first`, which
  // counts through all the segments.
  void (*narrow_rows)(const PanelProduct& product, size_t first, size_t depth, uint16_t* rows);

  // Takes narrowed rows and a float16 panel in place of the product's own. Of the activations it
  // applies only a clamp.
  void (*multiply_panel)(const PanelProduct& product, const uint16_t* rows, const uint16_t* panel);
};

namespace neonhalf {
extern const HalfGemmKernels kHalfGemmKernels;
}

}  // namespace ortolan::mlas
