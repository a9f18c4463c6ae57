// Vectors through the compiler's extensions, which become SSE2 on plain x86-64 and scalar code
// where there is nothing better. mlas/kernels/common/vector.h describes the interface.

#pragma once

#include <cstddef>
#include <cstdint>

namespace ortolan::mlas::portable {

// Tests give these vectors the shape of AVX-512's, to check its tiles on a CPU that lacks it.
#if defined(MLAS_MODEL_AVX512)
inline constexpr size_t kLanes = 16;
inline constexpr size_t kRegisters = 32;
#else
inline constexpr size_t kLanes = 4;
inline constexpr size_t kRegisters = 16;
#endif

using Floats = float __attribute__((vector_size(kLanes * sizeof(float))));
using Ints = int32_t __attribute__((vector_size(kLanes * sizeof(int32_t))));

inline Floats Load(const float* source) {
  Floats x;
  __builtin_memcpy(&x, source, sizeof(x));
  return x;
}

inline void Store(float* target, Floats x) { __builtin_memcpy(target, &x, sizeof(x)); }

inline Floats LoadFirst(const float* source, size_t count) {
  Floats x = {};
  for (size_t lane = 0; lane < kLanes; ++lane) {
    // A weight may lie in its file at any byte offset.
    float value = 0;
    if (lane < count) __builtin_memcpy(&value, source + lane, sizeof(value));
    x[lane] = value;
  }
  return x;
}

inline void StoreFirst(float* target, Floats x, size_t count) {
  for (size_t lane = 0; lane < kLanes; ++lane) {
    if (lane < count) {
      target[lane] = x[lane];
    }
  }
}

// Subtracting zero, unlike adding it, keeps the sign of -0.
inline Floats Broadcast(float value) { return value - Floats{}; }

inline Floats MultiplyAdd(Floats a, Floats b, Floats c) { return a * b + c; }
inline Floats Min(Floats a, Floats b) { return a < b ? a : b; }
inline Floats Max(Floats a, Floats b) { return a > b ? a : b; }

inline Floats Sqrt(Floats x) {
#pragma GCC unroll 16
  for (size_t lane = 0; lane < kLanes; ++lane) x[lane] = __builtin_sqrtf(x[lane]);
  return x;
}

}  // namespace ortolan::mlas::portable

#include "mlas/arch/portable/conversions.h"
