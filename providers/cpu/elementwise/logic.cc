// Comparisons, logic, operations on bits, and Where.
#include <cmath>
#include <limits>

#include "cpu/elementwise/elementwise.h"

namespace ortolan::cpu {
namespace {

// A bool as loops see it. Compilers vectorize bytes, and a caller's true may be any but zero.
using Flag = uint8_t;

class Predicate : public Elementwise {
 public:
  void InferTypes(TypeRule& rule) const override { rule.SetType(0, ElementType::kBool); }
};

class Equal final : public Predicate {
 public:
  void InferShapes(ShapeRule& rule) const override {
    Elementwise::InferShapes(rule);
    CombineContents(rule, [](const Shape& dims) -> Dim {
      if (dims[0] == dims[1]) return 1;
      return Differ(dims[0], dims[1]) ? 0 : Dim::Opaque('=', dims[0], dims[1]);
    });
  }

 private:
  Formula Compose(const Operands& operands) const override {
    const ElementType type = ReadType(operands);
    const auto loop = []<typename T>() {
      return LoopOf<2>([](T a, T b) -> Flag { return a == b; });
    };
    const bool is_bits = IsInteger(type) || type == ElementType::kBool;
    return {is_bits ? DispatchBits(type, loop) : Dispatch<float, double, Text>(type, loop), {0, 1}};
  }
};

// The input `smaller` is less than the other, or if the order is not strict, equal to it.
class Ordering final : public Predicate {
 public:
  Ordering(int smaller, bool is_strict) : smaller_(smaller), is_strict_(is_strict) {}

 private:
  Formula Compose(const Operands& operands) const override {
    const TileLoop loop = DispatchNumber(ReadType(operands), [&]<typename T>() {
      if (is_strict_) return LoopOf<2>([](T a, T b) -> Flag { return a < b; });
      return LoopOf<2>([](T a, T b) -> Flag { return a <= b; });
    });
    return {loop, {smaller_, 1 - smaller_}};
  }

  int smaller_;
  bool is_strict_;
};

class IsNan final : public Predicate {
  Formula Compose(const Operands& operands) const override {
    return Dispatch<float, double>(ReadType(operands), []<typename T>() -> Formula {
      return {LoopOf<1>([](T x) -> Flag { return std::isnan(x); }), {0}};
    });
  }
};

class IsInf final : public Predicate {
 public:
  explicit IsInf(const Node& node)
      : negative_(node.Flag("detect_negative", true)),
        positive_(node.Flag("detect_positive", true)) {}

 private:
  Formula Compose(const Operands& operands) const override {
    return Dispatch<float, double>(ReadType(operands), [&]<typename T>() -> Formula {
      // Nothing equals NaN.
      using Limits = std::numeric_limits<T>;
      const T low = negative_ ? -Limits::infinity() : Limits::quiet_NaN();
      const T high = positive_ ? Limits::infinity() : Limits::quiet_NaN();
      return {LoopOf<1>([low, high](T x) -> Flag { return (x == low) | (x == high); }), {0}};
    });
  }

  bool negative_;
  bool positive_;
};

enum class Connective : uint8_t { kAnd, kOr, kXor, kNot };

// On bools, or on each bit of integers.
class Logic final : public Elementwise {
 public:
  explicit Logic(Connective connective) : connective_(connective) {}

 private:
  Formula Compose(const Operands& operands) const override {
    const ElementType type = operands.type(0);
    if (type == ElementType::kBool) return Connect<Flag, Truth>();
    return DispatchBits(type, [&]<typename T>() { return Connect<T, Itself<T>>(); });
  }

  static Flag Truth(Flag flag) { return flag != 0; }

  template <typename T>
  static T Itself(T bits) {
    return bits;
  }

  template <typename T, T (*kRead)(T)>
  Formula Connect() const {
    switch (connective_) {
      case Connective::kAnd:
        return {LoopOf<2>([](T a, T b) -> T { return kRead(a) & kRead(b); }), {0, 1}};
      case Connective::kOr:
        return {LoopOf<2>([](T a, T b) -> T { return kRead(a) | kRead(b); }), {0, 1}};
      case Connective::kXor:
        return {LoopOf<2>([](T a, T b) -> T { return kRead(a) ^ kRead(b); }), {0, 1}};
      default:
        return {LoopOf<1>([](T a) -> T { return kRead(a) ^ kRead(std::numeric_limits<T>::max()); }),
                {0}};
    }
  }

  Connective connective_;
};

// A distance that is negative, or the width of the type or more, shifts every bit out.
class BitShift final : public Elementwise {
 public:
  explicit BitShift(const Node& node)
      : leftwards_(node.Choice<bool>("direction", {"RIGHT", "LEFT"})) {}

 private:
  template <typename T>
  static bool IsInside(T distance) {
    return static_cast<uint64_t>(distance) < 8 * sizeof(T);
  }

  Formula Compose(const Operands& operands) const override {
    const auto left = []<typename T>() {
      return LoopOf<2>([](T x, T by) -> T { return IsInside(by) ? Wrapping<T>{x} << by : 0; });
    };
    const auto right = []<typename T>() {
      return LoopOf<2>(
          [](T x, T by) -> T { return IsInside(by) ? x >> by : x >> (8 * sizeof(T) - 1) >> 1; });
    };
    const ElementType type = operands.type(0);
    return {leftwards_ ? DispatchBits(type, left) : DispatchInteger(type, right), {0, 1}};
  }

  bool leftwards_;
};

class Where final : public Elementwise {
 public:
  void InferTypes(TypeRule& rule) const override { rule.SetType(0, rule.type(1)); }

  void InferShapes(ShapeRule& rule) const override {
    Elementwise::InferShapes(rule);
    CombineContents(rule, [](const Shape& dims) {
      if (dims[0].known()) return dims[0] == 0 ? dims[2] : dims[1];
      return dims[1] == dims[2] ? dims[1] : Dim::Unknown();
    });
  }

 private:
  Formula Compose(const Operands& operands) const override {
    operands.RequireType(0, ElementType::kBool);
    RequireOneType(operands, 1);
    return DispatchWidth(ReadType(operands, 1), []<typename T>() -> Formula {
      return {LoopOf<3>([](Flag choice, T a, T b) { return choice != 0 ? a : b; }), {0, 1, 2}};
    });
  }
};

}  // namespace

OperatorRows LogicOperators() {
  static constexpr OperatorRow kRows[] = {
      {"And", Make<Logic, Connective::kAnd>},
      {"BitShift", Make<BitShift>},
      {"BitwiseAnd", Make<Logic, Connective::kAnd>},
      {"BitwiseNot", Make<Logic, Connective::kNot>},
      {"BitwiseOr", Make<Logic, Connective::kOr>},
      {"BitwiseXor", Make<Logic, Connective::kXor>},
      {"Equal", Make<Equal>},
      {"Greater", Make<Ordering, 1, true>},
      {"GreaterOrEqual", Make<Ordering, 1, false>},
      {"IsInf", Make<IsInf>},
      {"IsNaN", Make<IsNan>},
      {"Less", Make<Ordering, 0, true>},
      {"LessOrEqual", Make<Ordering, 0, false>},
      {"Not", Make<Logic, Connective::kNot>},
      {"Or", Make<Logic, Connective::kOr>},
      {"Where", Make<Where>},
      {"Xor", Make<Logic, Connective::kXor>},
  };
  return kRows;
}

}  // namespace ortolan::cpu
