// The contract of the depthwise convolution kernels, which compute one line of output at a time.

#pragma once

#include <cstddef>

#include "mlas/conv/conv.h"
#include "mlas/runtime/dispatch.h"

namespace ortolan::mlas {

struct DepthwiseLine {
  size_t channels = 0;
  ConvAxis x = {};

  // The input line under each row of the filter, or null for padding. The lines need not be evenly
  // spaced, which serves dilation, a third axis and circular buffers alike.
  const float* const* inputs = nullptr;
  size_t filter_rows = 0;
  ptrdiff_t input_stride = 0;  // Between pixels.
  ptrdiff_t input_offset = 0;  // Added to each line.

  const float* filter = nullptr;  // [vector of channels][input of the group][filter row][x][lane]

  // The inputs of a group, and its outputs. Vectors of more than four lanes take any power of two
  // that fits them.
  size_t group_width = 1;

  float* output = nullptr;
  size_t output_stride = 0;
  Epilogue epilogue = {};
};

// How long `lines` lines of output take, as TaskCount measures it.
size_t DepthwiseWork(const ConvShape& shape, size_t lines);

struct DepthwiseKernels {
  void (*convolve_line)(const DepthwiseLine& line);

  // Null if it takes every depthwise shape.
  bool (*takes)(const ConvShape& shape);
};

// For kPlain or kHalves. Both take the same filter.
const DepthwiseKernels& DepthwiseKernelsFor(Arithmetic arithmetic);

}  // namespace ortolan::mlas
