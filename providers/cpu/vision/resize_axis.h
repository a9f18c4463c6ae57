// Resize along one axis: which inputs each output reads, and with which weights.
#pragma once

#include <cstdint>
#include <vector>

#include "graph/node.h"

namespace ortolan::cpu {

enum class Interpolation { kNearest, kLinear, kCubic };

// The type in which elements are interpolated: float32 if it holds them exactly, else float64.
inline ElementType InterpolationType(ElementType type) {
  const bool fits = type == ElementType::kFloat32 || SizeOf(type) < sizeof(float);
  return fits ? ElementType::kFloat32 : ElementType::kFloat64;
}

// The weight of a sample at `distance` in Keys' cubic convolution.
template <typename T>
T CubicWeight(T distance, T a) {
  const T x = distance < 0 ? -distance : distance;
  if (x <= 1) return ((a + 2) * x - (a + 3)) * x * x + 1;
  return x < 2 ? a * (((x - 5) * x + 8) * x - 4) : 0;
}

struct ResizeAxis {
  int64_t input = 1;
  int64_t output = 1;

  // The scale is a fraction, so that one which comes from sizes is exact and a tie stays a tie.
  double scale_numerator = 1;
  double scale_denominator = 1;

  double crop_start = 0;
  double crop_end = 1;

  bool is_resized() const {
    return input != output || scale_numerator != scale_denominator || crop_start != 0 ||
           crop_end != 1;
  }
};

// Each output reads `taps` inputs inside the axis, which are neighbours or the same.
struct ResizeTable {
  int64_t taps = 1;
  std::vector<int64_t> sources;  // [output][tap]
  std::vector<double> weights;   // Likewise; empty for the nearest neighbour.
  std::vector<int64_t> outside;  // The outputs that take the extrapolation value instead.
};

class ResizeFilter {
 public:
  explicit ResizeFilter(const Node& node);

  bool is_nearest() const { return interpolation_ == Interpolation::kNearest; }
  bool crops() const { return transform_ == Transform::kCrop; }

  ResizeTable Tabulate(const ResizeAxis& axis) const;

 private:
  enum class Transform {
    kHalfPixel,
    kSymmetric,
    kPytorch,
    kAlignCorners,
    kAsymmetric,
    kCrop,
    kTensorflowNearest,
  };

  // The last is that of opset 10: up along an axis that shrinks, else down. Import spells it "", as
  // ONNX Runtime does.
  enum class Rounding { kHalfDown, kHalfUp, kFloor, kCeil, kByScale };

  double Source(const ResizeAxis& axis, int64_t output) const;
  double Round(const ResizeAxis& axis, double source) const;
  double Weight(double distance) const;

  Interpolation interpolation_;
  Transform transform_;
  Rounding rounding_;
  double cubic_a_;
  bool antialias_;
  bool exclude_outside_;
};

}  // namespace ortolan::cpu
