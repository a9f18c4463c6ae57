// Winograd's transforms along one axis: F(m, 3) makes m outputs of three taps from m + 2 products.

#pragma once

#include "mlas/kernels/common/vector.h"

namespace ortolan::mlas::MLAS_ISA {

// x + factor * y
MLAS_INLINE Floats Plus(Floats x, float factor, Floats y) {
  return MultiplyAdd(Broadcast(factor), y, x);
}

// An axis that is left as it is.
struct OneOutput {
  static constexpr size_t kOutputs = 1;
  static constexpr size_t kPoints = 1;

  MLAS_INLINE static void Filter(const Floats (&g)[1], Floats (&u)[1]) { u[0] = g[0]; }
  static constexpr auto Input = Filter;
  static constexpr auto Output = Filter;
};

// F(2, 3), interpolating at 0, 1, -1 and infinity.
struct TwoOutputs {
  static constexpr size_t kOutputs = 2;
  static constexpr size_t kPoints = 4;

  MLAS_INLINE static void Filter(const Floats (&g)[3], Floats (&u)[kPoints]) {
    u[0] = g[0];
    u[1] = (g[0] + g[2] + g[1]) * 0.5F;
    u[2] = (g[0] + g[2] - g[1]) * 0.5F;
    u[3] = g[2];
  }

  // The middle tap is this many times u[1] - u[2].
  static constexpr float kMiddleTap = 1;

  MLAS_INLINE static void Input(const Floats (&d)[kPoints], Floats (&v)[kPoints]) {
    v[0] = d[0] - d[2];
    v[1] = d[2] + d[1];
    v[2] = d[2] - d[1];
    v[3] = d[3] - d[1];
  }

  MLAS_INLINE static void Output(const Floats (&m)[kPoints], Floats (&y)[kOutputs]) {
    y[0] = m[0] + m[1] + m[2];
    y[1] = m[1] - m[2] + m[3];
  }
};

// F(4, 3), interpolating at 0, a, -a, b, -b and infinity. With a = sqrt(2) and b = 1 / a the
// rounding error is a third of what the usual 1 and 2 give.
struct FourOutputs {
  static constexpr size_t kOutputs = 4;
  static constexpr size_t kPoints = 6;
  static constexpr float kA = 1.41421356237F;
  static constexpr float kB = kA / 2;

  // The filter's polynomial at each point, over the product of that point's distances to the
  // others.
  MLAS_INLINE static void Filter(const Floats (&g)[3], Floats (&u)[kPoints]) {
    const Floats even_a = Plus(g[0], 2, g[2]) * (1.0F / 6);
    const Floats even_b = Plus(g[0], 0.5F, g[2]) * (-2.0F / 3);
    u[0] = g[0];
    u[1] = Plus(even_a, kA / 6, g[1]);
    u[2] = Plus(even_a, -kA / 6, g[1]);
    u[3] = Plus(even_b, -kA / 3, g[1]);
    u[4] = Plus(even_b, kA / 3, g[1]);
    u[5] = g[2];
  }

  static constexpr float kMiddleTap = 3 / kA;

  // The coefficients of x (x^2 - 2) (x^2 - 1/2), without the factor that vanishes at each point.
  MLAS_INLINE static void Input(const Floats (&d)[kPoints], Floats (&v)[kPoints]) {
    const Floats even_a = Plus(d[4], -0.5F, d[2]);
    const Floats odd_a = Plus(d[3], -0.5F, d[1]);
    const Floats even_b = Plus(d[4], -2, d[2]);
    const Floats odd_b = Plus(d[3], -2, d[1]);
    v[0] = Plus(d[0] + d[4], -2.5F, d[2]);
    v[1] = Plus(even_a, kA, odd_a);
    v[2] = Plus(even_a, -kA, odd_a);
    v[3] = Plus(even_b, kB, odd_b);
    v[4] = Plus(even_b, -kB, odd_b);
    v[5] = Plus(d[1] + d[5], -2.5F, d[3]);
  }

  // Output i weighs each point by its i-th power.
  MLAS_INLINE static void Output(const Floats (&m)[kPoints], Floats (&y)[kOutputs]) {
    const Floats even_a = m[1] + m[2];
    const Floats odd_a = m[1] - m[2];
    const Floats even_b = m[3] + m[4];
    const Floats odd_b = m[3] - m[4];
    y[0] = m[0] + even_a + even_b;
    y[1] = Plus(odd_a * kA, kB, odd_b);
    y[2] = Plus(even_a + even_a, 0.5F, even_b);
    y[3] = Plus(Plus(m[5], 2 * kA, odd_a), kB / 2, odd_b);
  }
};

template <typename Form>
inline constexpr size_t kTapsOf = Form::kPoints + 1 - Form::kOutputs;

}  // namespace ortolan::mlas::MLAS_ISA
