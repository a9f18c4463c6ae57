// Convolution with one pixel in each lane. A step of the depth loads a few vectors of one input
// line, and broadcasts one weight for each output:
//
//                 outputs x vectors   sums  inputs  weight
//   32 registers        8 x 3          24     3       1
//   16 registers        4 x 3          12     3       1
//
// One or two outputs take twice the vectors, to keep enough sums under way.

#include "mlas/conv/planar_kernels.h"
#include "mlas/kernels/common/vector.h"

namespace ortolan::mlas::MLAS_ISA {
namespace {

constexpr size_t kMostOutputs = kLanes == 4 ? 2 : kRegisters / 4;

template <size_t kOutputs, size_t kVectors>
[[gnu::noinline]] void ConvolveTile(const PlanarLine& line, size_t output, size_t pixel) {
  Floats sums[kOutputs][kVectors];
  MLAS_UNROLL for (size_t i = 0; i < kOutputs * kVectors; ++i) sums[i / kVectors][i % kVectors] =
      Floats{};

  const float* first = line.input + pixel;
  const float* weights = line.weights + output;
  const size_t weight_stride = line.weight_stride;
  const ptrdiff_t* const end = line.offsets + line.depth;
  for (const ptrdiff_t* offset = line.offsets; offset != end; ++offset, weights += weight_stride) {
    const float* input = Opaque(first + *offset);
    Floats values[kVectors];
    MLAS_UNROLL for (size_t v = 0; v < kVectors; ++v) values[v] = Load(input + v * kLanes);

    MLAS_UNROLL for (size_t o = 0; o < kOutputs; ++o) {
      const Floats weight = Broadcast(weights[o]);
      MLAS_UNROLL for (size_t v = 0; v < kVectors; ++v) AddProductTo(sums[o][v], values[v], weight);
    }
  }

  const PlanarLine copy = line;
  MLAS_UNROLL for (size_t o = 0; o < kOutputs; ++o) {
    float* target = copy.sums + (output + o) * copy.pixels + pixel;
    const Floats bias = copy.bias != nullptr ? Broadcast(copy.bias[output + o]) : Floats{};
    MLAS_UNROLL for (size_t v = 0; v < kVectors; ++v, target += kLanes) {
      Store(target, (copy.accumulates ? sums[o][v] + Load(target) : sums[o][v]) + bias);
    }
  }
}

template <size_t kOutputs = kMostOutputs>
void ConvolveOutputs(const PlanarLine& line, size_t output) {
  constexpr size_t kVectors = kOutputs * 12 <= kRegisters ? 6 : 3;

  for (; output + kOutputs <= line.outputs; output += kOutputs) {
    size_t pixel = 0;
    for (; pixel + kVectors * kLanes <= line.pixels; pixel += kVectors * kLanes) {
      ConvolveTile<kOutputs, kVectors>(line, output, pixel);
    }
    for (; pixel + 2 * kLanes <= line.pixels; pixel += 2 * kLanes) {
      ConvolveTile<kOutputs, 2>(line, output, pixel);
    }
    if (pixel < line.pixels) ConvolveTile<kOutputs, 1>(line, output, pixel);
  }
  if constexpr (kOutputs > 1) ConvolveOutputs<kOutputs == 8 ? 4 : kOutputs - 1>(line, output);
}

void ConvolveLine(const PlanarLine& line) { ConvolveOutputs(line, 0); }

}  // namespace

constinit const PlanarKernels kPlanarKernels = {.convolve_line = ConvolveLine};

}  // namespace ortolan::mlas::MLAS_ISA
