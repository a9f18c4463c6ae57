// Winograd transforms on vectors of channels. Each applies the form Y to the columns of a tile, and
// then the form X to its rows. The values between the two passes live in L1.

#include "mlas/conv/winograd_kernels.h"
#include "mlas/kernels/common/epilogue.h"
#include "mlas/kernels/common/math.h"
#include "mlas/kernels/common/winograd_forms.h"

namespace ortolan::mlas::MLAS_ISA {
namespace {

// How many values a transform takes, and how many it gives.
template <typename Transform>
struct SizesOf;

template <size_t kIn, size_t kOut>
struct SizesOf<void (*)(const Floats (&)[kIn], Floats (&)[kOut])> {
  static constexpr size_t kFrom = kIn;
  static constexpr size_t kTo = kOut;
};

// `read(row, column)` gives the values, and `write(row, values)` takes each row of the result.
template <auto kDown, auto kAcross, typename Read, typename Write>
MLAS_INLINE void TransformTile(Read read, Write write) {
  using Down = SizesOf<decltype(kDown)>;
  using Across = SizesOf<decltype(kAcross)>;

  Floats rows[Down::kTo][Across::kFrom];
  MLAS_UNROLL for (size_t column = 0; column < Across::kFrom; ++column) {
    Floats from[Down::kFrom];
    Floats to[Down::kTo];
    MLAS_UNROLL for (size_t row = 0; row < Down::kFrom; ++row) from[row] = read(row, column);
    kDown(from, to);
    MLAS_UNROLL for (size_t row = 0; row < Down::kTo; ++row) rows[row][column] = to[row];
  }

  MLAS_UNROLL for (size_t row = 0; row < Down::kTo; ++row) {
    Floats to[Across::kTo];
    kAcross(rows[row], to);
    write(row, to);
  }
}

// Stores the rows of a transformed tile as consecutive points.
struct PointWriter {
  float* point;
  size_t stride;

  template <size_t kCount>
  MLAS_INLINE void operator()(size_t /*row*/, const Floats (&values)[kCount]) {
    MLAS_UNROLL for (size_t i = 0; i < kCount; ++i, point += stride) Store(point, values[i]);
  }
};

template <typename Y, typename X>
float TransformFilter(const WinogradTaps& given, float* points, size_t point_stride) {
  const WinogradTaps taps = given;
  Floats squares = {};
  for (size_t i = 0; i < taps.width; i += kLanes) {
    TransformTile<Y::Filter, X::Filter>(
        [&](size_t row, size_t column) __attribute__((always_inline)) {
          if (row >= taps.rows || column >= taps.columns) return Floats{};

          const Floats tap =
              Load(taps.first + row * taps.row_stride + column * taps.column_stride + i);
          squares = MultiplyAdd(tap, tap, squares);
          return tap;
        },
        PointWriter{points + i, point_stride});
  }
  return SumOfLanes(squares)[0];
}

// The points on the edges of the transform are the one-dimensional transforms of the filter's
// edges.
template <typename F>
void RestoreFilter(const float* points, size_t point_stride, size_t width, float* filter,
                   size_t tap_stride) {
  for (size_t i = 0; i < width; i += kLanes) {
    const auto point = [&](size_t row, size_t column) {
      return Load(points + (row * F::kPoints + column) * point_stride + i);
    };
    const auto tap = [&](size_t row, size_t column) {
      return filter + (row * 3 + column) * tap_stride + i;
    };

    for (size_t end = 0; end < 2; ++end) {
      const size_t edge = end * (F::kPoints - 1);
      Store(tap(2 * end, 0), point(edge, 0));
      Store(tap(2 * end, 1), (point(edge, 1) - point(edge, 2)) * F::kMiddleTap);
      Store(tap(2 * end, 2), point(edge, F::kPoints - 1));
      Store(tap(1, 2 * end), (point(1, edge) - point(2, edge)) * F::kMiddleTap);
    }
  }
}

// The rounding error of every output grows with the tile's points, and that of the textbook's sum
// only with its window. So the points may have this many times the energy of the faintest window.
// One value 70 to 500 times as large as all others passes, depending on its place, and costs their
// outputs an error of about 2e-5.
constexpr float kMostEnergyRatio = 32768;

// The points of these rows and columns stand for all: each pixel enters one of them.
template <typename F>
constexpr bool IsWatched(size_t index) {
  return index + 1 == F::kPoints || index < 2;
}

// The inputs under one piece of the filter.
struct Patch {
  MLAS_INLINE Patch(const WinogradInputTile& tile, size_t index)
      : piece(tile.pieces[index]),
        corner(tile.corner + piece.offset),
        row_stride(tile.row_stride),
        column_stride(tile.column_stride),
        channels(tile.channels),
        importances(tile.importances + index * tile.channels) {}

