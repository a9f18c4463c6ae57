// The block that light image networks are made of: a pointwise convolution that widens the image, a
// depthwise one, and a pointwise one that narrows it again. The two wide images never exist whole.
// The block runs depth-first, on bands of lines that stay in L2:
//
//   input --expand--> ring of lines --depthwise--> band --project--> output

#pragma once

#include <cstddef>

#include "mlas/conv/conv.h"
#include "mlas/gemm/gemm.h"

namespace ortolan::mlas {

// Its filter is packed for kDirect.
struct PointwiseStage {
  bool present() const { return filter.columns != 0; }

  PackedMatrix filter = {};
  Epilogue epilogue = {};
};

// Either pointwise stage may be absent. Only the last stage may have a residual.
struct SeparableConv {
  const float* input = nullptr;
  size_t input_stride = 0;  // Between pixels, which are evenly spaced over the whole batch.

  PointwiseStage expand = {};

  ConvShape shape = {};  // Of the depthwise stage: two axes, and one output for each input.
  const float* filter = nullptr;
  Epilogue epilogue = {};

  PointwiseStage project = {};

  float* output = nullptr;
  size_t output_stride = 0;

  Arithmetic arithmetic = Arithmetic::kPlain;  // Of the depthwise stage.
};

// Depends on sizes alone.
size_t SeparableScratchBytes(const SeparableConv& conv, int workers);

// The result does not depend on the number of workers.
void ConvolveSeparable(const SeparableConv& conv, void* scratch, Workers& workers);

}  // namespace ortolan::mlas
