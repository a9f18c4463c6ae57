// The microkernel of narrow products. The integer sums of a block fill the registers, so the float
// sums of the blocks before it wait in L1.

#include "mlas/kernels/narrow/rows.h"
#include "mlas/kernels/narrow/weights.h"
#include "mlas/runtime/peak.h"

namespace ortolan::mlas::MLAS_ISA {
namespace {

constexpr Floats kNoSums[kRegisters] = {};

// The first from `segment` on that is not padding for the whole tile.
template <size_t kRows>
MLAS_INLINE size_t NextSegment(const PanelProduct& product, size_t row, size_t segment) {
  while (segment < product.segments && product.row_pointers != nullptr &&
         AllAre(product.row_pointers + segment * product.left_stride + row, kRows, product.zeros)) {
    ++segment;
  }
  return segment;
}

template <size_t kRows>
MLAS_INLINE void FindRows(const PanelProduct& product, size_t segment, size_t row,
                          const int32_t* (&rows)[kRows]) {
  if (product.row_pointers != nullptr) {
    const float* const* pointers = product.row_pointers + segment * product.left_stride + row;
    MLAS_UNROLL for (size_t r = 0; r < kRows; ++r) {
      rows[r] = reinterpret_cast<const int32_t*>(pointers[r] + product.row_offset);
    }
    return;
  }

  const std::byte* next = product.converted_rows + row * product.converted_stride;
  MLAS_UNROLL for (size_t r = 0; r < kRows; ++r, next += product.converted_stride) {
    rows[r] = reinterpret_cast<const int32_t*>(next);
  }
}

template <typename Code>
struct NarrowTiles {
  static constexpr size_t Rows(size_t vectors) { return Code::Rows(vectors); }
  static constexpr size_t kRequests = Code::kRequests;
  static constexpr size_t StepsInRound(size_t /*vectors*/) {
    return Code::kValues * (Code::kIsPaired ? 3 : kStepsInRound) / Code::kPlanes;
  }

  // What the sums of a block start from.
  MLAS_INLINE static Ints TermOf(int32_t row_term, Ints column_terms) {
    if (Code::kHasZeroPoint) return row_term * column_terms;
    return Code::kIsPaired ? row_term - column_terms : Ints{};
  }

