// Vectors through the compiler's extensions, which become SSE2 on plain x86-64 and scalar code
// where there is nothing better. mlas/generic/vector.h describes the interface.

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

// From 2^23 on floats are whole numbers, so adding it rounds.
inline Floats RoundToEven(Floats x) {
  const auto magnitude = Floats(Ints(x) & INT32_MAX);
  const Floats rounded = magnitude < 0x1p23F ? (magnitude + 0x1p23F) - 0x1p23F : magnitude;
  return Floats(Ints(rounded) | (Ints(x) & INT32_MIN));
}

using Halves = uint16_t __attribute__((vector_size(kLanes * sizeof(uint16_t))));

// The difference between the exponent biases of float32 and float16, in the place of the former's.
inline constexpr int32_t kRebias = (127 - 15) << 23;

inline Floats LoadHalves(const uint16_t* source) {
  Halves halves;
  __builtin_memcpy(&halves, source, sizeof(halves));
  const Ints bits = __builtin_convertvector(halves, Ints);
  const Ints magnitude = bits & 0x7FFF;

  const Ints normal = (magnitude << 13) + (magnitude >= 0x7C00 ? 2 * kRebias : kRebias);
  const auto subnormal = Ints(__builtin_convertvector(magnitude, Floats) * 0x1p-24F);
  return Floats((magnitude < 0x0400 ? subnormal : normal) | ((bits > 0x7FFF) & INT32_MIN));
}

inline void StoreHalves(uint16_t* target, Floats x) {
  const Ints magnitude = Ints(x) & INT32_MAX;

  // Near one half, the last bit of a float is worth that of a subnormal float16.
  const Ints subnormal = Ints(Floats(magnitude) + 0.5F) - Ints(Broadcast(0.5F));
  const Ints normal = (magnitude - kRebias + 0x0FFF + ((magnitude >> 13) & 1)) >> 13;
  const Ints beyond = magnitude > 0x7F800000 ? 0x7E00 : 0x7C00;

  Ints bits = Floats(magnitude) < 0x1p-14F ? subnormal : normal;
  bits = Floats(magnitude) < 0x1p16F ? bits : beyond;
  const Halves halves = __builtin_convertvector(bits | ((Ints(x) >> 16) & 0x8000), Halves);
  __builtin_memcpy(target, &halves, sizeof(halves));
}

}  // namespace ortolan::mlas::portable
