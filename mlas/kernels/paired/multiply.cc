// The microkernel of paired products. Four steps of the depth take three multiply-adds and two
// additions for each sum. A pair holds two rows of the panel and two values of the left operand:
//
//            tile     sums  panel  left  sums of a pair
//   AVX-512  5 x 64    20     8      2      2            of 32 registers
//   AVX2     4 x 16     8     4      2      2            of 16
//
// One pair in three steps would fill the units better, and measured 2% slower on Zen 3.

#include "mlas/kernels/paired/kernels.h"

namespace ortolan::mlas::MLAS_ISA {
namespace {

// 24 KB of a 16-column panel fit L1. A 64-column panel is read from L2 at any useful depth.
constexpr size_t kMostDepth = kPanelWidth > 16 ? 512 : 384;

// An odd number of lines, so that the rows of a tile fall into different sets of the cache.
constexpr size_t kRowStride = kMostDepth + kLineFloats;

// Held to its place and its registers, as AddProductTo is.
MLAS_INLINE Floats SumOf(Floats a, Floats b) {
#if !defined(__clang__)
  Floats sum;
  asm volatile("vaddps %2, %1, %0" : "=v"(sum) : "v"(a), "v"(b));
  return sum;
#else
  return a + b;
#endif
}

// The rows of a tile, all reached from one register.
template <size_t kRows>
struct RowsAt {
  MLAS_INLINE explicit RowsAt(const float* first) {
    MLAS_UNROLL for (size_t r = 0; r < kRows; ++r) rows[r] = first + r * kRowStride;
  }

  const float* rows[kRows];
};

template <size_t kRows, size_t kVectors>
MLAS_INLINE void StepByPair(Tile<kRows, kVectors>& tile, const RowsAt<kRows>& left,
                            const float* panel) {
  Floats first[kVectors];
  Floats second[kVectors];
  MLAS_UNROLL for (size_t v = 0; v < kVectors; ++v) {
    first[v] = Load(panel + v * kLanes);
    second[v] = Load(panel + (kVectors + v) * kLanes);
  }

  MLAS_UNROLL for (size_t r = 0; r < kRows; ++r) {
    const Floats a0 = Broadcast(left.rows[r][0]);
    const Floats a1 = Broadcast(left.rows[r][1]);
    MLAS_UNROLL for (size_t v = 0; v < kVectors; ++v) {
      AddProductTo(tile.sums[r][v], SumOf(a0, second[v]), SumOf(a1, first[v]));
    }
  }
}

struct PairedTiles {
  static constexpr size_t Rows(size_t vectors) {
    return Smaller((kRegisters - 2 * vectors - 4) / vectors, kMostRows);
  }

  static constexpr size_t StepsInRound(size_t /*vectors*/) { return 4; }

  // A round of 64 columns reads 16 lines of the panel.
  static constexpr size_t kRequests = kPanelWidth > 16 ? 4 : 1;

  template <size_t kRows, size_t kVectors>
  static void Multiply(const PanelProduct& product, size_t row, size_t end, Prefetcher& progress) {
    constexpr size_t kWidth = kVectors * kLanes;
    const size_t last_lanes = product.columns - (kVectors - 1) * kLanes;
    const size_t depth = product.depth;
    Prefetcher prefetcher = progress;

    for (; row < end; row += kRows) {
      Tile<kRows, kVectors> tile;
      tile.PrefetchFor(product, row);

      MLAS_UNROLL for (size_t r = 0; r < kRows; ++r) {
        const Floats row_term = Broadcast(-product.balances[row + r].term);
        MLAS_UNROLL for (size_t v = 0; v < kVectors; ++v) {
          tile.sums[r][v] = row_term - Load(product.column_terms + v * kLanes);
        }
      }

      const auto* panel = static_cast<const float*>(product.panel);
      const float* first = product.left + row * kRowStride;
      const float* const end_of_pairs = first + depth / 4 * 4;
      for (; first != end_of_pairs; first = Opaque(first + 4), panel += 4 * kWidth) {
        const RowsAt<kRows> left(first);
        prefetcher.Advance<kRequests>();
        StepByPair(tile, left, panel);
        tile.Step(left.rows, 2, panel + 2 * kWidth);
        tile.Step(left.rows, 3, panel + 3 * kWidth);
      }
      _Pragma("GCC unroll 1") for (size_t k = 0; k < depth % 4; ++k, panel += kWidth) {
        tile.Step(RowsAt<kRows>(first).rows, k, panel);
      }

      MLAS_UNROLL for (size_t r = 0; r < kRows; ++r) {
        const Floats factor = Broadcast(product.balances[row + r].factor);
        MLAS_UNROLL for (Floats& sum : tile.sums[r]) sum *= factor;
      }
      tile.Finish(product, row, 0, last_lanes);
    }
    progress = prefetcher;
  }
};

constexpr PairedKernels kPairedKernels = {
    .tile_rows = PairedTiles::Rows(kPanelVectors),
    .most_depth = kMostDepth,
    .row_stride = kRowStride,
    .balance_columns = BalanceColumns,
    .sum_column_pairs = SumColumnPairs,
    .balance_rows = BalanceRows,
    .multiply_panel = MultiplyPanel<PairedTiles>,
};

}  // namespace

void InstallPairedKernels(KernelTable& table) { table.paired = &kPairedKernels; }

}  // namespace ortolan::mlas::MLAS_ISA
