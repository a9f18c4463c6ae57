// The microkernels on block-quantized weights. A panel is two vectors wide.
//
// Masking a vector of words leaves one code in each byte: of 4-bit codes, first the even ones and
// then the odd ones. Left rows are quantized into that same order, so weights are never shuffled.
// A tile has up to 6 rows (4 with 16 registers), and an integer and a float sum for each vector.

#include "mlas/kernels/common/math.h"
#include "mlas/kernels/integer/bytes.h"
#include "mlas/quantized/block_kernels.h"

namespace ortolan::mlas::MLAS_ISA {
namespace {

constexpr size_t kVectors = 2;
constexpr size_t kWidth = kVectors * kLanes;
constexpr size_t kStepBytes = kVectors * kVectorBytes;
constexpr size_t kTileRows = kRegisters == 32 ? 6 : 4;
constexpr size_t kLineBytes = 64;

// One row is bound by memory, and the hardware's prefetchers stop at each page.
constexpr size_t kPrefetchDistance = 2048;

using Words = uint32_t __attribute__((vector_size(kVectorBytes)));

MLAS_INLINE Ints Field(Ints words, size_t shift, Ints mask) {
  return As<Ints>(As<Words>(words) >> shift) & mask;
}

MLAS_INLINE void PrefetchAhead(const uint8_t* step) {
  MLAS_UNROLL for (size_t at = 0; at < kStepBytes; at += kLineBytes) {
    __builtin_prefetch(step + kPrefetchDistance + at);
  }
}

struct BlockScales {
  MLAS_INLINE BlockScales(const BlockPanel& panel, size_t block, const uint8_t* start) {
    const BlockZeroPoints kind = panel.format.zero_points;
    MLAS_UNROLL for (size_t v = 0; v < kVectors; ++v) {
      const size_t index = block * kWidth + v * kLanes;
      scales[v] = Read<Floats>(start + v * kVectorBytes);
      if (kind == BlockZeroPoints::kMiddle) {
        zero_points[v] = ToFloats(Repeat(1 << (panel.format.bits - 1)));
      } else if (kind == BlockZeroPoints::kCodes) {
        zero_points[v] = ToFloats(Widen(panel.zero_points + index));
      } else {
        zero_points[v] = Read<Floats>(panel.zero_points + index * sizeof(float));
      }
    }
  }

  Floats scales[kVectors];
  Floats zero_points[kVectors];
};

MLAS_INLINE void StoreRow(const BlockOutput& output, size_t row, const Floats (&sums)[kVectors]) {
  MLAS_UNROLL for (size_t v = 0; v < kVectors; ++v) {
    if (v * kLanes >= output.columns) break;

    const size_t lanes = output.columns - v * kLanes;
    const Floats sum =
        output.bias != nullptr ? sums[v] + LoadUpTo(output.bias + v * kLanes, lanes) : sums[v];
    StoreUpTo(output.data + row * output.stride + v * kLanes, sum, lanes);
  }
}

// Puts 16 bytes in the order in which masking yields the codes.
template <size_t kBits>
MLAS_INLINE void ReorderLikeCodes(uint8_t* bytes) {
  using Sixteen = uint8_t __attribute__((vector_size(16)));
  const auto x = Read<Sixteen>(bytes);
  if constexpr (kBits == 2) {
    Write(bytes,
          __builtin_shufflevector(x, x, 0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15));
  } else if constexpr (kBits == 4) {
    Write(bytes,
          __builtin_shufflevector(x, x, 0, 2, 4, 6, 1, 3, 5, 7, 8, 10, 12, 14, 9, 11, 13, 15));
  }
}

template <size_t kBits>
void QuantizeRow(const BlockFormat& format, const float* row, size_t depth, uint8_t* bytes,
                 QuantizedRun* runs) {
  const size_t block_size = format.block_size;
  const size_t padded_depth = format.blocks * block_size;
  const size_t run_depth = Smaller(block_size, kBlockRunDepth);
  const auto load = [&](size_t k) MLAS_INLINE_LAMBDA {
    return k < depth ? LoadUpTo(row + k, depth - k) : Floats{};
  };

  for (size_t first = 0; first < padded_depth; first += block_size) {
    Floats largest = {};
    for (size_t k = first; k < first + block_size; k += kLanes) {
      largest = Max(largest, Abs(load(k)));
    }
    largest = MaxOfLanes(largest);

    // The reciprocal of a smaller value would overflow. Such a block rounds to zeros.
    constexpr float kTiny = 1e-36F;
    const Floats factor = Broadcast(127) / Max(Broadcast(kTiny), largest);
    const float scale = largest[0] / 127;

    for (size_t run = first; run < first + block_size; run += run_depth) {
      Floats sum = {};
      for (size_t k = run; k < run + run_depth; k += kLanes) {
        const Floats rounded = load(k) * factor + Broadcast(kRounder);
        sum += rounded - Broadcast(kRounder);
        Write(bytes + k, LowBytes(As<Ints>(rounded)));
      }
      *runs++ = {scale, scale * SumOfLanes(sum)[0]};
    }
  }
  for (size_t k = 0; k < padded_depth; k += 16) ReorderLikeCodes<kBits>(bytes + k);
}

template <size_t kBits, size_t kRows>
struct ByteTile {
  // A whole byte suits only x86's dot product. Elsewhere it goes as two planes of four bits: a run
  // of their products fits a Partial, and they are signed bytes as well as unsigned ones.
  static constexpr size_t kPlanes = kBits == 8 && (!kHasDotProduct || kFirstIsSigned) ? 2 : 1;
  static constexpr size_t kPlaneBits = kBits / kPlanes;
  static constexpr size_t kFields = 8 / kBits;
  static constexpr size_t kWordDepth = 4 * kFields;

