// Rounding and float16 conversion by arithmetic on bits, for sets that have no instructions for
// them. A set's vector.h includes this after its own types.

#pragma once

#include <cstdint>

namespace ortolan::mlas::MLAS_ISA {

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

}  // namespace ortolan::mlas::MLAS_ISA
