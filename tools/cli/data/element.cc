#include "cli/data/element.h"

#include <bit>
#include <cmath>

#include "cli/support/failure.h"

namespace ortolan::cli {
namespace {

using enum Family;
using enum Specials;

// In the order of the numbers in ONNX files, which start at 1.
constexpr Element kElements[] = {
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT, "float32", kReal, 32},
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT8, "uint8", kUnsigned, 8},
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_INT8, "int8", kSigned, 8},
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT16, "uint16", kUnsigned, 16},
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_INT16, "int16", kSigned, 16},
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_INT32, "int32", kSigned, 32},
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64, "int64", kSigned, 64},
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_STRING, "string", kText, 0},
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_BOOL, "bool", kBoolean, 8},
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT16, "float16", kReal, 16, 10, 15},
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_DOUBLE, "float64", kReal, 64},
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT32, "uint32", kUnsigned, 32},
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT64, "uint64", kUnsigned, 64},
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_COMPLEX64, "complex64", kComplex, 32},
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_COMPLEX128, "complex128", kComplex, 64},
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_BFLOAT16, "bfloat16", kReal, 16, 7, 127},
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT8E4M3FN, "float8e4m3fn", kReal, 8, 3, 7, kAllOnesIsNan},
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT8E4M3FNUZ, "float8e4m3fnuz", kReal, 8, 3, 8,
     kMinusZeroIsNan},
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT8E5M2, "float8e5m2", kReal, 8, 2, 15},
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT8E5M2FNUZ, "float8e5m2fnuz", kReal, 8, 2, 16,
     kMinusZeroIsNan},
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT4, "uint4", kUnsigned, 4},
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_INT4, "int4", kSigned, 4},
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT4E2M1, "float4e2m1", kReal, 4, 1, 1, kNone},
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT8E8M0, "float8e8m0", kReal, 8, 0, 127, kAllOnesIsNan},
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT2, "uint2", kUnsigned, 2},
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_INT2, "int2", kSigned, 2},
};

// float8e8m0 is a bare exponent: it has no sign, no zero and no subnormal numbers.
bool IsBareExponent(const Element& element) { return element.mantissa_bits == 0; }

uint64_t SignBit(const Element& element) {
  return uint64_t{1} << (IsBareExponent(element) ? element.bits : element.bits - 1);
}

// The pattern, without its sign, of the largest finite value.
uint64_t LargestFinite(const Element& element) {
  const uint64_t all_ones = SignBit(element) - 1;
  if (element.specials == kIeee) return all_ones - (uint64_t{1} << element.mantissa_bits);
  return element.specials == kAllOnesIsNan ? all_ones - 1 : all_ones;
}

// The value of an unsigned pattern, as if none were special.
double Magnitude(const Element& element, uint64_t pattern) {
  const uint64_t implicit_one = uint64_t{1} << element.mantissa_bits;
  const int exponent = static_cast<int>(pattern >> element.mantissa_bits);
  const int scale = -element.exponent_bias - element.mantissa_bits;

  if (exponent == 0 && !IsBareExponent(element)) return std::ldexp(pattern, scale + 1);
  return std::ldexp(implicit_one + pattern % implicit_one, scale + exponent);
}

// Unsigned patterns are in the order of their values, so the nearest is found by bisection.
// One beyond the largest finite pattern means overflow.
uint64_t NearestPattern(const Element& element, double magnitude) {
  uint64_t low = 0;
  uint64_t high = LargestFinite(element) + 1;
  while (high - low > 1) {
    const uint64_t middle = (low + high) / 2;
    (Magnitude(element, middle) <= magnitude ? low : high) = middle;
  }

  const double halfway = (Magnitude(element, low) + Magnitude(element, high)) / 2;
  return magnitude < halfway || (magnitude == halfway && low % 2 == 0) ? low : high;
}

}  // namespace

double Element::Decode(uint64_t pattern) const {
  if (bits == 64) return std::bit_cast<double>(pattern);
  if (bits == 32) return std::bit_cast<float>(static_cast<uint32_t>(pattern));
  if (specials == kMinusZeroIsNan && pattern == SignBit(*this)) return NAN;

  const double sign = (pattern & SignBit(*this)) != 0 ? -1 : 1;
  const uint64_t rest = pattern & (SignBit(*this) - 1);
  if (rest <= LargestFinite(*this)) return sign * Magnitude(*this, rest);
  return specials == kIeee && rest == LargestFinite(*this) + 1 ? sign * INFINITY : NAN;
}

uint64_t Element::Encode(double value) const {
  if (bits == 64) return std::bit_cast<uint64_t>(value);
  if (bits == 32) return std::bit_cast<uint32_t>(static_cast<float>(value));

  const uint64_t nan = specials == kMinusZeroIsNan ? SignBit(*this) : SignBit(*this) - 1;
  if (std::isnan(value)) return nan;

  const uint64_t pattern = NearestPattern(*this, std::abs(value));
  if (pattern > LargestFinite(*this) && specials != kIeee) return nan;

  const bool has_sign = !IsBareExponent(*this) && (pattern != 0 || specials != kMinusZeroIsNan);
  return has_sign && std::signbit(value) ? pattern | SignBit(*this) : pattern;
}

const Element& ElementOf(ElementType type) {
  for (const Element& element : kElements) {
    if (element.type == type) return element;
  }
  Fail(Exit::kFile, "unknown element type ", static_cast<int>(type));
}

const Element& ElementOfOnnxNumber(int64_t number) {
  if (number < 1 || number > std::ssize(kElements)) {
    Fail(Exit::kFile, "unknown element type ", number);
  }
  return kElements[number - 1];
}

const Element& ElementOfNumpy(char family, int bytes) {
  for (const Element& element : kElements) {
    const bool fits =
        element.family == Family{family} && element.scalars() * element.bits / 8 == bytes;
    if (fits && NumpyHas(element)) return element;
  }
  Fail(Exit::kFile, "ONNX has no element type like NumPy's ", std::string(1, family), bytes);
}

bool NumpyHas(const Element& element) {
  return element.type < ONNX_TENSOR_ELEMENT_DATA_TYPE_BFLOAT16;
}

}  // namespace ortolan::cli
