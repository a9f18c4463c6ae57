#include "mlas/vector/boxes.h"

#include "mlas/kernels/common/vector.h"

namespace ortolan::mlas::MLAS_ISA {
namespace {

MLAS_INLINE Floats Overlap(const float* starts, const float* ends, float start, float end) {
  return Max(Floats{}, Min(Load(ends), Broadcast(end)) - Max(Load(starts), Broadcast(start)));
}

MLAS_INLINE bool AnyLane(Ints mask) {
  uint64_t words[kLanes / 2];
  __builtin_memcpy(words, &mask, sizeof(mask));

  uint64_t any = 0;
  MLAS_UNROLL for (const uint64_t word : words) any |= word;
  return any != 0;
}

bool OverlapsAny(const Box& box, const BoxBlock* blocks, size_t count, float threshold) {
  for (const BoxBlock* block = blocks; block < blocks + count; ++block) {
    Ints found = {};
    MLAS_UNROLL for (size_t i = 0; i < BoxBlock::kBoxes; i += kLanes) {
      const Floats shared = Overlap(block->top + i, block->bottom + i, box.top, box.bottom) *
                            Overlap(block->left + i, block->right + i, box.left, box.right);

      // Two empty boxes give NaN, which exceeds nothing.
      found |= shared / (Load(block->area + i) + box.area - shared) > threshold;
    }
    if (AnyLane(found)) return true;
  }
  return false;
}

}  // namespace

constinit const BoxKernels kBoxKernels = {.overlaps_any = OverlapsAny};

}  // namespace ortolan::mlas::MLAS_ISA
