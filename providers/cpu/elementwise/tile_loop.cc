#include "cpu/elementwise/tile_loop.h"

#include "base/error.h"
#include "cpu/elementwise/activation.h"

namespace ortolan::cpu {
namespace {

using mlas::BinaryKind;

template <typename T>
TileLoop RingLoop(BinaryKind kind) {
  using W = Wrapping<T>;
  if (kind == BinaryKind::kAdd) return LoopOf<2>([](T a, T b) -> T { return W{a} + W{b}; });
  if (kind == BinaryKind::kSubtract) return LoopOf<2>([](T a, T b) -> T { return W{a} - W{b}; });
  return LoopOf<2>([](T a, T b) -> T { return W{a} * W{b}; });
}

template <typename T>
T Divide(T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    if (b == 0) FailOnDivisionByZero();

    // The lowest number over -1 would trap.
    if (std::is_signed_v<T> && b == static_cast<T>(-1)) return -static_cast<Wrapping<T>>(a);
  }
  return a / b;
}

template <typename T>
TileLoop OrderedLoop(BinaryKind kind) {
  if (kind == BinaryKind::kDivide) return LoopOf<2>([](T a, T b) -> T { return Divide(a, b); });
  if (kind == BinaryKind::kMin) return LoopOf<2>([](T a, T b) -> T { return MinOrNan(a, b); });
  if (kind == BinaryKind::kMax) return LoopOf<2>([](T a, T b) -> T { return MaxOrNan(a, b); });
  return LoopOf<2>([](T a, T b) -> T {
    return a > 0 ? a : static_cast<Wrapping<T>>(a) * static_cast<Wrapping<T>>(b);
  });
}

}  // namespace

TileLoop UnaryLoop(const mlas::Activation& function, ElementType type) {
  if (type == ElementType::kFloat64) {
    return LoopOf<1>([function](double x) { return Activate(function, x); });
  }
  if (type != ElementType::kFloat32) FailOnElementType(type);

  const auto body = [function](const mlas::TileInput* inputs, void* output, auto... sizes) {
    mlas::ActiveKernels().elementwise->unary(function, inputs, static_cast<float*>(output),
                                             sizes...);
  };
  return {body, true};
}

TileLoop StandardizeLoop(ElementType type) {
  if (type == ElementType::kFloat64) {
    return LoopOf<4>([](double x, double mean, double scale, double shift) {
      return (x - mean) * scale + shift;
    });
  }

  const auto body = [](const mlas::TileInput* inputs, void* output, auto... sizes) {
    mlas::ActiveKernels().elementwise->standardize(inputs, static_cast<float*>(output), sizes...);
  };
  return {body, true};
}

TileLoop BinaryLoop(BinaryKind kind, ElementType type) {
  if (type == ElementType::kFloat32) {
    const auto body = [kind](const mlas::TileInput* inputs, void* output, auto... sizes) {
      mlas::ActiveKernels().elementwise->binary(kind, inputs, static_cast<float*>(output),
                                                sizes...);
    };
    return {body, true};
  }

  const bool ignores_sign =
      kind == BinaryKind::kAdd || kind == BinaryKind::kSubtract || kind == BinaryKind::kMultiply;
  if (type == ElementType::kFloat64) {
    return ignores_sign ? RingLoop<double>(kind) : OrderedLoop<double>(kind);
  }
  if (ignores_sign && IsInteger(type)) {
    return DispatchBits(type, [&]<typename T>() { return RingLoop<T>(kind); });
  }
  return DispatchInteger(type, [&]<typename T>() { return OrderedLoop<T>(kind); });
}

void FailOnDivisionByZero() { Fail("an integer is divided by zero"); }

}  // namespace ortolan::cpu
