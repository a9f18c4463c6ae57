// A shortcut computes a product in another way than by the textbook's sums. It may change rounding
// and nothing else, so every one of them asks here at load. What only a run can see, such as an
// infinity or a value out of all proportion, is up to the kernel: it takes the textbook's way
// there.
#pragma once

#include <string>
#include <string_view>

#include "graph/node.h"
#include "mlas/vector/reduce.h"

namespace ortolan {

// How far the arithmetic may go. docs/numerics.md has the promises.
enum class Precision : uint8_t { kStrict, kDefault, kFast, kFastest };

// What a session asks for.
struct PrecisionChoice {
  // No more than kDefault for a node that is sensitive, or that is listed.
  Precision For(const Node& node) const;

  Precision precision = Precision::kDefault;
  std::string float32_layers = {};  // Names of nodes or of their results, with commas between them.
};

// The names by which a caller switches them off, like rewrites.
inline constexpr std::string_view kWinograd = "winograd";
inline constexpr std::string_view kPairedProducts = "paired-products";

// A constant from this size on takes more than 1e-5 off a number near 1 that it is added to.
inline constexpr double kLeastCoarseShift = 256;

// Whether a value may be rounded otherwise than its nodes would round it.
bool MayRoundOtherwise(Precision precision, const Edge& result);

class ShortcutGuard {
 public:
  // For the product by these constant weights, whose result reaches `result`.
  ShortcutGuard(Precision precision, const Tensor& weights, const Edge& result);

  // Whether inputs may be mixed that the sums keep apart, as Winograd's transforms and pairs do.
  bool MayMixInputs() const;

  // Whether these float factors on the result may move into the weights.
  bool MayScaleWeights(const Tensor& factors) const;

 private:
  ElementType type_;
  size_t count_;
  mlas::Survey survey_ = {};
  float high_magnitude_ = 0;
  bool allows_any_ = false;
};

}  // namespace ortolan
