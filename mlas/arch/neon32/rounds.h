// The inner loop of the float matrix microkernels on ARMv7, as mlas/arch/neon/rounds.h describes
// it. The order of its instructions is left to the compiler.

#pragma once

#include "mlas/kernels/common/vector.h"

namespace ortolan::mlas::MLAS_ISA {

// A tile has the other registers for its sums and left rows.
inline constexpr size_t kWeightRegisters = 4;

struct FloatProduct {
  MLAS_INLINE static void Add(Floats& sum, Floats weights, Floats values, size_t lane) {
    const float32x2_t pair = lane < 2 ? vget_low_f32(values) : vget_high_f32(values);
    sum = lane % 2 == 0 ? vmlaq_lane_f32(sum, weights, pair, 0)
                        : vmlaq_lane_f32(sum, weights, pair, 1);
  }
};

template <typename Product, size_t kRows, size_t kVectors, typename Prefetcher>
MLAS_INLINE void MultiplyRounds(Floats (&sums)[kRows][kVectors], const float* const (&left)[kRows],
                                size_t rounds, const float*& panel, Prefetcher& prefetcher) {
  constexpr size_t kWeights = kLanes * kVectors;

  // An in-order core stalls on a value that was just loaded, so weights come two vectors early.
  constexpr size_t kAhead = 2;

  for (size_t round = 0; round < rounds; ++round, panel += kWeights * kLanes) {
    prefetcher.Advance();
    Floats values[kRows];
    MLAS_UNROLL for (size_t r = 0; r < kRows; ++r) values[r] = Load(left[r] + round * kLanes);

    Floats weights[kWeights];
    MLAS_UNROLL for (size_t i = 0; i < kAhead; ++i) weights[i] = Load(panel + i * kLanes);

    MLAS_UNROLL for (size_t i = 0; i < kWeights; ++i) {
      if (i + kAhead < kWeights) weights[i + kAhead] = Load(panel + (i + kAhead) * kLanes);
      MLAS_UNROLL for (size_t r = 0; r < kRows; ++r) {
        Product::Add(sums[r][i % kVectors], weights[i], values[r], i / kVectors);
      }
    }
  }
}

}  // namespace ortolan::mlas::MLAS_ISA
