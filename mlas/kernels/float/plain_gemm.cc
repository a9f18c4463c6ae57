// One tile body for every type: 4 rows of 2 vectors of sums, or of 4 on AVX-512. The columns that
// are left over take ever narrower vectors, and a single column is a dot product along the depth.

#include "mlas/gemm/plain_gemm.h"

#include "mlas/kernels/common/vector.h"

namespace ortolan::mlas::MLAS_ISA {
namespace {

constexpr size_t kTileRows = 4;

// The rows of the right operand that a strip of the output takes in at once. They fit L1.
constexpr size_t kSlice = 128;

template <typename Vector, typename T>
MLAS_INLINE Vector Read(const T* source) {
  Vector x;
  __builtin_memcpy(&x, source, sizeof(x));
  return x;
}

template <size_t kRows, size_t kVectors, size_t kWidth, typename T>
MLAS_INLINE void AddTile(const PlainProduct<T>& product, ptrdiff_t row) {
  using Vector = typename VectorOf<T, kWidth>::Type;
  Vector sums[kRows][kVectors];
  MLAS_UNROLL for (size_t i = 0; i < kRows * kVectors; ++i) sums[i / kVectors][i % kVectors] =
      Vector{};

  const T* left = product.left + row * product.left_stride;
  const T* right = product.right;
  for (size_t k = 0; k < product.depth; ++k, right += product.right_stride) {
    MLAS_UNROLL for (ptrdiff_t r = 0; r < kRows; ++r) {
      MLAS_UNROLL for (size_t v = 0; v < kVectors; ++v) {
        sums[r][v] += Read<Vector>(right + v * kWidth) * (left + r * product.left_stride)[k];
      }
    }
  }

  MLAS_UNROLL for (ptrdiff_t r = 0; r < kRows; ++r) {
    MLAS_UNROLL for (size_t v = 0; v < kVectors; ++v) {
      T* target = product.output + (row + r) * product.output_stride + v * kWidth;
      const Vector total = Read<Vector>(target) + sums[r][v];
      __builtin_memcpy(target, &total, sizeof(total));
    }
  }
}

// Takes strips of kVectors vectors off the columns for as long as they last.
template <size_t kVectors, size_t kWidth, typename T>
void AddStrips(PlainProduct<T> product) {
  constexpr size_t kColumns = kVectors * kWidth;
  for (; product.columns >= kColumns; product.columns -= kColumns) {
    // Rows that lie a power of two apart would crowd into a few sets of the cache.
    PlainProduct<T> strip = product;
    alignas(Floats) T copy[kSlice * kColumns];
    if (kVectors > 1 && product.rows > 2 * kTileRows) {
      for (ptrdiff_t k = 0; k < product.depth; ++k) {
        __builtin_memcpy(copy + k * kColumns, product.right + k * product.right_stride,
                         kColumns * sizeof(T));
      }
      strip.right = copy;
      strip.right_stride = kColumns;
    }

    size_t row = 0;
    for (; row + kTileRows <= product.rows; row += kTileRows)
      AddTile<kTileRows, kVectors, kWidth>(strip, row);
    for (; row < product.rows; ++row) AddTile<1, kVectors, kWidth>(strip, row);
    product.right += kColumns;
    product.output += kColumns;
  }

  if (product.columns == 0) return;
  if constexpr (kVectors > 1) {
    AddStrips<1, kWidth>(product);
  } else if constexpr (kWidth > 1) {
    AddStrips<1, (kWidth * sizeof(T) > 16 ? kWidth / 2 : 1)>(product);
  }
}

template <size_t kWidth, typename T>
void AddDots(const PlainProduct<T> product) {
  using Vector = typename VectorOf<T, kWidth>::Type;
  for (ptrdiff_t row = 0; row < product.rows; ++row) {
    const T* left = product.left + row * product.left_stride;
    Vector sums = {};
    size_t k = 0;
    for (; k + kWidth <= product.depth; k += kWidth)
      sums += Read<Vector>(left + k) * Read<Vector>(product.right + k);

    T sum = 0;
    MLAS_UNROLL for (size_t lane = 0; lane < kWidth; ++lane) sum += sums[lane];
    for (; k < product.depth; ++k) sum += left[k] * product.right[k];
    product.output[row * product.output_stride] += sum;
  }
}

template <typename T>
void Add(const PlainProduct<T>& product) {
  constexpr size_t kWidth = sizeof(Floats) / sizeof(T);
  if (product.columns == 1 && product.right_stride == 1 && product.depth >= 2 * kWidth) {
    return AddDots<kWidth>(product);
  }

  for (ptrdiff_t first = 0; first < product.depth; first += kSlice) {
    PlainProduct<T> slice = product;
    slice.depth = Smaller(product.depth - first, kSlice);
    slice.left += first;
    slice.right += first * product.right_stride;
    AddStrips<kLanes == 16 ? 4 : 2, kWidth>(slice);
  }
}

}  // namespace

constinit const PlainGemmKernels kPlainGemmKernels = {
    {Add<double>}, {Add<uint32_t>}, {Add<uint64_t>}};

}  // namespace ortolan::mlas::MLAS_ISA
