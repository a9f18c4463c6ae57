// Transposed convolution, as an ordinary one followed by an interleave.
//
// With stride s, the outputs at positions p, p + s, p + 2s, ... all use the same taps: they are one
// phase, and an ordinary convolution of the input. So one convolution with a set of output channels
// for each phase computes them all, on the fastest algorithm that suits it.

#pragma once

#include <cstddef>

#include "mlas/conv.h"

namespace ortolan::mlas {

class TransposedConv {
 public:
  // Along each axis of `shape`, input `i` adds to output `i * stride + tap * dilation - pad`.
  explicit TransposedConv(const ConvShape& shape);

  // The ordinary convolution. The output channels of a group are [z phase][y phase][x
  // phase][channel].
  const ConvShape& phases() const { return phases_; }

  // Turns `weights`, [input channel][output channel of the group][z][y][x], into that
  // convolution's.
  size_t phase_weight_count() const;
  void ArrangeWeights(const float* weights, float* phase_weights) const;
  void ArrangeBias(const float* bias, float* phase_bias) const;

  // Moves that convolution's dense output to its place.
  void Interleave(const float* phase_output, float* output, size_t output_stride,
                  Workers& workers) const;

 private:
  // Moves `count` pixels of one line, from `pixel` on.
  void InterleaveRun(const float* phase_output, size_t pixel, size_t count, float* output,
                     size_t output_stride) const;

  ConvShape shape_;
  ConvShape phases_;
};

}  // namespace ortolan::mlas
