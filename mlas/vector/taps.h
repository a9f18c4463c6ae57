// Combines pixels of a channels-last image, the taps, into new ones. Pooling, resizing and sampling
// differ only in the tables that they pass.

#pragma once

#include <cstddef>
#include <cstdint>

#include "mlas/runtime/dispatch.h"

namespace ortolan::mlas {

// Tap `t` of output pixel `p` begins at `input[p * input_stride + offsets[p * table_stride + t]]`.
// So a sliding window has a table stride of zero, and scattered taps an input stride of zero.
template <typename T>
struct Taps {
  const T* input = nullptr;
  T* output = nullptr;  // [pixel][channel]. It must not overlap the taps.
  size_t pixels = 1;
  size_t channels = 0;
  ptrdiff_t input_stride = 0;
  size_t output_gap = 0;  // Elements to leave alone after each pixel.

  size_t count = 0;  // For each pixel. It may be zero.
  const ptrdiff_t* offsets = nullptr;
  const T* weights = nullptr;  // Laid out like the offsets.
  size_t table_stride = 0;
};

template <typename T>
struct TapFunctions {
  // NaN never wins, and the maximum of nothing is minus infinity or the lowest integer.
  void (*maximum)(const Taps<T>& taps);

  // These are null for integers. They add in the order of the taps.
  void (*divided_sum)(const Taps<T>& taps, size_t divisor);
  void (*weighted_sum)(const Taps<T>& taps);
};

struct TapKernels : TapFunctions<float>,
                    TapFunctions<double>,
                    TapFunctions<int8_t>,
                    TapFunctions<uint8_t> {};

#if !defined(MLAS_ISA)
template <typename T>
const TapFunctions<T>& TapsOf() {
  return *ActiveKernels().taps;
}
#endif

}  // namespace ortolan::mlas
