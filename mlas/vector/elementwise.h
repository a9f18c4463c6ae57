// Arithmetic on each element of a tile of floats. The output is packed, and may be an input.

#pragma once

#include <cstddef>
#include <cstdint>

#include "mlas/runtime/dispatch.h"
#include "mlas/vector/activation.h"

namespace ortolan::mlas {

// One input of a tile. Strides count elements.
struct TileInput {
  const void* data;
  ptrdiff_t row_stride;
  ptrdiff_t column_stride;  // 1, or 0 where each row repeats one value.
};

enum class BinaryKind : uint8_t {
  kAdd,
  kSubtract,
  kMultiply,
  kDivide,
  kMin,        // NaN if either input is.
  kMax,        // Likewise.
  kLeakyRelu,  // a < 0 ? a * b : a
};

struct ElementwiseKernels {
  void (*unary)(const Activation& function, const TileInput* inputs, float* output, size_t rows,
                size_t columns);

  void (*binary)(BinaryKind kind, const TileInput* inputs, float* output, size_t rows,
                 size_t columns);

  // min(max(x * scale + shift, low), high), for the inputs x, scale and shift.
  void (*multiply_add)(float low, float high, const TileInput* inputs, float* output, size_t rows,
                       size_t columns);

  // (x - mean) * scale + shift, for the inputs x, mean, scale and shift.
  void (*standardize)(const TileInput* inputs, float* output, size_t rows, size_t columns);
};

#if !defined(MLAS_ISA)

// Applies `activation` to `count` contiguous values.
inline void Activate(const Activation& activation, const float* input, float* output,
                     size_t count) {
  const TileInput tile = {input, 0, 1};
  ActiveKernels().elementwise->unary(activation, &tile, output, 1, count);
}

#endif

}  // namespace ortolan::mlas
