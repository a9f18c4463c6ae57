// Finishes one vector of channels for a few neighbouring pixels.

#pragma once

#include "mlas/gemm/gemm_kernels.h"
#include "mlas/kernels/common/activation.h"
#include "mlas/kernels/common/vector.h"

namespace ortolan::mlas::MLAS_ISA {

// A clamp is applied to sums in registers. Other activations need more registers than a kernel has
// left, so they revisit the output while it is in L1.
MLAS_INLINE void ActivateStored(const Activation& activation, float* output, size_t rows,
                                size_t columns, size_t stride) {
  if (activation.kind != ActivationKind::kNone && activation.kind != ActivationKind::kClamp) {
    MLAS_BASE_ISA::ApplyActivation(activation, output, rows, columns, stride);
  }
}

MLAS_INLINE Floats LoadBias(const float* bias, size_t channel, size_t lanes) {
  return bias != nullptr ? LoadUpTo(bias + channel, lanes) : Floats{};
}

// Adds the residual, which starts `residual_offset` into the epilogue's, clamps, and stores the
// first `count` pixels.
template <size_t kPixels>
MLAS_INLINE void FinishPixels(Floats (&sums)[kPixels], size_t count, size_t lanes,
                              const Epilogue& epilogue, size_t residual_offset, float* output,
                              size_t output_stride) {
  if (epilogue.residual != nullptr) {
    const float* residual = epilogue.residual + residual_offset;
    MLAS_UNROLL for (size_t i = 0; i < kPixels; ++i, residual += epilogue.residual_stride) {
      if (i < count) sums[i] += LoadUpTo(residual, lanes);
    }
  }

  if (epilogue.activation.kind == ActivationKind::kClamp) {
    const Floats low = Broadcast(epilogue.activation.alpha);
    const Floats high = Broadcast(epilogue.activation.beta);
    MLAS_UNROLL for (size_t i = 0; i < kPixels; ++i) sums[i] = Clamp(sums[i], low, high);
  }

  if (count == kPixels && lanes >= kLanes) {
    MLAS_UNROLL for (size_t i = 0; i < kPixels; ++i, output += output_stride)
        Store(output, sums[i]);
    return;
  }
  MLAS_UNROLL for (size_t i = 0; i < kPixels; ++i, output += output_stride) {
    if (i < count) StoreUpTo(output, sums[i], lanes);
  }
}

}  // namespace ortolan::mlas::MLAS_ISA
