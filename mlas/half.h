// Conversions between float32 and the two 16-bit floats. Narrowing rounds to nearest even.

#pragma once

#include <cstddef>
#include <cstdint>

#include "mlas/dispatch.h"

namespace ortolan::mlas {

struct HalfKernels {
  void (*from_float16)(const uint16_t* input, float* output, size_t count);
  void (*to_float16)(const float* input, uint16_t* output, size_t count);
  void (*from_bfloat16)(const uint16_t* input, float* output, size_t count);
  void (*to_bfloat16)(const float* input, uint16_t* output, size_t count);
};

MLAS_DECLARE_KERNELS(HalfKernels);

}  // namespace ortolan::mlas
