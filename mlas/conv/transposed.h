// Transposed convolution, as an ordinary one followed by an interleave.
//
// With stride s, the outputs at positions p, p + s, p + 2s, ... all use the same taps: they are one
// phase, and an ordinary convolution of the input. So one convolution with a set of output channels
// for each phase computes them all, on the fastest algorithm that suits it. Where the
// phases differ much in their number of taps, as for 3 taps and stride 2, each is a part of its
// own.

#pragma once

#include <cstddef>

#include "mlas/conv/conv.h"

namespace ortolan::mlas {

class TransposedConv {
 public:
  // Along each axis of `shape`, input `i` adds to output `i * stride + tap * dilation - pad`.
  explicit TransposedConv(const ConvShape& shape);

  // The ordinary convolution. The output channels of a group are [z phase][y phase][x
  // phase][channel].
  const ConvShape& phases() const { return phases_; }

  // The parts of that convolution have equal, consecutive shares of its output channels.
  size_t part_count() const { return part_count_; }
  ConvShape Part(size_t part) const;

  // Turns `weights`, [input channel][output channel of the group][z][y][x], into those of a part.
  void ArrangeWeights(size_t part, const float* weights, float* part_weights) const;
  void ArrangeBias(const float* bias, float* phase_bias) const;

  // Moves that convolution's dense output to its place.
  void Interleave(const float* phase_output, float* output, size_t output_stride,
                  Workers& workers) const;

  // Whether that convolution has zeros for taps that this one lacks. They turn an infinity or a NaN
  // in the input into a NaN in outputs that it does not reach.
  bool has_filler() const;

  // Computes every pixel of the output that holds a NaN again, by the textbook's sums. In `conv`,
  // the shape and the algorithm are ignored, and the filter is as ArrangeWeights takes it.
  void Mend(const Conv& conv, Workers& workers) const;

 private:
  void ComputePlainly(const Conv& conv, size_t pixel) const;

  // Moves `count` pixels of one line, from `pixel` on.
  void InterleaveRun(const float* phase_output, size_t pixel, size_t count, float* output,
                     size_t output_stride) const;

  ConvShape shape_;
  ConvShape phases_;
  size_t part_count_ = 1;
};

}  // namespace ortolan::mlas
