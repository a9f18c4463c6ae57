// Elementary functions on vectors. All of them pass on NaN, take infinities, and keep their
// relative accuracy near zero. The polynomials are minimax fits on the ranges that are named.

#pragma once

#include <cstdint>
#include <utility>

#include "mlas/kernels/common/vector.h"

namespace ortolan::mlas::MLAS_ISA {

inline constexpr float kInfinity = __builtin_inff();
inline constexpr float kLog2OfE = 1.44269504F;
inline constexpr float kLogOf2 = 0.693147181F;

MLAS_INLINE Floats Abs(Floats x) { return Floats(Ints(x) & INT32_MAX); }

// For a `magnitude` that is not negative.
MLAS_INLINE Floats WithSignOf(Floats sign, Floats magnitude) {
  return Floats(Ints(magnitude) | (Ints(sign) & INT32_MIN));
}

// Unlike Min and Max, these give NaN when either operand is.
// NOLINTBEGIN(misc-redundant-expression)
MLAS_INLINE Floats MinOrNan(Floats a, Floats b) { return a != a ? a : Min(a, b); }
MLAS_INLINE Floats MaxOrNan(Floats a, Floats b) { return a != a ? a : Max(a, b); }
// NOLINTEND(misc-redundant-expression)

template <size_t kDistance, size_t... kLane>
MLAS_INLINE Floats SwapLanes(Floats x, std::index_sequence<kLane...> /*lanes*/) {
  return __builtin_shufflevector(x, x, (kLane ^ kDistance)...);
}

// Combines all lanes of x, and gives the result in every lane.
template <size_t kDistance = kLanes / 2, typename Combine>
MLAS_INLINE Floats FoldLanes(Floats x, Combine combine) {
  x = combine(x, SwapLanes<kDistance>(x, std::make_index_sequence<kLanes>()));
  if constexpr (kDistance > 1) x = FoldLanes<kDistance / 2>(x, combine);
  return x;
}

MLAS_INLINE Floats SumOfLanes(Floats x) {
  return FoldLanes(x, [](Floats a, Floats b) { return a + b; });
}

MLAS_INLINE Floats MaxOfLanes(Floats x) {
  return FoldLanes(x, [](Floats a, Floats b) { return Max(a, b); });
}

// The first `count` lanes of x, and `filler` in the others.
MLAS_INLINE Floats KeepFirst(Floats x, size_t count, Floats filler) {
  Ints lanes;
  MLAS_UNROLL for (size_t lane = 0; lane < kLanes; ++lane) lanes[lane] = static_cast<int>(lane);
  return lanes < static_cast<int32_t>(count) ? x : filler;
}

// The coefficients run from the highest power down to the constant.
template <typename... Coefficients>
MLAS_INLINE Floats Polynomial(Floats x, float highest, Coefficients... others) {
  Floats sum = Broadcast(highest);
  ((sum = MultiplyAdd(sum, x, Broadcast(others))), ...);
  return sum;
}

// Adding this rounds a float to a whole number n, and leaves n + 127 in the lowest bits.
inline constexpr float kExponentShifter = 0x1.8p23F + 127;

// 2^n from such a sum. It is 0 for n = -127, and infinity for n = 128.
MLAS_INLINE Floats PowerOfTwo(Floats shifted) {
  using Bits [[gnu::vector_size(sizeof(Floats))]] = uint32_t;
  return Floats(Bits(shifted) << 23);
}

// exp(x) = power * exp(rest), where |rest| <= log(2) / 2.
struct SplitExponent {
  MLAS_INLINE explicit SplitExponent(Floats x) {
    const Floats shifted = MultiplyAdd(x, Broadcast(kLog2OfE), Broadcast(kExponentShifter));
    power = PowerOfTwo(shifted);
    rest = MultiplyAdd(shifted - kExponentShifter, Broadcast(-kLogOf2), x);
  }

  // (exp(rest) - 1) / rest, to 5e-7.
  MLAS_INLINE Floats Slope() const {
    return Polynomial(rest, 0.00833808038F, 0.0418729759F, 0.166668316F, 0.499994003F, 1.0F);
  }

