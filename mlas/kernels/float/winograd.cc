// Winograd transforms on vectors of channels. Each is a one-dimensional transform applied to the
// columns of a tile and then to its rows. The 36 values between the two passes live in L1.

#include "mlas/conv/winograd_kernels.h"
#include "mlas/kernels/common/epilogue.h"
#include "mlas/kernels/common/math.h"
#include "mlas/kernels/common/vector.h"

namespace ortolan::mlas::MLAS_ISA {
namespace {

// x + factor * y
MLAS_INLINE Floats Plus(Floats x, float factor, Floats y) {
  return MultiplyAdd(Broadcast(factor), y, x);
}

// F(2, 3), interpolating at 0, 1, -1 and infinity.
struct TwoOutputs {
  static constexpr size_t kOutputs = 2;
  static constexpr size_t kPoints = 4;

  MLAS_INLINE static void Filter(const Floats (&g)[3], Floats (&u)[kPoints]) {
    u[0] = g[0];
    u[1] = (g[0] + g[2] + g[1]) * 0.5F;
    u[2] = (g[0] + g[2] - g[1]) * 0.5F;
    u[3] = g[2];
  }

  // The middle tap is this many times u[1] - u[2].
  static constexpr float kMiddleTap = 1;

  MLAS_INLINE static void Input(const Floats (&d)[kPoints], Floats (&v)[kPoints]) {
    v[0] = d[0] - d[2];
    v[1] = d[2] + d[1];
    v[2] = d[2] - d[1];
    v[3] = d[3] - d[1];
  }

  MLAS_INLINE static void Output(const Floats (&m)[kPoints], Floats (&y)[kOutputs]) {
    y[0] = m[0] + m[1] + m[2];
    y[1] = m[1] - m[2] + m[3];
  }
};

// F(4, 3), interpolating at 0, a, -a, b, -b and infinity. With a = sqrt(2) and b = 1 / a the
// rounding error is a third of what the usual 1 and 2 give.
struct FourOutputs {
  static constexpr size_t kOutputs = 4;
  static constexpr size_t kPoints = 6;
  static constexpr float kA = 1.41421356237F;
  static constexpr float kB = kA / 2;

  // The filter's polynomial at each point, over the product of that point's distances to the
  // others.
  MLAS_INLINE static void Filter(const Floats (&g)[3], Floats (&u)[kPoints]) {
    const Floats even_a = Plus(g[0], 2, g[2]) * (1.0F / 6);
    const Floats even_b = Plus(g[0], 0.5F, g[2]) * (-2.0F / 3);
    u[0] = g[0];
    u[1] = Plus(even_a, kA / 6, g[1]);
    u[2] = Plus(even_a, -kA / 6, g[1]);
    u[3] = Plus(even_b, -kA / 3, g[1]);
    u[4] = Plus(even_b, kA / 3, g[1]);
    u[5] = g[2];
  }

  static constexpr float kMiddleTap = 3 / kA;

  // The coefficients of x (x^2 - 2) (x^2 - 1/2), without the factor that vanishes at each point.
  MLAS_INLINE static void Input(const Floats (&d)[kPoints], Floats (&v)[kPoints]) {
    const Floats even_a = Plus(d[4], -0.5F, d[2]);
    const Floats odd_a = Plus(d[3], -0.5F, d[1]);
    const Floats even_b = Plus(d[4], -2, d[2]);
    const Floats odd_b = Plus(d[3], -2, d[1]);
    v[0] = Plus(d[0] + d[4], -2.5F, d[2]);
    v[1] = Plus(even_a, kA, odd_a);
    v[2] = Plus(even_a, -kA, odd_a);
    v[3] = Plus(even_b, kB, odd_b);
    v[4] = Plus(even_b, -kB, odd_b);
    v[5] = Plus(d[1] + d[5], -2.5F, d[3]);
  }

