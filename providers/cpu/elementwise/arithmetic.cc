// Elementwise arithmetic on two or more tensors.
#include <algorithm>
#include <cmath>
#include <limits>

#include "cpu/elementwise/elementwise.h"

namespace ortolan::cpu {
namespace {

using mlas::ActivationKind;
using mlas::BinaryKind;

// What is certain of the result, from what is known of two int64 elements.
Dim CombineDims(BinaryKind kind, Dim a, Dim b) {
  // Arithmetic on a Dim fails where that on a tensor wraps around.
  const auto is_huge = [](Dim dim) {
    return dim.known() && dim.value() != static_cast<int32_t>(dim.value());
  };
  if (kind == BinaryKind::kMin) return Min(a, b);
  if (kind == BinaryKind::kMax) return Max(a, b);
  if (is_huge(a) || is_huge(b)) return Dim::Unknown();

  if (kind == BinaryKind::kAdd) return a + b;
  if (kind == BinaryKind::kSubtract) return a - b;
  if (kind == BinaryKind::kMultiply) return a * b;

  // The quotient is cut towards zero, and the sign of an unknown is not known.
  if (b == 1) return a;
  return a.known() && b.known() && b != 0 ? Dim(a.value() / b.value()) : Dim::Opaque('t', a, b);
}

// Combines any number of inputs from left to right.
class Arithmetic final : public Elementwise {
 public:
  explicit Arithmetic(BinaryKind kind, bool averages = false) : kind_(kind), averages_(averages) {}

  void InferShapes(ShapeRule& rule) const override {
    Elementwise::InferShapes(rule);
    if (rule.input_count() != 2 || averages_) return;
    CombineContents(rule, [&](const Shape& dims) { return CombineDims(kind_, dims[0], dims[1]); });
  }

  Call Bind(Binding& binding) const override {
    const int count = binding.input_count();
    if (count <= Formula::kMostInputs) return Elementwise::Bind(binding);

    // Too many for one pass: the output takes in one input after another.
    const Placement output = PlaceOutput(binding);
    std::vector<FormulaPass> passes;
    for (int input = 1; input < count; ++input) {
      const Placement pair[] = {input == 1 ? PlaceInput(binding, 0, output) : output,
                                PlaceInput(binding, input, output)};
      passes.emplace_back(binding, Combine(binding, 2, input + 1 == count), pair, output);
    }

    return [passes = std::move(passes)](const Frame& frame) {
      for (size_t index = 0; index < passes.size(); ++index) {
        const void* pair[] = {index == 0 ? frame.input(0) : frame.output(), frame.input(index + 1)};
        passes[index].Run(frame, pair, frame.output());
      }
    };
  }

 private:
  Formula Compose(const Operands& operands) const override {
    if (operands.input_count() > 1) return Combine(operands, operands.input_count(), true);
    return {BinaryLoop(BinaryKind::kMax, ReadType(operands)), {0, 0}};
  }

  Formula Combine(const Operands& operands, int count, bool is_last) const {
    RequireOneType(operands);
    const ElementType type = ReadType(operands);

    Formula formula;
    Formula::Term result = 0;
    for (int input = 1; input < count; ++input) {
      result = formula.Apply(BinaryLoop(kind_, type), {result, input});
    }
    if (!averages_ || !is_last) return formula;

    Dispatch<float, double>(type, [&]<typename T>() {
      const auto divisor = static_cast<T>(operands.input_count());
      formula.Apply(LoopOf<1>([divisor](T sum) { return sum / divisor; }), {result});
    });
    return formula;
  }

  BinaryKind kind_;
  bool averages_;
};

// The standard does not let the slope widen the input, but exporters write that.
class PRelu final : public Elementwise {
  Formula Compose(const Operands& operands) const override {
    return {BinaryLoop(BinaryKind::kLeakyRelu, ReadType(operands)), {0, 1}};
  }
};

class Mod final : public Elementwise {
 public:
  explicit Mod(const Node& node) : truncates_(node.Flag("fmod")) {}

 private:
  // As exact as std::fmod, which finds the quotient bit by bit.
  static double FloatRemainder(double a, double b) {
    const double quotient = std::abs(a / b);
    if (!(quotient < 0x1p51) || std::isinf(b)) return std::fmod(a, b);

    // The quotient may have been rounded up to a whole number.
    const auto whole = static_cast<double>(static_cast<int64_t>(quotient));
    const double rest = std::fma(-whole, std::abs(b), std::abs(a));
    return std::copysign(rest < 0 ? rest + std::abs(b) : rest, a);
  }

  // With the sign of the dividend.
  template <typename T>
  static T Remainder(T a, T b) {
    if constexpr (std::is_floating_point_v<T>) {
      return static_cast<T>(FloatRemainder(a, b));
    } else {
      if (b == 0) FailOnDivisionByZero();

      // The lowest number over -1 would trap.
      return std::is_signed_v<T> && b == static_cast<T>(-1) ? 0 : a % b;
    }
  }

