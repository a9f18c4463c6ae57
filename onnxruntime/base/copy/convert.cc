#include "base/copy/convert.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <type_traits>

#include "base/copy/small_float.h"
#include "base/error.h"
#include "mlas/runtime/loop.h"
#include "mlas/vector/conversions.h"

namespace ortolan {
namespace {

using Step = Converter::Step;
using enum ElementType;

template <typename From, typename To>
To ConvertNumber(From number) {
  if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To> &&
                !std::is_same_v<To, bool>) {
    using Limits = std::numeric_limits<To>;
    if (std::abs(number) < static_cast<From>(Limits::max()) && (Limits::is_signed || number > 0)) {
      return static_cast<To>(number);
    }
    if (number > 0) return Limits::max();
    if (std::isnan(number)) return 0;
    return number > static_cast<From>(Limits::min()) ? static_cast<To>(number) : Limits::min();
  } else {
    return static_cast<To>(number);
  }
}

// Cuts to float32 and sets the last bit if anything was lost. Rounding that to a still narrower
// float gives what rounding the original would.
template <typename From>
float RoundToOdd(From number) {
  // A double lacks the low bits of a large integer, so they first become one sticky bit.
  if constexpr (std::is_integral_v<From> && sizeof(From) == 8) {
    constexpr From kLowBits = 0x7ff;
    if (std::abs(static_cast<double>(number)) >= 0x1p53 && (number & kLowBits) != 0) {
      number = (number & ~kLowBits) | (kLowBits + 1);
    }
  }

  const auto exact = static_cast<double>(number);
  const auto nearest = static_cast<float>(exact);
  if (nearest == exact || !std::isfinite(nearest)) return nearest;

  const uint32_t excess = std::abs(nearest) > std::abs(exact) ? 1 : 0;
  return std::bit_cast<float>((std::bit_cast<uint32_t>(nearest) - excess) | 1);
}

template <typename To>
To Saturate(int32_t number) {
  return std::clamp<int32_t>(number, std::numeric_limits<To>::min(),
                             std::numeric_limits<To>::max());
}

// Keeps the low bits of an integer, and extends the sign if there is one.
template <typename To, int kBits>
To Wrap(int64_t number) {
  return static_cast<To>(static_cast<To>(number << (8 - kBits)) >> (8 - kBits));
}

template <typename From, typename To, To (*kConvert)(From) = ConvertNumber<From, To>>
void ConvertAll(const void* from, void* to, size_t count) {
  mlas::ForManyElements(count, [=](size_t i) {
    static_cast<To*>(to)[i] = kConvert(static_cast<const From*>(from)[i]);
  });
}

template <typename From>
uint8_t IsNotZero(From number) {
  return number != 0;
}

// Vectors convert floats only to int32, and do not saturate. Most numbers need no more.
template <typename From, typename To>
void TruncateAll(const void* from, void* to, size_t count) {
  using Limits = std::numeric_limits<To>;
  constexpr auto kLow = static_cast<From>(std::max<int64_t>(Limits::min(), INT32_MIN) - 1);
  constexpr auto kHigh = static_cast<From>(std::min<uint64_t>(Limits::max(), INT32_MAX) + 1);
  const auto* numbers = static_cast<const From*>(from);

  bool all_fit = false;
  mlas::Vectorized([=, &all_fit] {
    std::conditional_t<sizeof(From) == 4, uint32_t, uint64_t> fitting = 0;
    mlas::ForEachElement<32>(
        count, [&](size_t i) { fitting += (numbers[i] > kLow) & (numbers[i] < kHigh); });
    all_fit = fitting == count;
  });
  if (all_fit) {
    return mlas::ForManyElements(count, [=](size_t i) {
      static_cast<To*>(to)[i] = static_cast<To>(static_cast<int32_t>(numbers[i]));
    });
  }

  for (size_t i = 0; i < count; ++i) static_cast<To*>(to)[i] = ConvertNumber<From, To>(numbers[i]);
}

template <typename From, typename To,
          void (*mlas::ConversionKernels::*kKernel)(const From*, To*, size_t)>
void ConvertInMlas(const void* from, void* to, size_t count) {
  (mlas::ActiveKernels().conversions->*kKernel)(static_cast<const From*>(from),
                                                static_cast<To*>(to), count);
}

template <typename T>
void CopyAll(const void* from, void* to, size_t count) {
  if (count > 0) std::memmove(to, from, count * sizeof(T));
}

template <typename Body>
Step DispatchNumber(ElementType type, const Body& body) {
  return Dispatch<float, double, int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t,
                  uint64_t>(type, body);
}

bool IsNarrowFloat(ElementType type) { return ArithmeticType(type) != type; }

// The step from any type that has a C++ number to `To`.
template <typename To>
Step StepTo(ElementType from) {
  if (from == kTypeOf<To>) return nullptr;
  if (BitsOf(from) < 8 || from == kBool) from = IsSigned(from) ? kInt8 : kUint8;
  return DispatchNumber(from, []<typename From>() -> Step { return ConvertAll<From, To>; });
}

// Between integers and bools. The sign of the result means nothing, since it wraps around.
Step IntegerStep(ElementType from, ElementType to) {
  if (BitsOf(from) < 8 || from == kBool) from = IsSigned(from) ? kInt8 : kUint8;
  return Dispatch<int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t>(
      from, [&]<typename From>() -> Step {
        using Bits = std::make_unsigned_t<From>;
        if (to == kBool) return ConvertAll<Bits, uint8_t, IsNotZero<Bits>>;
        if (SizeOf(to) == sizeof(From)) return CopyAll<Bits>;
        if (SizeOf(to) == 1) return ConvertAll<Bits, uint8_t>;
        if (SizeOf(to) == 2)
          return ConvertAll<std::conditional_t<sizeof(From) < 2, From, Bits>, uint16_t>;
        if (SizeOf(to) == 4)
          return ConvertAll<std::conditional_t<sizeof(From) < 4, From, Bits>, uint32_t>;
        return ConvertAll<From, uint64_t>;
      });
}

// The step from a float `From` to an integer or a bool.
template <typename From>
Step StepFrom(ElementType to) {
  if (to == kBool) return ConvertAll<From, uint8_t, IsNotZero<From>>;
  return Dispatch<int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t>(
      to, []<typename To>() -> Step { return TruncateAll<From, To>; });
}

Step Widen(ElementType from) {
  if (from == kFloat16)
    return ConvertInMlas<uint16_t, float, &mlas::ConversionKernels::from_float16>;
  if (from == kBfloat16)
    return ConvertInMlas<uint16_t, float, &mlas::ConversionKernels::from_bfloat16>;
  return SmallFloatDecoder(from);
}

Step Narrow(ElementType to, Narrowing narrowing) {
  if (to == kFloat16) return ConvertInMlas<float, uint16_t, &mlas::ConversionKernels::to_float16>;
  if (to == kBfloat16) return ConvertInMlas<float, uint16_t, &mlas::ConversionKernels::to_bfloat16>;
  return SmallFloatEncoder(to, narrowing);
}

Step RoundingToOdd(ElementType from) {
  if (SizeOf(from) < 4 || from == kFloat32) return StepTo<float>(from);
  return Dispatch<double, int32_t, uint32_t, int64_t, uint64_t>(
      from, []<typename From>() -> Step { return ConvertAll<From, float, RoundToOdd<From>>; });
}

// The step from int32 that finishes a conversion from float32.
Step Saturating(ElementType to) {
  if (to == kInt32) return nullptr;
  return Dispatch<int8_t, int16_t, uint16_t>(
      to, []<typename To>() -> Step { return ConvertAll<int32_t, To, Saturate<To>>; });
}

Step Wrapping(ElementType to) {
  if (to == kInt4) return ConvertAll<int64_t, int8_t, Wrap<int8_t, 4>>;
  if (to == kInt2) return ConvertAll<int64_t, int8_t, Wrap<int8_t, 2>>;
  if (to == kUint4) return ConvertAll<int64_t, uint8_t, Wrap<uint8_t, 4>>;
  return ConvertAll<int64_t, uint8_t, Wrap<uint8_t, 2>>;
}

}  // namespace

