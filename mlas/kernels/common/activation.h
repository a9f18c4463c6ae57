// Activation functions, for kernels that apply one to what they have just stored.

#pragma once

#include "mlas/kernels/common/vector.h"
#include "mlas/vector/activation.h"

// A set that only adds some products to another takes that one's functions.
#if !defined(MLAS_BASE_ISA)
#define MLAS_BASE_ISA MLAS_ISA
#endif

namespace ortolan::mlas::MLAS_BASE_ISA {

// Applies `activation` in place to `rows` rows of `columns` values, `stride` values apart.
void ApplyActivation(const Activation& activation, float* data, size_t rows, size_t columns,
                     size_t stride);

}  // namespace ortolan::mlas::MLAS_BASE_ISA
