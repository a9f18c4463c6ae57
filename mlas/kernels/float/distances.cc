#include "mlas/vector/distances.h"

#include "mlas/kernels/common/vector.h"

namespace ortolan::mlas::MLAS_ISA {
namespace {

constexpr size_t kVectors = kDistanceBlock / kLanes;

void SquaredDistances(const float* point, const float* blocks, size_t coordinates,
                      size_t block_count, float scale, float* output) {
  for (size_t block = 0; block < block_count; ++block, output += kDistanceBlock) {
    Floats sums[kVectors] = {};
    for (size_t coordinate = 0; coordinate < coordinates; ++coordinate, blocks += kDistanceBlock) {
      MLAS_UNROLL for (size_t v = 0; v < kVectors; ++v) {
        const Floats difference = point[coordinate] - Load(blocks + v * kLanes);
        sums[v] = MultiplyAdd(difference, difference, sums[v]);
      }
    }
    MLAS_UNROLL for (size_t v = 0; v < kVectors; ++v) Store(output + v * kLanes, sums[v] * scale);
  }
}

}  // namespace

constinit const DistanceKernels kDistanceKernels = {.squared_distances = SquaredDistances};

}  // namespace ortolan::mlas::MLAS_ISA
