// The conversions from and to float32 that a compiler does not vectorize. Narrowing to a 16-bit
// float rounds to nearest even.

#pragma once

#include <cstddef>
#include <cstdint>

#include "mlas/runtime/dispatch.h"

namespace ortolan::mlas {

struct ConversionKernels {
  void (*from_float16)(const uint16_t* input, float* output, size_t count);
  void (*to_float16)(const float* input, uint16_t* output, size_t count);
  void (*from_bfloat16)(const uint16_t* input, float* output, size_t count);
  void (*to_bfloat16)(const float* input, uint16_t* output, size_t count);

  // These cut towards zero and saturate. NaN gives 0.
  void (*to_uint8)(const float* input, uint8_t* output, size_t count);
  void (*to_int32)(const float* input, int32_t* output, size_t count);
};

}  // namespace ortolan::mlas