  // With the sign of the divisor.
  template <typename T>
  static T Modulus(T a, T b) {
    const T rest = Remainder(a, b);
    if (rest != 0) return (rest > 0) == (b > 0) ? rest : rest + b;
    return std::is_floating_point_v<T> && !(b > 0) ? -T{0} : T{0};
  }

  Formula Compose(const Operands& operands) const override {
    return DispatchNumber(ReadType(operands), [&]<typename T>() -> Formula {
      const auto divide = [truncates = truncates_](T a, T b) -> T {
        return truncates ? Remainder(a, b) : Modulus(a, b);
      };
      return {LoopOf<2>(divide), {0, 1}};
    });
  }

  bool truncates_;
};

class Pow final : public Elementwise {
 private:
  ElementType ReadType(const Operands& operands, int input) const override {
    const ElementType base = ArithmeticType(operands.type(0));
    const ElementType exponent = ArithmeticType(operands.type(1));
    if (input == 0 || (IsFloat(base) && exponent == base)) return base;
    return IsInteger(base) && IsInteger(exponent) ? ElementType::kInt64 : ElementType::kFloat64;
  }

  Formula Compose(const Operands& operands) const override {
    const ElementType base = ReadType(operands, 0);
    const Tensor* constant = operands.constant(1);
    const double power = constant && constant->size() == 1 ? constant->Number() : 0;

    Formula formula;
    if (power == 2 || power == 3) {
      const Formula::Term square = formula.Apply(BinaryLoop(BinaryKind::kMultiply, base), {0, 0});
      if (power == 3) formula.Apply(BinaryLoop(BinaryKind::kMultiply, base), {square, 0});
    } else if (std::abs(power) == 0.5 && IsFloat(base)) {
      const Formula::Term root = formula.Apply(UnaryLoop({ActivationKind::kSqrt}, base), {0});
      if (power < 0) formula.Apply(UnaryLoop({ActivationKind::kReciprocal}, base), {root});
    } else {
      const ElementType exponent = ReadType(operands, 1);
      const auto loop = [&]<typename T>() { return GeneralLoop<T>(exponent); };
      formula.Apply(Dispatch<float, double, int32_t, int64_t>(base, loop), {0, 1});
    }
    return formula;
  }

  template <typename T>
  static TileLoop GeneralLoop(ElementType exponent) {
    if constexpr (std::is_floating_point_v<T>) {
      if (exponent == kTypeOf<T>) return LoopOf<2>([](T a, T b) -> T { return std::pow(a, b); });
      return LoopOf<2>([](T a, double b) -> T { return std::pow(static_cast<double>(a), b); });
    } else {
      if (IsFloat(exponent)) return LoopOf<2>([](T a, double b) { return TruncatedPower(a, b); });
      return LoopOf<2>([](T a, int64_t b) -> T { return IntegerPower(a, b); });
    }
  }

  // Exact until it wraps around, where a float64 would lose the low bits.
  static int64_t IntegerPower(int64_t base, int64_t exponent) {
    if (exponent < 0) return base == 1 || base == -1 ? (exponent % 2 == 0 ? 1 : base) : 0;

    uint64_t result = 1;
    for (auto square = static_cast<uint64_t>(base); exponent > 0; exponent /= 2) {
      if (exponent % 2 == 1) result *= square;
      square *= square;
    }
    return static_cast<int64_t>(result);
  }

  template <typename T>
  static T TruncatedPower(T base, double exponent) {
    const double power = std::pow(static_cast<double>(base), exponent);
    const bool fits = std::abs(power) < -static_cast<double>(std::numeric_limits<T>::min());
    const bool is_whole = exponent >= 0 && exponent < 64 && exponent == std::floor(exponent);
    return fits && is_whole ? IntegerPower(base, static_cast<int64_t>(exponent))
                            : Saturated<T>(power);
  }
};

}  // namespace

OperatorRows ArithmeticOperators() {
  static constexpr OperatorRow kRows[] = {
      {"Add", Make<Arithmetic, BinaryKind::kAdd>},
      {"Div", Make<Arithmetic, BinaryKind::kDivide>},
      {"Max", Make<Arithmetic, BinaryKind::kMax>},
      {"Mean", Make<Arithmetic, BinaryKind::kAdd, true>},
      {"Min", Make<Arithmetic, BinaryKind::kMin>},
      {"Mod", Make<Mod>},
      {"Mul", Make<Arithmetic, BinaryKind::kMultiply>},
      {"PRelu", Make<PRelu>},
      {"Pow", Make<Pow>},
      {"Sub", Make<Arithmetic, BinaryKind::kSubtract>},
      {"Sum", Make<Arithmetic, BinaryKind::kAdd>},
  };
  return kRows;
}

}  // namespace ortolan::cpu
