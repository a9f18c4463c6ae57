#include "mlas/gemm/cost.h"

#include <algorithm>

#include "mlas/gemm/converted.h"

namespace ortolan::mlas {
namespace {

// Fitted to Zen 5. For one byte of weights from memory; for one value of a row to be converted, and
// to be joined first; and for the scaling of one sum.
constexpr double kWeightByteCost = 4;
constexpr double kConversionCost = 7;
constexpr double kJoiningCost = 3;
constexpr double kScalingCost = 3;

// What converting takes besides, for each row and once, in multiply-adds of whole vectors.
constexpr double kRowCost = 16;
constexpr double kCallCost = 400;

// A network's first layers are shallow, and their inputs are nearly alike or nearly constant. Their
// sums cancel so far that the rounding of one such layer outweighed that of all the deeper ones.
constexpr size_t kLeastWordDepth = 64;
constexpr size_t kLeastByteDepth = 128;

}  // namespace

bool Serves(Arithmetic arithmetic, size_t depth) {
  return KernelsFor(arithmetic) != nullptr &&
         (arithmetic != Arithmetic::kWords || depth >= kLeastWordDepth) &&
         (arithmetic != Arithmetic::kBytes || depth >= kLeastByteDepth);
}

ProductCost::ProductCost(Arithmetic arithmetic, double rows, size_t depth, size_t columns) {
  const auto weights = static_cast<double>(PackedFloats(depth, columns));
  const ConvertingKernels* kernels = KernelsFor(arithmetic);
  if (kernels == nullptr) {
    multiplying = weights * std::max(rows, kWeightByteCost * sizeof(float));
    return;
  }

  const auto lanes = static_cast<double>(ActiveKernels().gemm->lanes);
  const double from_memory = kWeightByteCost * static_cast<double>(kernels->weight_bytes);
  multiplying = weights * std::max(rows / kernels->speed, from_memory) +
                rows * static_cast<double>(columns) * kScalingCost;
  converting = rows * (static_cast<double>(depth) * kConversionCost + kRowCost * lanes);
  joining = rows * static_cast<double>(depth) * kJoiningCost;
  fixed = kCallCost * lanes;
}

Arithmetic ChooseArithmetic(std::span<const Arithmetic> allowed, double rows, size_t depth,
                            size_t columns) {
  Arithmetic best = Arithmetic::kPlain;
  double least = ProductCost(best, rows, depth, columns).total();
  for (const Arithmetic arithmetic : allowed) {
    if (!Serves(arithmetic, depth)) continue;

    const double cost = ProductCost(arithmetic, rows, depth, columns).total();
    if (cost * kLeastGain >= least) continue;
    best = arithmetic;
    least = cost;
  }
  return best;
}

}  // namespace ortolan::mlas
