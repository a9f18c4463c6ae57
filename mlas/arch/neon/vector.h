// Vectors of four floats on ARMv8.0. mlas/kernels/common/vector.h describes the interface.

#pragma once

#include "mlas/arch/neon/memory.h"

#define MLAS_TUNED_FOR_AARCH64
#define MLAS_ROUNDS_HEADER "mlas/arch/neon/rounds.h"

namespace ortolan::mlas::MLAS_ISA {

inline constexpr size_t kRegisters = 32;

inline Floats MultiplyAdd(Floats a, Floats b, Floats c) { return vfmaq_f32(c, a, b); }
inline Floats Min(Floats a, Floats b) { return vminq_f32(a, b); }
inline Floats Max(Floats a, Floats b) { return vmaxq_f32(a, b); }
inline Floats Sqrt(Floats x) { return vsqrtq_f32(x); }
inline Floats RoundToEven(Floats x) { return vrndnq_f32(x); }

inline Floats LoadHalves(const uint16_t* source) {
  return vcvt_f32_f16(vreinterpret_f16_u16(vld1_u16(source)));
}

inline void StoreHalves(uint16_t* target, Floats x) {
  vst1_u16(target, vreinterpret_u16_f16(vcvt_f16_f32(x)));
}

}  // namespace ortolan::mlas::MLAS_ISA
