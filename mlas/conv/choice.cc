// Chooses the algorithm of a convolution, and the form of Winograd's method, from its shape alone.

#include <algorithm>
#include <bit>

#include "mlas/conv/algorithms.h"
#include "mlas/conv/depthwise_kernels.h"
#include "mlas/conv/rows.h"
#include "mlas/conv/winograd_tiles.h"
#include "mlas/gemm/cost.h"

namespace ortolan::mlas {
namespace {

using enum ConvAlgorithm;

// With more outputs for each input than this, a group fills enough of a matrix tile.
constexpr size_t kMostDepthwiseMultiplier = 4;

// What Winograd's method must gain to be worth its memory and its time to pack.
constexpr double kLeastWinogradGain = 1.15;

constexpr WinogradForm kForms[] = {{1, 1, 4}, {1, 4, 1}, {4, 1, 1}, {1, 2, 2}, {1, 4, 4}};

// The costs of mlas/gemm/cost.h for one point of one channel, with its trip through L2: of a 3 x 3
// filter, and of any. Then for writing a point of the filter, and reading it for the first time.
// They are fitted to layers of 8 to 384 channels on an Ice Lake.
constexpr double kSquareTransformCost = 10;
constexpr double kTransformCost = 17;
constexpr double kFilterCost = 24;

// The most points that a filter may have if it is transformed on each run, and at load. From 512 by
// 512 channels on, F(4,3) takes 38 MB a layer, which outweighs its gain over F(2,3).
constexpr double kMostPointsOfARun = 2 << 20;
constexpr double kMostPointsAtLoad = 36 * 480 * 480;

bool IsDepthwise(const ConvShape& shape) {
  const size_t lanes = ActiveKernels().gemm->lanes;
  const size_t width = shape.group_inputs;
  if (shape.groups == 1) return false;
  if (width == 1) return shape.group_outputs <= kMostDepthwiseMultiplier;

  // Several whole groups fit a vector, whose lanes can be permuted in one instruction.
  return lanes > 4 && width == shape.group_outputs && width < lanes && std::has_single_bit(width);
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

bool CanBeTransformed(const ConvAxis& axis) { return axis.kernel >= 3 && axis.stride == 1; }

bool IsThreeByThree(const ConvShape& shape) {
  return shape.taps() == 9 && CanBeTransformed(shape.y) && CanBeTransformed(shape.x) &&
         shape.z.output == 1;
}

bool Suits(const ConvShape& shape, const WinogradForm& form) {
  const auto suits = [](size_t outputs, const ConvAxis& axis) {
    return outputs == 1 || CanBeTransformed(axis);
  };
  return shape.groups == 1 && shape.taps() <= kMostAdaptiveTaps && suits(form.z, shape.z) &&
         suits(form.y, shape.y) && suits(form.x, shape.x);
}

double FilterPoints(const ConvShape& shape, const WinogradForm& form) {
  const Tiling tiling(shape, form);
  return static_cast<double>(PackedFloats(shape.group_inputs, shape.group_outputs)) *
         static_cast<double>(tiling.points()) * static_cast<double>(tiling.pieces());
}

// Of one group. Rows that are joined cannot skip taps.
double DirectCost(const ConvShape& shape, const ConvRecipe& recipe) {
  const auto pixels = static_cast<double>(shape.output_pixels());
  if (recipe.algorithm == kDirect && recipe.arithmetic != Arithmetic::kPlain) {
    const ProductCost cost(recipe.arithmetic, pixels, shape.group_depth(), shape.group_outputs);
    return cost.total() + (IsPlainMatrix(shape, ChannelsLast(shape)) ? 0 : cost.joining);
  }

  const ProductCost tap(recipe.arithmetic, pixels, shape.group_inputs, shape.group_outputs);
  const double inputs_per_output =
      static_cast<double>(shape.z.stride * shape.y.stride * shape.x.stride);
  return TapsInside(shape.z, false) * TapsInside(shape.y, false) * TapsInside(shape.x, true) *
             tap.multiplying +
         inputs_per_output * (tap.converting + tap.joining) + tap.fixed;
}

double CostOf(const ConvShape& shape, const ConvRecipe& recipe) {
  if (!recipe.form.exists()) return DirectCost(shape, recipe);

  const Tiling tiling(shape, recipe.form);
  const size_t lanes = ActiveKernels().gemm->lanes;
  const auto tiles = static_cast<double>(shape.batch * tiling.image_tiles());
  const auto channels = static_cast<double>(tiling.pieces() * RoundUp(shape.group_inputs, lanes) +
                                            RoundUp(shape.group_outputs, lanes));
  const double point =
      ProductCost(recipe.arithmetic, tiles, tiling.pieces() * shape.group_inputs,
                  shape.group_outputs)
          .total() +
      tiles * channels * (IsThreeByThree(shape) ? kSquareTransformCost : kTransformCost);
  return static_cast<double>(tiling.points()) * point +
         (recipe.algorithm == kAdaptive ? FilterPoints(shape, recipe.form) * kFilterCost : 0);
}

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
ConvRecipe ChooseWinograd(const ConvShape& shape) {
  if (std::ranges::none_of(kForms, [&](const WinogradForm& form) { return Suits(shape, form); })) {
    return {};
  }
  if (!IsThreeByThree(shape)) return {kAdaptive};

  // With more inputs than this, the planes of kPlanar measured slower than Winograd's tiles.
  const size_t lanes = ActiveKernels().gemm->lanes;
  if (FillsHalfAVector(shape) && shape.group_inputs <= lanes * lanes / 4) return {};

  constexpr ConvRecipe kTwo = {.algorithm = kWinograd, .form = {1, 2, 2}};
  constexpr ConvRecipe kFour = {.algorithm = kWinograd, .form = {1, 4, 4}};
  const double direct = CostOf(shape, {});
  const double two = CostOf(shape, kTwo);
  if (FilterPoints(shape, kFour.form) <= kMostPointsAtLoad &&
      CostOf(shape, kFour) * kLeastWinogradGain < std::min(two, direct)) {
    return kFour;
  }
  return two * kLeastWinogradGain < direct ? kTwo : ConvRecipe();
}

// This choice and the next are made for one image, whose result then does not depend on the size of
// its batch.
WinogradForm ChooseForm(ConvShape shape) {
  shape.batch = 1;
  WinogradForm best;
  double least = CostOf(shape, {}) / kLeastWinogradGain;
  for (const WinogradForm& form : kForms) {
    if (!Suits(shape, form) || FilterPoints(shape, form) > kMostPointsOfARun) continue;

    const double cost = CostOf(shape, {.algorithm = kAdaptive, .form = form});
    if (cost >= least) continue;
    least = cost;
    best = form;
  }
  return best;
}

// Pairs copy each window. With a stride of 1, or few channels, that measured no gain.
bool PairsWell(const ConvShape& shape) {
  constexpr size_t kLeastChannels = 32;
  const auto all_axes = [&](auto test) { return test(shape.z) && test(shape.y) && test(shape.x); };
  return all_axes([](const ConvAxis& axis) { return axis.kernel <= axis.stride; }) ||
         (shape.group_inputs >= kLeastChannels &&
          all_axes([](const ConvAxis& axis) { return axis.kernel < 2 * axis.stride; }));
}

// To bytes, neighbouring pixels are hardly different inputs, and neighbouring samples of a sound
// leave none.
size_t DifferentInputs(const ConvShape& shape, Arithmetic arithmetic) {
  if (arithmetic != Arithmetic::kBytes) return shape.group_depth();
  return shape.y.input == 1 && shape.x.kernel > 1 ? 0 : shape.group_inputs;
}

// Winograd's transforms would take bytes far beyond their error.
ConvRecipe ChooseArithmetic(ConvShape shape, ConvRecipe best, ConvShortcuts allowed) {
  // With fewer, what is done for each tap or point measured as costly as its narrow products save.
  constexpr size_t kLeastChannelsOfATap = 16;
  constexpr size_t kLeastDepthOfShortTaps = 128;
  constexpr size_t kLeastDepthOfAPoint = 64;
  const bool has_short_taps = shape.taps() > 1 && shape.group_inputs < kLeastChannelsOfATap;

  shape.batch = 1;
  const ConvRecipe plain = Resolved(shape, best);
  if (plain.algorithm == kPlanar) return best;

  double least = CostOf(shape, plain) / kLeastGain;
  const auto consider = [&](const ConvRecipe& recipe) {
    const double cost = CostOf(shape, recipe) * (recipe.form.exists() ? kLeastGain : 1);
    if (cost >= least) return;
    least = cost;
    best = recipe;
  };

  for (const Arithmetic arithmetic : allowed.arithmetics) {
    if (!Serves(arithmetic, DifferentInputs(shape, arithmetic))) continue;
    if (arithmetic == Arithmetic::kPairs && !PairsWell(shape)) continue;
    if (has_short_taps && shape.group_depth() < kLeastDepthOfShortTaps) continue;

    consider({kDirect, arithmetic});
    if (arithmetic != Arithmetic::kPairs && shape.groups == 1 && shape.taps() > 1 &&
        !has_short_taps && shape.taps() <= kMostAdaptiveTaps) {
      consider({kByPixel, arithmetic});
    }
    if (!allowed.winograd || arithmetic != Arithmetic::kWords) continue;
    for (const WinogradForm& form : kForms) {
      if (Suits(shape, form) && FilterPoints(shape, form) <= kMostPointsAtLoad &&
          Tiling(shape, form).pieces() * shape.group_inputs >= kLeastDepthOfAPoint) {
        consider({kWinograd, arithmetic, form});
      }
    }
  }
  return best;
}

}  // namespace

ConvRecipe ChooseConvRecipe(const ConvShape& shape, ConvShortcuts allowed) {
  if (IsDepthwise(shape)) return {kDepthwise};

  const ConvRecipe plain = allowed.winograd ? ChooseWinograd(shape) : ConvRecipe();
  return allowed.arithmetics.empty() ? plain : ChooseArithmetic(shape, plain, allowed);
}

ConvRecipe ChooseHalfRecipe(const ConvShape& shape) {
  if (!IsDepthwise(shape)) return {kDirect, Arithmetic::kHalves};
  return {kDepthwise,
          ActiveKernels().half_depthwise->takes(shape) ? Arithmetic::kHalves : Arithmetic::kPlain};
}

ConvRecipe Resolved(const ConvShape& shape, ConvRecipe recipe) {
  if (recipe.arithmetic != Arithmetic::kPlain) return recipe;

  if (recipe.algorithm == kAdaptive && !recipe.form.exists()) {
    if (!IsBetterPlanar(shape)) recipe.form = ChooseForm(shape);
    if (!recipe.form.exists()) recipe.algorithm = kDirect;
  }
  if (recipe.algorithm == kDirect && IsBetterPlanar(shape)) recipe.algorithm = kPlanar;
  return recipe;
}

}  // namespace ortolan::mlas
