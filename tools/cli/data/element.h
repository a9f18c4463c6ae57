// Element types: their names, widths and encodings.

#ifndef ORTOLAN_CLI_DATA_ELEMENT_H_
#define ORTOLAN_CLI_DATA_ELEMENT_H_

#include <cstdint>
#include <string_view>

#include "ortolan/ortolan.hpp"

namespace ortolan::cli {

inline constexpr ElementType kFloat32 = ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT;
inline constexpr ElementType kFloat64 = ONNX_TENSOR_ELEMENT_DATA_TYPE_DOUBLE;
inline constexpr ElementType kUint8 = ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT8;
inline constexpr ElementType kInt64 = ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64;
inline constexpr ElementType kString = ONNX_TENSOR_ELEMENT_DATA_TYPE_STRING;

// The letters are NumPy's.
enum class Family : char {
  kReal = 'f',
  kComplex = 'c',
  kSigned = 'i',
  kUnsigned = 'u',
  kBoolean = 'b',
  kText = 'U',
};

// Which bit patterns of a narrow floating-point type are not ordinary numbers.
enum class Specials {
  kIeee,          // The highest exponent holds the infinities and the NaNs.
  kAllOnesIsNan,  // No infinities.
  kMinusZeroIsNan,
  kNone,
};

struct Element {
  ElementType type;
  std::string_view name;
  Family family;

  // Of one scalar. A complex element is two scalars.
  int bits;

  // Only for floating-point types of at most 16 bits.
  int mantissa_bits = 0;
  int exponent_bias = 0;
  Specials specials = Specials::kIeee;

  bool is_floating() const { return family == Family::kReal || family == Family::kComplex; }
  bool is_integer() const { return family == Family::kSigned || family == Family::kUnsigned; }
  int scalars() const { return family == Family::kComplex ? 2 : 1; }

  // Between a floating-point scalar's bit pattern and its value. Encoding rounds to nearest even.
  double Decode(uint64_t pattern) const;
  uint64_t Encode(double value) const;
};

// These fail for a type that they do not know.
const Element& ElementOf(ElementType type);
const Element& ElementOfOnnxNumber(int64_t number);
const Element& ElementOfNumpy(char family, int bytes);

// Whether NumPy can store the type without an extension.
bool NumpyHas(const Element& element);

}  // namespace ortolan::cli

#endif  // ORTOLAN_CLI_DATA_ELEMENT_H_
