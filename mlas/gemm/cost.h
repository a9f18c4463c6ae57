// How long a matrix product takes in each arithmetic, for choices that are made at load. Costs
// count the multiply-adds of plain float32 that would take as long.

#pragma once

#include <span>

#include "mlas/gemm/gemm.h"

namespace ortolan::mlas {

// What a shortcut must gain to be worth its rounding, its memory and its time to pack.
inline constexpr double kLeastGain = 1.1;

// Whether this CPU has an arithmetic, and sums of this many different inputs are robust enough for
// it.
bool Serves(Arithmetic arithmetic, size_t depth);

// What an arithmetic takes for a number of rows.
struct ProductCost {
  ProductCost(Arithmetic arithmetic, double rows, size_t depth, size_t columns);

  double total() const { return multiplying + converting + fixed; }

  double multiplying = 0;  // With weights that come from memory.
  double converting = 0;   // The rows.
  double joining = 0;      // On top of all, if the rows consist of segments.
  double fixed = 0;
};

// The quickest of plain float32 and those `allowed` that this CPU has.
Arithmetic ChooseArithmetic(std::span<const Arithmetic> allowed, double rows, size_t depth,
                            size_t columns);

}  // namespace ortolan::mlas
