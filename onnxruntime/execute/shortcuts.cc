#include "execute/shortcuts.h"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <cstring>

#include "base/message.h"

namespace ortolan {
namespace {

// Transforms square their weights to judge the inputs, and must stay far from both ends of float32.
constexpr float kLargestMixedWeight = 0x1p40F;
constexpr float kLeastMixedWeight = 0x1p-40F;

// A weight this far above nine in ten others would take digits from the taps beside it.
constexpr float kLargestWeightRatio = 1024;

constexpr double kLeastNormalFloat16 = 0x1p-14;

// The magnitude that nine tenths of a sample of the weights do not exceed.
float HighMagnitude(const Tensor& floats) {
  constexpr size_t kSamples = 101;
  constexpr size_t kStride = 1'000'003;  // A prime, which no axis falls in step with.
  float sample[kSamples];
  for (size_t index = 0; index < kSamples; ++index) {
    const size_t offset = index * kStride % floats.size() * sizeof(float);
    std::memcpy(&sample[index], static_cast<const char*>(floats.data()) + offset, sizeof(float));
    sample[index] = std::abs(sample[index]);
  }

  float* high = sample + kSamples * 9 / 10;
  std::ranges::nth_element(sample, high);
  return *high;
}

}  // namespace

// A name may itself hold commas.
Precision PrecisionChoice::For(const Node& node) const {
  if (precision <= Precision::kDefault) return precision;

  const std::string list = Message(",", float32_layers, ",");
  const auto is_listed = [&](const std::string& name) {
    return !name.empty() && list.find(Message(",", name, ",")) != std::string::npos;
  };
  const bool stays =
      is_listed(node.name) || std::ranges::any_of(node.outputs(), [&](const Edge* edge) {
        return edge && (edge->feeds_logarithm || is_listed(edge->name));
      });
  return stays ? Precision::kDefault : precision;
}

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
  if (allows_any_ && std::isfinite(survey_.largest)) high_magnitude_ = HighMagnitude(floats);
}

// Zeros mean that some input is none of an output's business, however large it is.
bool ShortcutGuard::MayMixInputs() const {
  return allows_any_ && survey_.zeros <= count_ / 2 && survey_.largest <= kLargestMixedWeight &&
         survey_.largest >= kLeastMixedWeight &&
         survey_.largest <= high_magnitude_ * kLargestWeightRatio;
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
