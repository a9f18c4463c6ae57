// Products of bytes on ARMv7's NEON. mlas/kernels/integer/bytes.h describes the interface.

#pragma once

#include "mlas/arch/neon32/vector.h"

namespace ortolan::mlas::MLAS_ISA {

inline constexpr bool kFirstIsSigned = true;

inline Ints Widen(const uint8_t* source) {
  uint32_t bytes;
  __builtin_memcpy(&bytes, source, sizeof(bytes));
  return Ints(vmovl_u16(vget_low_u16(vmovl_u8(uint8x8_t(vdup_n_u32(bytes))))));
}

inline uint32_t LowBytes(Ints x) {
  const int16x4_t words = vmovn_s32(x);
  return uint32x2_t(vmovn_s16(vcombine_s16(words, words)))[0];
}

inline Floats MaxOrSecond(Floats a, Floats b) { return vbslq_f32(vcgtq_f32(a, b), a, b); }

inline size_t LookUpVectors(const uint8_t*, const uint8_t*, uint8_t*, size_t) { return 0; }

using Partial = int16x8_t;

inline Partial Accumulate(Partial sums, Ints first, Ints second) {
  const auto pairs = [](int8x8_t a, int8x8_t b) {
    const int16x8_t products = vmull_s8(a, b);
    return vpadd_s16(vget_low_s16(products), vget_high_s16(products));
  };
  const auto a = int8x16_t(first);
  const auto b = int8x16_t(second);
  return sums + vcombine_s16(pairs(vget_low_s8(a), vget_low_s8(b)),
                             pairs(vget_high_s8(a), vget_high_s8(b)));
}

inline Ints Flush(Ints sums, Partial partial) { return vpadalq_s16(sums, partial); }

}  // namespace ortolan::mlas::MLAS_ISA
