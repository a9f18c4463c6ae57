// The transforms of Winograd's convolution F(m x m, 3 x 3). Each turns a tile into (m + 2)^2
// points, or back, and point `p` of a channel is at `points[p * point_stride + channel]`.

#pragma once

#include <cstddef>
#include <cstdint>

#include "mlas/gemm/gemm_kernels.h"
#include "mlas/runtime/dispatch.h"

namespace ortolan::mlas {

struct WinogradInputTile {
  const float* corner = nullptr;  // Perhaps in the padding.
  ptrdiff_t row_stride = 0;
  ptrdiff_t column_stride = 0;
  uint32_t rows_inside = 0;  // A bit for each row that is not padding.
  uint32_t columns_inside = 0;
  size_t channels = 0;
  size_t output_rows = 0;
  size_t output_columns = 0;

  // For each channel, and up to a whole vector: the mean square of its weights, times any factor.
  const float* importances = nullptr;
};

// The strides count pixels, so that they serve the output and the residual alike.
struct WinogradOutputTile {
  float* corner = nullptr;
  size_t pixel_stride = 0;
  size_t row_pixels = 0;
  size_t column_pixels = 0;
  size_t rows = 0;  // Fewer than m at the edge of the image.
  size_t columns = 0;
  size_t channels = 0;
  Epilogue epilogue = {};
};

struct WinogradTransforms {
  // `filter` is [9][width], for one input channel and whole vectors of output channels. Returns the
  // sum of its squares.
  float (*filter)(const float* filter, size_t width, float* points, size_t point_stride);

  // Undoes that for all taps but the middle one, which it leaves alone. A zero comes back exactly.
  void (*restore_filter)(const float* points, size_t point_stride, size_t width, float* filter,
                         size_t tap_stride);

  // These two access whole vectors of `points`. The first returns whether the tile is sound:
  // finite, and nowhere so large that its rounding would show in an output whose window does not
  // cover it.
  bool (*input)(const WinogradInputTile& tile, float* points, size_t point_stride);
  void (*output)(const float* points, size_t point_stride, const WinogradOutputTile& tile);
};

struct WinogradKernels {
  WinogradTransforms two;
  WinogradTransforms four;
};

}  // namespace ortolan::mlas
