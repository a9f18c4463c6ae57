#include "mlas/vector/elementwise.h"

#include "mlas/kernels/common/activation.h"
#include "mlas/kernels/common/map.h"
#include "mlas/kernels/common/math.h"
#include "mlas/kernels/common/trigonometry.h"

#if defined(MLAS_FLUSHES_SUBNORMALS)
namespace ortolan::mlas::portable {
extern const ElementwiseKernels kElementwiseKernels;
}
#endif

namespace ortolan::mlas::MLAS_ISA {
namespace {

MLAS_INLINE Floats Floor(Floats x) {
  const Floats nearest = RoundToEven(x);
  return nearest > x ? nearest - 1.0F : nearest;
}

MLAS_INLINE Floats LeakyRelu(Floats x, Floats slope) { return x < 0.0F ? x * slope : x; }

MLAS_INLINE Floats HardSigmoid(Floats x, Floats alpha, Floats beta) {
  return Clamp(MultiplyAdd(x, alpha, beta), Floats{}, Broadcast(1));
}

MLAS_INLINE Floats Elu(Floats x, Floats alpha) {
  return x < 0.0F ? alpha * Expm1OfBounded(Clamp(x, Broadcast(-88.0F), Floats{})) : x;
}

void MapUnary(const Activation& function, const TileInput* input, const TileOutput& output) {
  const Floats alpha = Broadcast(function.alpha);
  const Floats beta = Broadcast(function.beta);
  const auto common = [&](auto body) { Map<1, 4>(input, output, body); };
  const auto rare = [&](auto body) { Map<1, 1>(input, output, body); };

  using enum ActivationKind;
  // clang-format off
  switch (function.kind) {
    case kNone:        return rare([](Floats x) { return x; });
    case kClamp:       return common([=](Floats x) { return Clamp(x, alpha, beta); });
    case kLeakyRelu:   return common([=](Floats x) { return LeakyRelu(x, alpha); });
    case kSigmoid:     return common([](Floats x) { return Sigmoid(x); });
    case kTanh:        return common([](Floats x) { return Tanh(x); });
    case kHardSigmoid: return common([=](Floats x) { return HardSigmoid(x, alpha, beta); });
    case kHardSwish:   return common([=](Floats x) { return x * HardSigmoid(x, alpha, beta); });
    case kSwish:       return common([=](Floats x) { return OverOnePlusExp(x, x * -alpha); });
    case kGelu:        return common([](Floats x) { return Gelu(x); });
    case kFastGelu:    return common([](Floats x) { return FastGelu(x); });
    case kMish:        return common([](Floats x) { return Mish(x); });
    case kElu:         return rare([=](Floats x) { return beta * Elu(x, alpha); });
    case kSoftplus:    return rare([](Floats x) { return Softplus(x); });
    case kSoftsign:    return rare([](Floats x) { return x / (1.0F + Abs(x)); });
    case kAbs:         return common([](Floats x) { return Abs(x); });
    case kNegate:      return common([](Floats x) { return -x; });
    case kReciprocal:  return rare([](Floats x) { return 1.0F / x; });
    case kSqrt:        return rare([](Floats x) { return Sqrt(x); });
    case kFloor:       return rare([](Floats x) { return Floor(x); });
    case kCeil:        return rare([](Floats x) { return -Floor(-x); });
    case kRound:       return rare([](Floats x) { return RoundToEven(x); });
    case kExp:         return common([](Floats x) { return Exp(x); });
    case kExpm1:       return rare([](Floats x) { return Expm1(x); });
    case kLog:         return rare([](Floats x) { return Log(x); });
    case kLog1p:       return rare([](Floats x) { return Log1p(x); });
    case kErf:         return rare([](Floats x) { return Erf(x); });
    case kSin:         return rare([](Floats x) { return Sine<0>(x); });
    case kCos:         return rare([](Floats x) { return Sine<1>(x); });
    case kTan:         return rare([](Floats x) { return Sine<0>(x) / Sine<1>(x); });
    case kAsin:        return rare([](Floats x) { return Asin(x); });
    case kAcos:        return rare([](Floats x) { return Acos(x); });
    case kAtan:        return rare([](Floats x) { return Atan(x); });
    case kSinh:        return rare([](Floats x) { return Sinh(x); });
    case kCosh:        return rare([](Floats x) { return Cosh(x); });
    case kAsinh:       return rare([](Floats x) { return Asinh(x); });
    case kAcosh:       return rare([](Floats x) { return Acosh(x); });
    case kAtanh:       return rare([](Floats x) { return Atanh(x); });
  }
  // clang-format on
}

void Unary(const Activation& function, const TileInput* inputs, float* output, size_t rows,
           size_t columns) {
#if defined(MLAS_FLUSHES_SUBNORMALS)
  // Only these are allowed an absolute error that hides subnormal numbers.
  using enum ActivationKind;
  const ActivationKind kind = function.kind;
  if (kind != kSigmoid && kind != kSwish && kind != kGelu && kind != kFastGelu && kind != kMish) {
    return portable::kElementwiseKernels.unary(function, inputs, output, rows, columns);
  }
#endif
  MapUnary(function, inputs, {output, columns, rows, columns});
}

void Binary(BinaryKind kind, const TileInput* inputs, float* output, size_t rows, size_t columns) {
  const auto map = [&](auto body) { Map<2, 4>(inputs, {output, columns, rows, columns}, body); };

  using enum BinaryKind;
  // clang-format off
  switch (kind) {
    case kAdd:       return map([](Floats a, Floats b) { return a + b; });
    case kSubtract:  return map([](Floats a, Floats b) { return a - b; });
    case kMultiply:  return map([](Floats a, Floats b) { return a * b; });
    case kDivide:    return map([](Floats a, Floats b) { return a / b; });
    case kMin:       return map([](Floats a, Floats b) { return MinOrNan(a, b); });
    case kMax:       return map([](Floats a, Floats b) { return MaxOrNan(a, b); });
    case kLeakyRelu: return map([](Floats a, Floats b) { return LeakyRelu(a, b); });
  }
  // clang-format on
}

void ScaleAndShift(float low, float high, const TileInput* inputs, float* output, size_t rows,
                   size_t columns) {
  Map<3, 4>(inputs, {output, columns, rows, columns}, [=](Floats x, Floats scale, Floats shift) {
    return Clamp(MultiplyAdd(x, scale, shift), Broadcast(low), Broadcast(high));
  });
}

void Standardize(const TileInput* inputs, float* output, size_t rows, size_t columns) {
  Map<4, 4>(inputs, {output, columns, rows, columns},
            [](Floats x, Floats mean, Floats scale, Floats shift) {
              return MultiplyAdd(x - mean, scale, shift);
            });
}

}  // namespace

void ApplyActivation(const Activation& activation, float* data, size_t rows, size_t columns,
                     size_t stride) {
  if (activation.kind == ActivationKind::kNone) return;

  const TileInput input = {data, static_cast<ptrdiff_t>(stride), 1};
  const bool is_packed = stride == columns;
  MapUnary(activation, &input,
           {data, stride, is_packed ? 1 : rows, is_packed ? rows * columns : columns});
}

constinit const ElementwiseKernels kElementwiseKernels = {
    .unary = Unary,
    .binary = Binary,
    .multiply_add = ScaleAndShift,
    .standardize = Standardize,
};

}  // namespace ortolan::mlas::MLAS_ISA
