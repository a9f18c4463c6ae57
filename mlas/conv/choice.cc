// Chooses the algorithm of a convolution, from its shape alone.

#include <algorithm>

#include "mlas/conv/conv.h"
#include "mlas/conv/winograd_tiles.h"
#include "mlas/gemm/paired.h"
#include "mlas/runtime/tasks.h"

namespace ortolan::mlas {
namespace {

// With more outputs for each input than this, a group fills enough of a matrix tile.
constexpr size_t kMostDepthwiseMultiplier = 4;

bool WinogradApplies(const ConvShape& shape) {
  const auto is_three_by_one = [](const ConvAxis& a) { return a.kernel == 3 && a.stride == 1; };
  return shape.groups == 1 && is_three_by_one(shape.y) && is_three_by_one(shape.x) &&
         shape.z.kernel == 1 && shape.z.input == 1 && shape.z.output == 1 && shape.z.pad == 0;
}

// The mean number of taps that the direct method multiplies. It skips those that a wide dilation
// puts in the padding for a whole tile.
double TapsInside(const ConvAxis& axis) {
  constexpr size_t kWideDilation = 6;
  if (axis.dilation < kWideDilation || axis.output == 0) return 3;

  const auto outputs = static_cast<ptrdiff_t>(axis.output);
  ptrdiff_t inside = 0;
  for (size_t tap = 0; tap < 3; ++tap) {
    const ptrdiff_t begin = -axis.Source(0, tap);
    const ptrdiff_t end = begin + static_cast<ptrdiff_t>(axis.input);
    inside += std::clamp<ptrdiff_t>(end, 0, outputs) - std::clamp<ptrdiff_t>(begin, 0, outputs);
  }
  return static_cast<double>(inside) / static_cast<double>(outputs);
}

// The cheapest of kDirect and the Winograd algorithms that apply.
ConvAlgorithm ChooseDenseAlgorithm(const ConvShape& shape) {
  if (!WinogradApplies(shape)) return ConvAlgorithm::kDirect;

  // Costs are in multiply-adds. A weight that comes from memory takes as long as this many.
  constexpr double kLeastRows = 16;
  // Transforming one point of one channel, with its trip through L2.
  constexpr double kTransformCost = 10;
  // What the larger filter must gain to be worth its memory and its time to pack.
  constexpr double kLeastGain = 1.15;
  // From 512 by 512 channels on, F(4,3) takes 38 MB a layer, which outweighs its gain over F(2,3).
  constexpr double kMostWeightsForLargeTiles = 480 * 480;

  const size_t lanes = ActiveKernels().gemm->lanes;
  const auto weights = static_cast<double>(PackedFloats(shape.group_inputs, shape.group_outputs));
  const auto channels =
      static_cast<double>(RoundUp(shape.group_inputs, lanes) + RoundUp(shape.group_outputs, lanes));
  const auto cost = [&](size_t m) {
    const auto tiles = static_cast<double>(WinogradTileCount(shape, m));
    return static_cast<double>((m + 2) * (m + 2)) *
           (std::max(tiles, kLeastRows) * weights + tiles * channels * kTransformCost);
  };

  const double direct = TapsInside(shape.y) * TapsInside(shape.x) *
                        std::max<double>(shape.output_pixels(), kLeastRows) * weights;
  if (weights <= kMostWeightsForLargeTiles && cost(4) * kLeastGain < std::min(cost(2), direct)) {
    return ConvAlgorithm::kWinograd4;
  }
  return cost(2) * kLeastGain < direct ? ConvAlgorithm::kWinograd2 : ConvAlgorithm::kDirect;
}

// Pairing copies each window. Where windows overlap, that took what it gained on Zen 3.
bool PairsWell(const ConvShape& shape) {
  const auto is_apart = [](const ConvAxis& axis) { return axis.kernel <= axis.stride; };
  return is_apart(shape.z) && is_apart(shape.y) && is_apart(shape.x) &&
         PairingPays(shape.group_depth(), shape.group_outputs);
}

}  // namespace

ConvAlgorithm ChooseConvAlgorithm(const ConvShape& shape, ConvShortcuts allowed) {
  if (shape.groups > 1 && shape.group_inputs == 1 &&
      shape.group_outputs <= kMostDepthwiseMultiplier) {
    return ConvAlgorithm::kDepthwise;
  }
  if (allowed.pairs && PairsWell(shape)) return ConvAlgorithm::kPaired;
  return allowed.winograd ? ChooseDenseAlgorithm(shape) : ConvAlgorithm::kDirect;
}

}  // namespace ortolan::mlas
