// The microkernel of paired products. A pair holds two rows of the panel and two values of the left
// operand:
//
//            tile     sums  panel  left  sums of a pair
//   AVX-512  8 x 32    16     4      2      2            of 32 registers
//   AVX2     4 x 16     8     4      2      2            of 16

#include "mlas/kernels/common/row_product.h"
#include "mlas/kernels/paired/kernels.h"

namespace ortolan::mlas::MLAS_ISA {
namespace {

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

  static constexpr size_t StepsInRound(size_t /*vectors*/) { return kRound; }

  // On AVX-512, two tiles are then enough to fetch the whole next piece.
  static constexpr size_t kRequests = kPieceWidth > 16 ? 3 : 1;

  template <size_t kRows, size_t kVectors>
  static void Multiply(const PanelProduct& product, size_t row, size_t end, Prefetcher& progress) {
    constexpr size_t kWidth = kVectors * kLanes;
    const size_t last_lanes = product.columns - (kVectors - 1) * kLanes;
    const size_t depth = product.depth;
    const auto* factors = static_cast<const float*>(product.panel);
    Prefetcher prefetcher = progress;

    for (; row < end; row += kRows) {
      const float* first =
          reinterpret_cast<const float*>(product.converted_rows) + row * kRowStride;
      const RowsAt<kRows> balances(first + kMostDepth);
      const auto balance = [&](size_t r) {
        return *reinterpret_cast<const RowBalance*>(balances.rows[r]);
      };

      Tile<kRows, kVectors> tile;
      tile.PrefetchFor(product, row);
      MLAS_UNROLL for (size_t r = 0; r < kRows; ++r) {
        MLAS_UNROLL for (size_t v = 0; v < kVectors; ++v) {
          tile.sums[r][v] = Broadcast(-balance(r).term) - Load(factors + kWidth + v * kLanes);
        }
      }

      const float* panel = factors + kPieceTables * kWidth;
      const float* const end_of_rounds = first + depth / kRound * kRound;
      for (; first != end_of_rounds; first = Opaque(first + kRound), panel += kRound * kWidth) {
        const RowsAt<kRows> left(first);
        prefetcher.Advance<kRequests>();
        StepByPair(tile, left, panel);
        MLAS_UNROLL for (size_t k = 2; k < kRound; ++k) tile.Step(left.rows, k, panel + k * kWidth);
      }
      _Pragma("GCC unroll 1") for (size_t k = 0; k < depth % kRound; ++k, panel += kWidth) {
        tile.Step(RowsAt<kRows>(first).rows, k, panel);
      }

      MLAS_UNROLL for (size_t r = 0; r < kRows; ++r) {
        MLAS_UNROLL for (Floats& sum : tile.sums[r]) sum *= Broadcast(balance(r).factor);
      }
      tile.ScaleColumns(factors);
      tile.Finish(product, row, 0, last_lanes);
    }
    progress = prefetcher;
  }
};

void MultiplyUnfit(const PanelProduct& product) {
  PanelProduct plain = product;
  plain.column_factors = static_cast<const float*>(product.panel);
  plain.panel = plain.column_factors + kPieceTables * ((product.columns + kLanes - 1) & -kLanes);
  kGemmKernels.multiply_panel(plain);
}

constexpr ConvertingKernels kPairedKernels = {
    .lanes = kLanes,
    .panel_width = kPieceWidth,
    .tile_rows = PairedTiles::Rows(kPieceVectors),
    .most_depth = kMostDepth,
    .weight_bytes = sizeof(float),
    .speed = kRound == 3 ? 1.4F : 1.2F,
    .piece_bytes = [](size_t depth,
                      size_t width) { return (kPieceTables + depth) * width * sizeof(float); },
    .row_bytes = [](size_t /*depth*/) { return kRowStride * sizeof(float); },
    .convert_piece = BalanceColumns,
    .convert_rows = BalanceRows,
    .multiply_panel = MultiplyPanel<PairedTiles, kPieceVectors>,
    .multiply_unfit = MultiplyUnfit,
    .multiply_row = MultiplyRow<float, kPieceTables, kPieceVectors>,
};

}  // namespace

void InstallPairedKernels(KernelTable& table) { table.pairs = &kPairedKernels; }

}  // namespace ortolan::mlas::MLAS_ISA
