// Chooses the algorithm of a convolution, and the form of Winograd's method, from its shape alone.

#include <algorithm>
#include <array>
#include <bit>

#include "mlas/conv/algorithms.h"
#include "mlas/conv/winograd_tiles.h"
#include "mlas/gemm/paired.h"

namespace ortolan::mlas {
namespace {

using enum ConvAlgorithm;

// With more outputs for each input than this, a group fills enough of a matrix tile.
constexpr size_t kMostDepthwiseMultiplier = 4;

// Costs are in multiply-adds. A weight that comes from memory takes as long as this many.
constexpr double kLeastRows = 16;

// What Winograd's method must gain to be worth its memory and its time to pack.
constexpr double kLeastGain = 1.15;

bool IsDepthwise(const ConvShape& shape) {
  const size_t lanes = ActiveKernels().gemm->lanes;
  const size_t width = shape.group_inputs;
  if (shape.groups == 1) return false;
  if (width == 1) return shape.group_outputs <= kMostDepthwiseMultiplier;

  // Several whole groups fit a vector, whose lanes can be permuted in one instruction.
  return lanes > 4 && width == shape.group_outputs && width < lanes && std::has_single_bit(width);
}

// Pairing copies each window. Where windows overlap, that took what it gained on Zen 3.
bool PairsWell(const ConvShape& shape) {
  const auto is_apart = [](const ConvAxis& axis) { return axis.kernel <= axis.stride; };
  return is_apart(shape.z) && is_apart(shape.y) && is_apart(shape.x) &&
         PairingPays(shape.group_depth(), shape.group_outputs);
}

// The mean number of taps that the direct method multiplies. It skips those that lie in the padding
// for a whole tile: along x, only a wide dilation puts them there.
double TapsInside(const ConvAxis& axis, bool is_x) {
  constexpr size_t kWideDilation = 6;
  if ((is_x && axis.dilation < kWideDilation) || axis.output == 0 || axis.stride != 1) {
    return static_cast<double>(axis.kernel);
  }

  const auto outputs = static_cast<ptrdiff_t>(axis.output);
  ptrdiff_t inside = 0;
  for (size_t tap = 0; tap < axis.kernel; ++tap) {
    const ptrdiff_t begin = -axis.Source(0, tap);
    const ptrdiff_t end = begin + static_cast<ptrdiff_t>(axis.input);
    inside += std::clamp<ptrdiff_t>(end, 0, outputs) - std::clamp<ptrdiff_t>(begin, 0, outputs);
  }
  return static_cast<double>(inside) / static_cast<double>(outputs);
}

double WeightsOfATap(const ConvShape& shape) {
  return static_cast<double>(PackedFloats(shape.group_inputs, shape.group_outputs));
}

double DirectCost(const ConvShape& shape) {
  return TapsInside(shape.z, false) * TapsInside(shape.y, false) * TapsInside(shape.x, true) *
         std::max<double>(shape.output_pixels(), kLeastRows) * WeightsOfATap(shape);
}

// `transform_cost` is that of one point of one channel, with its trip through L2.
double WinogradCost(const ConvShape& shape, const Tiling& tiling, double transform_cost) {
  const size_t lanes = ActiveKernels().gemm->lanes;
  const auto tiles = static_cast<double>(shape.batch * tiling.image_tiles());
  const auto pieces = static_cast<double>(tiling.pieces());
  const double channels =
      pieces * RoundUp(shape.group_inputs, lanes) + RoundUp(shape.group_outputs, lanes);
  const double products = std::max(tiles, kLeastRows) * pieces * WeightsOfATap(shape);
  return static_cast<double>(tiling.points()) * (products + tiles * channels * transform_cost);
}

bool CanBeTransformed(const ConvAxis& axis) { return axis.kernel >= 3 && axis.stride == 1; }

bool FillsHalfAVector(const ConvShape& shape) {
  return shape.group_outputs <= ActiveKernels().gemm->lanes / 2;
}

// A matrix tile of a single vector is bound by its loads, and may be mostly empty besides.
bool IsBetterPlanar(const ConvShape& shape) {
  // Beyond these, a patch would be mostly what its outputs do not read.
  constexpr size_t kMostReach = 512;
  constexpr size_t kMostStride = 4;

  const size_t lanes = ActiveKernels().gemm->lanes;
  if (shape.groups != 1 || shape.x.output < 2 * lanes || shape.group_inputs == 0 ||
      (shape.x.kernel - 1) * shape.x.dilation > kMostReach || shape.x.stride > kMostStride ||
      shape.y.stride > kMostStride || shape.y.dilation > kMostStride) {
    return false;
  }

  // Turning an input takes about as long as one tap of the direct method, or on AVX-512 half that.
  const size_t uses = shape.y.kernel * shape.x.kernel / (shape.y.stride * shape.x.stride);
  if (lanes < 16) return uses >= 2 && FillsHalfAVector(shape);
  return uses >= 1 && shape.group_outputs <= lanes >> (3 - std::min<size_t>(uses, 3));
}

// A 3 x 3 filter is transformed once, at load, where doing so on each run would show.
ConvAlgorithm ChooseWinograd(const ConvShape& shape) {
  // From 512 by 512 channels on, F(4,3) takes 38 MB a layer, which outweighs its gain over F(2,3).
  constexpr double kMostWeightsForLargeTiles = 480 * 480;
  constexpr double kTransformCost = 10;

  if (shape.groups != 1 || shape.taps() > kMostAdaptiveTaps) return kDirect;
  if (!std::ranges::any_of(std::array{shape.z, shape.y, shape.x}, CanBeTransformed)) return kDirect;

  const bool is_three_by_three = shape.taps() == 9 && CanBeTransformed(shape.y) &&
                                 CanBeTransformed(shape.x) && shape.z.output == 1;
  if (!is_three_by_three) return kAdaptive;

  // With more inputs than this, the planes of kPlanar measured slower than Winograd's tiles.
  const size_t lanes = ActiveKernels().gemm->lanes;
  if (FillsHalfAVector(shape) && shape.group_inputs <= lanes * lanes / 4) return kDirect;

  const double direct = DirectCost(shape);
  const double two = WinogradCost(shape, Tiling(shape, {1, 2, 2}), kTransformCost);
  const double four = WinogradCost(shape, Tiling(shape, {1, 4, 4}), kTransformCost);
  if (WeightsOfATap(shape) <= kMostWeightsForLargeTiles &&
      four * kLeastGain < std::min(two, direct)) {
    return kWinograd4;
  }
  return two * kLeastGain < direct ? kWinograd2 : kDirect;
}

// The choice is made for one image, whose result then does not depend on the size of its batch.
std::optional<WinogradForm> ChooseForm(ConvShape shape) {
  constexpr WinogradForm kForms[] = {{1, 1, 4}, {1, 4, 1}, {4, 1, 1}, {1, 2, 2}, {1, 4, 4}};

  // Fitted to layers of 8 to 384 channels on an Ice Lake. The second is for writing a point of the
  // filter, and reading it for the first time.
  constexpr double kTransformCost = 17;
  constexpr double kFilterCost = 24;
  constexpr double kMostTransformedWeights = 2 << 20;

  shape.batch = 1;
  std::optional<WinogradForm> best;
  double least = DirectCost(shape) / kLeastGain;
  for (const WinogradForm& form : kForms) {
    const auto suits = [](size_t outputs, const ConvAxis& axis) {
      return outputs == 1 || CanBeTransformed(axis);
    };
    if (!suits(form.z, shape.z) || !suits(form.y, shape.y) || !suits(form.x, shape.x)) continue;

    const Tiling tiling(shape, form);
    const double weights = WeightsOfATap(shape) * tiling.points() * tiling.pieces();
    const double cost = WinogradCost(shape, tiling, kTransformCost) + weights * kFilterCost;
    if (weights > kMostTransformedWeights || cost >= least) continue;
    least = cost;
    best = form;
  }
  return best;
}

}  // namespace

ConvAlgorithm ChooseConvAlgorithm(const ConvShape& shape, ConvShortcuts allowed) {
  if (IsDepthwise(shape)) return kDepthwise;
  if (allowed.pairs && PairsWell(shape)) return kPaired;
  return allowed.winograd ? ChooseWinograd(shape) : kDirect;
}

Conv Resolved(Conv conv) {
  if (conv.algorithm == kWinograd2) conv.form = {1, 2, 2};
  if (conv.algorithm == kWinograd4) conv.form = {1, 4, 4};
  if (conv.algorithm == kAdaptive && !conv.form) {
    if (!IsBetterPlanar(conv.shape)) conv.form = ChooseForm(conv.shape);
    if (!conv.form) conv.algorithm = kDirect;
  }
  if (conv.algorithm == kDirect && IsBetterPlanar(conv.shape)) conv.algorithm = kPlanar;
  return conv;
}

}  // namespace ortolan::mlas
