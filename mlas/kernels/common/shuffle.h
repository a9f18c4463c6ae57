// Moves values between the lanes of vectors.

#pragma once

#include <utility>

#include "mlas/kernels/common/vector.h"

namespace ortolan::mlas::MLAS_ISA {

// Sees two vectors as the rows of 2 x 2 matrices of kBlock lanes each, and transposes those.
template <size_t kBlock, size_t... kLane>
MLAS_INLINE void ExchangeBlocks(Floats& a, Floats& b, std::index_sequence<kLane...> /*lanes*/) {
  const Floats upper =
      __builtin_shufflevector(a, b, ((kLane & kBlock) != 0 ? kLanes + kLane - kBlock : kLane)...);
  b = __builtin_shufflevector(a, b, ((kLane & kBlock) != 0 ? kLanes + kLane : kLane + kBlock)...);
  a = upper;
}

// Transposes kLanes x kLanes values in registers.
template <size_t kBlock = kLanes / 2>
MLAS_INLINE void TransposeSquare(Floats (&rows)[kLanes]) {
  MLAS_UNROLL for (size_t r = 0; r < kLanes; ++r) {
    if ((r & kBlock) == 0) {
      ExchangeBlocks<kBlock>(rows[r], rows[r | kBlock], std::make_index_sequence<kLanes>());
    }
  }
  if constexpr (kBlock > 1) {
    TransposeSquare<kBlock / 2>(rows);
  }
}

// Halves the number of vectors, and the lanes that each of the original ones still has.
template <size_t kBlock, typename Combine>
MLAS_INLINE void FoldHalves(Floats (&vectors)[kLanes], Combine combine) {
  MLAS_UNROLL for (size_t r = 0; r < kBlock; ++r) {
    ExchangeBlocks<kBlock>(vectors[r], vectors[r + kBlock], std::make_index_sequence<kLanes>());
    vectors[r] = combine(vectors[r], vectors[r + kBlock]);
  }
  if constexpr (kBlock > 1) FoldHalves<kBlock / 2>(vectors, combine);
}

// Lane i gets all the lanes of vector i combined, in an order that is the same for every i. The
// lanes from `count` on repeat the last.
template <typename Combine>
MLAS_INLINE Floats FoldEach(const Floats (&vectors)[kLanes], size_t count, Combine combine) {
  Floats folded[kLanes];
  if (count == kLanes) {
    MLAS_UNROLL for (size_t r = 0; r < kLanes; ++r) folded[r] = vectors[r];
  } else {
    MLAS_UNROLL for (size_t r = 0; r < kLanes; ++r) folded[r] = vectors[Smaller(r, count - 1)];
  }
  FoldHalves<kLanes / 2>(folded, combine);
  return folded[0];
}

}  // namespace ortolan::mlas::MLAS_ISA
