// The float matrix microkernels. A tile of sums stays in registers while the depth goes by: each
// step loads one row of the panel, and broadcasts one value from each row of the left operand.
//
//            tile     sums  panel  left
//   AVX-512  6 x 64    24     4      1    of 32 registers
//   AVX2     6 x 16    12     2      1    of 16
//   NEON     5 x 16    20     7      5    of 32; a left register holds four steps
//   ARMv7    4 x 8      8     4      4    of 16; likewise
//   portable 5 x 8     10     2      1    of 16, and one for the product before it is added
//
// A narrower last panel uses fewer vectors and more rows.

#include "mlas/gemm/gemm_kernels.h"
#include "mlas/kernels/common/pack.h"
#include "mlas/kernels/common/product_tile.h"

namespace ortolan::mlas::MLAS_ISA {
namespace {

constexpr size_t TileRows(size_t vectors) {
#if defined(MLAS_ROUNDS_HEADER)
  const size_t rows = (kRegisters - kWeightRegisters) / (vectors + 1);
#else
  const size_t rows = (kRegisters - vectors - (kLanes == 4 ? 3 : 1)) / vectors;
#endif
  return Smaller(rows, kMostRows);
}

MLAS_INLINE bool AllAre(const float* const* pointers, size_t count, const float* value) {
  if (__builtin_expect(pointers[0] != value, 1)) return false;

  size_t matches = 1;
  while (matches < count && pointers[matches] == value) ++matches;
  return matches == count;
}

// Computes rows `row` to `end`, which are a whole number of tiles.
template <size_t kRows, size_t kVectors>
void MultiplyTiles(const PanelProduct& product, size_t row, size_t end, Prefetcher& progress) {
  const size_t last_lanes = product.columns - (kVectors - 1) * kLanes;
  Prefetcher prefetcher = progress;

  for (; row < end; row += kRows) {
    Tile<kRows, kVectors> tile;
    tile.Start();
    tile.PrefetchFor(product, row);

    const auto* panel = static_cast<const float*>(product.panel);
    const float* const* pointers = product.row_pointers;
    for (size_t segment = product.segments; segment != 0; --segment) {
      const float* left[kRows];
      if (pointers == nullptr) {
        const float* next = product.left + product.row_offset + row * product.left_stride;
        MLAS_UNROLL for (size_t r = 0; r < kRows; ++r, next += product.left_stride) left[r] = next;
      } else {
        const float* const* rows = pointers + row;
        pointers += product.left_stride;
        if (AllAre(rows, kRows, product.zeros)) {
          panel += product.depth * kVectors * kLanes;
          continue;
        }
        MLAS_UNROLL for (size_t r = 0; r < kRows; ++r) left[r] = rows[r] + product.row_offset;
      }
      tile.Multiply(left, product.depth, panel, prefetcher);
    }

    tile.Finish(product, row, 0, last_lanes);
  }
  progress = prefetcher;
}

struct PlainTiles {
  static constexpr size_t Rows(size_t vectors) { return TileRows(vectors); }
  static constexpr size_t StepsInRound(size_t vectors) { return Unroll(vectors); }
  static constexpr size_t kRequests = Prefetcher::kRequests;

  template <size_t kRows, size_t kVectors>
  static constexpr auto Multiply = MultiplyTiles<kRows, kVectors>;
};

// One row times kPanels panels of kVectors vectors each, from `column` on.
template <size_t kPanels, size_t kVectors, typename Weight>
void MultiplyRowByPanels(const PanelProduct& product, const Weight* panels, size_t column) {
  constexpr size_t kWidth = kVectors * kLanes;
  const size_t last_lanes = kPanels > 1 ? kLanes : product.columns - column - (kWidth - kLanes);
  const float* const left[1] = {product.left + product.row_offset};
  const size_t depth = product.depth;
  panels += column * depth;

  Tile<1, kVectors> tiles[kPanels];
  MLAS_UNROLL for (size_t p = 0; p < kPanels; ++p) tiles[p].Start();
  for (size_t k = 0; k < depth; ++k) {
    MLAS_UNROLL for (size_t p = 0; p < kPanels; ++p) {
      tiles[p].Step(left, k, panels + (p * depth + k) * kWidth);
    }
  }
  MLAS_UNROLL for (size_t p = 0; p < kPanels; ++p) {
    tiles[p].Finish(product, 0, column + p * kWidth, Smaller(last_lanes, kLanes));
  }
}

template <size_t kVectors = kPanelVectors, typename Weight>
void MultiplyRowByOnePanel(const PanelProduct& product, const Weight* panels, size_t column) {
  if (product.columns - column > (kVectors - 1) * kLanes) {
    MultiplyRowByPanels<1, kVectors>(product, panels, column);
  } else if constexpr (kVectors > 1) {
    MultiplyRowByOnePanel<kVectors - 1>(product, panels, column);
  }
}

template <typename Weight>
void MultiplyRow(const PanelProduct& product) {
  const auto* panels = static_cast<const Weight*>(product.panel);

  // Eight sums in flight hide the latency of a multiply-add.
  constexpr size_t kPanels = 8 / kPanelVectors;

  size_t column = 0;
  for (; column + kPanels * kPanelWidth <= product.columns; column += kPanels * kPanelWidth) {
    MultiplyRowByPanels<kPanels, kPanelVectors>(product, panels, column);
  }
  for (; column < product.columns; column += kPanelWidth) {
    MultiplyRowByOnePanel(product, panels, column);
  }
}

}  // namespace

constinit const GemmKernels kGemmKernels = {
    .lanes = kLanes,
    .panel_width = kPanelWidth,
    .tile_rows = TileRows(kPanelVectors),
    // 16 KB of a 16-column panel fit L1. A 64-column panel is read from L2 at any useful depth.
    .depth_block = kPanelWidth > 16 ? 512 : 256,
    .multiply_panel = MultiplyPanel<PlainTiles>,
    .multiply_row = MultiplyRow<float>,
    .multiply_row_by_halves = MultiplyRow<uint16_t>,
    .pack_panel = PackPanel,
};

}  // namespace ortolan::mlas::MLAS_ISA
