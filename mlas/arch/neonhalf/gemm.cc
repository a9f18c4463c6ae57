// The float16 matrix microkernel, for ARMv8.2. Its tile is 5 x 32: 20 sums, 7 registers of panel,
// and one for each left row that holds eight steps. The sums then pass through L1 to an epilogue in
// float32.

#include "mlas/arch/neon/rounds.h"
#include "mlas/arch/neonhalf/halves.h"
#include "mlas/gemm/converted_kernels.h"
#include "mlas/kernels/common/epilogue.h"
#include "mlas/runtime/peak.h"

namespace ortolan::mlas::MLAS_ISA {
namespace {

constexpr size_t kPanelVectors = 4;
constexpr size_t kTileRows = 5;
constexpr size_t kLineBytes = 64;

// Only this many products are ever summed in float16, which bounds the rounding error however deep
// the product is.
constexpr size_t kDepthBlock = 256;

// The distance between narrowed rows. The extra vector may be overwritten, and keeps the rows from
// sharing a few sets of the cache.
constexpr size_t kNarrowedStride = kDepthBlock + kHalfLanes;

struct Prefetcher {
  static constexpr size_t kRequests = 2;

  uintptr_t address;
  size_t step;
};

// May write up to a vector more than `count` values.
MLAS_INLINE void NarrowRun(const float* source, size_t count, uint16_t* target) {
  size_t i = 0;
  for (; i + kHalfLanes <= count; i += kHalfLanes) {
    vst1q_u16(target + i, uint16x8_t(Narrow(Load(source + i), Load(source + i + kLanes))));
  }
  for (; i < count; i += kLanes) StoreHalves(target + i, LoadUpTo(source + i, count - i));
}

void NarrowRows(const RowsToConvert& task) {
  auto* rows = reinterpret_cast<uint16_t*>(task.target);
  for (size_t row = 0; row < task.rows; ++row) {
    NarrowRun(task.source + row * task.source_stride, task.depth, rows + row * kNarrowedStride);
    task.are_unfit[row] = false;
  }
}

void NarrowPiece(const PieceToConvert& piece) {
  auto* target = static_cast<uint16_t*>(piece.piece);
  for (size_t k = 0; k < piece.depth; ++k) {
    for (size_t column = 0; column < piece.width || column % kHalfLanes != 0; column += kLanes) {
      StoreHalves(target,
                  column < piece.width ? Load(piece.panel + k * piece.stride + column) : Floats{});
      target += kLanes;
    }
  }
}

// Writes the sums to `output`, as [kRows][kVectors].
template <size_t kRows, size_t kVectors>
[[gnu::noinline]] void SumTile(const uint16_t* rows, size_t depth, const uint16_t* panel,
                               Prefetcher& progress, uint16_t* output) {
  Halves sums[kRows][kVectors];
  const uint16_t* left[kRows];
  MLAS_UNROLL for (size_t r = 0; r < kRows; ++r) {
    left[r] = rows + r * kNarrowedStride;
    MLAS_UNROLL for (Halves& sum : sums[r]) sum = Halves{};
  }

  Prefetcher prefetcher = progress;
  MultiplyRounds<HalfProduct>(sums, left, depth / kHalfLanes, panel, prefetcher);
  progress = prefetcher;

  _Pragma("GCC unroll 1") for (size_t k = depth / kHalfLanes * kHalfLanes; k < depth; ++k) {
    Ints values[kRows];
    MLAS_UNROLL for (size_t r = 0; r < kRows; ++r) values[r] = Ints(vld1q_dup_u16(left[r] + k));

    MLAS_UNROLL for (size_t v = 0; v < kVectors; ++v, panel += kHalfLanes) {
      const auto weights = Ints(vld1q_u16(panel));
      MLAS_UNROLL for (size_t r = 0; r < kRows; ++r) {
        HalfProduct::Add<0>(sums[r][v], weights, values[r]);
      }
    }
  }

  MLAS_UNROLL for (size_t r = 0; r < kRows; ++r) {
    MLAS_UNROLL for (size_t v = 0; v < kVectors; ++v, output += kHalfLanes) {
      vst1q_u16(output, uint16x8_t(sums[r][v]));
    }
  }
}

template <size_t kRows, size_t kVectors>
MLAS_INLINE void Finish(const PanelProduct& product, size_t row, const uint16_t* sums) {
  const Epilogue epilogue = product.epilogue;
  const size_t columns = product.columns;
  const size_t stride = product.output_stride;
  float* output = product.output + row * stride;

  for (size_t column = 0; column < columns; column += kLanes) {
    const size_t lanes = columns - column;
    const Floats bias = LoadBias(epilogue.bias, column, lanes);
    Floats wide[kRows];
    MLAS_UNROLL for (size_t r = 0; r < kRows; ++r) {
      wide[r] = LoadHalves(sums + r * kVectors * kHalfLanes + column) + bias;
    }
    FinishPixels(wide, kRows, lanes, epilogue, row * epilogue.residual_stride + column,
                 output + column, stride);
  }
  ActivateStored(epilogue.activation, output, kRows, columns, stride);
}

// Computes `height` rows from `row` on.
template <size_t kVectors, size_t kRows = kTileRows>
MLAS_INLINE void MultiplyTile(const PanelProduct& product, const uint16_t* rows,
                              const uint16_t* panel, size_t row, size_t height,
                              Prefetcher& prefetcher) {
  if (height == kRows) {
    alignas(Halves) uint16_t sums[kRows * kVectors * kHalfLanes];
    SumTile<kRows, kVectors>(rows + row * kNarrowedStride, product.depth, panel, prefetcher, sums);
    Finish<kRows, kVectors>(product, row, sums);
  } else if constexpr (kRows > 1) {
    MultiplyTile<kVectors, kRows - 1>(product, rows, panel, row, height, prefetcher);
  }
}

template <size_t kVectors = kPanelVectors>
void MultiplyPanel(const PanelProduct& product) {
  if constexpr (kVectors > 1) {
    if (product.columns <= (kVectors - 1) * kHalfLanes) {
      return MultiplyPanel<kVectors - 1>(product);
    }
  }

  const auto* rows = reinterpret_cast<const uint16_t*>(product.converted_rows);
  const auto* panel = static_cast<const uint16_t*>(product.panel);
  const size_t tiles = (product.rows + kTileRows - 1) / kTileRows;
  const size_t requests = Prefetcher::kRequests * tiles * (product.depth / kHalfLanes);
  Prefetcher prefetcher = {
      reinterpret_cast<uintptr_t>(product.prefetch),
      Smaller((product.prefetch_bytes + requests) / (requests + 1), kLineBytes)};

  // As in the other microkernels, tiles differ by at most one row.
  for (size_t tile = 0, row = 0; tile < tiles; ++tile) {
    const size_t height = product.rows / tiles + (tile < product.rows % tiles ? 1 : 0);
    MultiplyTile<kVectors>(product, rows, panel, row, height, prefetcher);
    row += height;
  }
}

size_t MultiplyHalvesRounds(size_t rounds) {
  Halves sums[24] = {};
  for (size_t round = 0; round < rounds; ++round) {
    MLAS_UNROLL for (Halves& sum : sums) HalfProduct::Add<0>(sum, Ints{}, Ints{});
  }
  return rounds * sizeof(sums) / sizeof(uint16_t) * 2;
}

constexpr PeakKernels kHalfPeakKernels = {.multiply_add = MultiplyHalvesRounds};

constexpr ConvertingKernels kHalfGemmKernels = {
    .lanes = kHalfLanes,
    .panel_width = kPanelVectors * kHalfLanes,
    .tile_rows = kTileRows,
    .most_depth = kDepthBlock,
    .weight_bytes = sizeof(uint16_t),
    .speed = 2,
    .piece_bytes = [](size_t depth, size_t width) { return depth * width * sizeof(uint16_t); },
    .row_bytes = [](size_t /*depth*/) { return kNarrowedStride * sizeof(uint16_t); },
    .convert_piece = NarrowPiece,
    .convert_rows = NarrowRows,
    .multiply_panel = MultiplyPanel<>,
};

}  // namespace

void InstallHalfKernels(KernelTable& table) {
  table.halves = &kHalfGemmKernels;
  table.half_depthwise = &kDepthwiseKernels;
  table.half_peak = &kHalfPeakKernels;
}

}  // namespace ortolan::mlas::MLAS_ISA
