// Matrix products and convolutions off the main road: float64, integers, and more than three
// spatial axes.
#pragma once

#include <cstdint>
#include <type_traits>
#include <vector>

#include "cpu/common/window.h"
#include "mlas/gemm/plain_gemm.h"
#include "mlas/vector/activation.h"

namespace ortolan::cpu {

template <typename T>
struct PlainMatrix {
  T* data;
  int64_t stride;  // Between rows, which are contiguous.
};

struct ProductSize {
  int64_t rows;
  int64_t depth;
  int64_t columns;
};

// output += left x right. Integers wrap.
template <typename T>
void AddProduct(const ProductSize& size, PlainMatrix<const T> left, PlainMatrix<const T> right,
                PlainMatrix<T> output) {
  using Bits = std::conditional_t<std::is_floating_point_v<T>, T,
                                  std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>>;
  const mlas::PlainProductFunction<Bits>& kernel = *mlas::ActiveKernels().plain_gemm;
  kernel.add({static_cast<size_t>(size.rows), static_cast<size_t>(size.depth),
              static_cast<size_t>(size.columns), reinterpret_cast<const Bits*>(left.data),
              left.stride, reinterpret_cast<const Bits*>(right.data), right.stride,
              reinterpret_cast<Bits*>(output.data), output.stride});
}

// Images are dense and channels-last. A filter is [tap][input channel][output channel], where the
// axis that came second in the ONNX filter counts only the channels of one group.
struct PlainConv {
  // Adds the convolution of an input that is not empty to `output`.
  void AddTo(const double* input, const double* filter, double* output) const;

  bool transposed;
  int64_t batch;
  int64_t groups;
  int64_t group_inputs;
  int64_t group_outputs;
  std::vector<WindowAxis> axes;
};

void ActivatePlain(const mlas::Activation& activation, double* values, int64_t count);

}  // namespace ortolan::cpu
