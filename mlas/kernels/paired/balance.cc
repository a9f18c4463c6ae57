// Brings the operands of a paired product to one magnitude, by powers of two, which round nothing.

#include "mlas/kernels/common/fold.h"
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

// Each even lane gets its upper neighbour.
MLAS_INLINE Floats Partners(Floats x) {
  using Longs = uint64_t __attribute__((vector_size(sizeof(Floats))));
  return Floats(Longs(x) >> 32);
}

struct RowSums {
  MLAS_INLINE void Take(Floats values, Floats importances) {
    const Floats squares = values * values;
    energy += squares;
    weighted = MultiplyAdd(squares, importances, weighted);
    pairs = MultiplyAdd(values, Partners(values), pairs);
  }

  Floats energy = {};
  Floats weighted = {};
  Floats pairs = {};  // Only every fourth lane counts.
};

MLAS_INLINE RowSums SumRow(const float* row, const float* importances, size_t depth) {
  RowSums even;
  RowSums odd;
  size_t k = 0;
  for (; k + 2 * kLanes <= depth; k += 2 * kLanes) {
    even.Take(Load(row + k), Load(importances + k));
    odd.Take(Load(row + k + kLanes), Load(importances + k + kLanes));
  }
  for (; k < depth; k += kLanes) {
    const Floats earlier = even.pairs;
    even.Take(LoadUpTo(row + k, depth - k), LoadUpTo(importances + k, depth - k));
    even.pairs = LaneNumbers() + 4 <= static_cast<int32_t>(depth - k) ? even.pairs : earlier;
  }
  return {even.energy + odd.energy, even.weighted + odd.weighted,
          (LaneNumbers() & 3) == 0 ? even.pairs + odd.pairs : Floats{}};
}

MLAS_INLINE RowBalance BalanceOf(const RowSums& sums, size_t depth, float weights_energy) {
  const Floats energy = SumOfLanes(sums.energy);
  const Floats filled = sums.energy >= energy * kLeastLaneShare ? Broadcast(1) : Floats{};
  const float mixed = energy[0] * weights_energy / static_cast<float>(depth);
  const bool is_fit = energy[0] >= kLeastEnergy && energy[0] <= kMostEnergy &&
                      weights_energy >= kLeastEnergy && 2 * SumOfLanes(filled)[0] >= kLanes &&
                      SumOfLanes(sums.weighted)[0] * kMostErrorRatio >= mixed;
  if (!is_fit) return {0, 0};

  // Half the difference of two floats' bits is about the logarithm of the root of their ratio.
  const Ints difference = Ints(Broadcast(weights_energy)) - Ints(energy);
  const Ints exponent = (difference + (1 << kFractionBits)) >> (kFractionBits + 1);
  const float scale = PowersOfTwo(exponent)[0];
  return {SumOfLanes(sums.pairs)[0] * scale * scale, PowersOfTwo(-exponent)[0]};
}

}  // namespace

void BalanceColumns(float* panel, size_t depth, size_t width, float* factors, float* importances) {
  constexpr int kFarthest = 100;
  Floats scales[kPanelVectors] = {};
  for (size_t k = 0; k < depth; ++k) {
    MLAS_UNROLL for (size_t v = 0; v < kPanelVectors; ++v) {
      if (v * kLanes < width) scales[v] += Abs(Load(panel + k * width + v * kLanes));
    }
  }

  for (size_t v = 0; v * kLanes < width; ++v) {
    const Floats mean = scales[v] / static_cast<float>(depth);
    Ints exponents = kColumnExponent + kExponentBias - (Ints(mean) >> kFractionBits);
    exponents = exponents > kFarthest ? kFarthest : exponents;
    exponents = exponents < -kFarthest ? 0 : exponents;

    // A column of zeros gives exact zeros.
    Store(factors + v * kLanes, scales[v] == 0 ? Floats{} : PowersOfTwo(-exponents));
    scales[v] = PowersOfTwo(exponents);
  }

  for (size_t k = 0; k < depth; ++k, panel += width) {
    Floats squares = {};
    MLAS_UNROLL for (size_t v = 0; v < kPanelVectors; ++v) {
      if (v * kLanes >= width) continue;
      const Floats scaled = Load(panel + v * kLanes) * scales[v];
      Store(panel + v * kLanes, scaled);
      squares = MultiplyAdd(scaled, scaled, squares);
    }
    importances[k] += SumOfLanes(squares)[0];
  }
}

void SumColumnPairs(const float* panel, size_t depth, size_t width, float* terms) {
  for (size_t column = 0; column < width; column += kLanes) {
    Floats sum = {};
    for (size_t k = 0; k + 4 <= depth; k += 4) {
      const float* pair = panel + k * width + column;
      sum = MultiplyAdd(Load(pair), Load(pair + width), sum);
    }
    Store(terms + column, sum);
  }
}

void BalanceRows(const RowsToBalance& given) {
  // The sums of a few rows are under way together, and those rows are still in L1 afterwards.
  constexpr size_t kTogether = 4;
  const RowsToBalance task = given;

  for (size_t first = 0; first < task.rows; first += kTogether) {
    const size_t end = Smaller(first + kTogether, task.rows);
    for (size_t row = first; row < end; ++row) {
      const RowSums sums =
          SumRow(task.source + row * task.source_stride, task.importances, task.depth);
      task.balances[row] = BalanceOf(sums, task.depth, task.weights_energy);
    }

    for (size_t row = first; row < end; ++row) {
      const float* source = task.source + row * task.source_stride;
      float* target = task.target + row * task.target_stride;
      const float factor = task.balances[row].factor;
      const Floats scale = Broadcast(factor != 0 ? 1 / factor : 1);
      ForEachVector(task.depth, [&](size_t k, size_t count) {
        __builtin_prefetch(source + kTogether * task.source_stride + k);
        StoreUpTo(target + k, LoadUpTo(source + k, count) * scale, count);
      });
    }
  }
}

}  // namespace ortolan::mlas::MLAS_ISA
