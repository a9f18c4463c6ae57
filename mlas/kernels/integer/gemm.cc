// The 8-bit matrix microkernels. A tile of 32-bit sums stays in registers for the whole depth. Each
// step loads a row of the panel (see panel.h), and repeats four bytes of each left row in all
// lanes.
//
//                 tile     sums  panel  left  products
//   AVX-512 VNNI  6 x 64    24     4      1            of 32 registers
//   AVX-512       4 x 64    16     8      2      3     of 32; two steps at a time
//   AVX-VNNI      6 x 16    12     2      1            of 16
//   AVX2          4 x 16     8     4      2      2     of 16; two steps at a time
//   NEON i8mm     6 x 16    24     1      3            of 32; a sum holds 2 x 2 outputs
//   NEON dot      5 x 16    20     7      5            of 32; a left register holds four steps
//   NEON          4 x 16    16     8      2      6     of 32; two steps at a time
//
// The sums then pass through L1 to one epilogue, which keeps the many shapes of tile small.

#include "mlas/kernels/common/math.h"
#include "mlas/kernels/integer/epilogue.h"
#include "mlas/kernels/integer/panel.h"

#if defined(MLAS_TUNED_FOR_AARCH64)
#include "mlas/arch/neon/byte_steps.h"
#include "mlas/arch/neon/rounds.h"
#endif

namespace ortolan::mlas::MLAS_ISA {
namespace {

// Whether the inner loop is that of mlas/arch/neon/rounds.h.
constexpr bool kRunsInRounds = kHasDotProduct && kLanes == 4 && !kHasMatrixProduct;

constexpr size_t kTileRows = !kHasDotProduct ? 4 : kRunsInRounds ? 5 : 6;

// Spreads requests for the next panel through this one's arithmetic.
struct Prefetcher {
  [[maybe_unused]] static constexpr size_t kRequests = 1;  // For mlas/arch/neon/rounds.h.

  // The depth that goes by between two requests.
  static constexpr size_t kDepth = kRunsInRounds ? kVectorBytes : kIntegerDepthUnit;

  MLAS_INLINE void Advance() {
    __builtin_prefetch(address, 0, 2);
    address += step;
  }

  const uint8_t* address;
  size_t step;
};

// What the tiles of one product share.
struct Panel {
  explicit Panel(const IntegerPanelProduct& product) {
    const PanelLayout layout(product.depth, product.columns);
    header = Read<PanelHeader>(product.panel);
    steps = product.panel + layout.step(0);
    extra_depths = product.panel + layout.extra_depths(header.extra_steps);
    prefetcher.address = product.panel + layout.bytes(header.extra_steps);

    const IntegerEpilogue& epilogue = product.result.epilogue;
    for (size_t v = 0; v * kLanes < product.columns; ++v) {
      const size_t column = product.first_column + v * kLanes;
      const size_t lanes = product.columns - v * kLanes;
      zero_points[v] = Read(product.panel + layout.zero_points() + v * kVectorBytes);
      start[v] =
          Read(product.panel + layout.column_sums() + v * kVectorBytes) * -product.left_zero_point;
      if (epilogue.bias != nullptr) start[v] += LoadInts(epilogue.bias + column, lanes);
      if (epilogue.kind == IntegerOutput::kInt32) continue;

      scales[v] = ColumnScales(epilogue, column, lanes);
      float_bias[v] = FloatBias(epilogue, column, lanes);
    }
  }

  PanelHeader header;
  const uint8_t* steps;
  const uint8_t* extra_depths;

  Prefetcher prefetcher;

  Ints start[kPanelVectors];
  Ints zero_points[kPanelVectors];
  Floats scales[kPanelVectors];
  Floats float_bias[kPanelVectors];
};

template <size_t kRows, size_t kVectors>
struct Tile {
  static constexpr size_t kStepBytes = kVectors * kVectorBytes;

  Ints sums[kRows][kVectors];
  const uint8_t* left[kRows];

#if defined(MLAS_TUNED_FOR_AARCH64) && !defined(__ARM_FEATURE_DOTPROD)

  MLAS_INLINE void Step(size_t k, const uint8_t* step) { AddByteSteps<1>(sums, left, k, step); }

  MLAS_INLINE void JoinedSteps(size_t k, const uint8_t* steps) {
    AddByteSteps<2>(sums, left, k, steps);
  }

#else

  MLAS_INLINE Ints Left(size_t row, size_t k) const { return Repeat(Read<int32_t>(left[row] + k)); }

