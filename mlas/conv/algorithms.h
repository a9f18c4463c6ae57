// What each convolution algorithm provides to conv.cc. By the time an input reaches
// one of them, the output is not empty, and except for kPlanar its channels are adjacent.

#pragma once

#include <cstddef>

#include "mlas/conv/conv.h"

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
extern const ConvMethod kPairedMethod;
extern const ConvMethod kAdaptiveMethod;  // Runs only where a form of Winograd's method is chosen.
extern const ConvMethod kPlanarMethod;

// The filter of kDirect, which the last two share.
size_t DirectFilterFloats(const ConvShape& shape);
void PackDirectFilter(const ConvShape& shape, const float* weights, float* packed,
                      Workers& workers);

inline constexpr size_t kMostAdaptiveTaps = 128;

}  // namespace ortolan::mlas
