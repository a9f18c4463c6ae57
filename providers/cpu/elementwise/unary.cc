// Elementwise functions of one tensor, and the gated units that are built on them.
#include <cmath>

#include "cpu/elementwise/activation.h"
#include "cpu/elementwise/elementwise.h"

namespace ortolan::cpu {
namespace {

using mlas::ActivationKind;
using mlas::BinaryKind;

// Integers too have a magnitude, a negative and a positive part. Erf is the one other function that
// once took them.
template <typename T>
TileLoop IntegerLoop(ActivationKind kind) {
  using W = Wrapping<T>;
  switch (kind) {
    case ActivationKind::kAbs:
      return LoopOf<1>([](T x) -> T { return x > 0 ? x : -static_cast<W>(x); });
    case ActivationKind::kNegate:
      return LoopOf<1>([](T x) -> T { return -static_cast<W>(x); });
    case ActivationKind::kClamp:
      return LoopOf<1>([](T x) -> T { return x > 0 ? x : 0; });
    case ActivationKind::kErf:
      return LoopOf<1>([](T x) -> T { return static_cast<T>(std::erf(static_cast<double>(x))); });
    default:
      FailOnElementType(kTypeOf<T>);
  }
}

// Any operator that cpu/elementwise/activation.cc knows as a function of mlas.
class Unary final : public Elementwise {
 public:
  explicit Unary(const Node& node) : function_(UnaryFunctionOf(node)) {
    if (!function_ || node.inputs().size() != 1) Fail("the operator takes one input");
  }

 private:
  Formula Compose(const Operands& operands) const override {
    const ElementType type = ReadType(operands);
    if (IsFloat(type)) return {UnaryLoop(*function_, type), {0}};
    return {DispatchInteger(type, [&]<typename T>() { return IntegerLoop<T>(function_->kind); }),
            {0}};
  }

  std::optional<mlas::Activation> function_;
};

class Celu final : public Elementwise {
 public:
  explicit Celu(const Node& node) : alpha_(node.Float("alpha", 1)) {}

 private:
  Formula Compose(const Operands& operands) const override {
    return Dispatch<float, double>(ReadType(operands), [&]<typename T>() -> Formula {
      const T alpha = alpha_;
      Formula formula;
      Formula::Term term = formula.Apply(LoopOf<1>([alpha](T x) { return x / alpha; }), {0});
      term = formula.Apply(UnaryLoop({ActivationKind::kExpm1}, kTypeOf<T>), {term});
      formula.Apply(LoopOf<2>([alpha](T x, T e) { return x > 0 ? x : alpha * e; }), {0, term});
      return formula;
    });
  }

  float alpha_;
};

class ThresholdedRelu final : public Elementwise {
 public:
  explicit ThresholdedRelu(const Node& node) : alpha_(node.Float("alpha", 1)) {}

 private:
  Formula Compose(const Operands& operands) const override {
    return Dispatch<float, double>(ReadType(operands), [&]<typename T>() -> Formula {
      return {LoopOf<1>([alpha = alpha_](T x) -> T { return x > alpha ? x : 0; }), {0}};
    });
  }

  float alpha_;
};

class Shrink final : public Elementwise {
 public:
  explicit Shrink(const Node& node)
      : threshold_(node.Float("lambd", 0.5F)), bias_(node.Float("bias", 0)) {}

 private:
  Formula Compose(const Operands& operands) const override {
    return DispatchNumber(ReadType(operands), [&]<typename T>() -> Formula {
      // A long double holds any 64-bit integer, except on 32-bit Arm.
      using Real = std::conditional_t<std::is_integral_v<T>, long double, T>;
      const auto shrink = [threshold = threshold_, bias = bias_](T element) -> T {
        const auto x = static_cast<Real>(element);
        return Saturated<T>(x < -threshold ? x + bias : x > threshold ? x - bias : 0);
      };
      return {LoopOf<1>(shrink), {0}};
    });
  }

  float threshold_;
  float bias_;
};

class Sign final : public Elementwise {
  Formula Compose(const Operands& operands) const override {
    return DispatchNumber(ReadType(operands), [&]<typename T>() -> Formula {
      const auto sign = [](T x) -> T {
        if constexpr (std::is_signed_v<T>) x = x < 0 ? -1 : x;
        return x > 0 ? 1 : x;
      };
      return {LoopOf<1>(sign), {0}};
    });
  }
};

class Clip final : public Elementwise {
 public:
  explicit Clip(const Node& node) : function_(UnaryFunctionOf(node)) {}

  void InferShapes(ShapeRule& rule) const override {
    for (const int bound : {1, 2}) RequireScalar(rule, bound);
    rule.SetShape(0, rule.shape(0));
  }

