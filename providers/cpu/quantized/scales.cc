#include "cpu/quantized/scales.h"

#include <algorithm>
#include <cmath>

namespace ortolan::cpu {

IntegerRange RangeOf(ElementType type) {
  const int count = 1 << BitsOf(type);
  return IsSigned(type) ? IntegerRange{-count / 2, count / 2 - 1} : IntegerRange{0, count - 1};
}

OutputLimits::OutputLimits(const Node& node)
    : low_(node.Int("low", INT8_MIN)), high_(node.Int("high", UINT8_MAX)) {}

IntegerRange OutputLimits::Within(ElementType type) const {
  const IntegerRange range = RangeOf(type);
  return {static_cast<int>(std::clamp<int64_t>(low_, range.low, range.high)),
          static_cast<int>(std::clamp<int64_t>(high_, range.low, range.high))};
}

DynamicScale::DynamicScale(mlas::FloatRange range)
    : scale(range.most == range.least ? 1 : (range.most - range.least) / 255),
      zero_point(std::rint(std::min(255.0F, std::max(0.0F, -range.least / scale)))) {}

void RequireBytes(const Operands& operands, int input) {
  if (!operands.has_input(input)) return;

  const ElementType type = operands.type(input);
  if (type != ElementType::kInt8 && type != ElementType::kUint8) {
    Fail(operands.Describe(input), ", must be int8 or uint8");
  }
}

void RequireOneOrEach(const ShapeRule& rule, int input, Dim count, std::string_view what) {
  if (!rule.has_input(input)) return;

  const Dim size = ElementCount(rule.shape(input));
  if (Differ(size, 1) && Differ(size, count)) {
    Fail(rule.Describe(input), ", must have one element, or one for each of the ", count, " ",
         what);
  }
}

}  // namespace ortolan::cpu
