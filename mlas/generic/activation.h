// Activation functions on vectors, for kernels that apply one to what they have just stored.

#pragma once

#include "mlas/activation.h"
#include "mlas/generic/vector.h"

namespace ortolan::mlas::MLAS_ISA {

// Applies `activation` in place to `rows` rows of `columns` values, `stride` values apart.
[[gnu::noinline]] inline void ApplyActivation(const Activation& activation, float* data,
                                              size_t rows, size_t columns, size_t stride) {
  if (activation.kind == ActivationKind::kNone) {
    return;
  }

  const Floats low = Broadcast(activation.alpha);
  const Floats high = Broadcast(activation.beta);
  for (size_t row = 0; row < rows; ++row, data += stride) {
    for (size_t i = 0; i < columns; i += kLanes) {
      StoreUpTo(data + i, Clamp(LoadUpTo(data + i, columns - i), low, high), columns - i);
    }
  }
}

}  // namespace ortolan::mlas::MLAS_ISA