  Floats power;
  Floats rest;
};

// exp(x) for x <= 89, as in a softmax. Results below 1e-38 become 0, and those above 2e38 infinity.
MLAS_INLINE Floats ExpOfBounded(Floats x) {
  const SplitExponent split(Max(Broadcast(-88.0F), x));
  return MultiplyAdd(split.Slope(), split.rest, Broadcast(1)) * split.power;
}

// exp(x) - 1 for -88 <= x <= 88.
MLAS_INLINE Floats Expm1OfBounded(Floats x) {
  const SplitExponent split(x);
  return MultiplyAdd(split.Slope() * split.rest, split.power, split.power - 1.0F);
}

// Accurate to the last bit or two over the whole range, subnormal results included.
MLAS_INLINE Floats Exp(Floats x) {
  x = Clamp(x, Broadcast(-105.0F), Broadcast(89.0F));
  const Floats n = RoundToEven(x * kLog2OfE);

  // The first part of log(2) is so short that its product with n is exact.
  const Floats rest =
      MultiplyAdd(n, Broadcast(2.12194440e-4F), MultiplyAdd(n, Broadcast(-0.693359375F), x));
  const Floats growth = Polynomial(rest, 0.00138825099F, 0.00836658034F, 0.0416672018F,
                                   0.166665432F, 0.499999981F, 1.0F, 1.0F);

#if defined(__AVX512F__)
  return _mm512_scalef_ps(growth, n);
#else
  // 2^n itself may be beyond float32.
  const Floats half = RoundToEven(n * 0.5F);
  return growth * PowerOfTwo(half + kExponentShifter) * PowerOfTwo(n - half + kExponentShifter);
#endif
}

MLAS_INLINE Floats Expm1(Floats x) {
  const Floats small = Expm1OfBounded(Clamp(x, Broadcast(-88.0F), Broadcast(1)));
  return x > 1.0F ? Exp(x) - 1.0F : x == 0.0F ? x : small;
}

MLAS_INLINE Floats Log(Floats x) {
  constexpr int32_t kTwoThirds = 0x3F2AAAAB;

  // x = 2^n * (1 + rest), where |rest| <= 1/3.
  const Ints is_subnormal = x < 0x1p-126F;
  const Ints bits = Ints(is_subnormal ? x * 0x1p23F : x) & INT32_MAX;
  const Ints exponent = (bits - kTwoThirds) >> 23;
  const Floats rest = Floats(((bits - kTwoThirds) & 0x7FFFFF) + kTwoThirds) - 1.0F;
  const Floats n = __builtin_convertvector(exponent - (is_subnormal & 23), Floats);

  const Floats curve = Polynomial(rest, 0.140263512F, -0.153885408F, 0.139958085F, -0.164159606F,
                                  0.200111686F, -0.250078189F, 0.333331981F, -0.499999361F);
  Floats result = MultiplyAdd(n, Broadcast(kLogOf2), MultiplyAdd(curve * rest, rest, rest));

  result = x == kInfinity ? x : result;
  result = x == 0.0F ? Broadcast(-kInfinity) : result;
  return x >= 0.0F ? result : Broadcast(__builtin_nanf(""));
}

MLAS_INLINE Floats Log1p(Floats x) {
  // What rounding the sum loses comes back through the derivative.
  const Floats sum = 1.0F + x;
  const Floats lost = x - (sum - 1.0F);
  const Floats result = Log(sum) + (Abs(lost) > 0.0F ? lost / sum : Floats{});
  return x == 0.0F ? x : result;
}

// numerator / (1 + exp(x))
MLAS_INLINE Floats OverOnePlusExp(Floats numerator, Floats x) {
  return numerator / (1.0F + ExpOfBounded(Min(Broadcast(89.0F), x)));
}

MLAS_INLINE Floats Sigmoid(Floats x) { return OverOnePlusExp(Broadcast(1), -x); }

MLAS_INLINE Floats Tanh(Floats x) {
  const Floats growth = Expm1OfBounded(Min(Broadcast(20.0F), Abs(x + x)));
  return WithSignOf(x, growth / (growth + 2.0F));
}

// 2^x for -127 <= x <= 0, to 2e-7.
MLAS_INLINE Floats Exp2OfBounded(Floats x) {
  const Floats shifted = x + kExponentShifter;
  const Floats rest = x - (shifted - kExponentShifter);
  return PowerOfTwo(shifted) * Polynomial(rest, 0.00132647269F, 0.00967151266F, 0.0555073374F,
                                          0.240222421F, 0.693146978F, 1.0F);
}

MLAS_INLINE Floats Erf(Floats x) {
  const Floats near = x * Polynomial(x * x, -0.0005631422F, 0.00491755137F, -0.0267113113F,
                                     0.112801801F, -0.376123262F, 1.12837912F);

  // From 1 on, erf(x) = 1 - 2^P(z), with P fitted on 0 <= z = x * sqrt(2) <= 5.6.
  const Floats z = Min(Broadcast(5.6F), Abs(x) * 1.41421356F);
  const Floats exponent = Polynomial(z, 1.26505582e-07F, -3.21271857e-06F, 3.20804275e-05F,
                                     -0.000130809182F, -0.000297408083F, 0.00729209135F,
                                     -0.0526594355F, -0.459154694F, -1.15111152F, 1.24e-07F);
  return Abs(x) >= 1.0F ? WithSignOf(x, 1.0F - Exp2OfBounded(exponent)) : near;
}

// Gelu(x) = max(x, 0) - |x| * Q(|x|), where Q is the tail of the normal distribution. The base-2
// logarithm of Q is fitted on [0, 5.6], and keeps falling from there to the limit, where Q is 0.
MLAS_INLINE Floats Gelu(Floats x) {
  const Floats distance = Min(Broadcast(13.24F), Abs(x));
  const Floats exponent =
      Polynomial(distance, -1.05187258e-06F, 4.75483142e-05F, -0.000833792157F, 0.00818854868F,
                 -0.0534440992F, -0.458836847F, -1.15115719F, -0.999998879F);

  // Minus infinity gives NaN, as it does in the formula.
  return MultiplyAdd(Min(x, -distance), Exp2OfBounded(exponent), Max(Floats{}, x));
}

// (1 + tanh(u)) / 2 is Sigmoid(2 * u).
MLAS_INLINE Floats FastGelu(Floats x) {
  constexpr float kFactor = -2 * 0.797884561F;
  return OverOnePlusExp(x, x * Polynomial(x * x, kFactor * 0.044715F, kFactor));
}

MLAS_INLINE Floats Softplus(Floats x) { return Max(Floats{}, x) + Log1p(ExpOfBounded(-Abs(x))); }

// With e = exp(x), tanh(log(1 + e)) is n / (n + 2) for n = e * (e + 2).
MLAS_INLINE Floats Mish(Floats x) {
  const Floats e = ExpOfBounded(Min(Broadcast(20.0F), x));
  const Floats n = e * (e + 2.0F);
  return x * (n / (n + 2.0F));
}

}  // namespace ortolan::mlas::MLAS_ISA
