// The inner loop of narrow products on aarch64, with the dot product or with i8mm.
// mlas/kernels/narrow/codings.h describes the interface.

#pragma once

#include "mlas/kernels/common/product_tile.h"
#include "mlas/kernels/integer/bytes.h"

namespace ortolan::mlas::MLAS_ISA {

// A row is loaded a vector at a time.
inline constexpr size_t kStepUnit = kLanes;
inline constexpr size_t kStepsInRound = kLanes;

#if defined(__ARM_FEATURE_MATMUL_INT8)

// One instruction multiplies two rows by two columns over two steps, so those steps lie
// interleaved.

inline constexpr float kByteSpeed = 6.6F;  // Over float32, from the instructions' rates.

constexpr size_t ByteRows(size_t vectors) { return vectors == kPieceVectors ? 4 : 6; }

MLAS_INLINE Ints LoadStep(const int32_t* steps, size_t width, size_t step, size_t column) {
  return vld2q_s32(steps + step / 2 * 2 * width + 2 * column).val[step % 2];
}

MLAS_INLINE void StoreStep(int32_t* steps, size_t width, size_t step, size_t column, Ints x) {
  int32_t* first = steps + step / 2 * 2 * width + 2 * column + step % 2;
  MLAS_UNROLL for (size_t lane = 0; lane < kLanes; ++lane) first[2 * lane] = x[lane];
}

MLAS_INLINE Ints Halves(Ints a, Ints b, size_t half) {
  return Ints(half == 0 ? vzip1q_s64(int64x2_t(a), int64x2_t(b))
                        : vzip2q_s64(int64x2_t(a), int64x2_t(b)));
}

template <size_t kRows, size_t kVectors>
MLAS_INLINE void AddByteSteps(Ints (&sums)[kRows][kVectors], const int32_t* const (&left)[kRows],
                              size_t steps, const int32_t* panel, Prefetcher& prefetcher) {
  // Each square holds two columns of two rows. An odd row is its own partner.
  constexpr size_t kPairs = (kRows + 1) / 2;
  const auto partner = [](size_t pair) { return Smaller(2 * pair + 1, kRows - 1); };
  Ints squares[kPairs][2 * kVectors];
  MLAS_UNROLL for (size_t p = 0; p < kPairs; ++p) {
    MLAS_UNROLL for (size_t i = 0; i < 2 * kVectors; ++i) {
      squares[p][i] = Halves(sums[2 * p][i / 2], sums[partner(p)][i / 2], i % 2);
    }
  }

  for (size_t step = 0; step < steps; step += kStepsInRound) {
    prefetcher.Advance();
    MLAS_UNROLL for (size_t half = 0; half < 2; ++half) {
      Ints values[kPairs];
      MLAS_UNROLL for (size_t p = 0; p < kPairs; ++p) {
        values[p] = Halves(Read(left[2 * p] + step), Read(left[partner(p)] + step), half);
      }
      MLAS_UNROLL for (size_t i = 0; i < 2 * kVectors; ++i, panel += kLanes) {
        const auto weights = Read<int8x16_t>(panel);
        MLAS_UNROLL for (size_t p = 0; p < kPairs; ++p) {
          squares[p][i] = vmmlaq_s32(squares[p][i], int8x16_t(values[p]), weights);
        }
      }
    }
  }

  MLAS_UNROLL for (size_t r = 0; r < kRows; ++r) {
    MLAS_UNROLL for (size_t v = 0; v < kVectors; ++v) {
      sums[r][v] = Halves(squares[r / 2][2 * v], squares[r / 2][2 * v + 1], r % 2);
    }
  }
}

#else

inline constexpr float kByteSpeed = 3.8F;  // Over float32, from the instructions' rates.

constexpr size_t ByteRows(size_t vectors) {
  return Smaller((kRegisters - kWeightRegisters) / (vectors + 1), kMostRows);
}

MLAS_INLINE Ints LoadStep(const int32_t* steps, size_t width, size_t step, size_t column) {
  return Read(steps + step * width + column);
}

MLAS_INLINE void StoreStep(int32_t* steps, size_t width, size_t step, size_t column, Ints x) {
  Write(steps + step * width + column, x);
}

template <size_t kRows, size_t kVectors>
MLAS_INLINE void AddByteSteps(Ints (&sums)[kRows][kVectors], const int32_t* const (&left)[kRows],
                              size_t steps, const int32_t* panel, Prefetcher& prefetcher) {
  MultiplyRounds<ByteProduct>(sums, left, steps / kStepsInRound, panel, prefetcher);
}

#endif

}  // namespace ortolan::mlas::MLAS_ISA
