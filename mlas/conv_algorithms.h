// What each convolution algorithm provides to conv.cc. By the time an input reaches one of them,
// its channels are adjacent and the output is not empty.

#pragma once

#include <cstddef>

#include "mlas/conv.h"

namespace ortolan::mlas {

struct ConvMethod {
  size_t (*filter_floats)(const ConvShape& shape);
  void (*pack)(const ConvShape& shape, const float* weights, float* packed, Workers& workers);
  size_t (*scratch_bytes)(const Conv& conv, int workers);
  void (*run)(const Conv& conv, std::byte* scratch, Workers& workers);
};

extern const ConvMethod kDirectMethod;
extern const ConvMethod kDepthwiseMethod;
extern const ConvMethod kWinograd2Method;
extern const ConvMethod kWinograd4Method;
extern const ConvMethod kNativeHalvesMethod;

// Whether the taps of a filter row are adjacent in the input, so that they can be read as one run.
bool TapsAreAdjacent(const ConvShape& shape, const ImageStrides& strides);

// The cheapest of kDirect and the Winograd algorithms that apply.
ConvAlgorithm ChooseDenseAlgorithm(const ConvShape& shape);

// One line of an output: all its positions along x.
struct OutputLine {
  OutputLine(const ConvShape& shape, size_t line)
      : image(line / shape.y.output / shape.z.output),
        z(line / shape.y.output % shape.z.output),
        y(line % shape.y.output) {}

  // The input line under one row of the filter, or null if that is padding.
  const float* Input(const Conv& conv, size_t tap_z, size_t tap_y) const {
    const ptrdiff_t source_z = conv.shape.z.Source(z, tap_z);
    const ptrdiff_t source_y = conv.shape.y.Source(y, tap_y);
    if (!conv.shape.z.Contains(source_z) || !conv.shape.y.Contains(source_y)) return nullptr;

    return conv.input + static_cast<ptrdiff_t>(image) * conv.strides.batch +
           source_z * conv.strides.z + source_y * conv.strides.y;
  }

  size_t image;
  size_t z;
  size_t y;
};

}  // namespace ortolan::mlas
