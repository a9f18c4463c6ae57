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

}  // namespace ortolan::mlas::MLAS_ISA
