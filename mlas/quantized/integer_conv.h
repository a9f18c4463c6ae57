// Exact convolutions and matrix products of 8-bit integers, of any mix of signedness.
//
//   const ConvShape shape = ProductShape(rows, depth, columns);
//   void* filter = Allocate(MostIntegerFilterBytes(shape));  // Fastest when aligned to 64 bytes.
//   PackIntegerFilter(shape, weights, filter);
//   ConvolveIntegers({shape, input, ...}, Allocate(IntegerConvScratchBytes(...)), workers);

#pragma once

#include "mlas/conv/geometry.h"
#include "mlas/quantized/integer_kernels.h"
#include "mlas/runtime/workers.h"

namespace ortolan::mlas {

// A matrix product is a pointwise convolution with a pixel for each row.
ConvShape ProductShape(size_t rows, size_t depth, size_t columns);

// `weights` has a column for each output channel, and the depth of one group. Packing returns how
// many bytes it used; they may be moved, and serve inputs of every size.
size_t MostIntegerFilterBytes(const ConvShape& shape);
size_t PackIntegerFilter(const ConvShape& shape, const IntegerMatrix& weights, void* packed);

// The input is channels-last, and its pixels are evenly spaced.
struct IntegerConv {
  ConvShape shape = {};
  const uint8_t* input = nullptr;
  size_t pixel_stride = 0;
  bool is_signed = false;
  int zero_point = 0;
  const void* filter = nullptr;
  IntegerResult result = {};
};

bool RunsDepthwise(const ConvShape& shape);

// Depends on the shape, the pixel stride and the signedness alone.
size_t IntegerConvScratchBytes(const IntegerConv& conv, int workers);

void ConvolveIntegers(const IntegerConv& conv, void* scratch, Workers& workers);

}  // namespace ortolan::mlas
