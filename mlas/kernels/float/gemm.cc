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
#include "mlas/kernels/common/epilogue.h"
#include "mlas/kernels/common/pack.h"
#include "mlas/kernels/common/vector.h"

#if defined(MLAS_ROUNDS_HEADER)
#include MLAS_ROUNDS_HEADER
#endif

namespace ortolan::mlas::MLAS_ISA {
namespace {

constexpr size_t kPanelVectors = kRegisters / 8;
constexpr size_t kPanelWidth = kPanelVectors * kLanes;
constexpr size_t kLineBytes = 64;
constexpr size_t kLineFloats = kLineBytes / sizeof(float);

// Each row needs a general register for its pointer.
constexpr size_t kMostRows = 8;

constexpr size_t TileRows(size_t vectors) {
#if defined(MLAS_ROUNDS_HEADER)
  const size_t rows = (kRegisters - kWeightRegisters) / (vectors + 1);
#else
  const size_t rows = (kRegisters - vectors - (kLanes == 4 ? 3 : 1)) / vectors;
#endif
  return Smaller(rows, kMostRows);
}

// The steps that share one loop branch and one round of prefetching: about four cache lines of
// panel.
constexpr size_t Unroll(size_t vectors) { return kLanes == 16 ? 4 / vectors : 4; }

struct Prefetcher {
  // With two requests in each round, two tiles are enough to fetch the whole next panel.
  static constexpr size_t kRequests = 2;

  // A panel that is meant to stay in L1 must not be pushed out by the next one.
  static constexpr int kLocality = kPanelWidth > 16 ? 3 : 2;

  MLAS_INLINE void Advance() {
    MLAS_UNROLL for (size_t i = 0; i < kRequests; ++i) {
      __builtin_prefetch(reinterpret_cast<const void*>(address + i * step), 0, kLocality);
    }
    address += kRequests * step;
  }

  uintptr_t address;
  size_t step;
};

MLAS_INLINE Floats LoadWeights(const float* panel) { return Load(panel); }
MLAS_INLINE Floats LoadWeights(const uint16_t* panel) { return LoadHalves(panel); }

// The sums of kRows x kVectors vectors. Only the last vector of a row may be partial.
template <size_t kRows, size_t kVectors>
struct Tile {
  Floats sums[kRows][kVectors];

  MLAS_INLINE void Start() {
    MLAS_UNROLL for (size_t r = 0; r < kRows; ++r) {
      MLAS_UNROLL for (size_t v = 0; v < kVectors; ++v) sums[r][v] = Floats{};
    }
  }

  template <typename Weight>
  MLAS_INLINE void Step(const float* const (&left)[kRows], size_t k, const Weight* panel) {
    Floats right[kVectors];
    MLAS_UNROLL for (size_t v = 0; v < kVectors; ++v) right[v] = LoadWeights(panel + v * kLanes);

    MLAS_UNROLL for (size_t r = 0; r < kRows; ++r) {
      const Floats value = Broadcast(left[r][k]);
      MLAS_UNROLL for (size_t v = 0; v < kVectors; ++v) {
        // The multiplication itself is better at broadcasting a value with one use, or on aarch64
        // any.
        if constexpr (kVectors == 1 || kWorksInBatches) {
          sums[r][v] = MultiplyAdd(right[v], value, sums[r][v]);
        } else {
          AddProductTo(sums[r][v], right[v], value);
        }
      }
    }
  }

  // Adds one segment's products, and moves `panel` past it.
  MLAS_INLINE void Multiply(const float* const (&left)[kRows], size_t depth, const float*& panel,
                            Prefetcher& prefetcher) {
    constexpr size_t kWidth = kVectors * kLanes;
    constexpr size_t kUnroll = Unroll(kVectors);

#if defined(MLAS_ROUNDS_HEADER)
    MultiplyRounds<FloatProduct>(sums, left, depth / kUnroll, panel, prefetcher);
    size_t k = depth / kUnroll * kUnroll;
#else
    size_t k = 0;
    for (; k + kUnroll <= depth; k += kUnroll, panel += kUnroll * kWidth) {
      prefetcher.Advance();
      MLAS_UNROLL for (size_t i = 0; i < kUnroll; ++i) Step(left, k + i, panel + i * kWidth);
    }
#endif

    if constexpr (kUnroll > 1) {
      _Pragma("GCC unroll 1") for (; k < depth; ++k, panel += kWidth) Step(left, k, panel);
    }
  }

  MLAS_INLINE static void Prefetch(const float* data, size_t stride) {
    MLAS_UNROLL for (size_t r = 0; r < kRows; ++r, data += stride) {
      MLAS_UNROLL for (size_t i = 0; i < kVectors * kLanes; i += kLineFloats) {
        __builtin_prefetch(data + i);
      }
    }
  }

  MLAS_INLINE void Add(const float* residual, size_t stride, size_t last_lanes) {
    MLAS_UNROLL for (size_t r = 0; r < kRows; ++r, residual += stride) {
      MLAS_UNROLL for (size_t v = 0; v < kVectors; ++v) {
        sums[r][v] += LoadUpTo(residual + v * kLanes, v + 1 < kVectors ? kLanes : last_lanes);
      }
    }
  }

