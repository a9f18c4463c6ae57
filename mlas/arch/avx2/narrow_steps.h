// The inner loops of narrow products on AVX2 and AVX-512, with and without VNNI.
// mlas/kernels/narrow/codings.h describes the interface. Each step loads one row of the panel, and
// broadcasts one lane from each row of the left operand. Every instruction is held to its
// registers, as AddProductTo is.

#pragma once

#include "mlas/kernels/common/product_tile.h"
#include "mlas/kernels/integer/bytes.h"

#define MLAS_HAS_WORD_STEPS

#if defined(__AVXVNNI__)
#define MLAS_VNNI "%{vex%} "
#elif defined(__AVX512VNNI__)
#define MLAS_VNNI ""
#endif

namespace ortolan::mlas::MLAS_ISA {

inline constexpr size_t kStepUnit = 1;
inline constexpr size_t kStepsInRound = 2;

// Enough for two tiles to fetch the whole next piece.
inline constexpr size_t kPairedRequests = 3;

// Over float32. Without VNNI they are bound by the units that add as well.
inline constexpr float kWordSpeed = kHasDotProduct ? 2 : 1.6F;
inline constexpr float kByteSpeed = kHasDotProduct ? 3.6F : 1.9F;

// Without VNNI a product takes a register, and for bytes so does a vector of ones.
constexpr size_t WordRows(size_t vectors) {
  return Smaller((kRegisters - vectors - (kHasDotProduct ? 1 : 2)) / vectors, kMostRows);
}

constexpr size_t ByteRows(size_t vectors) {
  return Smaller((kRegisters - vectors - (kHasDotProduct ? 1 : 3)) / vectors, kMostRows);
}

MLAS_INLINE Ints LoadStep(const int32_t* steps, size_t width, size_t step, size_t column) {
  return Read(steps + step * width + column);
}

MLAS_INLINE void StoreStep(int32_t* steps, size_t width, size_t step, size_t column, Ints x) {
  Write(steps + step * width + column, x);
}

MLAS_INLINE void AddWords(Ints& sum, Ints a, Ints b) {
#if defined(MLAS_VNNI)
  asm volatile(MLAS_VNNI "vpdpwssd %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
#else
  Ints product;
  asm volatile("vpmaddwd %3, %2, %1\n\tvpaddd %1, %0, %0"
               : "+v"(sum), "=&v"(product)
               : "v"(a), "v"(b));
#endif
}

// The bytes of `a` are unsigned.
MLAS_INLINE void AddBytes(Ints& sum, Ints a, Ints b) {
#if defined(MLAS_VNNI)
  asm volatile(MLAS_VNNI "vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
#else
  Ints product;
  asm volatile("vpmaddubsw %3, %2, %1\n\tvpmaddwd %4, %1, %1\n\tvpaddd %1, %0, %0"
               : "+v"(sum), "=&v"(product)
               : "v"(a), "v"(b), "v"(Repeat(0x00010001)));
#endif
}

MLAS_INLINE Ints SumOfWords(Ints a, Ints b) {
  Ints sum;
  asm volatile("vpaddw %2, %1, %0" : "=v"(sum) : "v"(a), "v"(b));
  return sum;
}

template <auto kAdd, size_t kRows, size_t kVectors>
MLAS_INLINE void AddStep(Ints (&sums)[kRows][kVectors], const int32_t* const (&left)[kRows],
                         size_t step, const int32_t* panel) {
  Ints weights[kVectors];
  MLAS_UNROLL for (size_t v = 0; v < kVectors; ++v) weights[v] = Read(panel + v * kLanes);

  MLAS_UNROLL for (size_t r = 0; r < kRows; ++r) {
    const Ints values = Repeat(left[r][step]);
    MLAS_UNROLL for (size_t v = 0; v < kVectors; ++v) kAdd(sums[r][v], values, weights[v]);
  }
}

// Goes on from `step`.
template <auto kAdd, size_t kRows, size_t kVectors>
MLAS_INLINE void AddLastSteps(Ints (&sums)[kRows][kVectors], const int32_t* const (&left)[kRows],
                              size_t step, size_t steps, const int32_t* panel) {
  _Pragma("GCC unroll 1") for (; step < steps; ++step, panel += kVectors * kLanes) {
    AddStep<kAdd>(sums, left, step, panel);
  }
}

template <auto kAdd, size_t kRows, size_t kVectors>
MLAS_INLINE void AddSteps(Ints (&sums)[kRows][kVectors], const int32_t* const (&left)[kRows],
                          size_t steps, const int32_t* panel, Prefetcher& prefetcher) {
  constexpr size_t kWidth = kVectors * kLanes;
  size_t step = 0;
  for (; step + kStepsInRound <= steps; step = Opaque(step + kStepsInRound)) {
    prefetcher.Advance();
    MLAS_UNROLL for (size_t i = 0; i < kStepsInRound; ++i, panel += kWidth) {
      AddStep<kAdd>(sums, left, step + i, panel);
    }
  }
  AddLastSteps<kAdd>(sums, left, step, steps, panel);
}

template <typename... Operands>
MLAS_INLINE void AddWordSteps(Operands&&... operands) {
  AddSteps<AddWords>(operands...);
}

template <typename... Operands>
MLAS_INLINE void AddByteSteps(Operands&&... operands) {
  AddSteps<AddBytes>(operands...);
}

template <size_t kRows, size_t kVectors>
MLAS_INLINE void AddPairedSteps(Ints (&sums)[kRows][kVectors], const int32_t* const (&left)[kRows],
                                size_t steps, const int32_t* panel, Prefetcher& prefetcher) {
  constexpr size_t kWidth = kVectors * kLanes;
  size_t step = 0;
  for (; step + 3 <= steps; step = Opaque(step + 3), panel += 3 * kWidth) {
    prefetcher.Advance<kPairedRequests>();
    Ints first[kVectors];
    Ints second[kVectors];
    MLAS_UNROLL for (size_t v = 0; v < kVectors; ++v) {
      first[v] = Read(panel + v * kLanes);
      second[v] = Read(panel + kWidth + v * kLanes);
    }

    MLAS_UNROLL for (size_t r = 0; r < kRows; ++r) {
      const Ints a0 = Repeat(left[r][step]);
      const Ints a1 = Repeat(left[r][step + 1]);
      MLAS_UNROLL for (size_t v = 0; v < kVectors; ++v) {
        AddWords(sums[r][v], SumOfWords(a0, second[v]), SumOfWords(a1, first[v]));
      }
    }
    AddStep<AddWords>(sums, left, step + 2, panel + 2 * kWidth);
  }
  AddLastSteps<AddWords>(sums, left, step, steps, panel);
}

}  // namespace ortolan::mlas::MLAS_ISA
