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
#include "mlas/kernels/common/fold.h"
#include "mlas/kernels/common/pack.h"
#include "mlas/kernels/common/row_product.h"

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

void JoinRows(const PanelProduct& product, size_t first, size_t depth, float* target,
              size_t target_stride) {
  const size_t rows = product.rows;
  const float* const* pointers = product.row_pointers + first / product.depth * product.left_stride;
  size_t start = first % product.depth;
  for (size_t done = 0; done < depth; start = 0, pointers += product.left_stride) {
    const size_t count = Smaller(product.depth - start, depth - done);
    const size_t offset = product.row_offset + start;
    for (size_t row = 0; row < rows; ++row) {
      const float* source = pointers[row] + offset;
      MapRow(target + row * target_stride + done, count,
             [&](size_t k, size_t lanes) { return LoadUpTo(source + k, lanes); });
    }
    done += count;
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
    .join_rows = JoinRows,
};

}  // namespace ortolan::mlas::MLAS_ISA
