// A function of one number as data, so that a product or a convolution can apply it to its own
// output.

#pragma once

#include <cstdint>

namespace ortolan::mlas {

// Each of them turns a NaN into a NaN.
enum class ActivationKind : uint8_t {
  kNone,
  kClamp,        // min(max(x, alpha), beta)
  kLeakyRelu,    // x < 0 ? alpha * x : x
  kSigmoid,      // 1 / (1 + exp(-x))
  kTanh,         // tanh(x)
  kHardSigmoid,  // min(max(alpha * x + beta, 0), 1)
  kHardSwish,    // x * HardSigmoid(x), with the same alpha and beta
  kSwish,        // x * Sigmoid(alpha * x)
  kGelu,         // x * (1 + erf(x / sqrt(2))) / 2
  kFastGelu,     // The approximation of Gelu by tanh.
  kMish,         // x * tanh(Softplus(x))
  kElu,          // beta * (x < 0 ? alpha * (exp(x) - 1) : x)
  kSoftplus,     // log(1 + exp(x))
  kSoftsign,     // x / (1 + |x|)

  kAbs,
  kNegate,
  kReciprocal,
  kSqrt,
  kFloor,
  kCeil,
  kRound,  // Halves go to the even neighbour.
  kExp,
  kExpm1,
  kLog,
  kLog1p,
  kErf,
  kSin,
  kCos,
  kTan,
  kAsin,
  kAcos,
  kAtan,
  kSinh,
  kCosh,
  kAsinh,
  kAcosh,
  kAtanh,

  kLast = kAtanh,
};

struct Activation {
  ActivationKind kind = ActivationKind::kNone;
  float alpha = 0;
  float beta = 0;
};

}  // namespace ortolan::mlas
