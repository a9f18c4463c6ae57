#include "mlas/gemm/cost.h"

#include <algorithm>

#include "mlas/gemm/converted.h"

namespace ortolan::mlas {
namespace {

// Fitted to Zen 5. For one byte of weights from memory; for one value of a row to be converted, and
// to be joined first; and for the scaling of one sum.
constexpr double kWeightByteCost = 4;
constexpr double kConversionCost = 7;
constexpr double kJoiningCost = 2;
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

double ProductCost(Arithmetic arithmetic, double rows, size_t depth, size_t columns,
                   bool is_joined) {
  const auto weights = static_cast<double>(PackedFloats(depth, columns));
  const ConvertingKernels* kernels = KernelsFor(arithmetic);
  if (kernels == nullptr) return weights * std::max(rows, kWeightByteCost * sizeof(float));

  const auto lanes = static_cast<double>(ActiveKernels().gemm->lanes);
  const double row =
      static_cast<double>(depth) * (kConversionCost + (is_joined ? kJoiningCost : 0)) +
      static_cast<double>(columns) * kScalingCost + kRowCost * lanes;
  return weights * std::max(rows / kernels->speed,
                            kWeightByteCost * static_cast<double>(kernels->weight_bytes)) +
         rows * row + kCallCost * lanes;
}

Arithmetic ChooseArithmetic(std::span<const Arithmetic> allowed, double rows, size_t depth,
                            size_t columns) {
  Arithmetic best = Arithmetic::kPlain;
  double least = ProductCost(best, rows, depth, columns);
  for (const Arithmetic arithmetic : allowed) {
    if (!Serves(arithmetic, depth)) continue;

    const double cost = ProductCost(arithmetic, rows, depth, columns);
    if (cost * kLeastGain >= least) continue;
    best = arithmetic;
    least = cost;
  }
  return best;
}

}  // namespace ortolan::mlas
