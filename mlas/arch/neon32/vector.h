// Vectors of four floats on ARMv7. mlas/kernels/common/vector.h describes the interface.
//
// Only the first version of NEON is used, which Cortex-A8 and A9 have too. It rounds a product
// before adding it, and leaves division and square roots to the scalar unit.

#pragma once

#include "mlas/arch/neon/memory.h"

#define MLAS_ROUNDS_HEADER "mlas/arch/neon32/rounds.h"
#define MLAS_FLUSHES_SUBNORMALS

namespace ortolan::mlas::MLAS_ISA {

inline constexpr size_t kRegisters = 16;

inline Floats MultiplyAdd(Floats a, Floats b, Floats c) { return vmlaq_f32(c, a, b); }
inline Floats Min(Floats a, Floats b) { return vminq_f32(a, b); }
inline Floats Max(Floats a, Floats b) { return vmaxq_f32(a, b); }

inline Floats Sqrt(Floats x) {
  return Floats{__builtin_sqrtf(x[0]), __builtin_sqrtf(x[1]), __builtin_sqrtf(x[2]),
                __builtin_sqrtf(x[3])};
}

}  // namespace ortolan::mlas::MLAS_ISA

#include "mlas/arch/portable/conversions.h"
