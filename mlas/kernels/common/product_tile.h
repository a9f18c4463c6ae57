// What the float matrix microkernels share: a tile of sums in registers, its epilogue, and the
// cutting of a panel's rows into tiles.

#pragma once

#include "mlas/gemm/gemm_kernels.h"
#include "mlas/kernels/common/epilogue.h"
#include "mlas/kernels/common/vector.h"

#if defined(MLAS_ROUNDS_HEADER)
#include MLAS_ROUNDS_HEADER
#endif

namespace ortolan::mlas::MLAS_ISA {

inline constexpr size_t kPanelVectors = kRegisters / 8;
inline constexpr size_t kPanelWidth = kPanelVectors * kLanes;

// The same for mlas/gemm/converted_kernels.h, whose kernels go through their weights sooner. With
// 64 columns they left L2 no time to take in the next piece, and 16 rows measured a third slower.
inline constexpr size_t kPieceVectors = kLanes == 16 ? 2 : kPanelVectors;
inline constexpr size_t kPieceWidth = kPieceVectors * kLanes;

inline constexpr size_t kLineBytes = 64;
inline constexpr size_t kLineFloats = kLineBytes / sizeof(float);

// Each row needs a general register for its pointer.
inline constexpr size_t kMostRows = 8;

// The steps that share one loop branch and one round of prefetching: about four cache lines of
// panel.
constexpr size_t Unroll(size_t vectors) { return kLanes == 16 ? 4 / vectors : 4; }

struct Prefetcher {
  // With two requests in each round, two tiles are enough to fetch the whole next panel.
  static constexpr size_t kRequests = 2;

  // A panel that is meant to stay in L1 must not be pushed out by the next one.
  static constexpr int kLocality = kPanelWidth > 16 ? 3 : 2;

  template <size_t kCount = kRequests>
  MLAS_INLINE void Advance() {
    MLAS_UNROLL for (size_t i = 0; i < kCount; ++i) {
      __builtin_prefetch(reinterpret_cast<const void*>(address + i * step), 0, kLocality);
    }
    address += kCount * step;
  }

  uintptr_t address;
  size_t step;
};

MLAS_INLINE bool AllAre(const float* const* pointers, size_t count, const float* value) {
  if (__builtin_expect(pointers[0] != value, 1)) return false;

  size_t matches = 1;
  while (matches < count && pointers[matches] == value) ++matches;
  return matches == count;
}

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

  MLAS_INLINE static void PrefetchFor(const PanelProduct& product, size_t row) {
    const Epilogue& epilogue = product.epilogue;
    Prefetch(product.output + row * product.output_stride, product.output_stride);
    if (epilogue.residual != nullptr && epilogue.residual != product.output) {
      Prefetch(epilogue.residual + row * epilogue.residual_stride, epilogue.residual_stride);
    }
  }

  MLAS_INLINE void ScaleColumns(const float* factors) {
    MLAS_UNROLL for (size_t v = 0; v < kVectors; ++v) {
      const Floats factor = Load(factors + v * kLanes);
      MLAS_UNROLL for (size_t r = 0; r < kRows; ++r) sums[r][v] *= factor;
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

    if (product.column_factors != nullptr) ScaleColumns(product.column_factors + column);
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

template <typename Tiles, size_t kVectors, size_t kRows = Tiles::Rows(kVectors)>
void MultiplyTilesOfHeight(size_t height, const PanelProduct& product, size_t row, size_t end,
                           Prefetcher& prefetcher) {
  if (height == kRows) {
    Tiles::template Multiply<kRows, kVectors>(product, row, end, prefetcher);
  } else if constexpr (kRows > 1) {
    MultiplyTilesOfHeight<Tiles, kVectors, kRows - 1>(height, product, row, end, prefetcher);
  }
}

// `Tiles` is a way to multiply: it gives the most Rows of a tile, the StepsInRound of its inner
// loop and the kRequests to prefetch in each, and the function that computes a range of tiles.
template <typename Tiles, size_t kVectors = kPanelVectors>
void MultiplyPanel(const PanelProduct& product) {
  if constexpr (kVectors > 1) {
    if (product.columns <= (kVectors - 1) * kLanes) {
      MultiplyPanel<Tiles, kVectors - 1>(product);
      return;
    }
  }

  // A tile of one or two rows is bound by latency, so tiles differ by at most one row: 49 rows are
  // 4 x 6 + 5 x 5, not 8 x 6 + 1.
  const size_t tiles = (product.rows + Tiles::Rows(kVectors) - 1) / Tiles::Rows(kVectors);
  const size_t height = product.rows / tiles;
  const size_t taller_end = product.rows % tiles * (height + 1);

  const size_t requests =
      Tiles::kRequests * tiles * product.segments * (product.depth / Tiles::StepsInRound(kVectors));
  Prefetcher prefetcher = {reinterpret_cast<uintptr_t>(product.panel), 0};
  if (product.prefetch_bytes != 0 && requests != 0) {
    prefetcher.address = reinterpret_cast<uintptr_t>(product.prefetch);
    prefetcher.step = Smaller((product.prefetch_bytes + requests - 1) / requests, kLineBytes);
  }

  if (taller_end != 0) {
    MultiplyTilesOfHeight<Tiles, kVectors>(height + 1, product, 0, taller_end, prefetcher);
  }
  MultiplyTilesOfHeight<Tiles, kVectors>(height, product, taller_end, product.rows, prefetcher);
}

}  // namespace ortolan::mlas::MLAS_ISA
