// A vector times a matrix that is not packed. Both kernels stream a few lines of the matrix side by
// side, which is as many as the hardware prefetches well.

#include "mlas/gemm/gemv.h"

#include "mlas/kernels/common/fold.h"
#include "mlas/kernels/common/vector.h"

namespace ortolan::mlas::MLAS_ISA {
namespace {

template <size_t kRows>
MLAS_INLINE void AddRows(const VectorProduct& product, size_t k) {
  Floats factors[kRows];
  const float* rows[kRows];
  MLAS_UNROLL for (size_t r = 0; r < kRows; ++r) {
    factors[r] = Broadcast(product.vector[k + r] * product.scale);
    rows[r] = product.matrix + static_cast<ptrdiff_t>(k + r) * product.stride;
  }

  float* output = product.output;
  ForEachVector(product.count, [&](size_t n, size_t lanes) __attribute__((always_inline)) {
    Floats sum = {};
    MLAS_UNROLL for (size_t r = 0; r < kRows; ++r) {
      sum = MultiplyAdd(factors[r], LoadUpTo(rows[r] + n, lanes), sum);
    }
    StoreUpTo(output + n, LoadUpTo(output + n, lanes) + sum, lanes);
  });
}

void AddByRows(const VectorProduct& product) {
  constexpr size_t kRows = 8;

  size_t k = 0;
  for (; k + kRows <= product.depth; k += kRows) AddRows<kRows>(product, k);
  for (; k < product.depth; ++k) AddRows<1>(product, k);
}

template <size_t kColumns>
MLAS_INLINE void AddColumns(const VectorProduct& product, size_t n) {
  const float* first = product.matrix + static_cast<ptrdiff_t>(n) * product.stride;
  Floats sums[kColumns] = {};
  ForEachVector(product.depth, [&](size_t k, size_t lanes) __attribute__((always_inline)) {
    const Floats values = LoadUpTo(product.vector + k, lanes);
    const float* column = first + k;
    MLAS_UNROLL for (size_t c = 0; c < kColumns; ++c, column += product.stride) {
      sums[c] = MultiplyAdd(values, LoadUpTo(column, lanes), sums[c]);
    }
  });

  MLAS_UNROLL for (size_t c = 0; c < kColumns; ++c) {
    product.output[n + c] = MultiplyAdd(SumOfLanes(sums[c]), Broadcast(product.scale),
                                        Broadcast(product.output[n + c]))[0];
  }
}

void AddByColumns(const VectorProduct& product) {
  constexpr size_t kColumns = 8;

  size_t n = 0;
  for (; n + kColumns <= product.count; n += kColumns) AddColumns<kColumns>(product, n);
  for (; n < product.count; ++n) AddColumns<1>(product, n);
}

}  // namespace

constinit const GemvKernels kGemvKernels = {.add_by_rows = AddByRows,
                                            .add_by_columns = AddByColumns};

}  // namespace ortolan::mlas::MLAS_ISA
