// The loop that applies a function of vectors to a tile.

#pragma once

#include <utility>

#include "mlas/elementwise.h"
#include "mlas/generic/vector.h"

namespace ortolan::mlas::MLAS_ISA {

struct TileOutput {
  float* data;
  size_t row_stride;
  size_t rows;
  size_t columns;
};

// An input that repeats one value along a row is read from a short buffer that the loop never
// leaves, so one loop serves every mix of inputs without a branch.
template <size_t kUnroll, typename Function, size_t... kInput>
MLAS_INLINE void MapInputs(const TileInput* inputs, const TileOutput output, Function function,
                           std::index_sequence<kInput...> /*each_input*/) {
  constexpr size_t kBlock = kUnroll * kLanes;
  alignas(Floats) float repeated[sizeof...(kInput)][kBlock];
  const TileInput tiles[] = {inputs[kInput]...};

  const auto start_row = [&](size_t input, ptrdiff_t row) -> const float* {
    const float* first =
        static_cast<const float*>(tiles[input].data) + row * tiles[input].row_stride;
    if (tiles[input].column_stride != 0) return first;

    const Floats value = Broadcast(*first);
    MLAS_UNROLL for (size_t i = 0; i < kBlock; i += kLanes) Store(repeated[input] + i, value);
    return repeated[input];
  };

  for (size_t row = 0; row < output.rows; ++row) {
    const float* sources[] = {start_row(kInput, row)...};
    float* target = output.data + row * output.row_stride;

    size_t left = output.columns;
    for (; left >= kBlock; left -= kBlock, target += kBlock) {
      Floats results[kUnroll];
      MLAS_UNROLL for (size_t i = 0; i < kUnroll; ++i) {
        results[i] = function(Load(sources[kInput] + i * kLanes)...);
      }
      MLAS_UNROLL for (size_t i = 0; i < kUnroll; ++i) Store(target + i * kLanes, results[i]);
      ((sources[kInput] += tiles[kInput].column_stride * kBlock), ...);
    }

    for (size_t i = 0; i < left; i += kLanes) {
      StoreUpTo(target + i, function(LoadUpTo(sources[kInput] + i, left - i)...), left - i);
    }
  }
}

// kUnroll vectors are computed side by side, which hides the latency of each.
template <size_t kInputs, size_t kUnroll, typename Function>
[[gnu::noinline, gnu::flatten]] void Map(const TileInput* inputs, const TileOutput& output,
                                         Function function) {
  MapInputs<kUnroll>(inputs, output, function, std::make_index_sequence<kInputs>());
}

}  // namespace ortolan::mlas::MLAS_ISA
