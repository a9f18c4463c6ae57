// Products of float rows with weights that stay quantized in blocks of 2, 4 or 8 bits.

#pragma once

#include "mlas/quantized/block_kernels.h"
#include "mlas/runtime/workers.h"

namespace ortolan::mlas {

// Each array is [column][block]. Codes, and zero points that are codes, are a stream of bits that
// starts a new byte with each column. Codes may lie at any alignment.
struct BlockWeights {
  const uint8_t* codes = nullptr;
  const float* scales = nullptr;
  const void* zero_points = nullptr;
};

size_t PackedBlockBytes(const BlockFormat& format);
void PackBlocks(const BlockFormat& format, const BlockWeights& weights, void* packed);

// output = left x weights + bias, where `left` and `output` have no gaps.
struct BlockGemm {
  BlockFormat format = {};
  size_t rows = 0;
  size_t depth = 0;  // It may end within the last block.

  // Allows rounding each block of a left row to 8 bits, which is several times faster.
  bool quantizes_left = false;

  const float* left = nullptr;
  const void* packed = nullptr;
  const float* bias = nullptr;
  float* output = nullptr;
};

// Does not depend on the addresses.
size_t BlockGemmScratchBytes(const BlockGemm& gemm, int workers);

// The result does not depend on the number of workers.
void MultiplyBlocks(const BlockGemm& gemm, void* scratch, Workers& workers);

}  // namespace ortolan::mlas