Converter::Converter(ElementType from, ElementType to, std::initializer_list<Step> steps)
    : from_size_(SizeOf(from)), to_size_(SizeOf(to)) {
  for (const Step step : steps) {
    if (step != nullptr) steps_[step_count_++] = step;
  }
}

void Converter::operator()(const void* from, void* to, size_t count) const {
  if (step_count_ == 1) return steps_[0](from, to, count);

  constexpr size_t kBlock = 512;
  alignas(64) std::byte between[2][kBlock * sizeof(int64_t)];
  for (size_t first = 0; first < count; first += kBlock) {
    const void* source = static_cast<const std::byte*>(from) + first * from_size_;
    for (int step = 0; step < step_count_; ++step) {
      const bool is_last = step + 1 == step_count_;
      void* target = is_last ? static_cast<std::byte*>(to) + first * to_size_ : between[step];
      steps_[step](source, target, std::min(kBlock, count - first));
      source = target;
    }
  }
}

Converter FindConverter(ElementType from, ElementType to, Narrowing narrowing) {
  if (from == to) {
    return {from, to, {DispatchWidth(from, []<typename T>() -> Step { return CopyAll<T>; })}};
  }
  for (const ElementType type : {from, to}) {
    if (!IsFloat(type) && !IsInteger(type) && type != kBool) {
      Fail("elements of type ", from, " cannot be converted to ", to);
    }
  }

  const Step widen = IsNarrowFloat(from) ? Widen(from) : nullptr;
  const ElementType wide = ArithmeticType(from);

  if (IsNarrowFloat(to)) return {from, to, {widen, RoundingToOdd(wide), Narrow(to, narrowing)}};
  if (BitsOf(to) < 8) return {from, to, {widen, StepTo<int64_t>(wide), Wrapping(to)}};
  if (to == kFloat32) return {from, to, {widen, StepTo<float>(wide)}};
  if (to == kFloat64) return {from, to, {widen, StepTo<double>(wide)}};
  if (wide == kFloat32 && to == kUint8) {
    return {from, to, {widen, ConvertInMlas<float, uint8_t, &mlas::ConversionKernels::to_uint8>}};
  }
  if (wide == kFloat32 && IsInteger(to) && (SizeOf(to) < 4 || to == kInt32)) {
    const Step truncate = ConvertInMlas<float, int32_t, &mlas::ConversionKernels::to_int32>;
    return {from, to, {widen, truncate, Saturating(to)}};
  }
  if (wide == kFloat32) return {from, to, {widen, StepFrom<float>(to)}};
  if (wide == kFloat64) return {from, to, {StepFrom<double>(to)}};
  return {from, to, {IntegerStep(from, to)}};
}

