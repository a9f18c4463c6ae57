#include "mlas/quantized/block_gemm.h"

#include <algorithm>
#include <cstring>

#include "mlas/gemm/blocking.h"
#include "mlas/vector/reduce.h"

namespace ortolan::mlas {
namespace {

// From this many rows on, it pays to expand weights once for the float microkernel.
constexpr size_t kLeastRowsToExpand = 3;

// The kernel for few rows scales a block's sum, not its codes, and that sum must not overflow.
constexpr float kLargestUnscaledInput = 0x1p100F;

// The depth of weights that is expanded at a time.
constexpr size_t kExpandedDepth = 256;

size_t PaddedDepth(const BlockFormat& format) { return format.blocks * format.block_size; }

size_t RunsPerRow(const BlockFormat& format) {
  return PaddedDepth(format) / std::min(format.block_size, kBlockRunDepth);
}

const BlockKernels::ForBits& KernelsFor(const BlockFormat& format) {
  return ActiveKernels().blocks->for_bits[format.bits / 4];
}

// Where the panels lie in a packed matrix.
struct Panels {
  explicit Panels(const BlockFormat& format)
      : width(ActiveKernels().blocks->panel_width),
        count(DivideUp(format.columns, width)),
        block_words(format.block_size * format.bits / 32) {
    constexpr size_t kZeroPointSizes[] = {0, 1, sizeof(float)};
    const size_t zero_point_size = kZeroPointSizes[static_cast<size_t>(format.zero_points)];
    zero_point_bytes = RoundUp(format.blocks * width * zero_point_size, kCacheLineBytes);
    bytes = zero_point_bytes + format.blocks * (1 + block_words) * width * sizeof(uint32_t);
  }

  BlockPanel At(const BlockGemm& gemm, size_t index) const {
    const uint8_t* start = static_cast<const uint8_t*>(gemm.packed) + index * bytes;
    return {gemm.format, start, start + zero_point_bytes};
  }

  BlockOutput Output(const BlockGemm& gemm, size_t row, size_t index) const {
    const size_t columns = gemm.format.columns;
    const size_t column = index * width;
    return {gemm.output + row * columns + column, columns, std::min(columns - column, width),
            gemm.bias != nullptr ? gemm.bias + column : nullptr};
  }

