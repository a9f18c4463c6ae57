// Vectors of eight float16 values.

#pragma once

#include "mlas/kernels/common/vector.h"

namespace ortolan::mlas::MLAS_ISA {

using Halves = float16x8_t;

inline constexpr size_t kHalfLanes = 8;

MLAS_INLINE Halves Narrow(Floats low, Floats high) {
  return vcvt_high_f16_f32(vcvt_f16_f32(low), high);
}

}  // namespace ortolan::mlas::MLAS_ISA