size_t PackedByteSize(ElementType type, size_t count) {
  const size_t bits = BitsOf(type);
  return count / 8 * bits + (count % 8 * bits + 7) / 8;
}

void UnpackElements(ElementType type, const void* packed, void* elements, size_t count) {
  const int bits = BitsOf(type);
  if (bits >= 8) return CopyAll<std::byte>(packed, elements, count * SizeOf(type));

  const auto* source = static_cast<const uint8_t*>(packed);
  auto* target = static_cast<uint8_t*>(elements);
  const uint8_t sign = IsInteger(type) && IsSigned(type) ? 1 << (bits - 1) : 0;
  const auto extend = [=](uint8_t code) -> uint8_t { return (code ^ sign) - sign; };

  // Four bits are the common case, of whole models' weights.
  const size_t pairs = bits == 4 ? count / 2 : 0;
  mlas::ForEachElement(pairs, [=](size_t i) {
    const uint8_t pair = source[i];
    target[2 * i] = extend(pair & 0x0F);
    target[2 * i + 1] = extend(pair >> 4);
  });

  source += pairs;
  uint32_t window = 0;
  int filled = 0;
  for (size_t i = 2 * pairs; i < count; ++i) {
    if (filled < bits) {
      window |= uint32_t{*source++} << filled;
      filled += 8;
    }
    target[i] = extend(window & ((1U << bits) - 1));
    window >>= bits;
    filled -= bits;
  }
}

void PackElements(ElementType type, const void* elements, void* packed, size_t count) {
  const int bits = BitsOf(type);
  if (bits >= 8) return CopyAll<std::byte>(elements, packed, count * SizeOf(type));

  auto* target = static_cast<uint8_t*>(packed);
  uint32_t window = 0;
  int filled = 0;
  for (size_t i = 0; i < count; ++i) {
    window |= (static_cast<const uint8_t*>(elements)[i] & ((1U << bits) - 1)) << filled;
    filled += bits;
    if (filled >= 8) {
      *target++ = static_cast<uint8_t>(window);
      window >>= 8;
      filled -= 8;
    }
  }
  if (filled > 0) *target = static_cast<uint8_t>(window);
}

}  // namespace ortolan
