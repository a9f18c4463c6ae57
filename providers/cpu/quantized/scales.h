// What the quantized operators share: the ranges of their types, and their scales and zero points.
#pragma once

#include "cpu/common/checks.h"
#include "mlas/quantized/quantize.h"

namespace ortolan::cpu {

struct IntegerRange {
  int low = 0;
  int high = 0;
};

// For integers of at most 16 bits.
IntegerRange RangeOf(ElementType type);

// The attributes "low" and "high", by which an operator on bytes takes in a Relu or a Clip.
class OutputLimits {
 public:
  explicit OutputLimits(const Node& node);

  IntegerRange Within(ElementType type) const;

 private:
  int64_t low_;
  int64_t high_;
};

// The scale and zero point under which uint8 spans a range that holds 0.
struct DynamicScale {
  explicit DynamicScale(mlas::FloatRange range);

  float scale;
  float zero_point;
};

// These ignore an absent input.
void RequireBytes(const Operands& operands, int input);
void RequireOneOrEach(const ShapeRule& rule, int input, Dim count, std::string_view what);

// An absent zero point is 0, and an absent scale is 1.
inline int ZeroPointAt(const Frame& frame, int input, bool is_signed, int64_t index = 0) {
  const uint8_t* bytes = frame.input<uint8_t>(input);
  if (bytes == nullptr) return 0;
  return is_signed ? static_cast<int8_t>(bytes[index]) : bytes[index];
}

inline float ScaleAt(const Frame& frame, int input, int64_t index = 0) {
  const float* scales = frame.input<float>(input);
  return scales == nullptr ? 1 : scales[index];
}

}  // namespace ortolan::cpu