  Floats sums[kRows][kVectors] = {};
  Partial partials[kRows][kVectors];
  const uint8_t* left[kRows];

  MLAS_INLINE void AddWord(const uint8_t* step, size_t k, size_t plane) {
    MLAS_UNROLL for (size_t field = 0; field < kFields; ++field) {
      Ints codes[kVectors];
      MLAS_UNROLL for (size_t v = 0; v < kVectors; ++v) {
        codes[v] = Field(Read(step + v * kVectorBytes), (field + plane) * kPlaneBits,
                         RepeatByte((1 << kPlaneBits) - 1));
      }

      MLAS_UNROLL for (size_t r = 0; r < kRows; ++r) {
        MLAS_UNROLL for (size_t v = 0; v < kVectors; ++v) {
          partials[r][v] = Settled(AddQuad(partials[r][v], codes[v], left[r] + k, field));
        }
      }
    }
  }

  MLAS_INLINE static Partial AddQuad(Partial sum, Ints codes, const uint8_t* values, size_t quad) {
#if defined(__ARM_FEATURE_DOTPROD)
    if constexpr (kFields > 1) {
      const auto two = Read<int8x8_t>(values + quad / 2 * 8);
      return quad % 2 == 0 ? vdotq_lane_s32(sum, int8x16_t(codes), two, 0)
                           : vdotq_lane_s32(sum, int8x16_t(codes), two, 1);
    }
#endif
    return Accumulate(sum, codes, Repeat(Read<int32_t>(values + quad * 4)));
  }

