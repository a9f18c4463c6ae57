// The loop that folds a row of floats into one number.

#pragma once

#include "mlas/generic/math.h"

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

// Calls body(i, count) for each vector of a row.
template <typename Body>
MLAS_INLINE void ForEachVector(size_t size, Body body) {
  size_t i = 0;
  _Pragma("GCC unroll 2") for (; i + kLanes <= size; i += kLanes) body(i, kLanes);
  if (i < size) body(i, size - i);
}

}  // namespace ortolan::mlas::MLAS_ISA