  MLAS_INLINE bool Has(size_t row, size_t column) const {
    return (piece.rows_inside >> row & piece.columns_inside >> column & 1) != 0;
  }

  MLAS_INLINE const float* Pixel(ptrdiff_t row, ptrdiff_t column) const {
    return corner + column * column_stride + row * row_stride;
  }

  // The squares of a pixel's channels, each by its importance, summed in each lane.
  MLAS_INLINE Floats Energy(size_t row, size_t column) const {
    Floats sum = {};
    for (size_t channel = 0; Has(row, column) && channel < channels; channel += kLanes) {
      const Floats values = LoadUpTo(Pixel(row, column) + channel, channels - channel);
      sum = MultiplyAdd(values * values, Load(importances + channel), sum);
    }
    return sum;
  }

  WinogradPiece piece;
  const float* corner;
  ptrdiff_t row_stride;
  ptrdiff_t column_stride;
  size_t channels;
  const float* importances;
};

[[gnu::noinline]] bool EveryWindowHas(float energy, const WinogradInputTile& tile) {
  constexpr size_t kSide = FourOutputs::kOutputs;
  Floats windows[kSide][kSide];
  for (size_t row = 0; row < tile.output_rows; ++row) {
    for (size_t column = 0; column < tile.output_columns; ++column) windows[row][column] = Floats{};
  }

  for (size_t index = 0; index < tile.piece_count; ++index) {
    const Patch patch(tile, index);
    for (size_t y = 0; y + 1 < tile.output_rows + patch.piece.row_taps; ++y) {
      Floats pixels[FourOutputs::kPoints];
      for (size_t x = 0; x < tile.output_columns + 2; ++x) pixels[x] = patch.Energy(y, x);

      for (size_t column = 0; column < tile.output_columns; ++column) {
        Floats line = {};
        for (size_t tap = 0; tap < patch.piece.column_taps; ++tap) line += pixels[column + tap];
        for (size_t tap = 0; tap < patch.piece.row_taps; ++tap) {
          if (y - tap < tile.output_rows) windows[y - tap][column] += line;
        }
      }
    }
  }

  for (size_t row = 0; row < tile.output_rows; ++row) {
    for (size_t column = 0; column < tile.output_columns; ++column) {
      if (SumOfLanes(windows[row][column])[0] < energy) return false;
    }
  }
  return true;
}

// Along one axis, every window of a whole piece covers one of these inputs.
template <typename F>
constexpr size_t kMiddles = F::kOutputs < 4 ? 1 : 2;

template <typename F>
MLAS_INLINE size_t Middle(size_t index, size_t outputs) {
  return Smaller(index == 0 ? kTapsOf<F> - 1 : F::kOutputs - 1, outputs);
}

// No window has less energy than this, which nearly always settles that the tile is sound.
template <typename Y, typename X>
MLAS_INLINE Floats LeastEnergy(const WinogradInputTile& tile, const Patch& patch) {
  constexpr size_t kCount = kMiddles<Y> * kMiddles<X>;
  bool counts = patch.piece.row_taps == kTapsOf<Y> && patch.piece.column_taps == kTapsOf<X>;
  const float* middles[kCount];
  MLAS_UNROLL for (size_t i = 0; i < kCount; ++i) {
    const size_t row = Middle<Y>(i / kMiddles<X>, tile.output_rows);
    const size_t column = Middle<X>(i % kMiddles<X>, tile.output_columns);
    counts &= patch.Has(row, column);
    middles[i] = patch.Pixel(row, column);
  }

  Floats energies[kCount] = {};
  for (size_t channel = 0; counts && channel < patch.channels; channel += kLanes) {
    MLAS_UNROLL for (size_t i = 0; i < kCount; ++i) {
      const Floats values = LoadUpTo(middles[i] + channel, patch.channels - channel);
      energies[i] = MultiplyAdd(values * values, Load(patch.importances + channel), energies[i]);
    }
  }

  Floats faintest = energies[0];
  MLAS_UNROLL for (const Floats pixel : energies) faintest = Min(faintest, pixel);
  return faintest;
}

// Returns the energy of the points.
template <typename Y, typename X>
MLAS_INLINE Floats TransformPatch(const Patch patch, float* points, size_t point_stride) {
  Floats energy = {};
  const auto transform = [&](size_t channel, auto load) __attribute__((always_inline)) {
    Floats squares = {};
    PointWriter write = {points + channel, point_stride};
    TransformTile<Y::Input, X::Input>(
        load, [&](size_t row, const Floats(&values)[X::kPoints]) __attribute__((always_inline)) {
          write(row, values);
          MLAS_UNROLL for (size_t i = 0; i < X::kPoints; ++i) {
            if (!IsWatched<Y>(row) || !IsWatched<X>(i)) continue;
            squares = MultiplyAdd(values[i], values[i], squares);
          }
        });
    energy = MultiplyAdd(squares, Load(patch.importances + channel), energy);
  };

  const ptrdiff_t ahead = 2 * ptrdiff_t{X::kOutputs} * patch.column_stride;
  size_t channel = 0;
  if (patch.piece.rows_inside + 1 == 1 << Y::kPoints &&
      patch.piece.columns_inside + 1 == 1 << X::kPoints) {
    for (; channel + kLanes <= patch.channels; channel += kLanes) {
      transform(channel, [&](size_t row, size_t column) {
        // The pixels that are new to the tile after the next, which the hardware does not foresee.
        const float* pixel = patch.Pixel(row, column) + channel;
        if (kLanes == 16 && column >= kTapsOf<X> - 1) __builtin_prefetch(pixel + ahead, 0, 2);
        return Load(pixel);
      });
    }
  }

  for (; channel < patch.channels; channel += kLanes) {
    transform(channel, [&](size_t row, size_t column) __attribute__((always_inline)) {
      return patch.Has(row, column)
                 ? LoadUpTo(patch.Pixel(row, column) + channel, patch.channels - channel)
                 : Floats{};
    });
  }
  return energy;
}

template <typename Y, typename X>
bool TransformInput(const WinogradInputTile& tile, float* points, size_t point_stride) {
  constexpr float kShare = 1 / kMostEnergyRatio;
  Floats needed = {};
  Floats assured = {};
  for (size_t index = 0; index < tile.piece_count; ++index) {
    const Patch patch(tile, index);
    needed += TransformPatch<Y, X>(patch, points + index * patch.channels, point_stride) * kShare;
    assured += LeastEnergy<Y, X>(tile, patch);
  }

  // Minus infinity or NaN, if the points are not finite.
  if (SumOfLanes(assured - needed)[0] >= 0) return true;

  const float energy = SumOfLanes(needed)[0];
  return energy < kInfinity && EveryWindowHas(energy, tile);
}

template <typename Y, typename X>
void TransformOutput(const float* points, size_t point_stride, const WinogradOutputTile& tile) {
  const size_t output_stride = tile.column_pixels * tile.pixel_stride;
  const size_t output_row_stride = tile.row_pixels * tile.pixel_stride;
  const size_t residual_row_stride = tile.row_pixels * tile.epilogue.residual_stride;
  Epilogue epilogue = tile.epilogue;
  epilogue.residual_stride *= tile.column_pixels;

  for (size_t channel = 0; channel < tile.channels; channel += kLanes) {
    const size_t lanes = tile.channels - channel;
    const Floats bias = LoadBias(epilogue.bias, channel, lanes);

    TransformTile<Y::Output, X::Output>(
        [&](size_t row, size_t column) {
          return Load(points + (row * X::kPoints + column) * point_stride + channel);
        },
        [&](size_t row, Floats(&sums)[X::kOutputs]) __attribute__((always_inline)) {
          if (row >= tile.rows) return;

          MLAS_UNROLL for (Floats& sum : sums) sum += bias;
          FinishPixels(sums, tile.columns, lanes, epilogue, row * residual_row_stride + channel,
                       tile.corner + row * output_row_stride + channel, output_stride);
        });
  }

  for (size_t row = 0; row < tile.rows; ++row) {
    ActivateStored(epilogue.activation, tile.corner + row * output_row_stride, tile.columns,
                   tile.channels, output_stride);
  }
}

template <typename Y, typename X, decltype(WinogradTransforms::restore_filter) kRestore = nullptr>
constexpr WinogradTransforms kTransforms = {TransformFilter<Y, X>, kRestore, TransformInput<Y, X>,
                                            TransformOutput<Y, X>};

}  // namespace

constinit const WinogradKernels kWinogradKernels = {
    .line = kTransforms<OneOutput, FourOutputs>,
    .two = kTransforms<TwoOutputs, TwoOutputs, RestoreFilter<TwoOutputs>>,
    .four = kTransforms<FourOutputs, FourOutputs, RestoreFilter<FourOutputs>>,
};

}  // namespace ortolan::mlas::MLAS_ISA
