// Constant weights on their way to being packed.
#pragma once

#include "base/tensor.h"

namespace ortolan::cpu {

// Unlike Tensor::ConvertedTo, this leaves float32 weights where they lie, even at an odd address in
// a model file: the math library packs from any address.
inline Tensor AsFloat32(const Tensor& weights) {
  constexpr ElementType kFloat32 = ElementType::kFloat32;
  return weights.type() == kFloat32 ? weights : weights.ConvertedTo(kFloat32);
}

}  // namespace ortolan::cpu
