// The types of tensor elements, and the step from such a type to a C++ type.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "base/text.h"

namespace ortolan {

// The numbers are those of ONNX files. Inside the engine, a type narrower than a byte takes a whole
// byte: the integers as int8_t or uint8_t, the floats as their code in the low bits. Such elements
// are packed only in files and at the C boundary.
enum class ElementType : uint8_t {
  kUndefined = 0,
  kFloat32 = 1,
  kUint8 = 2,
  kInt8 = 3,
  kUint16 = 4,
  kInt16 = 5,
  kInt32 = 6,
  kInt64 = 7,
  kString = 8,
  kBool = 9,
  kFloat16 = 10,
  kFloat64 = 11,
  kUint32 = 12,
  kUint64 = 13,
  kComplex64 = 14,
  kComplex128 = 15,
  kBfloat16 = 16,
  kFloat8E4M3FN = 17,
  kFloat8E4M3FNUZ = 18,
  kFloat8E5M2 = 19,
  kFloat8E5M2FNUZ = 20,
  kUint4 = 21,
  kInt4 = 22,
  kFloat4E2M1 = 23,
  kFloat8E8M0 = 24,
  kUint2 = 25,
  kInt2 = 26,
  kFloat6E2M3 = 27,
  kFloat6E3M2 = 28,
};

// Fails on a number that names no type.
ElementType ElementTypeFromOnnx(int64_t number);

std::string_view ToString(ElementType type);
size_t SizeOf(ElementType type);  // Bytes in memory.
int BitsOf(ElementType type);     // Bits in a file.
bool IsFloat(ElementType type);
bool IsInteger(ElementType type);  // Not bool.
bool IsSigned(ElementType type);

// The type in which arithmetic on `type` is done: float32 for every narrower float, else itself.
ElementType ArithmeticType(ElementType type);

// Of a float of at least 16 bits.
double LargestFinite(ElementType type);

template <typename T>
inline constexpr ElementType kTypeOf = ElementType::kUndefined;
// clang-format off
template <> inline constexpr ElementType kTypeOf<float> = ElementType::kFloat32;
template <> inline constexpr ElementType kTypeOf<double> = ElementType::kFloat64;
template <> inline constexpr ElementType kTypeOf<int8_t> = ElementType::kInt8;
template <> inline constexpr ElementType kTypeOf<int16_t> = ElementType::kInt16;
template <> inline constexpr ElementType kTypeOf<int32_t> = ElementType::kInt32;
template <> inline constexpr ElementType kTypeOf<int64_t> = ElementType::kInt64;
template <> inline constexpr ElementType kTypeOf<uint8_t> = ElementType::kUint8;
template <> inline constexpr ElementType kTypeOf<uint16_t> = ElementType::kUint16;
template <> inline constexpr ElementType kTypeOf<uint32_t> = ElementType::kUint32;
template <> inline constexpr ElementType kTypeOf<uint64_t> = ElementType::kUint64;
template <> inline constexpr ElementType kTypeOf<bool> = ElementType::kBool;
template <> inline constexpr ElementType kTypeOf<Text> = ElementType::kString;
// clang-format on

[[noreturn]] void FailOnElementType(ElementType type);

// Calls `body.template operator()<T>()` with the listed T that is `type`, and fails if none is:
//   return Dispatch<float, double>(type, [&]<typename T>() -> Call { ... });
// With a deduced result, Clang would instantiate the body before the rest of its class is read.
template <typename T, typename... Others, typename Body>
auto Dispatch(ElementType type, const Body& body) -> decltype(body.template operator()<T>()) {
  if (type == kTypeOf<T>) return body.template operator()<T>();
  if constexpr (sizeof...(Others) > 0) {
    return Dispatch<Others...>(type, body);
  } else {
    FailOnElementType(type);
  }
}

// Like Dispatch, for code that only moves elements: T is any type of the right width.
template <typename Body>
auto DispatchWidth(ElementType type, const Body& body) {
  struct Bytes16 {
    uint64_t low, high;
  };
  switch (SizeOf(type)) {
    case 1:
      return body.template operator()<uint8_t>();
    case 2:
      return body.template operator()<uint16_t>();
    case 4:
      return body.template operator()<uint32_t>();
    case 8:
      return body.template operator()<uint64_t>();
    default:
      return body.template operator()<Bytes16>();
  }
}

}  // namespace ortolan
