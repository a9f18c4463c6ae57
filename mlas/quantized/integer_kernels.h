// The contract between the microkernels on 8-bit integers and the products and convolutions that
// mlas/quantized/integer_conv.h builds on them. Every sum is exact, modulo 2^32.

#pragma once

#include <cstddef>
#include <cstdint>

#include "mlas/runtime/dispatch.h"

namespace ortolan::mlas {

enum class IntegerOutput : uint8_t { kInt32, kFloat, kByte };

// What happens to a sum of products on its way to memory. With s = sum + bias[column],
// scale = input_scale * weight_scales[column * scale_step] / output_scale, and
// real = s * scale + float_bias[column] / output_scale:
//
//   kInt32   s
//   kFloat   real
//   kByte    clamp(round(real) + zero_point, low, high), which is signed if `low` is negative
struct IntegerEpilogue {
  IntegerOutput kind = IntegerOutput::kInt32;
  const int32_t* bias = nullptr;

  float input_scale = 1;
  const float* weight_scales = nullptr;
  size_t scale_step = 0;
  float output_scale = 1;

  const float* float_bias = nullptr;

  int zero_point = 0;
  int low = 0;
  int high = 255;
};

// A matrix with a column for each output channel, whose elements are as the epilogue says.
struct IntegerResult {
  void* data = nullptr;
  size_t stride = 0;  // In elements.
  IntegerEpilogue epilogue = {};
};

// Weights of either signedness. Element (k, n) is `data[k * depth_stride + n * column_stride]`,
// less `zero_points[n * zero_point_step]` if there are any.
struct IntegerMatrix {
  const uint8_t* data = nullptr;
  bool is_signed = true;
  size_t depth = 0;
  size_t columns = 0;
  size_t depth_stride = 0;
  size_t column_stride = 0;
  const uint8_t* zero_points = nullptr;
  size_t zero_point_step = 0;

  // A filter's depth runs [channel][tap] in the source, and [tap][channel] in the panel.
  size_t taps = 1;
};

// Rows are read, and panels padded with zeros, to a multiple of this depth.
inline constexpr size_t kIntegerDepthUnit = 8;

// Any number of rows times one packed panel.
struct IntegerPanelProduct {
  size_t rows = 0;
  size_t columns = 0;  // At most IntegerKernels::panel_width.
  size_t depth = 0;    // In whole units.

  const uint8_t* left = nullptr;  // Of the signedness that the kernels take.
  size_t left_stride = 0;
  int left_zero_point = 0;
  const int32_t* row_sums = nullptr;  // Only if a weight has a zero point.

  const uint8_t* panel = nullptr;
  size_t prefetch_bytes = 0;  // How much of what follows the panel to request meanwhile.

  IntegerResult result = {};
  size_t first_row = 0;  // Where this product lies in the result.
  size_t first_column = 0;
};

// `count` runs of `bytes` bytes to copy, each with `flip` toggled in every byte.
struct ByteRuns {
  const uint8_t* source = nullptr;
  size_t source_stride = 0;
  uint8_t* target = nullptr;
  size_t target_stride = 0;
  size_t count = 0;
  size_t bytes = 0;
  uint8_t flip = 0;
};

struct IntegerKernels {
  size_t panel_width;
  size_t tile_rows;
  bool left_is_signed;
  bool has_fixed_panels;  // Whether each takes the most bytes that it could.

  // A panel's size may depend on its weights. Packing returns it, and it is a multiple of 64.
  size_t (*most_panel_bytes)(size_t depth, size_t columns);
  size_t (*pack_panel)(const IntegerMatrix& source, uint8_t* panel);

  void (*multiply_panel)(const IntegerPanelProduct& product);

  void (*copy_runs)(const ByteRuns& runs);
  int32_t (*sum_row)(const uint8_t* row, size_t depth);
};

// One axis of a depthwise filter, as in mlas/conv/conv.h.
struct DepthwiseAxis {
  ptrdiff_t input, output, kernel, stride, dilation, pad;
};

// Some lines of the output of a depthwise convolution of one image of unsigned bytes.
struct IntegerDepthwise {
  DepthwiseAxis y = {};
  DepthwiseAxis x = {};
  size_t channels = 0;  // At least `lanes`.
  ptrdiff_t first_line = 0;
  ptrdiff_t end_line = 0;

  const uint8_t* input = nullptr;
  ptrdiff_t pixel_stride = 0;
  int zero_point = 0;

  const float* filter = nullptr;  // [tap][channel], less its zero points.

  IntegerResult result = {};
  size_t first_row = 0;  // That of the image's first pixel.
};

struct IntegerDepthwiseKernels {
  size_t lanes;
  size_t most_taps;
  void (*convolve)(const IntegerDepthwise& lines);
};

}  // namespace ortolan::mlas
