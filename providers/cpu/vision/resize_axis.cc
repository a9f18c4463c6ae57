#include "cpu/vision/resize_axis.h"

#include <algorithm>
#include <cmath>

namespace ortolan::cpu {

ResizeFilter::ResizeFilter(const Node& node)
    : interpolation_(node.Choice<Interpolation>("mode", {"nearest", "linear", "cubic"})),
      transform_(node.Choice<Transform>(
          "coordinate_transformation_mode",
          {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
           "asymmetric", "tf_crop_and_resize", "tf_half_pixel_for_nn"})),
      rounding_(node.Choice<Rounding>(
          "nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil", ""})),
      cubic_a_(node.Float("cubic_coeff_a", -0.75F)),
      antialias_(node.Flag("antialias")),
      exclude_outside_(node.Flag("exclude_outside")) {}

double ResizeFilter::Source(const ResizeAxis& axis, int64_t output) const {
  const auto x = static_cast<double>(output);
  const auto input_span = static_cast<double>(axis.input - 1);
  const auto output_span = static_cast<double>(axis.output - 1);

  // A scale such as 0.6 arrives rounded to float32. Rounding the quotient likewise puts 3 / 0.6 on
  // 5, where it was meant to be. Far along an axis that would lose too much.
  constexpr double kPreciseInFloat = 1 << 16;
  const auto unscaled = [&](double position) -> double {
    const double quotient = position * axis.scale_denominator / axis.scale_numerator;
    return is_nearest() && quotient < kPreciseInFloat ? static_cast<float>(quotient) : quotient;
  };

  switch (transform_) {
    case Transform::kHalfPixel:
      return unscaled(x + 0.5) - 0.5;
    case Transform::kSymmetric:
      return input_span / 2 + unscaled(x - output_span / 2);
    case Transform::kPytorch:
      return axis.output > 1 ? unscaled(x + 0.5) - 0.5 : 0;
    case Transform::kAlignCorners:
      return axis.output > 1 ? x * input_span / output_span : 0;
    case Transform::kAsymmetric:
      return unscaled(x);
    case Transform::kTensorflowNearest:
      return unscaled(x + 0.5);
    case Transform::kCrop:
      break;
  }
  const double fraction = axis.output > 1 ? x / output_span : 0.5;
  return std::lerp(axis.crop_start, axis.crop_end, fraction) * input_span;
}

double ResizeFilter::Round(const ResizeAxis& axis, double source) const {
  switch (rounding_) {
    case Rounding::kHalfDown:
      return std::ceil(source - 0.5);
    case Rounding::kHalfUp:
      return std::floor(source + 0.5);
    case Rounding::kFloor:
      return std::floor(source);
    case Rounding::kByScale:
      return axis.scale_numerator < axis.scale_denominator ? std::ceil(source) : std::floor(source);
    default:
      return std::ceil(source);
  }
}

double ResizeFilter::Weight(double distance) const {
  if (interpolation_ == Interpolation::kCubic) return CubicWeight(distance, cubic_a_);
  return std::max(0.0, 1 - std::abs(distance));
}

ResizeTable ResizeFilter::Tabulate(const ResizeAxis& axis) const {
  // Antialiasing widens the filter by as much as the axis shrinks.
  const double width =
      antialias_ ? std::max(1.0, axis.scale_denominator / axis.scale_numerator) : 1;
  const auto radius =
      static_cast<int64_t>(std::ceil(width * (interpolation_ == Interpolation::kCubic ? 2 : 1)));
  const int64_t last = axis.input - 1;

  ResizeTable table;
  if (!is_nearest()) {
    table.taps = std::min(2 * radius, axis.input);
    table.weights.resize(ByteSize(ElementType::kUint8, Extents{axis.output, table.taps}));
  }
  table.sources.resize(axis.output * table.taps);

  for (int64_t output = 0; output < axis.output; ++output) {
    const double source = Source(axis, output);
    if (crops() && !(source >= 0 && source <= last)) {
      table.outside.push_back(output);
      continue;
    }
    if (is_nearest()) {
      table.sources[output] =
          std::clamp(static_cast<int64_t>(Round(axis, source)), int64_t{0}, last);
      continue;
    }

    // A tap beyond an edge reads the edge, so its weight is added there.
    const int64_t start = static_cast<int64_t>(std::floor(source)) - radius + 1;
    const int64_t first = std::clamp(start, int64_t{0}, axis.input - table.taps);
    const std::span<double> weights(&table.weights[output * table.taps], table.taps);
    double total = 0;
    for (int64_t tap = start; tap < start + 2 * radius; ++tap) {
      const int64_t inside = std::clamp(tap, int64_t{0}, last);
      if (exclude_outside_ && inside != tap) continue;

      const double weight = Weight((tap - source) / width);
      weights[inside - first] += weight;
      total += weight;
    }
    for (double& weight : weights) weight /= total;

    // That and a widened filter leave taps without a weight, through which no NaN may come.
    int64_t low = start;
    int64_t high = start + 2 * radius - 1;
    while (width > 1 && low < high && Weight((low - source) / width) == 0) ++low;
    while (width > 1 && low < high && Weight((high - source) / width) == 0) --high;
    for (int64_t tap = 0; tap < table.taps; ++tap) {
      table.sources[output * table.taps + tap] =
          std::clamp(std::clamp(first + tap, low, high), int64_t{0}, last);
    }
  }
  return table;
}

}  // namespace ortolan::cpu