  MLAS_INLINE void Step(size_t k, const uint8_t* step) {
    Ints weights[kVectors];
    MLAS_UNROLL for (size_t v = 0; v < kVectors; ++v) weights[v] = Read(step + v * kVectorBytes);

    MLAS_UNROLL for (size_t r = 0; r < kRows; ++r) {
      const Ints values = Left(r, k);
      MLAS_UNROLL for (size_t v = 0; v < kVectors; ++v) {
        sums[r][v] = Settled(Dot(sums[r][v], values, weights[v]));
      }
    }
  }

  MLAS_INLINE void JoinedSteps(size_t k, const uint8_t* steps) {
    Ints weights[2 * kVectors];
    MLAS_UNROLL for (size_t v = 0; v < 2 * kVectors; ++v) {
      weights[v] = Read(steps + v * kVectorBytes);
    }

    MLAS_UNROLL for (size_t r = 0; r < kRows; ++r) {
      const Ints first = Left(r, k);
      const Ints second = Left(r, k + kStepDepth);
      MLAS_UNROLL for (size_t v = 0; v < kVectors; ++v) {
        const Partial products = Accumulate(Partial{}, first, weights[v]);
        sums[r][v] =
            Settled(Flush(sums[r][v], Accumulate(products, second, weights[kVectors + v])));
      }
    }
  }

#endif

#if defined(MLAS_MULTIPLIES_WORDS)

  static constexpr size_t kWidenedDepth = 256;

  MLAS_INLINE static Ints Words(const uint8_t* bytes) { return WidenToWords(bytes, true); }
  MLAS_INLINE static Ints Words(const int16_t* words) { return Read<Ints>(words); }

  // Takes `depth` values from `first` on, which are at most kWidenedDepth. The weights are the
  // panel's bytes, or have been widened already.
  template <typename Weight>
  MLAS_INLINE void WidenedSteps(size_t first, size_t depth, const Weight* steps,
                                Prefetcher& prefetcher) {
    constexpr size_t kWords = 2 * kLanes;
    alignas(kVectorBytes) uint16_t words[kRows][kWidenedDepth];

    size_t k = 0;
    for (; k + kWords <= depth; k += kWords) {
      MLAS_UNROLL for (size_t r = 0; r < kRows; ++r)
          Write(&words[r][k], WidenToWords(left[r] + first + k, false));
    }
    for (; k < depth; k += kIntegerDepthUnit) {
      MLAS_UNROLL for (size_t r = 0; r < kRows; ++r) {
        Write(&words[r][k], _mm_cvtepu8_epi16(_mm_loadu_si64(left[r] + first + k)));
      }
    }

    for (k = 0; k < depth; k += kIntegerDepthUnit) {
      prefetcher.Advance();
      MLAS_UNROLL for (size_t i = 0; i < kIntegerDepthUnit; i += 2, steps += kStepBytes / 2) {
        Ints weights[kVectors];
        MLAS_UNROLL for (size_t v = 0; v < kVectors; ++v) weights[v] = Words(steps + v * kWords);

        MLAS_UNROLL for (size_t r = 0; r < kRows; ++r) {
          const Ints values = Repeat(Read<int32_t>(&words[r][k + i]));
          MLAS_UNROLL for (size_t v = 0; v < kVectors; ++v) {
            sums[r][v] = Settled(sums[r][v] + MultiplyWords(values, weights[v]));
          }
        }
      }
    }
  }

#endif

#if defined(__ARM_FEATURE_MATMUL_INT8)

  static constexpr size_t kPairs = (kRows + 1) / 2;

  // Each sum holds two columns of two rows while the depth goes by. An odd row is its own partner.
  Ints squares[kPairs][2 * kVectors] = {};

  MLAS_INLINE void TwoSteps(size_t k, const uint8_t* steps) {
    int8x16_t values[kPairs];
    MLAS_UNROLL for (size_t p = 0; p < kPairs; ++p) {
      values[p] = vcombine_s8(Read<int8x8_t>(left[2 * p] + k),
                              Read<int8x8_t>(left[Smaller(2 * p + 1, kRows - 1)] + k));
    }
    MLAS_UNROLL for (size_t v = 0; v < 2 * kVectors; ++v) {
      const auto weights = Read<int8x16_t>(steps + v * kVectorBytes);
      MLAS_UNROLL for (size_t p = 0; p < kPairs; ++p) {
        squares[p][v] = vmmlaq_s32(squares[p][v], values[p], weights);
      }
    }
  }

