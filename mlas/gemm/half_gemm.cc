#include "mlas/gemm/half_gemm.h"

#include <algorithm>

#include "mlas/runtime/tasks.h"
#include "mlas/vector/conversions.h"

namespace ortolan::mlas {

bool CanMultiplyHalves() { return ActiveKernels().half_gemm != nullptr; }

size_t PackedNativeHalves(size_t depth, size_t columns) {
  return depth * RoundUp(columns, ActiveKernels().half_gemm->lanes);
}

void PackNativeFilter(const float* weights, size_t columns, size_t channels, size_t taps,
                      uint16_t* packed) {
  constexpr size_t kRun = 256;
  const GemmKernels& kernels = *ActiveKernels().half_gemm;
  const size_t depth = channels * taps;
  std::fill_n(packed, PackedNativeHalves(depth, columns), 0);

  for (size_t column = 0; column < columns; ++column) {
    const size_t lane = column % kernels.panel_width;
    const size_t width = PanelWidth(kernels, columns, column - lane);
    uint16_t* target = packed + (column - lane) * depth + lane;

    uint16_t run[kRun];
    for (size_t channel = 0, k = 0; channel < channels; ++channel) {
      for (size_t tap = 0; tap < taps; ++tap, ++k) {
        if (k % kRun == 0) {
          ActiveKernels().conversions->to_float16(weights + column * depth + k, run,
                                                  std::min(depth - k, kRun));
        }
        target[(tap * channels + channel) * width] = run[k % kRun];
      }
    }
  }
}

const GemmKernels& KernelsFor(bool native) {
  return native ? *ActiveKernels().half_gemm : *ActiveKernels().gemm;
}

}  // namespace ortolan::mlas
