// Steps of an 8-bit matrix product on aarch64 without the dot product, as on Cortex-A53 and A72.
//
// Each sum needs a chain of instructions: multiply its two halves to 16 bits, add the products of a
// second step if there is one, add neighbours, and widen. Two sums go through that chain together,
// and their last link waits until the next two are under way, so an in-order core seldom stalls.

#pragma once

#include "mlas/kernels/integer/bytes.h"

namespace ortolan::mlas::MLAS_ISA {

// Adds kSteps steps from depth `k` on, whose products must fit 16 bits together.
template <size_t kSteps, size_t kRows, size_t kVectors>
MLAS_INLINE void AddByteSteps(Ints (&sums)[kRows][kVectors], const uint8_t* const (&left)[kRows],
                              size_t k, const uint8_t* steps) {
  constexpr size_t kBatch = kVectors % 2 == 0 ? 2 : 1;
  constexpr size_t kSums = kRows * kVectors;

  Ints values[kSteps];
  const auto load_row = [&](size_t row) MLAS_INLINE_LAMBDA {
    MLAS_UNROLL for (size_t s = 0; s < kSteps; ++s) {
      values[s] = Pinned(Repeat(Read<int32_t>(left[row] + k + s * sizeof(int32_t))));
    }
  };
  load_row(0);

  Ints weights[kSteps][kVectors];
  MLAS_UNROLL for (size_t i = 0; i < kSteps * kVectors; ++i) {
    weights[i / kVectors][i % kVectors] = Read(steps + i * kVectorBytes);
  }

  int16x8_t waiting[kBatch];
  const auto widen = [&](size_t first) MLAS_INLINE_LAMBDA {
    MLAS_UNROLL for (size_t i = 0; i < kBatch; ++i) {
      Ints& sum = sums[first / kVectors][first % kVectors + i];
      asm volatile("sadalp %0.4s, %1.8h" : "+w"(sum) : "w"(waiting[i]));
    }
  };

  MLAS_UNROLL for (size_t first = 0; first < kSums; first += kBatch) {
    int16x8_t lower[kBatch];
    int16x8_t upper[kBatch];
    MLAS_UNROLL for (size_t i = 0; i < kBatch; ++i) {
      asm volatile("smull %0.8h, %2.8b, %3.8b\n\tsmull2 %1.8h, %2.16b, %3.16b"
                   : "=&w"(lower[i]), "=w"(upper[i])
                   : "w"(values[0]), "w"(weights[0][first % kVectors + i]));
    }
    MLAS_UNROLL for (size_t i = 0; i < (kSteps - 1) * kBatch; ++i) {
      asm volatile("smlal %0.8h, %2.8b, %3.8b\n\tsmlal2 %1.8h, %2.16b, %3.16b"
                   : "+&w"(lower[i]), "+w"(upper[i])
                   : "w"(values[kSteps - 1]), "w"(weights[kSteps - 1][first % kVectors + i]));
    }

    const size_t next = first + kBatch;
    if (next % kVectors == 0 && next < kSums) load_row(next / kVectors);
    if (first != 0) widen(first - kBatch);
    MLAS_UNROLL for (size_t i = 0; i < kBatch; ++i) {
      waiting[i] = Pinned(vpaddq_s16(lower[i], upper[i]));
    }
  }
  widen(kSums - kBatch);
}

}  // namespace ortolan::mlas::MLAS_ISA
