// Trigonometric and hyperbolic functions on vectors, with the promises of
// mlas/kernels/common/math.h.

#pragma once

#include "mlas/kernels/common/math.h"

namespace ortolan::mlas::MLAS_ISA {

// sin(x + quarter_turns * pi / 2), for 0 or 1 quarter turns.
template <int kQuarterTurns>
MLAS_INLINE Floats Sine(Floats x) {
  // Up to here, the products with the first three parts of pi are exact.
  constexpr float kLargestReduced = 30000;
  constexpr float kPartsOfPi[] = {3.140625F, 0x1.fbp-11F, 0x1.51p-21F, 1.21542013e-10F};
  constexpr float kPhase = 0.5F * kQuarterTurns;

  const Floats shifted = MultiplyAdd(x, Broadcast(0.318309886F), Broadcast(kPhase)) + 0x1.8p23F;
  const Floats half_turns = shifted - 0x1.8p23F - kPhase;
  Floats rest = x;
  MLAS_UNROLL for (const float part : kPartsOfPi) {
    rest = MultiplyAdd(half_turns, Broadcast(-part), rest);
  }

  Floats result = rest * Polynomial(rest * rest, 2.60605977e-06F, -0.000198099103F, 0.00833307329F,
                                    -0.1666666F, 1.0F);
  result = Clamp((Ints(shifted) & 1) != 0 ? -result : result, Broadcast(-1), Broadcast(1));

  if (SumOfLanes(Abs(x) > kLargestReduced ? Broadcast(1) : Floats{})[0] == 0) return result;
  for (size_t lane = 0; lane < kLanes; ++lane) {
    if (__builtin_fabsf(x[lane]) <= kLargestReduced) continue;
    result[lane] = kQuarterTurns == 0 ? __builtin_sinf(x[lane]) : __builtin_cosf(x[lane]);
  }
  return result;
}

MLAS_INLINE Floats Atan(Floats x) {
  // The fit is on [0, 1]. Above that, atan(x) = pi / 2 - atan(1 / x).
  const Floats magnitude = Abs(x);
  const Floats small = magnitude > 1.0F ? 1.0F / magnitude : magnitude;
  const Floats angle = small * Polynomial(small * small, 0.00297458655F, -0.0165811688F,
                                          0.0435535151F, -0.0758057612F, 0.106789394F,
                                          -0.142142089F, 0.199941372F, -0.33333167F, 1.0F);
  return WithSignOf(x, magnitude > 1.0F ? 1.57079633F - angle : angle);
}

MLAS_INLINE Floats Asin(Floats x) { return Atan(x / Sqrt((1.0F - x) * (1.0F + x))); }

MLAS_INLINE Floats Acos(Floats x) { return 2.0F * Atan(Sqrt((1.0F - x) / (1.0F + x))); }

// exp(|x|) / 2, which is finite a little longer than exp(|x|).
MLAS_INLINE Floats HalfExpOfMagnitude(Floats x) {
  const Floats root = Exp(0.5F * Abs(x));
  return 0.5F * root * root;
}

MLAS_INLINE Floats Cosh(Floats x) {
  const Floats half = HalfExpOfMagnitude(x);
  return half + 0.25F / half;
}

MLAS_INLINE Floats Sinh(Floats x) {
  const Floats half = HalfExpOfMagnitude(x);
  const Floats growth = Expm1OfBounded(Min(Broadcast(1), Abs(x)));
  const Floats near = 0.5F * (growth + growth / (growth + 1.0F));
  return WithSignOf(x, Abs(x) > 1.0F ? half - 0.25F / half : near);
}

// log(1 + excess), where that is log(2 * x) if x is so large that `excess` may have overflowed.
MLAS_INLINE Floats LogOfArea(Floats x, Floats excess) {
  const Ints is_huge = x > 1e9F;
  return Log1p(is_huge ? x : excess) + (is_huge ? Broadcast(kLogOf2) : Floats{});
}

MLAS_INLINE Floats Asinh(Floats x) {
  const Floats excess = Abs(x) + x * x / (1.0F + Sqrt(MultiplyAdd(x, x, Broadcast(1))));
  return WithSignOf(x, LogOfArea(Abs(x), excess));
}

MLAS_INLINE Floats Acosh(Floats x) {
  const Floats root = Sqrt(x - 1.0F);
  return LogOfArea(x, root * (root + Sqrt(x + 1.0F)));
}

MLAS_INLINE Floats Atanh(Floats x) {
  return WithSignOf(x, 0.5F * Log1p(2.0F * (Abs(x) / (1.0F - Abs(x)))));
}

}  // namespace ortolan::mlas::MLAS_ISA