  size_t width;
  size_t count;
  size_t block_words;
  size_t zero_point_bytes;
  size_t bytes;
};

void PackZeroPoints(const BlockFormat& format, const BlockWeights& weights, size_t column,
                    size_t lane, size_t width, uint8_t* panel) {
  if (format.zero_points == BlockZeroPoints::kFloats) {
    const float* source = static_cast<const float*>(weights.zero_points) + column * format.blocks;
    for (size_t block = 0; block < format.blocks; ++block) {
      std::memcpy(panel + (block * width + lane) * sizeof(float), source + block, sizeof(float));
    }
  } else if (format.zero_points == BlockZeroPoints::kCodes) {
    const uint8_t* source = static_cast<const uint8_t*>(weights.zero_points) +
                            column * DivideUp(format.blocks * format.bits, 8);
    for (size_t block = 0; block < format.blocks; ++block) {
      const size_t bit = block * format.bits;
      panel[block * width + lane] = source[bit / 8] >> bit % 8 & ((1 << format.bits) - 1);
    }
  }
}

// The multiply-adds of a float product that takes as long: few rows are bound by memory instead.
size_t Work(const BlockGemm& gemm, size_t speedup) {
  return PaddedDepth(gemm.format) * gemm.format.columns * (gemm.rows / speedup + 2);
}

void MultiplyInBytes(const BlockGemm& gemm, uint8_t* bytes, Workers& workers) {
  const BlockKernels::ForBits& kernels = KernelsFor(gemm.format);
  const size_t depth = PaddedDepth(gemm.format);
  const size_t runs_per_row = RunsPerRow(gemm.format);
  auto* runs = reinterpret_cast<QuantizedRun*>(bytes + gemm.rows * depth);

  constexpr size_t kWorkToQuantize = 32;
  const size_t row_tasks =
      std::min(TaskCount(gemm.rows * depth * kWorkToQuantize, workers.count()), gemm.rows);
  workers.Run(row_tasks, [&](size_t task, int) {
    const Range rows = EvenPart(gemm.rows, row_tasks, task);
    for (size_t row = rows.begin; row < rows.end; ++row) {
      kernels.quantize_row(gemm.format, gemm.left + row * gemm.depth, gemm.depth,
                           bytes + row * depth, runs + row * runs_per_row);
    }
  });

  // A block of rows stays in L2 while the panels pass through it.
  const Panels panels(gemm.format);
  const size_t tile_rows = ActiveKernels().blocks->tile_rows;
  const size_t most_tiles = Level2CacheBytes() * 2 / 5 / (depth + 1) / tile_rows + 1;
  const size_t row_parts = DivideUp(gemm.rows, most_tiles * tile_rows);
  const size_t column_parts =
      std::min(DivideUp(TaskCount(Work(gemm, 3), workers.count()), row_parts), panels.count);

  workers.Run(row_parts * column_parts, [&](size_t task, int) {
    const Range rows = EvenPart(gemm.rows, row_parts, task / column_parts, tile_rows);
    const Range part = EvenPart(panels.count, column_parts, task % column_parts);
    for (size_t index = part.begin; index < part.end; ++index) {
      kernels.multiply_bytes(panels.At(gemm, index), bytes + rows.begin * depth,
                             runs + rows.begin * runs_per_row, rows.size(),
                             panels.Output(gemm, rows.begin, index));
    }
  });
}

void MultiplyFewRows(const BlockGemm& gemm, float* padded, Workers& workers) {
  const size_t depth = PaddedDepth(gemm.format);
  for (size_t row = 0; row < gemm.rows; ++row) {
    float* end = std::copy_n(gemm.left + row * gemm.depth, gemm.depth, padded + row * depth);
    std::fill_n(end, depth - gemm.depth, 0.0F);
  }

  const Panels panels(gemm.format);
  const size_t tasks = std::min(TaskCount(Work(gemm, 1), workers.count()), panels.count);
  workers.Run(tasks, [&](size_t task, int) {
    const Range part = EvenPart(panels.count, tasks, task);
    for (size_t index = part.begin; index < part.end; ++index) {
      for (size_t row = 0; row < gemm.rows; ++row) {
        KernelsFor(gemm.format)
            .multiply_floats(panels.At(gemm, index), padded + row * depth,
                             panels.Output(gemm, row, index));
      }
    }
  });
}

// Multiplies by one float panel's columns, which are those of a whole number of our panels.
void MultiplyExpandedPanel(const BlockGemm& gemm, Range rows, Range columns, float* expanded) {
  const GemmKernels& float_kernels = *ActiveKernels().gemm;
  const Panels panels(gemm.format);
  const size_t width = RoundUp(columns.size(), float_kernels.lanes);

  PanelProduct product = {
      .rows = rows.size(),
      .columns = columns.size(),
      .left = gemm.left + rows.begin * gemm.depth,
      .left_stride = gemm.depth,
      .panel = expanded,
      .output = gemm.output + rows.begin * gemm.format.columns + columns.begin,
      .output_stride = gemm.format.columns,
      .epilogue = {.bias = gemm.bias != nullptr ? gemm.bias + columns.begin : nullptr}};

  for (size_t k = 0; k < gemm.depth; k += kExpandedDepth) {
    product.row_offset = k;
    product.depth = std::min(gemm.depth - k, kExpandedDepth);
    for (size_t column = 0; column < width; column += panels.width) {
      KernelsFor(gemm.format)
          .expand(panels.At(gemm, (columns.begin + column) / panels.width), k,
                  k + RoundUp(product.depth, 16), {expanded + column, width, width - column});
    }
    float_kernels.multiply_panel(product);
    product.epilogue = {.residual = product.output, .residual_stride = product.output_stride};
  }
}

void MultiplyExpanded(const BlockGemm& gemm, float* scratch, Workers& workers) {
  const GemmKernels& kernels = *ActiveKernels().gemm;
  const BlockGrid grid(LimitsOf(Arithmetic::kPlain, gemm.depth), gemm.rows, gemm.depth,
                       gemm.format.columns, TaskCount(Work(gemm, 1), workers.count()));

  workers.Run(grid.size(), [&](size_t task, int worker) {
    const BlockGrid::Block block = grid[task];
    const size_t end = block.columns.end;
    for (size_t column = block.columns.begin; column < end; column += kernels.panel_width) {
      MultiplyExpandedPanel(gemm, block.rows, {column, std::min(column + kernels.panel_width, end)},
                            scratch + worker * kExpandedDepth * kernels.panel_width);
    }
  });
}

bool Expands(const BlockGemm& gemm) {
  if (gemm.depth == 0) return false;
  if (gemm.rows >= kLeastRowsToExpand) return true;

  const Survey survey = ActiveKernels().reduction->survey(gemm.left, gemm.rows * gemm.depth);
  return survey.largest > kLargestUnscaledInput;
}

}  // namespace

size_t PackedBlockBytes(const BlockFormat& format) {
  const Panels panels(format);
  return panels.count * panels.bytes;
}

void PackBlocks(const BlockFormat& format, const BlockWeights& weights, void* packed) {
  const Panels panels(format);
  const size_t column_bytes = format.blocks * panels.block_words * sizeof(uint32_t);

  for (size_t first = 0; first < format.columns; first += panels.width) {
    uint8_t* panel = static_cast<uint8_t*>(packed) + first / panels.width * panels.bytes;
    const size_t lanes = std::min(format.columns - first, panels.width);
    if (lanes < panels.width) std::fill_n(panel, panels.bytes, 0);

    for (size_t lane = 0; lane < lanes; ++lane) {
      PackZeroPoints(format, weights, first + lane, lane, panels.width, panel);
    }

    uint8_t* step = panel + panels.zero_point_bytes;
    const auto interleave = [&](const void* source, size_t stride) {
      for (size_t lane = 0; lane < lanes; ++lane) {
        std::memcpy(step + lane * sizeof(uint32_t),
                    static_cast<const uint8_t*>(source) + (first + lane) * stride,
                    sizeof(uint32_t));
      }
      step += panels.width * sizeof(uint32_t);
    };
    for (size_t block = 0, word = 0; block < format.blocks; ++block) {
      interleave(weights.scales + block, format.blocks * sizeof(float));
      for (const size_t end = word + panels.block_words; word < end; ++word) {
        interleave(weights.codes + word * sizeof(uint32_t), column_bytes);
      }
    }
  }
}

size_t BlockGemmScratchBytes(const BlockGemm& gemm, int workers) {
  const size_t depth = PaddedDepth(gemm.format);
  if (gemm.quantizes_left) {
    return gemm.rows * (depth + RunsPerRow(gemm.format) * sizeof(QuantizedRun));
  }
  return sizeof(float) * std::max(workers * kExpandedDepth * ActiveKernels().gemm->panel_width,
                                  std::min(gemm.rows, kLeastRowsToExpand - 1) * depth);
}

void MultiplyBlocks(const BlockGemm& gemm, void* scratch, Workers& workers) {
  if (gemm.rows == 0 || gemm.format.columns == 0) return;

  if (gemm.quantizes_left) {
    MultiplyInBytes(gemm, static_cast<uint8_t*>(scratch), workers);
  } else if (Expands(gemm)) {
    MultiplyExpanded(gemm, static_cast<float*>(scratch), workers);
  } else {
    MultiplyFewRows(gemm, static_cast<float*>(scratch), workers);
  }
}

}  // namespace ortolan::mlas
