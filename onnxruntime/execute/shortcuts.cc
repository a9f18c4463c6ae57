#include "execute/shortcuts.h"

#include <algorithm>
#include <cfloat>
#include <cmath>

namespace ortolan {
namespace {

// Transforms square their weights to judge the inputs, and must stay far from both ends of float32.
constexpr float kLargestMixedWeight = 0x1p40F;
constexpr float kLeastMixedWeight = 0x1p-40F;

constexpr double kLeastNormalFloat16 = 0x1p-14;

}  // namespace

bool MayRoundOtherwise(Precision precision, const Edge& result) {
  return precision != Precision::kStrict && !result.feeds_jump;
}

ShortcutGuard::ShortcutGuard(Precision precision, const Tensor& weights, const Edge& result)
    : type_(weights.type()), count_(weights.size()) {
  if (!MayRoundOtherwise(precision, result)) return;

  // The survey reads from any address.
  const Tensor floats =
      type_ == ElementType::kFloat32 ? weights : weights.ConvertedTo(ElementType::kFloat32);
  survey_ = mlas::ActiveKernels().reduction->survey(floats.data<float>(), count_);

  // Whole numbers count something, and their sums are expected to be exact.
  allows_any_ = !survey_.are_whole;
}

// Zeros mean that some input is none of an output's business, however large it is.
bool ShortcutGuard::MayMixInputs() const {
  return allows_any_ && survey_.zeros <= count_ / 2 && survey_.largest <= kLargestMixedWeight &&
         survey_.largest >= kLeastMixedWeight;
}

// No weight may overflow, or sink to where it has fewer digits than it had.
bool ShortcutGuard::MayScaleWeights(const Tensor& factors) const {
  const double least = survey_.least_normal;
  const double floor =
      std::min(least, type_ == ElementType::kFloat16 ? kLeastNormalFloat16 : FLT_MIN);
  const double ceiling = std::min<double>(LargestFinite(type_), FLT_MAX);

  const Tensor numbers = factors.ConvertedTo(ElementType::kFloat64).Aligned();
  return allows_any_ && std::ranges::all_of(numbers.elements<double>(), [&](double factor) {
           factor = std::abs(factor);
           return factor == 0 || (factor >= FLT_MIN && least * factor >= floor &&
                                  survey_.largest * factor <= ceiling);
         });
}

}  // namespace ortolan
