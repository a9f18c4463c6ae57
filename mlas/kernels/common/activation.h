// Activation functions, for kernels that apply one to what they have just stored.

#pragma once

#include "mlas/kernels/common/vector.h"
#include "mlas/vector/activation.h"

namespace ortolan::mlas::MLAS_ISA {

// Applies `activation` in place to `rows` rows of `columns` values, `stride` values apart.
void ApplyActivation(const Activation& activation, float* data, size_t rows, size_t columns,
                     size_t stride);

}  // namespace ortolan::mlas::MLAS_ISA
