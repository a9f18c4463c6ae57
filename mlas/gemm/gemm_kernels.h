// The contract between the float matrix microkernels and the products and convolutions built on
// them.

#pragma once

#include <cstddef>
#include <cstdint>

#include "mlas/runtime/dispatch.h"
#include "mlas/vector/activation.h"

namespace ortolan::mlas {

// What happens to a sum of products on its way to memory:
//
//   output[row][column] = activation(sum + bias[column] + residual[row][column])
//
// The residual may be the output itself, which is how a product accumulates.
struct Epilogue {
  const float* bias = nullptr;
  const float* residual = nullptr;
  size_t residual_stride = 0;
  Activation activation = {};
};

// Any number of rows times one packed panel.
//
// A row is `segments` runs of `depth` values. A plain matrix has one run for each row, at
// `left + row * left_stride`. A convolution has one for each tap, at
// `row_pointers[segment * left_stride + row]`. Either way, `row_offset` is added.
//
// The panel is [segments * depth][width], where the width is `columns` rounded up to whole vectors.
struct PanelProduct {
  size_t rows = 0;
  size_t columns = 0;  // At most GemmKernels::panel_width.
  size_t segments = 1;
  size_t depth = 0;

  const float* left = nullptr;
  const float* const* row_pointers = nullptr;
  size_t left_stride = 0;
  size_t row_offset = 0;

  // A row pointer that is known to lead to zeros. A tile skips a segment that has no others.
  const float* zeros = nullptr;

  // In place of all the above, for mlas/gemm/converted_kernels.h. The stride is in bytes.
  const std::byte* converted_rows = nullptr;
  size_t converted_stride = 0;
  const float* steps = nullptr;

  const void* panel = nullptr;  // Of the elements that the kernels multiply.

  // Whole vectors. If set, each column's sum is multiplied by its factor before the epilogue.
  const float* column_factors = nullptr;

  float* output = nullptr;
  size_t output_stride = 0;
  Epilogue epilogue = {};

  // The panel that comes next. Requests for it are spread through this product, so that memory
  // delivers it while the arithmetic units are busy. The address need not be valid.
  const void* prefetch = nullptr;
  size_t prefetch_bytes = 0;
};

// The part of a matrix that becomes one panel: `scale * data[k * depth_stride + n *
// column_stride]`.
struct PanelSource {
  const float* data = nullptr;
  ptrdiff_t depth_stride = 0;
  ptrdiff_t column_stride = 0;
  size_t depth = 0;
  size_t columns = 0;
  float scale = 1;

  // A filter's depth runs [channel][tap] in the source, and [tap][channel] in the panel.
  size_t taps = 1;
};

struct GemmKernels {
  size_t lanes;
  size_t panel_width;
  size_t tile_rows;    // How many rows share one pass over a whole panel.
  size_t depth_block;  // The depth of panel that should stay in cache while rows pass over it.

  void (*multiply_panel)(const PanelProduct& product);

  // For one plain row. `columns` has no limit: the panels follow one another.
  void (*multiply_row)(const PanelProduct& product);

  // The same, with panels of float16.
  void (*multiply_row_by_halves)(const PanelProduct& product);

  void (*pack_panel)(const PanelSource& source, float* panel);

  // Copies `depth` values of each row that has `row_pointers`. They start at `first`, which counts
  // through all the segments.
  void (*join_rows)(const PanelProduct& product, size_t first, size_t depth, float* target,
                    size_t target_stride);
};

}  // namespace ortolan::mlas
