#include "mlas/vector/reduce.h"

#include "mlas/kernels/common/fold.h"

namespace ortolan::mlas::MLAS_ISA {
namespace {

struct Matrix {
  const float* input;
  size_t stride;
  size_t rows;
  size_t columns;
  const float* centers;
  float* results;
};

template <typename Term, typename Combine>
[[gnu::flatten]] void FoldEachRow(Matrix m, float identity, Term term, Combine combine) {
  for (size_t row = 0; row < m.rows; ++row, m.input += m.stride) {
    const Floats center = Broadcast(m.centers != nullptr ? m.centers[row] : 0);
    const auto load = [&](size_t i, size_t count) {
      return term(LoadUpTo(m.input + i, count), center);
    };
    m.results[row] = FoldRow(m.columns, identity, load, combine)[0];
  }
}

// Folds kVectors vectors of columns, the last of which has `count` of them, from top to bottom.
template <size_t kVectors, typename Term, typename Combine>
MLAS_INLINE void FoldStrip(const Matrix& m, size_t column, size_t count, float identity, Term term,
                           Combine combine) {
  Floats centers[kVectors] = {};
  Floats folded[kVectors];
  MLAS_UNROLL for (size_t v = 0; v < kVectors; ++v) {
    if (m.centers != nullptr) centers[v] = LoadUpTo(m.centers + column + v * kLanes, count);
    folded[v] = Broadcast(identity);
  }

  const float* input = m.input + column;
  for (size_t row = 0; row < m.rows; ++row, input += m.stride) {
    MLAS_UNROLL for (size_t v = 0; v < kVectors; ++v) {
      folded[v] = combine(folded[v], term(LoadUpTo(input + v * kLanes, count), centers[v]));
    }
  }

  MLAS_UNROLL for (size_t v = 0; v < kVectors; ++v) {
    StoreUpTo(m.results + column + v * kLanes, folded[v], count);
  }
}

template <typename Term, typename Combine>
[[gnu::flatten]] void FoldEachColumn(Matrix m, float identity, Term term, Combine combine) {
  size_t column = 0;
  for (; column + 4 * kLanes <= m.columns; column += 4 * kLanes) {
    FoldStrip<4>(m, column, kLanes, identity, term, combine);
  }
  for (; column + 2 * kLanes <= m.columns; column += 2 * kLanes) {
    FoldStrip<2>(m, column, kLanes, identity, term, combine);
  }
  for (; column < m.columns; column += kLanes) {
    FoldStrip<1>(m, column, m.columns - column, identity, term, combine);
  }
}

template <bool kEachRow>
void Reduce(ReductionKind kind, const float* input, size_t stride, size_t rows, size_t columns,
            const float* centers, float* results) {
  const auto fold = [&](float identity, auto term, auto combine) {
    const Matrix matrix = {input, stride, rows, columns, centers, results};
    if constexpr (kEachRow) {
      FoldEachRow(matrix, identity, term, combine);
    } else {
      FoldEachColumn(matrix, identity, term, combine);
    }
  };
  const auto itself = [](Floats x, Floats /*center*/) { return x; };
  const auto add = [](Floats a, Floats b) { return a + b; };

  switch (kind) {
    case ReductionKind::kSum:
      return fold(0, itself, add);
    case ReductionKind::kProduct:
      return fold(1, itself, [](Floats a, Floats b) { return a * b; });
    case ReductionKind::kMin:
      return fold(kInfinity, itself, [](Floats a, Floats b) { return MinOrNan(b, a); });
    case ReductionKind::kMax:
      return fold(-kInfinity, itself, [](Floats a, Floats b) { return MaxOrNan(b, a); });
    case ReductionKind::kSumOfMagnitudes:
      return fold(0, [](Floats x, Floats /*center*/) { return Abs(x); }, add);
    case ReductionKind::kSumOfSquares:
      return fold(0, [](Floats x, Floats center) { return (x - center) * (x - center); }, add);
    case ReductionKind::kSumOfExps:
      return fold(0, [](Floats x, Floats center) { return ExpOfBounded(x - center); }, add);
  }
}

void EachRow(ReductionKind kind, const float* input, size_t stride, size_t rows, size_t columns,
             const float* centers, float* results) {
  if (columns > kShortRow) {
    return Reduce<true>(kind, input, stride, rows, columns, centers, results);
  }

  WithRowsTurned<kShortRow>(
      input, stride, rows, columns, [=](float* turned, size_t first, size_t count) {
        Reduce<false>(kind, turned, kTurnedRows, columns, count,
                      centers != nullptr ? centers + first : nullptr, results + first);
      });
}

// Maps floats to integers of the same order, with every NaN above all numbers. `flip` is the sign
// bit, to reverse the order of the numbers, or zero.
MLAS_INLINE Ints Rank(Floats x, int32_t flip) {
  const Ints magnitude = Ints(x) & INT32_MAX;
  const Ints ordered = (Ints(x) ^ flip) < 0 ? -magnitude : magnitude;
  return magnitude > 0x7F800000 ? INT32_MAX : ordered;
}

[[gnu::flatten]] void LocateInColumns(ReductionKind kind, bool takes_last, const float* input,
                                      size_t stride, size_t rows, size_t columns,
                                      int64_t* positions) {
  const int32_t flip = kind == ReductionKind::kMin ? INT32_MIN : 0;

  // Only a higher rank wins, so the search starts at the end that is preferred.
  const int32_t first = takes_last ? static_cast<int32_t>(rows - 1) : 0;
  const int32_t step = takes_last ? -1 : 1;

  ForEachVector(columns, [=](size_t column, size_t count) {
    Ints best = Ints{} + INT32_MIN;
    Ints found = {};
    int32_t row = first;
    for (size_t left = rows; left > 0; --left, row += step) {
      const Ints rank = Rank(LoadUpTo(input + row * stride + column, count), flip);
      found = rank > best ? row : found;
      best = rank > best ? rank : best;
    }

    int32_t lanes[kLanes];
    __builtin_memcpy(lanes, &found, sizeof(lanes));
    for (size_t lane = 0; lane < count; ++lane) positions[column + lane] = lanes[lane];
  });
}

void LocateInShortRows(ReductionKind kind, bool takes_last, const float* input, size_t stride,
                       size_t rows, size_t columns, int64_t* positions) {
  WithRowsTurned<kLongestLocatedRow>(
      input, stride, rows, columns, [=](float* turned, size_t first, size_t count) {
        LocateInColumns(kind, takes_last, turned, kTurnedRows, columns, count, positions + first);
      });
}

Survey TakeSurvey(const float* values, size_t count) {
  // A lane counts zeros as a float, which is exact for this many.
  constexpr size_t kChunk = size_t{1} << 20;
  const Floats infinity = Broadcast(kInfinity);
  Floats largest = {};
  Floats least = infinity;
  Floats fractions = {};
  size_t others = 0;

  for (size_t first = 0; first < count; first += kChunk) {
    Floats counts = {};
    ForEachVector(Smaller(count - first, kChunk), [&](size_t i, size_t lanes) {
      const Floats x = Abs(LoadUpTo(values + first + i, lanes));
      largest = Max(largest, x < infinity ? x : infinity);
      least = Min(least, x >= __FLT_MIN__ ? x : infinity);
      fractions += Abs(x - RoundToEven(x));
      counts += x != 0 ? Broadcast(1) : Floats{};
    });
    others += static_cast<size_t>(SumOfLanes(counts)[0]);
  }
  return {MaxOfLanes(largest)[0], -MaxOfLanes(-least)[0], count - others,
          SumOfLanes(fractions)[0] == 0};
}

}  // namespace

constinit const ReductionKernels kReductionKernels = {
    .each_row = EachRow,
    .each_column = Reduce<false>,
    .locate_in_short_rows = LocateInShortRows,
    .locate_in_columns = LocateInColumns,
    .survey = TakeSurvey,
};

}  // namespace ortolan::mlas::MLAS_ISA