 private:
  Formula Compose(const Operands& operands) const override {
    RequireOneType(operands);
    const ElementType type = ReadType(operands);
    if (function_ && type == ElementType::kFloat32) return {UnaryLoop(*function_, type), {0}};

    Formula formula;
    Formula::Term term = 0;
    for (const int bound : {1, 2}) {
      const BinaryKind kind = bound == 1 ? BinaryKind::kMax : BinaryKind::kMin;
      term = operands.has_input(bound) ? formula.Apply(BinaryLoop(kind, type), {term, bound})
                                       : formula.Apply(AbsentBound(operands, kind), {term});
    }
    return formula;
  }

  // It is the largest finite number, of either sign.
  TileLoop AbsentBound(const Operands& operands, BinaryKind kind) const {
    return DispatchNumber(ReadType(operands), [&]<typename T>() {
      if constexpr (std::is_floating_point_v<T>) {
        const auto largest = static_cast<T>(LargestFinite(operands.type(0)));
        const T low = kind == BinaryKind::kMax ? -largest : -INFINITY;
        const T high = kind == BinaryKind::kMin ? largest : INFINITY;
        return LoopOf<1>([=](T x) -> T { return x < low ? low : x > high ? high : x; });
      } else {
        return LoopOf<1>([](T x) { return x; });
      }
    });
  }

  std::optional<mlas::Activation> function_;  // If the bounds are constant.
};

// function(x + bias), where the bias is optional.
class BiasedActivation final : public Elementwise {
 public:
  explicit BiasedActivation(ActivationKind kind) : function_{kind} {}

 private:
  Formula Compose(const Operands& operands) const override {
    RequireOneType(operands);
    const ElementType type = ReadType(operands);

    Formula formula;
    Formula::Term x = 0;
    if (operands.has_input(1)) x = formula.Apply(BinaryLoop(BinaryKind::kAdd, type), {0, 1});
    formula.Apply(UnaryLoop(function_, type), {x});
    return formula;
  }

  mlas::Activation function_;
};

// function(a) * b
class GatedUnit final : public Elementwise {
 public:
  explicit GatedUnit(const Node& node) : function_{ActivationKind::kSwish, node.Float("alpha", 1)} {
    if (node.op != "GeGLU") return;
    const bool is_approximate = node.Choice<bool>("approximate", {"none", "tanh"});
    function_ = {is_approximate ? ActivationKind::kFastGelu : ActivationKind::kGelu};
  }

  void InferShapes(ShapeRule& rule) const override {
    rule.RequireShape(1, rule.shape(0));
    Elementwise::InferShapes(rule);
  }

 private:
  Formula Compose(const Operands& operands) const override {
    Formula formula;
    const Formula::Term gate = formula.Apply(UnaryLoop(function_, ReadType(operands)), {0});
    formula.Apply(BinaryLoop(BinaryKind::kMultiply, ReadType(operands)), {gate, 1});
    return formula;
  }

  mlas::Activation function_;
};

}  // namespace

OperatorRows UnaryOperators() {
  static constexpr OperatorRow kRows[] = {
      {"Abs", Make<Unary>},
      {"Acos", Make<Unary>},
      {"Acosh", Make<Unary>},
      {"Asin", Make<Unary>},
      {"Asinh", Make<Unary>},
      {"Atan", Make<Unary>},
      {"Atanh", Make<Unary>},
      {"Ceil", Make<Unary>},
      {"Celu", Make<Celu>},
      {"Clip", Make<Clip>},
      {"Cos", Make<Unary>},
      {"Cosh", Make<Unary>},
      {"Elu", Make<Unary>},
      {"Erf", Make<Unary>},
      {"Exp", Make<Unary>},
      {"Expm1", Make<Unary>},
      {"Floor", Make<Unary>},
      {"GeGLU", Make<GatedUnit>},
      {"Gelu", Make<Unary>},
      {"HardSigmoid", Make<Unary>},
      {"HardSwish", Make<Unary>},
      {"LeakyRelu", Make<Unary>},
      {"Log", Make<Unary>},
      {"Log1p", Make<Unary>},
      {"Mish", Make<Unary>},
      {"Neg", Make<Unary>},
      {"Reciprocal", Make<Unary>},
      {"Relu", Make<Unary>},
      {"Round", Make<Unary>},
      {"Selu", Make<Unary>},
      {"Shrink", Make<Shrink>},
      {"Sigmoid", Make<Unary>},
      {"Sign", Make<Sign>},
      {"Sin", Make<Unary>},
      {"Sinh", Make<Unary>},
      {"Softplus", Make<Unary>},
      {"Softsign", Make<Unary>},
      {"Sqrt", Make<Unary>},
      {"SwiGLU", Make<GatedUnit>},
      {"Swish", Make<Unary>},
      {"Tan", Make<Unary>},
      {"Tanh", Make<Unary>},
      {"ThresholdedRelu", Make<ThresholdedRelu>},
      {"com.microsoft.BiasGelu", Make<BiasedActivation, ActivationKind::kGelu>},
      {"com.microsoft.FastGelu", Make<BiasedActivation, ActivationKind::kFastGelu>},
      {"com.microsoft.Gelu", Make<Unary>},
      {"com.microsoft.QuickGelu", Make<Unary>},
  };
  return kRows;
}

}  // namespace ortolan::cpu
