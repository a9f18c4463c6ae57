#include "base/element_type.h"

#include <cfloat>
#include <iterator>

#include "base/error.h"

namespace ortolan {
namespace {

enum Family : uint8_t { kOther, kFloat, kSigned, kUnsigned };

struct Facts {
  std::string_view name;
  int bits;
  Family family;
};

// In the order of the enumeration.
constexpr Facts kFacts[] = {
    {"undefined", 8, kOther},      {"float32", 32, kFloat},   {"uint8", 8, kUnsigned},
    {"int8", 8, kSigned},          {"uint16", 16, kUnsigned}, {"int16", 16, kSigned},
    {"int32", 32, kSigned},        {"int64", 64, kSigned},    {"string", 8 * sizeof(Text), kOther},
    {"bool", 8, kOther},           {"float16", 16, kFloat},   {"float64", 64, kFloat},
    {"uint32", 32, kUnsigned},     {"uint64", 64, kUnsigned}, {"complex64", 64, kOther},
    {"complex128", 128, kOther},   {"bfloat16", 16, kFloat},  {"float8e4m3fn", 8, kFloat},
    {"float8e4m3fnuz", 8, kFloat}, {"float8e5m2", 8, kFloat}, {"float8e5m2fnuz", 8, kFloat},
    {"uint4", 4, kUnsigned},       {"int4", 4, kSigned},      {"float4e2m1", 4, kFloat},
    {"float8e8m0", 8, kFloat},     {"uint2", 2, kUnsigned},   {"int2", 2, kSigned},
    {"float6e2m3", 6, kFloat},     {"float6e3m2", 6, kFloat},
};

const Facts& FactsOf(ElementType type) { return kFacts[static_cast<size_t>(type)]; }

}  // namespace

ElementType ElementTypeFromOnnx(int64_t number) {
  if (number <= 0 || number >= std::ssize(kFacts)) Fail(number, " is not a known element type");
  return static_cast<ElementType>(number);
}

std::string_view ToString(ElementType type) { return FactsOf(type).name; }

size_t SizeOf(ElementType type) { return (FactsOf(type).bits + 7) / 8; }

int BitsOf(ElementType type) { return FactsOf(type).bits; }

bool IsFloat(ElementType type) { return FactsOf(type).family == kFloat; }

bool IsInteger(ElementType type) {
  return FactsOf(type).family == kSigned || FactsOf(type).family == kUnsigned;
}

bool IsSigned(ElementType type) { return FactsOf(type).family == kSigned || IsFloat(type); }

ElementType ArithmeticType(ElementType type) {
  return IsFloat(type) && BitsOf(type) < 32 ? ElementType::kFloat32 : type;
}

double LargestFinite(ElementType type) {
  if (type == ElementType::kFloat16) return 0x1.FFCp15;
  if (type == ElementType::kBfloat16) return 0x1.FEp127;
  return type == ElementType::kFloat64 ? DBL_MAX : FLT_MAX;
}

void FailOnElementType(ElementType type) {
  Fail("elements of type ", type, " are not allowed here");
}

}  // namespace ortolan
