// The transforms of Winograd's convolution, along one axis or two. Each turns a tile into points,
// or back, and point `p` of a channel is at `points[p * point_stride + channel]`.
//
// Along an axis with m outputs, a piece of the filter has 3 taps, and there are m + 2 points. A
// transform along one axis has a single row of outputs, of taps and of points.

#pragma once

#include <cstddef>
#include <cstdint>

#include "mlas/gemm/gemm_kernels.h"
#include "mlas/runtime/dispatch.h"

namespace ortolan::mlas {

// The inputs of a tile that lie under one piece of the filter.
struct WinogradPiece {
  ptrdiff_t offset;      // Of the first of them from the tile's corner.
  uint16_t rows_inside;  // A bit for each row that is needed, and is not padding.
  uint16_t columns_inside;
  uint8_t row_taps;  // Fewer than usual at the end of the filter.
  uint8_t column_taps;
};

struct WinogradInputTile {
  const float* corner = nullptr;  // Perhaps in the padding.
  ptrdiff_t row_stride = 0;
  ptrdiff_t column_stride = 0;
  size_t channels = 0;
  size_t output_rows = 0;
  size_t output_columns = 0;

  // In the points and the importances, the channels of each piece follow those of the one before.
  const WinogradPiece* pieces = nullptr;
  size_t piece_count = 0;

  // For each channel, and a vector beyond: the mean square of its weights, times any factor.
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

// One piece of a filter, for one input channel and `width` outputs, which are whole vectors.
struct WinogradTaps {
  const float* first;
  size_t row_stride;
  size_t column_stride;
  size_t rows;
  size_t columns;
  size_t width;
};

struct WinogradTransforms {
  // Returns the sum of the squares of the taps.
  float (*filter)(const WinogradTaps& taps, float* points, size_t point_stride);

  // Undoes that for all taps of 3 x 3 but the middle one, which it leaves alone. A zero comes back
  // exactly. Only the forms of a ConvAlgorithm have this.
  void (*restore_filter)(const float* points, size_t point_stride, size_t width, float* filter,
                         size_t tap_stride);

  // These two access whole vectors of `points`. The first returns whether the tile is sound:
  // finite, and nowhere so large that its rounding would show in an output whose window does not
  // cover it.
  bool (*input)(const WinogradInputTile& tile, float* points, size_t point_stride);
  void (*output)(const float* points, size_t point_stride, const WinogradOutputTile& tile);
};

struct WinogradKernels {
  WinogradTransforms line;  // 1 x 4 outputs.
  WinogradTransforms two;
  WinogradTransforms four;
};

}  // namespace ortolan::mlas
