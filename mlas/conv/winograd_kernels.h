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
  // `filter` is [9][width], for one input channel and whole vectors of output channels.
  void (*filter)(const float* filter, size_t width, float* points, size_t point_stride);

  // These two access whole vectors of `points`.
  void (*input)(const WinogradInputTile& tile, float* points, size_t point_stride);
  void (*output)(const float* points, size_t point_stride, const WinogradOutputTile& tile);
};

struct WinogradKernels {
  WinogradTransforms two;
  WinogradTransforms four;
};

}  // namespace ortolan::mlas
