// The vector type of the instruction set being compiled. Every file in this folder is compiled once
// for each set, with MLAS_ISA naming its namespace and folder. Each `<set>/vector.h` provides:
//
//   Floats, Ints             kLanes values; the language supplies arithmetic, comparisons and ?:
//   kLanes, kRegisters
//   Load, Store              at any alignment
//   LoadFirst, StoreFirst    0 to kLanes values; touch no memory past them; other lanes read zero
//   Broadcast, MultiplyAdd   a * b + c, fused where the hardware can
//   Min, Max                 give NaN when the second operand is NaN
//   Sqrt, RoundToEven
//   LoadHalves, StoreHalves  kLanes float16 values
//
// A set that defines MLAS_MULTIPLIES_BY_LANE also has AddLaneProductTo(sum, a, b, lane), which adds
// a * b[lane] in one instruction. One that defines MLAS_FLUSHES_SUBNORMALS takes them for zero.
//
// The linker keeps one copy of an inline function, which could be the one with instructions that
// the CPU lacks. So code here stays inside its namespace and calls nothing inline from outside it,
// not even std::min.

#pragma once

#include <cstddef>

#include MLAS_VECTOR_HEADER

// For helpers that take vectors by reference, which stay in registers only when inlined.
#define MLAS_INLINE [[gnu::always_inline]] inline

// For loops over an array of vectors, which stays in registers only when fully unrolled.
#define MLAS_UNROLL _Pragma("GCC unroll 64")

namespace ortolan::mlas::MLAS_ISA {

MLAS_INLINE constexpr size_t Smaller(size_t a, size_t b) { return a < b ? a : b; }

MLAS_INLINE Floats Clamp(Floats x, Floats low, Floats high) { return Min(high, Max(low, x)); }

// sum += a * b, for tiles of sums that fill the register file. Left to choose the instruction's
// form, GCC rotates such sums through the stack, and loads a shared operand anew for each use.
MLAS_INLINE void AddProductTo(Floats& sum, Floats a, Floats b) {
#if defined(__FMA__) && !defined(__clang__)
  asm volatile("vfmadd231ps %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
#else
  sum = MultiplyAdd(a, b, sum);
#endif
}

// Loads a whole vector, or `available` values if that is fewer.
MLAS_INLINE Floats LoadUpTo(const float* source, size_t available) {
  return available >= kLanes ? Load(source) : LoadFirst(source, available);
}

MLAS_INLINE void StoreUpTo(float* target, Floats x, size_t available) {
  if (available >= kLanes) {
    Store(target, x);
  } else {
    StoreFirst(target, x, available);
  }
}

}  // namespace ortolan::mlas::MLAS_ISA
