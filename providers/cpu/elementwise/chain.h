// The operator ortolan.Chain: elementwise steps on floats that a rewrite has joined into one pass.
#pragma once

#include <vector>

#include "cpu/elementwise/formula.h"

namespace ortolan::cpu {

struct ChainStep {
  // The number of each kind is that of its arguments.
  enum class Kind : uint8_t {
    kUnary = 1,
    kBinary = 2,
    kScaleAndShift = 3,  // x * scale + shift, clamped to the alpha and beta of `function`.
  };

  Kind kind = Kind::kUnary;
  Extents arguments;  // Terms, as in a Formula.
  mlas::Activation function = {};
  mlas::BinaryKind binary = {};
};

// Joining the steps, and planning their buffers, take time in the square of this.
inline constexpr size_t kMostChainSteps = 24;

// The last step gives the result, whose type is that of input 0.
Attributes WriteChain(const std::vector<ChainStep>& steps);

// Fails unless every step is known, and reads only inputs and earlier steps.
std::vector<ChainStep> ReadChain(const Node& node);

}  // namespace ortolan::cpu