  // `runs` is that of the first row.
  MLAS_INLINE void AddRun(const uint8_t* steps, size_t k, size_t depth, const BlockScales& block,
                          const QuantizedRun* runs, size_t runs_per_row) {
    MLAS_UNROLL for (size_t plane = 0; plane < kPlanes; ++plane) {
      MLAS_UNROLL for (size_t r = 0; r < kRows; ++r) {
        MLAS_UNROLL for (size_t v = 0; v < kVectors; ++v) partials[r][v] = Partial{};
      }

      size_t word = 0;
      do {
        if (kRows <= 2 && plane == 0) PrefetchAhead(steps + word * kStepBytes);
        AddWord(steps + word * kStepBytes, k + word * kWordDepth, plane);
      } while (++word < depth / kWordDepth);

      MLAS_UNROLL for (size_t r = 0; r < kRows; ++r) {
        const QuantizedRun& run = runs[r * runs_per_row];
        const Floats scale = Broadcast(plane == 0 ? run.scale : 16 * run.scale);
        MLAS_UNROLL for (size_t v = 0; v < kVectors; ++v) {
          Floats total = ToFloats(Flush(Ints{}, partials[r][v])) * scale;
          if (plane == 0) total = MultiplyAdd(-block.zero_points[v], Broadcast(run.sum), total);
          sums[r][v] = MultiplyAdd(total, block.scales[v], sums[r][v]);
        }
      }
    }
  }
};

template <size_t kBits, size_t kRows>
void MultiplyTile(const BlockPanel& panel, const uint8_t* bytes, const QuantizedRun* runs,
                  size_t row, const BlockOutput& output) {
  const size_t block_size = panel.format.block_size;
  const size_t depth = panel.format.blocks * block_size;
  const size_t run_depth = Smaller(block_size, kBlockRunDepth);
  const size_t runs_per_row = depth / run_depth;

  ByteTile<kBits, kRows> tile;
  MLAS_UNROLL for (size_t r = 0; r < kRows; ++r) tile.left[r] = bytes + (row + r) * depth;
  runs += row * runs_per_row;

  const uint8_t* steps = panel.blocks;
  for (size_t block = 0, k = 0; k < depth; ++block) {
    if (kRows <= 2) PrefetchAhead(steps);
    const uint8_t* scales = steps;
    steps += kStepBytes;

    for (const size_t end = k + block_size; k < end; k += run_depth) {
      tile.AddRun(steps, k, run_depth, BlockScales(panel, block, scales), runs++, runs_per_row);
      steps += run_depth / tile.kWordDepth * kStepBytes;
    }
  }

  MLAS_UNROLL for (size_t r = 0; r < kRows; ++r) StoreRow(output, row + r, tile.sums[r]);
}

template <size_t kBits>
void MultiplyBytes(const BlockPanel& panel, const uint8_t* bytes, const QuantizedRun* runs,
                   size_t rows, const BlockOutput& output) {
  size_t row = 0;
  for (; row + kTileRows <= rows; row += kTileRows) {
    MultiplyTile<kBits, kTileRows>(panel, bytes, runs, row, output);
  }
  for (; row + 2 <= rows; row += 2) MultiplyTile<kBits, 2>(panel, bytes, runs, row, output);
  if (row < rows) MultiplyTile<kBits, 1>(panel, bytes, runs, row, output);
}

// Code number `index` of a step's vector `v`, less its zero point.
template <size_t kBits>
MLAS_INLINE Floats Centered(const uint8_t* step, size_t v, size_t index, const BlockScales& block) {
  const Ints codes = Field(Read(step + v * kVectorBytes), index * kBits, Repeat((1 << kBits) - 1));
  return ToFloats(codes) - block.zero_points[v];
}

template <size_t kBits>
void MultiplyFloats(const BlockPanel& panel, const float* row, const BlockOutput& output) {
  constexpr size_t kWordDepth = 32 / kBits;
  constexpr size_t kChains = 2;

  Floats sums[kVectors] = {};
  const uint8_t* step = panel.blocks;
  for (size_t index = 0; index < panel.format.blocks; ++index) {
    PrefetchAhead(step);
    const BlockScales block(panel, index, step);
    step += kStepBytes;

    Floats partials[kChains][kVectors] = {};
    for (size_t k = 0; k < panel.format.block_size; k += kWordDepth) {
      PrefetchAhead(step);
      MLAS_UNROLL for (size_t i = 0; i < kWordDepth; ++i) {
        MLAS_UNROLL for (size_t v = 0; v < kVectors; ++v) {
          Floats& partial = partials[i % kChains][v];
          partial = MultiplyAdd(Centered<kBits>(step, v, i, block), Broadcast(row[i]), partial);
        }
      }
      row += kWordDepth;
      step += kStepBytes;
    }

    MLAS_UNROLL for (size_t v = 0; v < kVectors; ++v) {
      sums[v] = MultiplyAdd(partials[0][v] + partials[1][v], block.scales[v], sums[v]);
    }
  }
  StoreRow(output, 0, sums);
}

// The output's columns are whole vectors.
template <size_t kBits>
void Expand(const BlockPanel& panel, size_t begin, size_t end, const BlockOutput& output) {
  constexpr size_t kWordDepth = 32 / kBits;
  const size_t block_size = panel.format.block_size;
  const size_t block_bytes = (1 + block_size / kWordDepth) * kStepBytes;
  const size_t stride = output.stride;
  const bool is_full = output.columns > kLanes;
  float* row = output.data;

  for (size_t index = begin / block_size, k = begin; k < end; ++index) {
    const uint8_t* step = panel.blocks + index * block_bytes;
    const BlockScales block(panel, index, step);
    step += (1 + (k - index * block_size) / kWordDepth) * kStepBytes;

    for (; k < Smaller((index + 1) * block_size, end); k += kWordDepth, step += kStepBytes) {
      PrefetchAhead(step);
      MLAS_UNROLL for (size_t i = 0; i < kWordDepth; ++i, row += stride) {
        Store(row, Centered<kBits>(step, 0, i, block) * block.scales[0]);
        if (is_full) Store(row + kLanes, Centered<kBits>(step, 1, i, block) * block.scales[1]);
      }
    }
  }
}

template <size_t kBits>
constexpr BlockKernels::ForBits kForBits = {QuantizeRow<kBits>, MultiplyBytes<kBits>,
                                            MultiplyFloats<kBits>, Expand<kBits>};

}  // namespace

constinit const BlockKernels kBlockKernels = {
    .panel_width = kWidth,
    .tile_rows = kTileRows,
    .for_bits = {kForBits<2>, kForBits<4>, kForBits<8>},
};

}  // namespace ortolan::mlas::MLAS_ISA