  MLAS_INLINE Ints Sum(size_t r, size_t v) const {
    const auto first = int64x2_t(squares[r / 2][2 * v]);
    const auto second = int64x2_t(squares[r / 2][2 * v + 1]);
    return sums[r][v] + Ints(r % 2 == 0 ? vzip1q_s64(first, second) : vzip2q_s64(first, second));
  }

#else

  MLAS_INLINE void TwoSteps(size_t k, const uint8_t* steps) {
#if defined(__ARM_FEATURE_DOTPROD)
    int8x8_t values[kRows];
    MLAS_UNROLL for (size_t r = 0; r < kRows; ++r) values[r] = Read<int8x8_t>(left[r] + k);

    MLAS_UNROLL for (size_t v = 0; v < 2 * kVectors; ++v) {
      const auto weights = Read<int8x16_t>(steps + v * kVectorBytes);
      MLAS_UNROLL for (size_t r = 0; r < kRows; ++r) {
        Ints& sum = sums[r][v % kVectors];
        sum = v < kVectors ? vdotq_lane_s32(sum, weights, values[r], 0)
                           : vdotq_lane_s32(sum, weights, values[r], 1);
      }
    }
#else
    Step(k, steps);
    Step(k + kStepDepth, steps + kStepBytes);
#endif
  }