  template <size_t kRows, size_t kVectors>
  static void Multiply(const PanelProduct& product, size_t row, size_t end, Prefetcher& progress) {
    constexpr size_t kWidth = kVectors * kLanes;
    const size_t last_lanes = product.columns - (kVectors - 1) * kLanes;
    const Blocks<Code> blocks(product.depth);
    const auto scales = static_cast<ptrdiff_t>(Blocks<Code>::ScalesStart(blocks.depth));
    const size_t segment_lanes = PieceBytes<Code>(blocks.depth, kWidth) / sizeof(int32_t);
    Prefetcher prefetcher = progress;
    Floats waiting[kRows * kVectors];

    for (; row < end; row += kRows) {
      Tile<kRows, kVectors> tile;
      tile.PrefetchFor(product, row);

      // A tile that is all padding still takes its last segment.
      size_t segment = Smaller(NextSegment<kRows>(product, row, 0), product.segments - 1);
      size_t block = 0;
      const int32_t* panel = nullptr;
      const int32_t* left[kRows];
      ptrdiff_t to_scale = 0;  // From a block's steps to its BlockScale.
      for (const Floats* earlier = kNoSums;; earlier = waiting) {
        if (block == 0) {
          FindRows(product, segment, row, left);
          panel = static_cast<const int32_t*>(product.panel) + segment * segment_lanes;
          to_scale = scales;
        }
        const size_t steps = Blocks<Code>::StepsOf(blocks.SizeOf(block));

        Ints sums[kRows][kVectors];
        MLAS_UNROLL for (size_t r = 0; r < kRows; ++r) {
          MLAS_UNROLL for (size_t v = 0; v < kVectors; ++v) {
            sums[r][v] = TermOf(left[r][to_scale + 1], Read(panel + kWidth + v * kLanes));
          }
        }
        Code::AddBlock(sums, left, steps, panel + kPieceTables * kWidth, prefetcher);

        earlier = Opaque(earlier);
        to_scale = Opaque(to_scale);
        MLAS_UNROLL for (size_t r = 0; r < kRows; ++r) {
          const Floats factor = Broadcast(Read<float>(left[r] + to_scale));
          MLAS_UNROLL for (size_t v = 0; v < kVectors; ++v) {
            tile.sums[r][v] =
                Settled(MultiplyAdd(ToFloats(sums[r][v]) * Read<Floats>(panel + v * kLanes), factor,
                                    earlier[r * kVectors + v]));
          }
        }

        if (++block == blocks.count) {
          block = 0;
          segment = NextSegment<kRows>(product, row, segment + 1);
          if (segment == product.segments) break;
        }
        MLAS_UNROLL for (size_t i = 0; i < kRows * kVectors; ++i) {
          waiting[i] = tile.sums[i / kVectors][i % kVectors];
        }
        MLAS_UNROLL for (const int32_t*& values : left) values += Code::kPlanes * steps;
        to_scale += 2 - static_cast<ptrdiff_t>(Code::kPlanes * steps);
        panel += (kPieceTables + Code::kPlanes * steps) * kWidth;
      }
      tile.Finish(product, row, 0, last_lanes);
    }
    progress = prefetcher;
  }
};

// The plain sum of one segment of a row with a vector of columns, whose weights become floats
// again.
template <typename Code>
Floats PlainSum(const PanelProduct& product, const float* row, size_t segment, size_t column) {
  const size_t width = (product.columns + kLanes - 1) / kLanes * kLanes;
  const Blocks<Code> blocks(product.depth);
  const auto* panel = static_cast<const int32_t*>(product.panel) +
                      segment * PieceBytes<Code>(blocks.depth, width) / sizeof(int32_t);

  Floats sum = {};
  for (size_t block = 0; block < blocks.count; ++block) {
    const size_t size = blocks.SizeOf(block);
    const size_t steps = Blocks<Code>::StepsOf(size);
    const Floats factor = Read<Floats>(panel + column) / Code::kUnit;
    LostSigns signs(Read(panel + 2 * width + column));
    panel += kPieceTables * width;

    ForEachStep<Code>(size, [&](size_t step, size_t first, size_t stride) {
      Ints planes[Code::kPlanes];
      for (size_t plane = 0; plane < Code::kPlanes; ++plane) {
        planes[plane] = LoadStep(panel, width, plane * steps + step, column);
      }
      for (size_t j = 0; j < Code::kValues; ++j) {
        const Floats weights = signs.Restore(Code::Weight(planes, j)) * factor;
        const size_t k = block * blocks.size + first + j * stride;
        if (first + j * stride >= size) continue;
        sum = MultiplyAdd(weights, Broadcast(row[k] * product.steps[k]), sum);
      }
    });
    panel += Code::kPlanes * steps * width;
  }
  return sum;
}

template <typename Code>
void MultiplyUnfit(const PanelProduct& product) {
  for (size_t row = 0; row < product.rows; ++row) {
    for (size_t column = 0; column < product.columns; column += kLanes) {
      Tile<1, 1> tile = {};
      for (size_t segment = 0; segment < product.segments; ++segment) {
        const float* values = product.row_pointers != nullptr
                                  ? product.row_pointers[segment * product.left_stride + row]
                                  : product.left + row * product.left_stride;
        tile.sums[0][0] += PlainSum<Code>(product, values + product.row_offset, segment, column);
      }
      tile.Finish(product, row, column, Smaller(product.columns - column, kLanes));
    }
  }
}

// The inner loop without pairs, on a block that stays in L1.
size_t MultiplyWordsRounds(size_t rounds) {
  constexpr size_t kRows = Words::Rows(kPieceVectors);
  constexpr size_t kSteps = 32;
  alignas(Ints) const int32_t zeros[Words::kPlanes * kSteps * kPieceWidth] = {};
  const int32_t* left[kRows];
  MLAS_UNROLL for (const int32_t*& row : left) row = Opaque(&zeros[0]);

  Ints sums[kRows][kPieceVectors] = {};
  Prefetcher prefetcher = {reinterpret_cast<uintptr_t>(zeros), 0};
  for (size_t round = 0; round < rounds; round += kSteps) {
    Words::AddBlock(sums, left, Opaque(kSteps), Opaque(&zeros[0]), prefetcher);
  }

  [[maybe_unused]] volatile int32_t kept = 0;
  MLAS_UNROLL for (size_t i = 0; i < kRows * kPieceVectors; ++i) {
    kept = sums[i / kPieceVectors][i % kPieceVectors][0];
  }
  return rounds * kRows * kPieceWidth * Words::kValues * 2;
}

constexpr PeakKernels kWordPeakKernels = {.multiply_add = MultiplyWordsRounds};

template <typename Code>
constexpr ConvertingKernels kKernelsOf = {
    .lanes = kLanes,
    .panel_width = kPieceWidth,
    .tile_rows = Code::Rows(kPieceVectors),
    .most_depth = Code::kMostDepth,
    .weight_bytes = Code::kPlanes * sizeof(int32_t) / Code::kValues,
    .speed = Code::kSpeed,
    .piece_bytes = PieceBytes<Code>,
    .row_bytes = RowBytes<Code>,
    .weigh_steps = WeighSteps,
    .convert_piece = ConvertPiece<Code>,
    .convert_rows = ConvertRows<Code>,
    .multiply_panel = MultiplyPanel<NarrowTiles<Code>, kPieceVectors>,
    .multiply_unfit = MultiplyUnfit<Code>,
};

}  // namespace

void InstallNarrowKernels(KernelTable& table) {
  table.words = &kKernelsOf<Words>;
  table.bytes = &kKernelsOf<Bytes>;
  table.word_peak = &kWordPeakKernels;
}

#if defined(__AVX512VNNI__)
void InstallPairedWordKernels(KernelTable& table) { table.words = &kKernelsOf<PairedWords>; }
#endif

}  // namespace ortolan::mlas::MLAS_ISA
