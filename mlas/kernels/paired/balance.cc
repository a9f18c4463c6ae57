// Brings the operands of a paired product to one magnitude, by powers of two, which round nothing.

#include "mlas/kernels/common/fold.h"
#include "mlas/kernels/common/shuffle.h"
#include "mlas/kernels/paired/kernels.h"

namespace ortolan::mlas::MLAS_ISA {
namespace {

constexpr int kFractionBits = 23;
constexpr int kExponentBias = 127;

// The mean magnitude of a balanced column is 2 to this power. It is below that of most weights, so
// that a plain product by them overflows no sooner than it would have.
constexpr int kColumnExponent = -8;

// Outside this range, the products of a row's values would overflow or lose digits.
constexpr float kLeastEnergy = 0x1p-80F;
constexpr float kMostEnergy = 0x1p80F;

// The rounding error grows with the product of the norms of a row and a column, and the plain one
// only with their terms. Its square may be this many times as large.
constexpr float kMostErrorRatio = 256;

// A row has an outlier if most lanes hold less than this share of its energy.
constexpr float kLeastLaneShare = 0x1p-20F;

Floats PowersOfTwo(Ints exponents) { return Floats((exponents + kExponentBias) << kFractionBits); }

// Its lanes are those of one row's vectors, until FoldEach gives each row a lane.
struct RowSums {
  Floats energy[kLanes];
  Floats weighted[kLanes];
  Floats pairs[kLanes];
};

// Pairs are summed over as many whole rounds at a time as a vector holds.
MLAS_INLINE Floats SumOfPairs(const float* row, size_t depth) {
  constexpr size_t kStride = kLanes / kRound * kRound;
  const size_t end = depth / kRound * kRound;
  Floats sum = {};
  size_t k = 0;
  for (; k + kLanes < end; k += kStride) sum = MultiplyAdd(Load(row + k), Load(row + k + 1), sum);
  for (; k < end; k += kStride) {
    sum = MultiplyAdd(LoadUpTo(row + k, end - k), LoadUpTo(row + k + 1, end - k - 1), sum);
  }
  return ((LaneNumbers() % kRound == 0) & (LaneNumbers() < int{kStride})) ? sum : Floats{};
}

MLAS_INLINE void SumRow(const float* row, const float* importances, size_t depth, size_t index,
                        RowSums& sums) {
  Floats energy = {};
  Floats weighted = {};
  ForEachVector(depth, [&](size_t k, size_t count) {
    const Floats values = LoadUpTo(row + k, count);
    const Floats squares = values * values;
    energy += squares;
    weighted = MultiplyAdd(squares, LoadUpTo(importances + k, count), weighted);
  });
  sums.energy[index] = energy;
  sums.weighted[index] = weighted;
  sums.pairs[index] = SumOfPairs(row, depth);
}

// Takes up to kLanes rows, which are still in L1 when they are scaled.
MLAS_INLINE void BalanceSome(const RowsToConvert& task, size_t first, size_t count) {
  const float* source = task.source + first * task.source_stride;
  RowSums sums;
  for (size_t row = 0; row < count; ++row) {
    SumRow(source + row * task.source_stride, task.steps, task.depth, row, sums);
  }

  const auto add = [](Floats a, Floats b) { return a + b; };
  const Floats energy = FoldEach(sums.energy, count, add);
  Floats filled[kLanes];
  for (size_t row = 0; row < count; ++row) {
    filled[row] = sums.energy[row] >= energy[row] * kLeastLaneShare ? Broadcast(1) : Floats{};
  }

  const Floats weights = Broadcast(task.steps[task.depth]);
  const Floats mixed = energy * weights / static_cast<float>(task.depth);
  const Ints are_fit = (energy >= kLeastEnergy) & (energy <= kMostEnergy) &
                       (weights >= kLeastEnergy) & (FoldEach(filled, count, add) >= kLanes * 0.5F) &
                       (FoldEach(sums.weighted, count, add) * kMostErrorRatio >= mixed);

  // Half the difference of two floats' bits is about the logarithm of the root of their ratio.
  const Ints exponents =
      are_fit & ((Ints(weights) - Ints(energy) + (1 << kFractionBits)) >> (kFractionBits + 1));
  const Floats scales = PowersOfTwo(exponents);
  const Floats factors = PowersOfTwo(-exponents);
  const Floats terms = FoldEach(sums.pairs, count, add) * scales * scales;

  for (size_t row = 0; row < count; ++row, source += task.source_stride) {
    float* target = reinterpret_cast<float*>(task.target) + (first + row) * kRowStride;
    const Floats scale = Broadcast(scales[row]);
    ForEachVector(task.depth, [&](size_t k, size_t lanes) {
      __builtin_prefetch(source + kLanes * task.source_stride + k, 0, 2);
      Store(target + k, LoadUpTo(source + k, lanes) * scale);
    });

    // Zeros, as padding gives, come out as zeros by their factor.
    const bool is_blank = energy[row] == 0 && AreZeros(source, task.depth);
    *reinterpret_cast<RowBalance*>(target + kMostDepth) = {terms[row], is_blank ? 0 : factors[row]};
    task.are_unfit[first + row] = are_fit[row] == 0 && !is_blank;
  }
}

// The powers of two that bring columns of these mean magnitudes to kColumnExponent.
MLAS_INLINE Ints ExponentsFor(Floats means) {
  constexpr int kFarthest = 100;
  const Ints exponents = kColumnExponent + kExponentBias - (Ints(means) >> kFractionBits);
  return exponents > kFarthest ? kFarthest : exponents < -kFarthest ? 0 : exponents;
}

}  // namespace

void BalanceColumns(const PieceToConvert& piece) {
  const size_t depth = piece.depth;
  const size_t width = piece.width;
  auto* factors = static_cast<float*>(piece.piece);
  float* weights = factors + kPieceTables * width;

  Floats scales[kPieceVectors] = {};
  for (size_t k = 0; k < depth; ++k) {
    MLAS_UNROLL for (size_t v = 0; v < kPieceVectors; ++v) {
      if (v * kLanes < width) scales[v] += Abs(Load(piece.panel + k * piece.stride + v * kLanes));
    }
  }
  for (size_t v = 0; v * kLanes < width; ++v) {
    // A column of zeros gives exact zeros.
    const Ints exponents = ExponentsFor(scales[v] / static_cast<float>(depth));
    Store(factors + v * kLanes, scales[v] == 0 ? Floats{} : PowersOfTwo(-exponents));
    scales[v] = PowersOfTwo(exponents);
  }

  const float share = 1 / static_cast<float>(piece.matrix_columns);
  for (size_t first = 0; first < depth; first += kLanes) {
    const size_t count = Smaller(depth - first, kLanes);
    Floats squares[kLanes];
    for (size_t i = 0; i < count; ++i) {
      Floats sum = {};
      MLAS_UNROLL for (size_t v = 0; v < kPieceVectors; ++v) {
        if (v * kLanes >= width) continue;
        const Floats scaled =
            Load(piece.panel + (first + i) * piece.stride + v * kLanes) * scales[v];
        Store(weights + (first + i) * width + v * kLanes, scaled);
        sum = MultiplyAdd(scaled, scaled, sum);
      }
      squares[i] = sum;
    }

    const Floats importances =
        FoldEach(squares, count, [](Floats a, Floats b) { return a + b; }) * share;
    StoreUpTo(piece.steps + first, LoadUpTo(piece.steps + first, count) + importances, count);
    piece.steps[depth] += SumOfLanes(KeepFirst(importances, count, Floats{}))[0];
  }

  for (size_t column = 0; column < width; column += kLanes) {
    Floats sum = {};
    for (size_t k = 0; k + kRound <= depth; k += kRound) {
      const float* pair = weights + k * width + column;
      sum = MultiplyAdd(Load(pair), Load(pair + width), sum);
    }
    Store(factors + width + column, sum);
  }
}

void BalanceRows(const RowsToConvert& given) {
  const RowsToConvert task = given;
  for (size_t first = 0; first < task.rows; first += kLanes) {
    BalanceSome(task, first, Smaller(task.rows - first, kLanes));
  }
}

}  // namespace ortolan::mlas::MLAS_ISA
