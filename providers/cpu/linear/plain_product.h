// Matrix products and convolutions for what the math library does not cover: float64, integers, and
// more than three spatial axes.
#pragma once

#include <cstdint>
#include <vector>

#include "cpu/common/window.h"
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
void AddProduct(const ProductSize& size, PlainMatrix<const double> left,
                PlainMatrix<const double> right, PlainMatrix<double> output);
void AddProduct(const ProductSize& size, PlainMatrix<const int64_t> left,
                PlainMatrix<const int64_t> right, PlainMatrix<int64_t> output);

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
