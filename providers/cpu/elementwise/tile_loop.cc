#include "cpu/elementwise/tile_loop.h"

#include <bit>
#include <cmath>
#include <cstring>
#include <numbers>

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

// No vector unit divides integers, but the quotient of two that int32 holds is exact in a float64.
template <typename T>
void DivideAsFloats(const mlas::TileInput* inputs, void* output, size_t /*rows*/, size_t count) {
  const auto* a = static_cast<const T*>(inputs[0].data);
  const auto* b = static_cast<const T*>(inputs[1].data);
  mlas::Vectorized([=] {
    int32_t zeros = 0;
    mlas::ForEachElement<32>(count, [&](size_t i) { zeros |= b[i] == 0; });
    if (zeros != 0) FailOnDivisionByZero();

    // Only the lowest number over -1 leaves the range, and that wraps around.
    mlas::ForEachElement<32>(count, [=](size_t i) {
      const double quotient = static_cast<double>(a[i]) / b[i];
      static_cast<T*>(output)[i] = static_cast<int32_t>(quotient < 0x1p31 ? quotient : -0x1p31);
    });
  });
}

// Without a call or a branch, so that it vectorizes.
[[gnu::always_inline]] inline double TanhOf(double x) {
  constexpr double kRounder = 0x1.8p52;
  constexpr double kLogOf2[] = {0x1.62e42fee00000p-1, 0x1.a39ef35793c76p-33};
  constexpr double kSaturated = 40;

  // exp(2 |x|) = 2^n * (1 + growth), by the series of what is left after n halvings.
  const double twice = 2 * std::abs(x) > kSaturated ? kSaturated : 2 * std::abs(x);
  const double shifted = twice * std::numbers::log2e + kRounder;
  const double rest = twice - (shifted - kRounder) * kLogOf2[0] - (shifted - kRounder) * kLogOf2[1];
  double growth = 0;
#pragma GCC unroll 16
  for (int term = 13; term > 0; --term) growth = (growth + 1) * (rest * (1.0 / term));

  const auto power = std::bit_cast<double>((std::bit_cast<uint64_t>(shifted) + 1023) << 52);
  const double excess = power * growth + (power - 1);
  return std::copysign(excess / (excess + 2), x);
}

// The functions that vectorize get a loop of their own.
TileLoop Float64Loop(const mlas::Activation& function) {
  using enum mlas::ActivationKind;
  const double low = function.alpha;
  const double high = function.beta;

  // clang-format off
  switch (function.kind) {
    case kClamp:      return LoopOf<1>([=](double x) { return std::min(std::max(x, low), high); });
    case kAbs:        return LoopOf<1>([](double x) { return std::abs(x); });
    case kNegate:     return LoopOf<1>([](double x) { return -x; });
    case kReciprocal: return LoopOf<1>([](double x) { return 1 / x; });
    case kSqrt:       return LoopOf<1>([](double x) { return std::sqrt(x); });
    case kFloor:      return LoopOf<1>([](double x) { return std::floor(x); });
    case kCeil:       return LoopOf<1>([](double x) { return std::ceil(x); });
    case kRound:      return LoopOf<1>([](double x) { return std::nearbyint(x); });
    case kTanh:       return LoopOf<1>([](double x) { return TanhOf(x); });
    default:          return LoopOf<1>([function](double x) { return Activate(function, x); });
  }
  // clang-format on
}

template <typename T>
TileLoop OrderedLoop(BinaryKind kind) {
  if constexpr (std::is_same_v<T, int32_t> || sizeof(T) < 4) {
    if (kind == BinaryKind::kDivide) {
      return {[](auto... tile) { DivideAsFloats<T>(tile...); }, TileLoop::kNoStrides};
    }
  } else {
    if (kind == BinaryKind::kDivide) return LoopOf<2>([](T a, T b) -> T { return Divide(a, b); });
  }
  if (kind == BinaryKind::kMin) return LoopOf<2>([](T a, T b) -> T { return MinOrNan(a, b); });
  if (kind == BinaryKind::kMax) return LoopOf<2>([](T a, T b) -> T { return MaxOrNan(a, b); });
  return LoopOf<2>([](T a, T b) -> T {
    return a > 0 ? a : static_cast<Wrapping<T>>(a) * static_cast<Wrapping<T>>(b);
  });
}

constexpr size_t kWidestElement = 16;

const void* Repeated(const void* element, size_t size, std::byte* block) {
  const auto fill = [&]<size_t kSize>() {
    std::array<std::byte, kSize> bytes;
    std::memcpy(bytes.data(), element, kSize);
    mlas::ForEachElement(TileRow::kBlock,
                         [=](size_t i) { std::memcpy(block + i * kSize, bytes.data(), kSize); });
    return block;
  };
  if (size == 1) return fill.operator()<1>();
  if (size == 2) return fill.operator()<2>();
  if (size == 4) return fill.operator()<4>();
  return size == 8 ? fill.operator()<8>() : fill.operator()<kWidestElement>();
}

}  // namespace

void ForEachTileRow(const mlas::TileInput* inputs, void* output, size_t rows, size_t columns,
                    std::span<const size_t> sizes, mlas::FunctionRef<void(const TileRow&)> body) {
  alignas(64) std::byte blocks[TileLoop::kMostInputs][TileRow::kBlock * kWidestElement];
  TileRow row = {};
  for (size_t index = 0; index < rows; ++index) {
    for (size_t input = 0; input + 1 < sizes.size(); ++input) {
      const mlas::TileInput& tile = inputs[input];
      const size_t size = sizes[input];
      row.inputs[input] = static_cast<const std::byte*>(tile.data) +
                          static_cast<ptrdiff_t>(index * size) * tile.row_stride;
      row.advances[input] = tile.column_stride;
      if (tile.column_stride == 0)
        row.inputs[input] = Repeated(row.inputs[input], size, blocks[input]);
    }
    row.output = static_cast<std::byte*>(output) + index * columns * sizes.back();
    body(row);
  }
}

TileLoop UnaryLoop(const mlas::Activation& function, ElementType type) {
  if (type == ElementType::kFloat64) return Float64Loop(function);
  if (type != ElementType::kFloat32) FailOnElementType(type);

  const auto body = [function](const mlas::TileInput* inputs, void* output, auto... sizes) {
    mlas::ActiveKernels().elementwise->unary(function, inputs, static_cast<float*>(output),
                                             sizes...);
  };
  return {body, TileLoop::kInMlas};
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
  return {body, TileLoop::kInMlas};
}

TileLoop BinaryLoop(BinaryKind kind, ElementType type) {
  if (type == ElementType::kFloat32) {
    const auto body = [kind](const mlas::TileInput* inputs, void* output, auto... sizes) {
      mlas::ActiveKernels().elementwise->binary(kind, inputs, static_cast<float*>(output),
                                                sizes...);
    };
    return {body, TileLoop::kInMlas};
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
