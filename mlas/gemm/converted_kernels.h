// The contract of the kernels that multiply in another arithmetic than plain float32. They take
// both operands in a form of their own, a slice of the depth at a time: the weights as pieces, one
// for each panel, and the rows of the left operand one after another. mlas/gemm/converted.h drives
// them.

#pragma once

#include <cstddef>

#include "mlas/gemm/gemm_kernels.h"

namespace ortolan::mlas {

// A slice also has a table with a float for each step of its depth, and one more. It starts as
// zeros, and holds whatever the kernels want to know of the weights when they convert a row.
struct PieceToConvert {
  const float* panel = nullptr;  // [depth][stride], of which `width` columns are whole vectors.
  size_t stride = 0;
  size_t depth = 0;
  size_t width = 0;
  size_t matrix_columns = 0;
  float* steps = nullptr;
  void* piece = nullptr;

  // Whether a weight must not round to zero, since it may meet an infinity.
  bool keeps_signs = true;
};

struct RowsToConvert {
  size_t rows = 0;
  size_t depth = 0;
  const float* source = nullptr;
  size_t source_stride = 0;
  const float* steps = nullptr;
  std::byte* target = nullptr;
  size_t target_stride = 0;  // Its `row_bytes`, or for the narrow kernels any whole lines more.

  // Gets, for each row, whether this arithmetic would spoil it.
  bool* are_unfit = nullptr;
};

struct ConvertingKernels {
  size_t lanes;  // The width of a piece is a multiple of this.
  size_t panel_width;
  size_t tile_rows;
  size_t most_depth;  // Of a slice; a multiple of 64.

  size_t weight_bytes;
  float speed;  // Of the microkernel, over that of plain float32.

  size_t (*piece_bytes)(size_t depth, size_t width);
  size_t (*row_bytes)(size_t depth);

  // If set, it sees every panel of a slice before any is converted.
  void (*weigh_steps)(const PieceToConvert& piece);

  void (*convert_piece)(const PieceToConvert& piece);
  void (*convert_rows)(const RowsToConvert& rows);

  // These take a piece for the panel. The first takes `converted_rows`, and the second plain ones.
  // The narrow kernels also take `row_pointers` to either, and then a piece for each segment.
  void (*multiply_panel)(const PanelProduct& product);
  void (*multiply_unfit)(const PanelProduct& product);

  // If set, it is quicker for a single row, which it takes plain. The pieces follow one another.
  void (*multiply_row)(const PanelProduct& product);
};

}  // namespace ortolan::mlas
