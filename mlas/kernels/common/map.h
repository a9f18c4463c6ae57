// The loop that applies a function of vectors to a tile.

#pragma once

#include <utility>

#include "mlas/kernels/common/vector.h"
#include "mlas/vector/elementwise.h"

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

  // A row ends with a whole vector that overlaps the one before, since a partial store would stall
  // the loads of the next row. It is computed first, before the input may be overwritten.
  const bool has_rest = output.columns % kLanes != 0;
  const size_t last_count = Smaller(output.columns, kLanes);
  const size_t last_start = output.columns - last_count;

  // A matrix tile of two vectors in a row would leave half of the chains empty.
  size_t row = 0;
  if constexpr (sizeof...(kInput) == 1 && kUnroll == 4 && kLanes > 4) {
    for (; output.columns == 2 * kLanes && tiles[0].column_stride != 0 && row + 2 <= output.rows;
         row += 2) {
      Floats results[kUnroll];
      MLAS_UNROLL for (size_t i = 0; i < kUnroll; ++i) {
        results[i] = function(Load(start_row(0, row + i / 2) + i % 2 * kLanes));
      }
      MLAS_UNROLL for (size_t i = 0; i < kUnroll; ++i) {
        Store(output.data + (row + i / 2) * output.row_stride + i % 2 * kLanes, results[i]);
      }
    }
  }

  for (; row < output.rows; ++row) {
    const float* sources[] = {start_row(kInput, row)...};
    float* target = output.data + row * output.row_stride;

    Floats last = {};
    if (has_rest) {
      last = function(
          LoadUpTo(sources[kInput] + tiles[kInput].column_stride * last_start, last_count)...);
    }

    size_t done = 0;
    for (; done + kBlock <= output.columns; done += kBlock) {
      Floats results[kUnroll];
      MLAS_UNROLL for (size_t i = 0; i < kUnroll; ++i) {
        results[i] = function(Load(sources[kInput] + i * kLanes)...);
      }
      MLAS_UNROLL for (size_t i = 0; i < kUnroll; ++i)
          Store(target + done + i * kLanes, results[i]);
      ((sources[kInput] += tiles[kInput].column_stride * kBlock), ...);
    }
    for (size_t i = 0; kUnroll > 1 && done + i + kLanes <= output.columns; i += kLanes) {
      Store(target + done + i, function(Load(sources[kInput] + i)...));
    }

    if (has_rest) StoreUpTo(target + last_start, last, last_count);
  }
}

// kUnroll vectors are computed side by side, which hides the latency of each.
template <size_t kInputs, size_t kUnroll, typename Function>
[[gnu::noinline, gnu::flatten]] void Map(const TileInput* inputs, const TileOutput& output,
                                         Function function) {
  MapInputs<kUnroll>(inputs, output, function, std::make_index_sequence<kInputs>());
}

}  // namespace ortolan::mlas::MLAS_ISA