  MLAS_INLINE Ints Sum(size_t r, size_t v) const { return sums[r][v]; }

#endif
};

// Inlined, a tile that needs every register shares them with its epilogue's constants.
#if defined(MLAS_TUNED_FOR_AARCH64)
#define MLAS_OWN_REGISTERS [[gnu::noinline]]
#else
#define MLAS_OWN_REGISTERS
#endif

// Writes the sums of the rows from `row` on to `output`, as [kRows][kVectors].
template <size_t kRows, size_t kVectors>
MLAS_OWN_REGISTERS void SumTile(const IntegerPanelProduct& product, Panel& panel, size_t row,
                                Ints* output) {
  Tile<kRows, kVectors> tile;
  MLAS_UNROLL for (size_t r = 0; r < kRows; ++r) {
    tile.left[r] = product.left + (row + r) * product.left_stride;
    MLAS_UNROLL for (size_t v = 0; v < kVectors; ++v) tile.sums[r][v] = panel.start[v];
  }

  const uint8_t* steps = panel.steps;
  Prefetcher prefetcher = panel.prefetcher;
  const auto sweep = [&](const auto& two_steps) MLAS_INLINE_LAMBDA {
    size_t k = 0;
    do {
      prefetcher.Advance();
      two_steps(k);
      steps += 2 * tile.kStepBytes;
      k += kIntegerDepthUnit;
    } while (k < product.depth);
  };

  if (product.depth == 0) {
    // The sums are the bias alone.
#if defined(MLAS_MULTIPLIES_WORDS)
  } else if (panel.header.method == Method::kWidened) {
    for (size_t k = 0; k < product.depth; k += tile.kWidenedDepth) {
      tile.WidenedSteps(k, Smaller(product.depth - k, tile.kWidenedDepth),
                        steps + k * kVectors * kLanes, prefetcher);
    }
#elif defined(MLAS_TUNED_FOR_AARCH64)
  } else if constexpr (kRunsInRounds) {
    const size_t depth = product.depth;
    MultiplyRounds<ByteProduct>(tile.sums, tile.left, depth / kVectorBytes, steps, prefetcher);
    if (depth % kVectorBytes != 0) tile.TwoSteps(depth - kIntegerDepthUnit, steps);
#endif
  } else if (kHasDotProduct || panel.header.method == Method::kPlain) {
    sweep([&](size_t k) MLAS_INLINE_LAMBDA { tile.TwoSteps(k, steps); });
  } else {
    sweep([&](size_t k) MLAS_INLINE_LAMBDA { tile.JoinedSteps(k, steps); });
  }

  for (size_t i = 0; !kHasDotProduct && i < panel.header.extra_steps; ++i) {
    tile.Step(Read<uint32_t>(panel.extra_depths + i * sizeof(uint32_t)),
              steps + i * tile.kStepBytes);
  }

  MLAS_UNROLL for (size_t r = 0; r < kRows; ++r) {
    MLAS_UNROLL for (size_t v = 0; v < kVectors; ++v) output[r * kVectors + v] = tile.Sum(r, v);
  }
  panel.prefetcher = prefetcher;
}

template <size_t kVectors, size_t kRows = kTileRows>
MLAS_INLINE void SumRows(const IntegerPanelProduct& product, Panel& panel, size_t row, size_t rows,
                         Ints* output) {
  if (rows == kRows) {
    SumTile<kRows, kVectors>(product, panel, row, output);
  } else if constexpr (kRows > 1) {
    SumRows<kVectors, kRows - 1>(product, panel, row, rows, output);
  }
}

// Calls store(address, sums) on each row of a tile.
template <typename T, size_t kVectors, typename Store>
MLAS_INLINE void StoreRows(const IntegerPanelProduct& product, size_t row, size_t rows,
                           const Ints* sums, const Store& store) {
  const size_t stride = product.result.stride;
  T* output = static_cast<T*>(product.result.data) + (product.first_row + row) * stride +
              product.first_column;
  for (size_t r = 0; r < rows; ++r) store(output + r * stride, sums + r * kVectors);
}

template <size_t kVectors>
MLAS_INLINE void Finish(const IntegerPanelProduct& product, const Panel& panel,
                        const RunRounder& rounder, size_t row, size_t rows, Ints* sums) {
  for (size_t r = 0; product.row_sums != nullptr && r < rows; ++r) {
    MLAS_UNROLL for (size_t v = 0; v < kVectors; ++v) {
      sums[r * kVectors + v] -= panel.zero_points[v] * product.row_sums[row + r];
    }
  }

  // Copies, since a store of bytes could change the originals for all that the compiler knows.
  const RunRounder round = rounder;
  Floats scales[kVectors];
  Floats shifts[kVectors];
  MLAS_UNROLL for (size_t v = 0; v < kVectors; ++v) {
    scales[v] = panel.scales[v];
    shifts[v] = panel.float_bias[v];
  }

  const size_t last_lanes = product.columns - (kVectors - 1) * kLanes;
  const IntegerOutput kind = product.result.epilogue.kind;
  const auto store_bytes = [&](uint8_t* output, const Ints* row_sums) MLAS_INLINE_LAMBDA {
    Floats reals[kVectors];
    MLAS_UNROLL for (size_t v = 0; v < kVectors; ++v) {
      reals[v] = MultiplyAdd(ToFloats(row_sums[v]), scales[v], shifts[v]);
    }
    round.Store(output, reals, last_lanes);
  };
  const auto store_wide = [&](float* output, const Ints* row_sums) MLAS_INLINE_LAMBDA {
    MLAS_UNROLL for (size_t v = 0; v < kVectors; ++v) {
      const Floats real = ToFloats(row_sums[v]) * scales[v] + shifts[v];
      StoreUpTo(output + v * kLanes, kind == IntegerOutput::kFloat ? real : As<Floats>(row_sums[v]),
                v + 1 < kVectors ? kLanes : last_lanes);
    }
  };

  if (kind == IntegerOutput::kByte) {
    StoreRows<uint8_t, kVectors>(product, row, rows, sums, store_bytes);
  } else {
    StoreRows<float, kVectors>(product, row, rows, sums, store_wide);
  }
}

#if defined(MLAS_MULTIPLIES_WORDS)

// Widening the weights takes a ninth of a tile's instructions, so many tiles share it. Their sums
// wait in L1 between two stretches of the depth.
constexpr size_t kFewestSharingTiles = 4;
constexpr size_t kMostSharingTiles = 30;

template <size_t kVectors>
[[gnu::noinline]] void MultiplyWidenedTiles(const IntegerPanelProduct& product, Panel& panel,
                                            const RunRounder& round, size_t row, size_t tiles) {
  using WholeTile = Tile<kTileRows, kVectors>;
  constexpr size_t kColumns = kVectors * kLanes;
  alignas(kVectorBytes) int16_t weights[WholeTile::kWidenedDepth * kColumns];
  Ints sums[kMostSharingTiles][kTileRows * kVectors];
  Prefetcher prefetcher = panel.prefetcher;

  for (size_t k = 0; k < product.depth; k += WholeTile::kWidenedDepth) {
    const size_t depth = Smaller(product.depth - k, WholeTile::kWidenedDepth);
    for (size_t at = 0; at < depth * kColumns; at += 2 * kLanes) {
      Write(weights + at, WholeTile::Words(panel.steps + k * kColumns + at));
    }

    for (size_t index = 0; index < tiles; ++index) {
      WholeTile tile;
      MLAS_UNROLL for (size_t r = 0; r < kTileRows; ++r) {
        tile.left[r] = product.left + (row + index * kTileRows + r) * product.left_stride;
        const Ints* before = k == 0 ? panel.start : sums[index] + r * kVectors;
        MLAS_UNROLL for (size_t v = 0; v < kVectors; ++v) tile.sums[r][v] = before[v];
      }
      tile.WidenedSteps(k, depth, weights, prefetcher);
      MLAS_UNROLL for (size_t i = 0; i < kTileRows * kVectors; ++i) {
        sums[index][i] = tile.sums[i / kVectors][i % kVectors];
      }
    }
  }

  panel.prefetcher = prefetcher;
  for (size_t index = 0; index < tiles; ++index) {
    Finish<kVectors>(product, panel, round, row + index * kTileRows, kTileRows, sums[index]);
  }
}

#endif

template <size_t kVectors = kPanelVectors>
void MultiplyPanel(const IntegerPanelProduct& product) {
  if constexpr (kVectors > 1) {
    if (product.columns <= (kVectors - 1) * kLanes) {
      MultiplyPanel<kVectors - 1>(product);
      return;
    }
  }

  const auto tiles_for = [](size_t rows) { return (rows + kTileRows - 1) / kTileRows; };
  const size_t requests = tiles_for(product.rows) * product.depth / Prefetcher::kDepth;
  Panel panel(product);
  panel.prefetcher.step = Smaller((product.prefetch_bytes + requests) / (requests + 1), kLineBytes);
  const RunRounder round = OutputRounder(product.result.epilogue);

  size_t row = 0;
#if defined(MLAS_MULTIPLIES_WORDS)
  while (panel.header.method == Method::kWidened && product.depth > 0 &&
         product.rows - row >= kFewestSharingTiles * kTileRows) {
    const size_t tiles = Smaller((product.rows - row) / kTileRows, kMostSharingTiles);
    MultiplyWidenedTiles<kVectors>(product, panel, round, row, tiles);
    row += tiles * kTileRows;
  }
  if (row == product.rows) return;
#endif

  // A tile of one or two rows is bound by latency, so tiles differ by at most one row.
  const size_t rest = product.rows - row;
  const size_t height = rest / tiles_for(rest);
  const size_t taller_end = row + rest % tiles_for(rest) * (height + 1);
  while (row < product.rows) {
    const size_t rows = row < taller_end ? height + 1 : height;
    Ints sums[kTileRows * kVectors];
    SumRows<kVectors>(product, panel, row, rows, sums);
    Finish<kVectors>(product, panel, round, row, rows, sums);
    row += rows;
  }
}

// The last piece of a run overlaps the one before, so nothing outside the run is touched.
template <size_t kPiece = kVectorBytes>
void CopyRuns(const ByteRuns& request) {
  if constexpr (kPiece > 1) {
    if (request.bytes < kPiece) {
      if (request.bytes != 0) CopyRuns<kPiece / 2>(request);
      return;
    }
  }

  using Piece = typename VectorOf<uint8_t, kPiece>::Type;
  ByteRuns runs = request;
  const size_t last = runs.bytes - kPiece;
  for (; runs.count > 0; --runs.count) {
    for (size_t at = 0; at < last; at += kPiece) {
      Write<Piece>(runs.target + at, Read<Piece>(runs.source + at) ^ runs.flip);
    }
    Write<Piece>(runs.target + last, Read<Piece>(runs.source + last) ^ runs.flip);
    runs.source += runs.source_stride;
    runs.target += runs.target_stride;
  }
}

int32_t SumRow(const uint8_t* row, size_t depth) {
  const size_t whole = depth / kStepDepth * kStepDepth;
  Ints sums = {};
  for (size_t k = 0; k < whole; k += kVectorBytes) {
    const Ints bytes =
        LoadInts(reinterpret_cast<const int32_t*>(row + k), (whole - k) / kStepDepth);
    sums = Dot(sums, bytes, RepeatByte(1));
  }

  const auto add = [](Floats a, Floats b) { return As<Floats>(As<Ints>(a) + As<Ints>(b)); };
  int32_t sum = As<Ints>(FoldLanes(As<Floats>(sums), add))[0];
  for (size_t k = whole; k < depth; ++k) {
    sum += kFirstIsSigned ? static_cast<int8_t>(row[k]) : row[k];
  }
  return sum;
}

}  // namespace

constinit const IntegerKernels kIntegerKernels = {
    .panel_width = kPanelWidth,
    .tile_rows = kTileRows,
    .left_is_signed = kFirstIsSigned,
    .has_fixed_panels = kHasDotProduct,
    .most_panel_bytes = MostPanelBytes,
    .pack_panel = PackPanel,
    .multiply_panel = MultiplyPanel<>,
    .copy_runs = CopyRuns<>,
    .sum_row = SumRow,
};

}  // namespace ortolan::mlas::MLAS_ISA
