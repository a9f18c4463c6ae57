#include "base/copy/small_float.h"

#include <algorithm>
#include <array>
#include <bit>
#include <limits>

namespace ortolan {
namespace {

constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr uint32_t kInfinityBits = 0x7F800000;

// Which codes are not numbers.
enum class Specials : uint8_t {
  kNone,
  kIeee,            // The highest exponent holds infinity and NaNs.
  kHighestIsNan,    // Only the highest code is NaN.
  kMinusZeroIsNan,  // And so there is one zero.
};

// A sign, an exponent and a mantissa, with subnormal numbers.
struct Format {
  constexpr uint32_t sign() const { return 1U << (exponent_bits + mantissa_bits); }

  // The code of the largest number.
  constexpr uint32_t largest() const {
    if (specials == Specials::kIeee) return sign() - 1 - (1U << mantissa_bits);
    return sign() - (specials == Specials::kHighestIsNan ? 2 : 1);
  }

  int exponent_bits;
  int mantissa_bits;
  int bias;
  Specials specials;
};

constexpr float PowerOfTwo(int exponent) { return std::bit_cast<float>((exponent + 127) << 23); }

constexpr float Decode(const Format& format, uint32_t code) {
  if (format.specials == Specials::kMinusZeroIsNan && code == format.sign()) return kNan;

  const uint32_t magnitude = code & (format.sign() - 1);
  const auto exponent = static_cast<int>(magnitude >> format.mantissa_bits);
  const uint32_t one = 1U << format.mantissa_bits;
  const uint32_t mantissa = magnitude % one + (exponent > 0 ? one : 0);

  float number = static_cast<float>(mantissa) *
                 PowerOfTwo(std::max(exponent, 1) - format.bias - format.mantissa_bits);
  if (magnitude > format.largest()) number = mantissa == one ? kInfinity : kNan;
  return (code & format.sign()) != 0 ? -number : number;
}

// The code of the nearest magnitude, as though the exponent had no upper limit.
uint32_t RoundMagnitude(const Format& format, uint32_t bits) {
  const int dropped = 23 - format.mantissa_bits;
  const auto magnitude = std::bit_cast<float>(bits);
  if (magnitude < PowerOfTwo(1 - format.bias)) {
    // In this sum the last bit is worth the smallest subnormal number.
    const float shift = PowerOfTwo(1 - format.bias + dropped);
    return std::bit_cast<uint32_t>(magnitude + shift) - std::bit_cast<uint32_t>(shift);
  }
  const uint32_t half_to_even = (1U << (dropped - 1)) - 1 + ((bits >> dropped) & 1);
  return (bits - ((127 - format.bias) << 23) + half_to_even) >> dropped;
}

uint32_t Encode(const Format& format, float number, bool saturate) {
  const uint32_t bits = std::bit_cast<uint32_t>(number) & 0x7FFFFFFF;
  const uint32_t sign = std::bit_cast<int32_t>(number) < 0 ? format.sign() : 0;
  const bool has_one_zero = format.specials == Specials::kMinusZeroIsNan;

  if (bits > kInfinityBits) {
    // A format without NaN gives a zero.
    if (format.specials == Specials::kNone) return sign ^ format.sign();
    return has_one_zero ? format.sign() : sign | (format.sign() - 1);
  }

  const uint32_t code = RoundMagnitude(format, bits);
  if (code <= format.largest()) return code == 0 && has_one_zero ? 0 : sign | code;

  // The code after the largest is infinity if the format has one, and else NaN.
  const bool stays_finite = saturate || format.specials == Specials::kNone;
  return sign | (format.largest() + (stays_finite ? 0 : 1));
}

template <Format kFormat>
void DecodeAll(const void* from, void* to, size_t count) {
  static constexpr auto kNumbers = [] {
    std::array<float, 2 * kFormat.sign()> numbers{};
    for (uint32_t code = 0; code < numbers.size(); ++code) numbers[code] = Decode(kFormat, code);
    return numbers;
  }();
  for (size_t i = 0; i < count; ++i) {
    static_cast<float*>(to)[i] = kNumbers[static_cast<const uint8_t*>(from)[i] % kNumbers.size()];
  }
}

template <Format kFormat, bool kSaturate>
[[gnu::flatten]] void EncodeAll(const void* from, void* to, size_t count) {
  for (size_t i = 0; i < count; ++i) {
    static_cast<uint8_t*>(to)[i] = Encode(kFormat, static_cast<const float*>(from)[i], kSaturate);
  }
}

// float8e8m0 is the exponent field of a float32, except that 0 stands for 2^-127 and 255 for NaN.
void DecodePowers(const void* from, void* to, size_t count) {
  for (size_t i = 0; i < count; ++i) {
    const int code = static_cast<const uint8_t*>(from)[i];
    static_cast<float*>(to)[i] = code == 0     ? 0x1p-127F
                                 : code == 255 ? kNan
                                               : PowerOfTwo(code - 127);
  }
}

template <Narrowing::Rounding kRounding, bool kSaturate>
void EncodePowers(const void* from, void* to, size_t count) {
  constexpr uint32_t kCarry = kRounding == Narrowing::Rounding::kUp        ? 0x7FFFFF
                              : kRounding == Narrowing::Rounding::kNearest ? 0x400000
                                                                           : 0;
  constexpr uint32_t kSmallestPower = 0x400000;

  for (size_t i = 0; i < count; ++i) {
    const uint32_t bits = std::bit_cast<uint32_t>(static_cast<const float*>(from)[i]) & 0x7FFFFFFF;
    uint32_t code = std::min((bits + kCarry) >> 23, kSaturate ? 254U : 255U);
    if (bits < 2 * kSmallestPower) code = bits >= 2 * kSmallestPower - kCarry / 2 ? 1 : 0;
    static_cast<uint8_t*>(to)[i] = bits >= kInfinityBits ? 255 : code;
  }
}

struct Steps {
  Converter::Step decode;
  Converter::Step saturating;
  Converter::Step overflowing;
};

template <Format kFormat>
constexpr Steps kSteps = {DecodeAll<kFormat>, EncodeAll<kFormat, true>,
                          EncodeAll<kFormat, kFormat.specials == Specials::kNone>};

template <Narrowing::Rounding kRounding>
constexpr Steps kPowerSteps = {DecodePowers, EncodePowers<kRounding, true>,
                               EncodePowers<kRounding, false>};

Steps StepsOf(ElementType type, Narrowing::Rounding rounding) {
  using enum Narrowing::Rounding;
  switch (type) {
    case ElementType::kFloat8E4M3FN:
      return kSteps<Format{4, 3, 7, Specials::kHighestIsNan}>;
    case ElementType::kFloat8E4M3FNUZ:
      return kSteps<Format{4, 3, 8, Specials::kMinusZeroIsNan}>;
    case ElementType::kFloat8E5M2:
      return kSteps<Format{5, 2, 15, Specials::kIeee}>;
    case ElementType::kFloat8E5M2FNUZ:
      return kSteps<Format{5, 2, 16, Specials::kMinusZeroIsNan}>;
    case ElementType::kFloat6E2M3:
      return kSteps<Format{2, 3, 1, Specials::kNone}>;
    case ElementType::kFloat6E3M2:
      return kSteps<Format{3, 2, 3, Specials::kNone}>;
    case ElementType::kFloat4E2M1:
      return kSteps<Format{2, 1, 1, Specials::kNone}>;
    case ElementType::kFloat8E8M0:
      if (rounding == kNearest) return kPowerSteps<kNearest>;
      return rounding == kUp ? kPowerSteps<kUp> : kPowerSteps<kDown>;
    default:
      FailOnElementType(type);
  }
}

}  // namespace

Converter::Step SmallFloatDecoder(ElementType type) { return StepsOf(type, {}).decode; }

Converter::Step SmallFloatEncoder(ElementType type, Narrowing narrowing) {
  const Steps steps = StepsOf(type, narrowing.rounding);
  return narrowing.saturate ? steps.saturating : steps.overflowing;
}

}  // namespace ortolan