  // Output i weighs each point by its i-th power.
  MLAS_INLINE static void Output(const Floats (&m)[kPoints], Floats (&y)[kOutputs]) {
    const Floats even_a = m[1] + m[2];
    const Floats odd_a = m[1] - m[2];
    const Floats even_b = m[3] + m[4];
    const Floats odd_b = m[3] - m[4];
    y[0] = m[0] + even_a + even_b;
    y[1] = Plus(odd_a * kA, kB, odd_b);
    y[2] = Plus(even_a + even_a, 0.5F, even_b);
    y[3] = Plus(Plus(m[5], 2 * kA, odd_a), kB / 2, odd_b);
  }
};

// Applies `kTransform` in two dimensions. `read(row, column)` gives the kFrom x kFrom values, and
// `write(row, values)` takes each row of the result.
template <size_t kFrom, size_t kTo, auto kTransform, typename Read, typename Write>
MLAS_INLINE void TransformTile(Read read, Write write) {
  Floats rows[kTo][kFrom];
  MLAS_UNROLL for (size_t column = 0; column < kFrom; ++column) {
    Floats from[kFrom];
    Floats to[kTo];
    MLAS_UNROLL for (size_t row = 0; row < kFrom; ++row) from[row] = read(row, column);
    kTransform(from, to);
    MLAS_UNROLL for (size_t row = 0; row < kTo; ++row) rows[row][column] = to[row];
  }

  MLAS_UNROLL for (size_t row = 0; row < kTo; ++row) {
    Floats to[kTo];
    kTransform(rows[row], to);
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

template <typename F>
float TransformFilter(const float* filter, size_t width, float* points, size_t point_stride) {
  Floats squares = {};
  for (size_t i = 0; i < width; i += kLanes) {
    TransformTile<3, F::kPoints, F::Filter>(
        [&](size_t row, size_t column) {
          const Floats tap = Load(filter + (row * 3 + column) * width + i);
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
  return index < 2 || index == F::kPoints - 1;
}

MLAS_INLINE bool IsInside(const WinogradInputTile& tile, size_t row, size_t column) {
  return (tile.rows_inside >> row & tile.columns_inside >> column & 1) != 0;
}

MLAS_INLINE const float* PixelOf(const WinogradInputTile& tile, ptrdiff_t row, ptrdiff_t column) {
  return tile.corner + column * tile.column_stride + row * tile.row_stride;
}

// The squares of a pixel's channels, each by its importance, summed in each lane.
MLAS_INLINE Floats EnergyOf(const WinogradInputTile& tile, size_t row, size_t column) {
  if (!IsInside(tile, row, column)) return Floats{};

  const float* pixel = PixelOf(tile, row, column);
  Floats sum = {};
  for (size_t channel = 0; channel < tile.channels; channel += kLanes) {
    const Floats values = LoadUpTo(pixel + channel, tile.channels - channel);
    sum = MultiplyAdd(values * values, Load(tile.importances + channel), sum);
  }
  return sum;
}

[[gnu::noinline]] bool EveryWindowHas(float energy, const WinogradInputTile& tile) {
  float pixels[FourOutputs::kPoints][FourOutputs::kPoints];
  for (size_t row = 0; row < tile.output_rows + 2; ++row) {
    for (size_t column = 0; column < tile.output_columns + 2; ++column) {
      pixels[row][column] = SumOfLanes(EnergyOf(tile, row, column))[0];
    }
  }

  for (size_t row = 0; row < tile.output_rows; ++row) {
    for (size_t column = 0; column < tile.output_columns; ++column) {
      float window = 0;
      for (size_t tap = 0; tap < 9; ++tap) window += pixels[row + tap / 3][column + tap % 3];
      if (window < energy) return false;
    }
  }
  return true;
}

// Every window covers one of the pixels in the middle of a tile, and these nearly always settle it.
template <typename F>
MLAS_INLINE bool IsSound(const WinogradInputTile& tile, float energy) {
  if (!(energy < kInfinity)) return false;

  constexpr size_t kSide = F::kOutputs / 2;
  const float* middles[kSide * kSide];
  bool are_inside = true;
  MLAS_UNROLL for (size_t i = 0; i < kSide * kSide; ++i) {
    const size_t row = Smaller(2 + i / kSide, tile.output_rows);
    const size_t column = Smaller(2 + i % kSide, tile.output_columns);
    are_inside &= IsInside(tile, row, column);
    middles[i] = PixelOf(tile, row, column);
  }

  Floats energies[kSide * kSide] = {};
  for (size_t channel = 0; are_inside && channel + kLanes <= tile.channels; channel += kLanes) {
    MLAS_UNROLL for (size_t i = 0; i < kSide * kSide; ++i) {
      const Floats values = Load(middles[i] + channel);
      energies[i] = MultiplyAdd(values * values, Load(tile.importances + channel), energies[i]);
    }
  }

  // This is no more than any of the four has.
  Floats faintest = energies[0];
  MLAS_UNROLL for (const Floats pixel : energies) faintest = Min(faintest, pixel);
  const float least = energy * (1 / kMostEnergyRatio);
  return SumOfLanes(faintest)[0] >= least || EveryWindowHas(least, tile);
}

template <typename F>
bool TransformInput(const WinogradInputTile& given, float* points, size_t point_stride) {
  constexpr uint32_t kAll = (1U << F::kPoints) - 1;
  const WinogradInputTile tile = given;
  Floats energy = {};

  const auto transform = [&](size_t channel, auto load) __attribute__((always_inline)) {
    Floats squares = {};
    PointWriter write = {points + channel, point_stride};
    TransformTile<F::kPoints, F::kPoints, F::Input>(
        load, [&](size_t row, const Floats(&values)[F::kPoints]) __attribute__((always_inline)) {
          write(row, values);
          MLAS_UNROLL for (size_t i = 0; i < F::kPoints; ++i) {
            if (IsWatched<F>(row) && IsWatched<F>(i))
              squares = MultiplyAdd(values[i], values[i], squares);
          }
        });
    energy = MultiplyAdd(squares, Load(tile.importances + channel), energy);
  };

  size_t channel = 0;
  if ((tile.rows_inside & tile.columns_inside) == kAll) {
    for (; channel + kLanes <= tile.channels; channel += kLanes) {
      transform(channel, [&](size_t row, size_t column) {
        return Load(PixelOf(tile, row, column) + channel);
      });
    }
  }

  for (; channel < tile.channels; channel += kLanes) {
    transform(channel, [&](size_t row, size_t column) __attribute__((always_inline)) {
      return IsInside(tile, row, column)
                 ? LoadUpTo(PixelOf(tile, row, column) + channel, tile.channels - channel)
                 : Floats{};
    });
  }
  return IsSound<F>(given, SumOfLanes(energy)[0]);
}

template <typename F>
void TransformOutput(const float* points, size_t point_stride, const WinogradOutputTile& tile) {
  const size_t output_stride = tile.column_pixels * tile.pixel_stride;
  const size_t output_row_stride = tile.row_pixels * tile.pixel_stride;
  const size_t residual_row_stride = tile.row_pixels * tile.epilogue.residual_stride;
  Epilogue epilogue = tile.epilogue;
  epilogue.residual_stride *= tile.column_pixels;

  for (size_t channel = 0; channel < tile.channels; channel += kLanes) {
    const size_t lanes = tile.channels - channel;
    const Floats bias = LoadBias(epilogue.bias, channel, lanes);

    TransformTile<F::kPoints, F::kOutputs, F::Output>(
        [&](size_t row, size_t column) {
          return Load(points + (row * F::kPoints + column) * point_stride + channel);
        },
        [&](size_t row, Floats(&sums)[F::kOutputs]) __attribute__((always_inline)) {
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

template <typename F>
constexpr WinogradTransforms kTransforms = {TransformFilter<F>, RestoreFilter<F>, TransformInput<F>,
                                            TransformOutput<F>};

}  // namespace

constinit const WinogradKernels kWinogradKernels = {.two = kTransforms<TwoOutputs>,
                                                    .four = kTransforms<FourOutputs>};

}  // namespace ortolan::mlas::MLAS_ISA
