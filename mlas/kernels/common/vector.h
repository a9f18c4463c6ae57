// The vector type of the instruction set being compiled. Every file under mlas/kernels/ is compiled
// once for each set, with MLAS_ISA naming its namespace. Each `mlas/arch/<set>/vector.h` provides:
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
// A set whose multiply-add takes its scalar from any lane has an inner loop of its own for matrix
// products, and names it in MLAS_ROUNDS_HEADER. MLAS_TUNED_FOR_AARCH64 brings in the other loops of
// mlas/arch/neon/. A set that takes subnormal numbers for zero defines MLAS_FLUSHES_SUBNORMALS.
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

// A vector of any type and width. The alias templates of GCC drop attributes.
template <typename T, size_t kWidth>
struct VectorOf {
  using Type [[gnu::vector_size(kWidth * sizeof(T))]] = T;
};

template <typename T>
struct VectorOf<T, 1> {
  using Type = T;
};

MLAS_INLINE Floats Clamp(Floats x, Floats low, Floats high) { return Min(high, Max(low, x)); }

MLAS_INLINE Ints LaneNumbers() {
  Ints numbers = {};
  MLAS_UNROLL for (size_t lane = 0; lane < kLanes; ++lane) numbers[lane] =
      static_cast<int32_t>(lane);
  return numbers;
}

// Lane i gets the lane `sources[i]` of x.
MLAS_INLINE Floats Permute(Floats x, Ints sources) {
#if defined(__clang__)
  Floats result = {};
  MLAS_UNROLL for (size_t lane = 0; lane < kLanes; ++lane) result[lane] = x[sources[lane]];
  return result;
#else
  return __builtin_shuffle(x, sources);
#endif
}

// sum += a * b, for tiles of sums that fill the register file. Left to choose the instruction's
// form, GCC rotates such sums through the stack, and loads a shared operand anew for each use.
MLAS_INLINE void AddProductTo(Floats& sum, Floats a, Floats b) {
#if defined(__FMA__) && !defined(__clang__)
  asm volatile("vfmadd231ps %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
#elif defined(MLAS_TUNED_FOR_AARCH64)
  asm volatile("fmla %0.4s, %1.4s, %2.4s" : "+w"(sum) : "w"(a), "w"(b));
#else
  sum = MultiplyAdd(a, b, sum);
#endif
}

// An in-order core stalls on every value that is used too soon. With many short vectors, as on
// aarch64, a kernel can afford to take a batch of values through each stage before the next.
inline constexpr bool kWorksInBatches = kLanes == 4 && kRegisters == 32;

// Makes the compiler compute a vector here, which holds the stages of a batch in order.
template <typename Vector>
MLAS_INLINE Vector Pinned(Vector x) {
#if defined(MLAS_TUNED_FOR_AARCH64)
  asm volatile("" : "+w"(x));
#endif
  return x;
}

// Hides how an address or offset came about. Otherwise the compiler derives each from the one
// before, and every load waits for an addition.
template <typename T>
MLAS_INLINE T Opaque(T value) {
  asm("" : "+r"(value));
  return value;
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
