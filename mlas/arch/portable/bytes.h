// Products of bytes through the compiler's vector extensions. mlas/kernels/integer/bytes.h
// describes the interface.

#pragma once

#include "mlas/arch/portable/vector.h"

namespace ortolan::mlas::portable {

inline constexpr bool kFirstIsSigned = false;

using LaneBytes = uint8_t __attribute__((vector_size(kLanes)));

inline Ints Widen(const uint8_t* source) {
  Ints x = {};
#pragma GCC unroll 16
  for (size_t lane = 0; lane < kLanes; ++lane) x[lane] = source[lane];
  return x;
}

inline LaneBytes LowBytes(Ints x) { return __builtin_convertvector(x, LaneBytes); }

inline Floats MaxOrSecond(Floats a, Floats b) { return Max(a, b); }

inline size_t LookUpVectors(const uint8_t*, const uint8_t*, uint8_t*, size_t) { return 0; }

#if defined(MLAS_MODEL_AVX512)

// What VNNI does.
using Partial = Ints;

inline Partial Accumulate(Partial sums, Ints first, Ints second) {
  for (int shift = 0; shift < 32; shift += 8) {
    sums += (first >> shift & 0xFF) * (second << (24 - shift) >> 24);
  }
  return sums;
}

inline Ints Flush(Ints sums, Partial partial) { return sums + partial; }

#else

using Partial = int16_t __attribute__((vector_size(sizeof(Ints))));

inline Partial Accumulate(Partial sums, Ints first, Ints second) {
  const auto a = __builtin_bit_cast(Partial, first);
  const auto b = __builtin_bit_cast(Partial, second);
  return sums + (a & 0xFF) * (b << 8 >> 8) + (a >> 8 & 0xFF) * (b >> 8);
}

inline Ints Flush(Ints sums, Partial partial) {
  const auto pairs = __builtin_bit_cast(Ints, partial);
  return sums + (pairs << 16 >> 16) + (pairs >> 16);
}

#endif

}  // namespace ortolan::mlas::portable