  // A sum that started from a large bias would lose digits at every step.
  MLAS_INLINE void AddBias(const float* bias, size_t last_lanes) {
    MLAS_UNROLL for (size_t v = 0; v < kVectors; ++v) {
      const Floats shift = LoadUpTo(bias + v * kLanes, v + 1 < kVectors ? kLanes : last_lanes);
      MLAS_UNROLL for (size_t r = 0; r < kRows; ++r) sums[r][v] += shift;
    }
  }

  MLAS_INLINE void ClampTo(float low, float high) {
    MLAS_UNROLL for (size_t r = 0; r < kRows; ++r) {
      MLAS_UNROLL for (size_t v = 0; v < kVectors; ++v) {
        sums[r][v] = Clamp(sums[r][v], Broadcast(low), Broadcast(high));
      }
    }
  }

  MLAS_INLINE void Save(float* output, size_t stride, size_t last_lanes) {
    MLAS_UNROLL for (size_t r = 0; r < kRows; ++r, output += stride) {
      MLAS_UNROLL for (size_t v = 0; v < kVectors; ++v) {
        StoreUpTo(output + v * kLanes, sums[r][v], v + 1 < kVectors ? kLanes : last_lanes);
      }
    }
  }

  // Everything after the last step, for the tile whose corner is at `row` and `column`.
  MLAS_INLINE void Finish(const PanelProduct& product, size_t row, size_t column,
                          size_t last_lanes) {
    const Epilogue& epilogue = product.epilogue;
    const Activation& activation = epilogue.activation;
    float* output = product.output + row * product.output_stride + column;

    if (epilogue.residual != nullptr) {
      const size_t stride = epilogue.residual_stride;
      Add(epilogue.residual + row * stride + column, stride, last_lanes);
    }
    if (epilogue.bias != nullptr) AddBias(epilogue.bias + column, last_lanes);
    if (activation.kind == ActivationKind::kClamp) {
      ClampTo(activation.alpha, activation.beta);
    }
    Save(output, product.output_stride, last_lanes);
    ActivateStored(activation, output, kRows, (kVectors - 1) * kLanes + last_lanes,
                   product.output_stride);
  }
};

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
  const Epilogue& epilogue = product.epilogue;
  Prefetcher prefetcher = progress;

  for (; row < end; row += kRows) {
    Tile<kRows, kVectors> tile;
    tile.Start();

    tile.Prefetch(product.output + row * product.output_stride, product.output_stride);
    if (epilogue.residual != nullptr && epilogue.residual != product.output) {
      tile.Prefetch(epilogue.residual + row * epilogue.residual_stride, epilogue.residual_stride);
    }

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

template <size_t kVectors, size_t kRows = TileRows(kVectors)>
void MultiplyTilesOfHeight(size_t height, const PanelProduct& product, size_t row, size_t end,
                           Prefetcher& prefetcher) {
  if (height == kRows) {
    MultiplyTiles<kRows, kVectors>(product, row, end, prefetcher);
  } else if constexpr (kRows > 1) {
    MultiplyTilesOfHeight<kVectors, kRows - 1>(height, product, row, end, prefetcher);
  }
}

template <size_t kVectors = kPanelVectors>
void MultiplyPanel(const PanelProduct& product) {
  if constexpr (kVectors > 1) {
    if (product.columns <= (kVectors - 1) * kLanes) {
      MultiplyPanel<kVectors - 1>(product);
      return;
    }
  }

  // A tile of one or two rows is bound by latency, so tiles differ by at most one row: 49 rows are
  // 4 x 6 + 5 x 5, not 8 x 6 + 1.
  const size_t tiles = (product.rows + TileRows(kVectors) - 1) / TileRows(kVectors);
  const size_t height = product.rows / tiles;
  const size_t taller_end = product.rows % tiles * (height + 1);

  const size_t requests =
      Prefetcher::kRequests * tiles * product.segments * (product.depth / Unroll(kVectors));
  Prefetcher prefetcher = {reinterpret_cast<uintptr_t>(product.panel), 0};
  if (product.prefetch_bytes != 0 && requests != 0) {
    prefetcher.address = reinterpret_cast<uintptr_t>(product.prefetch);
    prefetcher.step = Smaller((product.prefetch_bytes + requests - 1) / requests, kLineBytes);
  }

  if (taller_end != 0) {
    MultiplyTilesOfHeight<kVectors>(height + 1, product, 0, taller_end, prefetcher);
  }
  MultiplyTilesOfHeight<kVectors>(height, product, taller_end, product.rows, prefetcher);
}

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
    .multiply_panel = MultiplyPanel<>,
    .multiply_row = MultiplyRow<float>,
    .multiply_row_by_halves = MultiplyRow<uint16_t>,
    .pack_panel = PackPanel,
};

}  // namespace ortolan::mlas::MLAS_ISA
