#include "cpu/common/arithmetic.h"

#include "mlas/gemm/converted.h"
#include "mlas/gemm/cost.h"

namespace ortolan::cpu {

using enum mlas::Arithmetic;

bool MultipliesNatively(const Preparation& preparation, int weights) {
  return preparation.type(weights) == ElementType::kFloat16 &&
         preparation.precision() != Precision::kStrict && preparation.IsEnabled(kNativeFloat16) &&
         mlas::KernelsFor(kHalves) != nullptr;
}

std::vector<mlas::Arithmetic> AllowedArithmetics(const Preparation& preparation) {
  std::vector<mlas::Arithmetic> allowed;
  if (preparation.IsEnabled(kPairedProducts)) allowed.push_back(kPairs);
  if (preparation.precision() >= Precision::kFast) allowed.push_back(kWords);
  if (preparation.precision() >= Precision::kFastest) allowed.push_back(kBytes);
  return allowed;
}

mlas::Arithmetic ChooseArithmetic(const Preparation& preparation, int weights, size_t depth,
                                  size_t columns) {
  // A small matrix gains only with many rows, which the left operand of a plain MLP seldom has.
  constexpr size_t kLeastWeightsForFewRows = 96 * 96;
  constexpr double kUsualRows = 128;

  if (MultipliesNatively(preparation, weights)) return kHalves;

  const Shape* left = preparation.shape(0);
  if (depth * columns < kLeastWeightsForFewRows && (left == nullptr || left->size() < 3)) {
    return kPlain;
  }

  // Pairs would double the memory of float16 weights.
  std::vector<mlas::Arithmetic> allowed = AllowedArithmetics(preparation);
  if (preparation.type(weights) == ElementType::kFloat16) std::erase(allowed, kPairs);

  // The scores of a vocabulary are large and differ little. In bytes, GPT-2's last layer alone
  // raised its perplexity by a sixth.
  constexpr size_t kLeastVocabulary = 30'000;
  if (columns >= kLeastVocabulary) std::erase(allowed, kBytes);

  const mlas::Arithmetic fastest = mlas::ChooseArithmetic(allowed, kUsualRows, depth, columns);
  return fastest != kPlain && preparation.MayMixInputs(weights) ? fastest : kPlain;
}

void ReportProduct(Binding& binding, std::string method, double operations,
                   mlas::Arithmetic arithmetic) {
  if (arithmetic >= kPairs) {
    method = Message(method, method.empty() ? "" : ", ", arithmetic == kHalves ? "native " : "",
                     arithmetic == kPairs ? "paired" : mlas::TypeNameOf(arithmetic));
  }
  binding.Report(std::move(method), operations, arithmetic);
}

void PackMatrix(mlas::Arithmetic arithmetic, const mlas::RightMatrix& matrix, void* packed) {
  Tensor scratch(ElementType::kFloat32,
                 {static_cast<int64_t>(mlas::PackingFloats(arithmetic, matrix.depth))});
  mlas::PackMatrix(arithmetic, matrix, packed, scratch.mutable_data<float>());
}

}  // namespace ortolan::cpu
