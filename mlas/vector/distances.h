// Squared distances from one point to many. A matrix product would be quicker, but loses the
// distance between two near points that lie far from the origin.

#pragma once

#include <cstddef>

#include "mlas/runtime/dispatch.h"

namespace ortolan::mlas {

// The many points lie as [block][coordinate][kDistanceBlock].
inline constexpr size_t kDistanceBlock = 32;

struct DistanceKernels {
  // Writes `scale` times the squared distance to each point of each block.
  void (*squared_distances)(const float* point, const float* blocks, size_t coordinates,
                            size_t block_count, float scale, float* output);
};

}  // namespace ortolan::mlas
