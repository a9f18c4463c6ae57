// The choice to multiply in float16 itself, which docs/arm.md describes.
#pragma once

#include <string_view>

#include "execute/preparation.h"
#include "mlas/gemm/half_gemm.h"

namespace ortolan::cpu {

// Unlike the other techniques, a session leaves this one off unless it is asked.
inline constexpr std::string_view kNativeFloat16 = "native-float16";

// Whether to do so with a constant input.
inline bool MultipliesNatively(const Preparation& preparation, int weights) {
  return preparation.type(weights) == ElementType::kFloat16 &&
         preparation.precision() != Precision::kStrict && preparation.IsEnabled(kNativeFloat16) &&
         mlas::CanMultiplyHalves();
}

}  // namespace ortolan::cpu
