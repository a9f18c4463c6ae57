// The contract between the microkernels on block-quantized weights and
// mlas/quantized/block_gemm.cc.

#pragma once

#include <cstddef>
#include <cstdint>

#include "mlas/runtime/dispatch.h"

namespace ortolan::mlas {

enum class BlockZeroPoints : uint8_t {
  kMiddle,  // None are stored: each is 2^(bits - 1).
  kCodes,
  kFloats,
};

// Each column is cut along its depth into blocks of unsigned codes. A code stands for
// (code - zero point) * scale, with one zero point and one scale for each block.
struct BlockFormat {
  size_t bits = 4;         // 2, 4 or 8.
  size_t block_size = 32;  // 16, or a multiple of 32.
  size_t blocks = 0;       // In one column.
  size_t columns = 0;
  BlockZeroPoints zero_points = BlockZeroPoints::kMiddle;
};

// A word is 32 bits of one column's codes, the first in the lowest bits. Packing only interleaves
// the words of a panel's columns, so that each lane of a vector works on a column of its own:
//
//   zero points [block][column] | for each block: scales [column], words [word][column]
struct BlockPanel {
  BlockFormat format = {};
  const uint8_t* zero_points = nullptr;
  const uint8_t* blocks = nullptr;
};

// Integer sums become floats after this many products, or a whole block if that is fewer.
inline constexpr size_t kBlockRunDepth = 32;

// A run of a left row that is quantized to signed bytes.
struct QuantizedRun {
  float scale;
  float sum;  // Of the values that the bytes stand for.
};

struct BlockOutput {
  float* data = nullptr;
  size_t stride = 0;
  size_t columns = 0;  // At most BlockKernels::panel_width.
  const float* bias = nullptr;
};

struct BlockKernels {
  struct ForBits {
    // Quantizes `depth` values, and zeros up to a whole block, with a scale for each block.
    void (*quantize_row)(const BlockFormat& format, const float* row, size_t depth, uint8_t* bytes,
                         QuantizedRun* runs);

    // The rows are such results, one after another.
    void (*multiply_bytes)(const BlockPanel& panel, const uint8_t* bytes, const QuantizedRun* runs,
                           size_t rows, const BlockOutput& output);

    // For one row of whole blocks.
    void (*multiply_floats)(const BlockPanel& panel, const float* row, const BlockOutput& output);

    // Writes the weights of a range of depth, in multiples of 16, as the rows of `output`.
    void (*expand)(const BlockPanel& panel, size_t begin, size_t end, const BlockOutput& output);
  };

  size_t panel_width;
  size_t tile_rows;
  ForBits for_bits[3];  // Indexed by bits / 4.
};

}  // namespace ortolan::mlas
