// Products of bytes on NEON, with and without the dot product. mlas/kernels/integer/bytes.h
// describes the interface.

#pragma once

#include "mlas/arch/neon/vector.h"

namespace ortolan::mlas::MLAS_ISA {

inline constexpr bool kFirstIsSigned = true;

inline Ints Widen(const uint8_t* source) {
  constexpr uint32x4_t kSpread = {0xFFFFFF00, 0xFFFFFF01, 0xFFFFFF02, 0xFFFFFF03};

  uint32_t bytes;
  __builtin_memcpy(&bytes, source, sizeof(bytes));
  return Ints(vqtbl1q_u8(uint8x16_t(uint32x4_t{bytes}), uint8x16_t(kSpread)));
}

inline uint32_t LowBytes(Ints x) {
  return uint32x2_t(vqtbl1_u8(uint8x16_t(x), vcreate_u8(0x0C080400)))[0];
}

inline Floats MaxOrSecond(Floats a, Floats b) { return vmaxnmq_f32(a, b); }

// One instruction looks up 64 entries, and leaves a byte alone if its index is beyond them.
inline size_t LookUpVectors(const uint8_t* table, const uint8_t* input, uint8_t* output,
                            size_t count) {
  const uint8x16x4_t first = vld1q_u8_x4(table);
  const uint8x16x4_t second = vld1q_u8_x4(table + 64);
  const uint8x16x4_t third = vld1q_u8_x4(table + 128);
  const uint8x16x4_t fourth = vld1q_u8_x4(table + 192);

  size_t i = 0;
  for (; i + 16 <= count; i += 16) {
    const uint8x16_t index = vld1q_u8(input + i);
    const uint8x16_t lower = vqtbx4q_u8(vqtbl4q_u8(first, index), second, index - 64);
    vst1q_u8(output + i, vqtbx4q_u8(vqtbx4q_u8(lower, third, index - 128), fourth, index - 192));
  }
  return i;
}

#if defined(__ARM_FEATURE_DOTPROD)

using Partial = Ints;

inline Partial Accumulate(Partial sums, Ints first, Ints second) {
  return vdotq_s32(sums, int8x16_t(first), int8x16_t(second));
}

inline Ints Flush(Ints sums, Partial partial) { return sums + partial; }

#else

using Partial = int16x8_t;

inline Partial Accumulate(Partial sums, Ints first, Ints second) {
  const auto a = int8x16_t(first);
  const auto b = int8x16_t(second);
  return sums + vpaddq_s16(vmull_s8(vget_low_s8(a), vget_low_s8(b)), vmull_high_s8(a, b));
}

inline Ints Flush(Ints sums, Partial partial) { return vpadalq_s16(sums, partial); }

#endif

}  // namespace ortolan::mlas::MLAS_ISA
