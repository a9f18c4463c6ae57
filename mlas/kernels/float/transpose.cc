#include "mlas/vector/transpose.h"

#include "mlas/kernels/common/shuffle.h"
#include "mlas/kernels/common/vector.h"

namespace ortolan::mlas::MLAS_ISA {
namespace {

template <typename T>
struct Matrices {
  // What remains after the first rows and columns of the input.
  Matrices From(size_t row, size_t column) const {
    const auto down = static_cast<ptrdiff_t>(row);
    const auto right = static_cast<ptrdiff_t>(column);
    return {input + down * input_stride + right,
            input_stride,
            output + right * output_stride + down,
            output_stride,
            rows - row,
            columns - column};
  }

  const T* input;
  ptrdiff_t input_stride;
  T* output;
  ptrdiff_t output_stride;
  size_t rows;
  size_t columns;
};

template <typename T>
void TransposeOneByOne(Matrices<T> m) {
  for (; m.columns > 0; m = m.From(0, 1)) {
    const T* input = m.input;
    for (size_t row = 0; row < m.rows; ++row, input += m.input_stride) {
      __builtin_memcpy(m.output + row, input, sizeof(T));
    }
  }
}

// Builds vector number kResult of a rearrangement of `vectors`, which are seen as laid end to
// end, taking in one more of them at each step.
template <typename Pattern, size_t kResult, size_t kStep, typename Vector, size_t kWays,
          size_t... kLane>
MLAS_INLINE Vector Collect(Vector so_far, const Vector (&vectors)[kWays],
                           std::index_sequence<kLane...> lanes) {
  constexpr size_t kCount = sizeof...(kLane);
  if constexpr (kStep == kWays) {
    return so_far;
  } else {
    constexpr auto kPick = [](size_t lane) {
      const size_t source = Pattern::Source(kResult * kCount + lane);
      if (source / kCount == kStep) return kCount + source % kCount;
      return kStep == 1 ? source % kCount : lane;
    };
    const Vector next = __builtin_shufflevector(so_far, vectors[kStep], kPick(kLane)...);
    return Collect<Pattern, kResult, kStep + 1>(next, vectors, lanes);
  }
}

// Where each element of a transposed kRows x kColumns matrix comes from.
template <size_t kRows, size_t kColumns>
struct Transposition {
  static constexpr size_t Source(size_t index) { return index % kRows * kColumns + index / kRows; }
};

// Rearranges kWays vectors, which lie `input_step` and `output_step` elements apart.
template <typename Pattern, size_t kCount, typename T, size_t... kWay>
MLAS_INLINE void Rearrange(const T* input, ptrdiff_t input_step, T* output, ptrdiff_t output_step,
                           std::index_sequence<kWay...> /*ways*/) {
  using Vector = typename VectorOf<T, kCount>::Type;
  Vector vectors[sizeof...(kWay)];
  (__builtin_memcpy(&vectors[kWay], input + ptrdiff_t{kWay} * input_step, sizeof(Vector)), ...);

  const Vector results[] = {
      Collect<Pattern, kWay, 1>(vectors[0], vectors, std::make_index_sequence<kCount>())...};
  (__builtin_memcpy(output + ptrdiff_t{kWay} * output_step, &results[kWay], sizeof(Vector)), ...);
}

// Where a step of `count` from `position` starts. The last one overlaps the one before, if there is
// one, so that it is whole.
MLAS_INLINE size_t StartOfStep(size_t position, size_t count, size_t size) {
  return size >= count ? Smaller(position, size - count) : 0;
}

// The change between planes and pixels of a few channels, which would fill only a sliver of a
// square. Returns false, and does nothing, for any other matrix.
template <size_t kWays, size_t kCount, typename T>
MLAS_INLINE bool TransposeNarrow(const Matrices<T>& m) {
  constexpr auto kEachWay = std::make_index_sequence<kWays>();
  if (m.rows == kWays && m.output_stride == kWays && m.columns >= kCount) {
    for (size_t column = 0; column < m.columns; column += kCount) {
      const Matrices<T> rest = m.From(0, StartOfStep(column, kCount, m.columns));
      Rearrange<Transposition<kWays, kCount>, kCount>(rest.input, m.input_stride, rest.output,
                                                      kCount, kEachWay);
    }
    return true;
  }

  if (m.columns != kWays || m.input_stride != kWays || m.rows < kCount) return false;
  for (size_t row = 0; row < m.rows; row += kCount) {
    const Matrices<T> rest = m.From(StartOfStep(row, kCount, m.rows), 0);
    Rearrange<Transposition<kCount, kWays>, kCount>(rest.input, kCount, rest.output,
                                                    m.output_stride, kEachWay);
  }
  return true;
}

// Transposes the square in the corner, or as much of it as there is.
template <bool kWhole>
MLAS_INLINE void TransposeCorner(const Matrices<float>& m) {
  const size_t rows = kWhole ? kLanes : m.rows;
  const size_t columns = kWhole ? kLanes : m.columns;

  Floats square[kLanes];
  const float* input = m.input;
  MLAS_UNROLL for (size_t row = 0; row < kLanes; ++row, input += m.input_stride) {
    square[row] = row < rows ? LoadUpTo(input, columns) : Floats{};
  }

  TransposeSquare(square);

  float* output = m.output;
  MLAS_UNROLL for (size_t column = 0; column < kLanes; ++column, output += m.output_stride) {
    if (column < columns) StoreUpTo(output, square[column], rows);
  }
}

void Transpose32(const void* input, ptrdiff_t input_stride, void* output, ptrdiff_t output_stride,
                 size_t rows, size_t columns) {
  const Matrices<float> m = {static_cast<const float*>(input),
                             input_stride,
                             static_cast<float*>(output),
                             output_stride,
                             rows,
                             columns};
  if (TransposeNarrow<2, kLanes>(m) || TransposeNarrow<3, kLanes>(m)) return;
  if (kLanes > 4 && TransposeNarrow<4, kLanes>(m)) return;

  for (size_t column = 0; column < m.columns; column += kLanes) {
    for (size_t row = 0; row < m.rows; row += kLanes) {
      const Matrices<float> rest =
          m.From(StartOfStep(row, kLanes, rows), StartOfStep(column, kLanes, columns));
      if (rest.rows >= kLanes && rest.columns >= kLanes) {
        TransposeCorner<true>(rest);
      } else {
        TransposeCorner<false>(rest);
      }
    }
  }
}

// Other elements go in squares whose rows are 16 bytes. Interleaving the upper rows with the
// lower ones, once for each bit of the side, transposes a square.
template <typename T, size_t... kLane>
MLAS_INLINE void TransposeSmallSquare(const Matrices<T>& m,
                                      std::index_sequence<kLane...> /*lanes*/) {
  constexpr size_t kSide = sizeof...(kLane);
  using Vector = typename VectorOf<T, kSide>::Type;

  Vector square[kSide];
  (__builtin_memcpy(&square[kLane], m.input + ptrdiff_t{kLane} * m.input_stride, 16), ...);

  MLAS_UNROLL for (size_t bit = 1; bit < kSide; bit *= 2) {
    const Vector old[] = {square[kLane]...};
    MLAS_UNROLL for (size_t row = 0; row < kSide / 2; ++row) {
      const Vector upper = old[row];
      const Vector lower = old[row + kSide / 2];
      square[2 * row] = __builtin_shufflevector(upper, lower, kLane % 2 * kSide + kLane / 2 ...);
      square[2 * row + 1] =
          __builtin_shufflevector(upper, lower, kLane % 2 * kSide + (kSide + kLane) / 2 ...);
    }
  }
  (__builtin_memcpy(m.output + ptrdiff_t{kLane} * m.output_stride, &square[kLane], 16), ...);
}

template <typename T>
void TransposeSmall(const void* input, ptrdiff_t input_stride, void* output,
                    ptrdiff_t output_stride, size_t rows, size_t columns) {
  constexpr size_t kSide = 16 / sizeof(T);

  const Matrices<T> m = {static_cast<const T*>(input),
                         input_stride,
                         static_cast<T*>(output),
                         output_stride,
                         rows,
                         columns};

  // Only the widest elements are shuffled as quickly across a whole vector.
  constexpr size_t kCount = sizeof(T) == 8 ? sizeof(Floats) / sizeof(T) : kSide;
  if (TransposeNarrow<2, kCount>(m) || TransposeNarrow<3, kCount>(m)) return;
  if (kCount > kSide && TransposeNarrow<4, kCount>(m)) return;
  if (rows < kSide || columns < kSide) return TransposeOneByOne(m);

  for (size_t column = 0; column < columns; column += kSide) {
    for (size_t row = 0; row < rows; row += kSide) {
      TransposeSmallSquare(
          m.From(StartOfStep(row, kSide, rows), StartOfStep(column, kSide, columns)),
          std::make_index_sequence<kSide>());
    }
  }
}

}  // namespace

constinit const TransposeKernels kTransposeKernels = {
    .of_8_bits = TransposeSmall<uint8_t>,
    .of_16_bits = TransposeSmall<uint16_t>,
    .of_32_bits = Transpose32,
    .of_64_bits = TransposeSmall<uint64_t>,
};

}  // namespace ortolan::mlas::MLAS_ISA
