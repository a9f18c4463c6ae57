// The loops over rows that reductions, softmax and normalization share.

#pragma once

#include "mlas/kernels/common/math.h"
#include "mlas/vector/transpose.h"

namespace ortolan::mlas::MLAS_ISA {

// Folds term(i, count) into `identity` for each vector of a row, where `count` values from
// position i on belong to it. Four sums run side by side. Every lane holds the result.
template <typename Term, typename Combine>
MLAS_INLINE Floats FoldRow(size_t size, float identity, Term term, Combine combine) {
  constexpr size_t kChains = 4;
  Floats folded = Broadcast(identity);

  size_t i = 0;
  if (size >= kChains * kLanes) {
    Floats chains[kChains] = {folded, folded, folded, folded};
    for (; i + kChains * kLanes <= size; i += kChains * kLanes) {
      MLAS_UNROLL for (size_t chain = 0; chain < kChains; ++chain) {
        chains[chain] = combine(chains[chain], term(i + chain * kLanes, kLanes));
      }
    }
    folded = combine(combine(chains[0], chains[1]), combine(chains[2], chains[3]));
  }

  for (; i + kLanes <= size; i += kLanes) folded = combine(folded, term(i, kLanes));
  if (i < size) {
    folded = combine(folded, KeepFirst(term(i, size - i), size - i, Broadcast(identity)));
  }
  return FoldLanes(folded, combine);
}

template <typename Term>
MLAS_INLINE Floats SumOfRow(size_t size, Term term) {
  return FoldRow(size, 0, term, [](Floats a, Floats b) { return a + b; });
}

inline bool AreZeros(const float* values, size_t size) {
  return SumOfRow(size,
                  [&](size_t i, size_t count) { return Abs(LoadUpTo(values + i, count)); })[0] == 0;
}

// A kernel of several passes runs each over a few rows before the next starts, so that none waits
// for the fold across lanes, the division or the root that ends the one before.
inline constexpr size_t kRowsTogether = 8;

// How many rows go together, if they are to stay in L1.
MLAS_INLINE size_t RowsThatFit(size_t columns) {
  return Smaller(kRowsTogether, 2048 / (columns + 1) + 1);
}

// A row this short would spend its time on folds across lanes, so it is turned into a column.
inline constexpr size_t kShortRow = kLanes == 4 ? 4 : 8;
inline constexpr size_t kTurnedRows = 64;

// Calls body(turned, first, count) with `count` rows from `first` on as the columns of `turned`,
// whose stride is kTurnedRows. No row is longer than kLongest.
template <size_t kLongest, typename Body>
MLAS_INLINE void WithRowsTurned(const float* input, size_t stride, size_t rows, size_t columns,
                                Body body) {
  alignas(Floats) float turned[kLongest * kTurnedRows];
  for (size_t first = 0; first < rows; first += kTurnedRows) {
    const size_t count = Smaller(kTurnedRows, rows - first);
    kTransposeKernels.of_32_bits(input + first * stride, stride, turned, kTurnedRows, count,
                                 columns);
    body(turned, first, count);
  }
}

// Calls body(i, count) for each vector of a row.
template <typename Body>
MLAS_INLINE void ForEachVector(size_t size, Body body) {
  size_t i = 0;
  _Pragma("GCC unroll 2") for (; i + kLanes <= size; i += kLanes) body(i, kLanes);
  if (i < size) body(i, size - i);
}

// Stores compute(i, count) for each vector of a row, which may replace what it is computed from. As
// in mlas/kernels/common/map.h, the last vector overlaps the one before.
template <typename Compute>
MLAS_INLINE void MapRow(float* output, size_t size, Compute compute) {
  if (size < kLanes) return StoreFirst(output, compute(0, size), size);

  const Floats last = compute(size - kLanes, kLanes);
  _Pragma("GCC unroll 2") for (size_t i = 0; i + kLanes < size; i += kLanes)
      Store(output + i, compute(i, kLanes));
  Store(output + size - kLanes, last);
}

}  // namespace ortolan::mlas::MLAS_ISA
