// An activation function as data, so that a product or a convolution can apply it to its own
// output.

#pragma once

#include <cstdint>

namespace ortolan::mlas {

enum class ActivationKind : uint8_t {
  kNone,
  kClamp,  // min(max(x, alpha), beta). A NaN stays a NaN.
};

struct Activation {
  ActivationKind kind = ActivationKind::kNone;
  float alpha = 0;
  float beta = 0;
};

}  // namespace ortolan::mlas
