// Activations that exporters spell out become one operator, which a product can then take in.
//
//   x * (1 + Erf(x / sqrt(2))) / 2                                 becomes    Gelu(x)
//   x * (1 + Tanh(sqrt(2 / pi) * (x + 0.044715 * x^3))) / 2        becomes    Gelu<"tanh">(x)
//   x * Sigmoid(alpha * x),  x / (1 + Exp(-x))                     become     Swish<alpha>(x)
//   Clip(x + 3, 0, 6) / 6                                          becomes    HardSigmoid(x)
//   x * Clip(x + 3, 0, 6) / 6,  x * HardSigmoid<1/6, 1/2>(x)       become     HardSwish(x)
//   x * Tanh(Softplus(x))                                          becomes    Mish(x)
#include <algorithm>
#include <cmath>
#include <numbers>

#include "optimize/pattern.h"
#include "optimize/rewrite.h"

namespace ortolan::cpu {
namespace {

constexpr float kOneSixth = 1.0F / 6;

struct Spelled {
  const char* op;
  Attributes attributes = {};
};

Pattern Times(const Pattern& x, double factor) {
  return AnyOf(Op("Mul", x, Number(factor)), Op("Div", x, Number(1 / factor)));
}

// a * b * factor, grouped in any way.
Pattern Product(const Pattern& a, const Pattern& b, double factor) {
  return AnyOf(Times(Op("Mul", a, b), factor), Op("Mul", Times(a, factor), b),
               Op("Mul", a, Times(b, factor)));
}

// x * (1 + gate) / 2
Pattern Gated(Capture& x, const Pattern& gate) {
  return AnyOf(Product(x, Op("Add", gate, Number(1)), 0.5),
               Op("Mul", x, Op("Add", Times(gate, 0.5), Number(0.5))));
}

std::optional<Spelled> MatchGelu(const Node& node, Capture& x) {
  constexpr double kFactor = 1 / std::numbers::sqrt2;

  // Keras writes 1 + erf(u) as erfc(-u).
  const Pattern negated = AnyOf(Times(Op("Neg", x), kFactor), Times(x, -kFactor));
  const Pattern complement = Op("Sub", Number(1), Op("Erf", negated));
  if (!Match(node, AnyOf(Gated(x, Op("Erf", Times(x, kFactor))), Product(x, complement, 0.5)))) {
    return std::nullopt;
  }
  return Spelled{"Gelu"};
}

std::optional<Spelled> MatchTanhGelu(const Node& node, Capture& x) {
  constexpr double kFactor = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  constexpr double kCubic = 0.044715;

  const Pattern quadratic = AnyOf(Product(x, x, kCubic), Times(Op("Pow", x, Number(2)), kCubic));
  const Pattern cube = AnyOf(Op("Pow", x, Number(3)), Op("Mul", x, Op("Mul", x, x)));
  const Pattern cubic = AnyOf(Times(cube, kCubic), Op("Mul", x, quadratic));
  const Pattern argument = AnyOf(Times(Op("Add", x, cubic), kFactor),
                                 Product(x, Op("Add", Number(1), quadratic), kFactor));
  if (!Match(node, Gated(x, Op("Tanh", argument)))) return std::nullopt;
  return Spelled{"Gelu", {{"approximate", std::string("tanh")}}};
}

std::optional<Spelled> MatchSwish(const Node& node, Capture& x) {
  Capture factor;
  const Pattern sigmoid = Op("Sigmoid", AnyOf(x, Op("Mul", x, Constant(factor))));
  const Pattern exponential = Op("Exp", AnyOf(Op("Neg", x), Op("Mul", x, Number(-1))));
  if (!Match(node, AnyOf(Op("Mul", x, sigmoid), Op("Div", x, Op("Add", Number(1), exponential))))) {
    return std::nullopt;
  }

  const std::optional<double> alpha = factor.edge ? ScalarOf(factor) : 1;
  if (!alpha) return std::nullopt;
  return Spelled{"Swish", {{"alpha", static_cast<float>(*alpha)}}};
}

std::optional<Spelled> MatchClippedRamp(const Node& node, Capture& x) {
  const Pattern ramp = Op("Clip", Op("Add", x, Number(3)), Number(0), Number(6));
  if (Match(node, Product(x, ramp, 1.0 / 6))) return Spelled{"HardSwish"};
  if (!Match(node, Times(ramp, 1.0 / 6))) return std::nullopt;
  return Spelled{"HardSigmoid", {{"alpha", kOneSixth}, {"beta", 0.5F}}};
}

std::optional<Spelled> MatchHardSwish(const Node& node, Capture& x) {
  Capture gate;
  if (!Match(node, Op("Mul", x, Op("HardSigmoid", x).As(gate)))) return std::nullopt;

  // Paddle writes one sixth with seven digits.
  const bool is_usual = std::abs(gate.node().Float("alpha", 0.2F) - kOneSixth) < 1e-7F &&
                        gate.node().Float("beta", 0.5F) == 0.5F;
  return is_usual ? std::optional(Spelled{"HardSwish"}) : std::nullopt;
}

std::optional<Spelled> MatchMish(const Node& node, Capture& x) {
  if (!Match(node, Op("Mul", x, Op("Tanh", Op("Softplus", x))))) return std::nullopt;
  return Spelled{"Mish"};
}

// Whether an `op` feeds the node through a few steps of arithmetic: a test that is much cheaper
// than building a pattern.
bool IsFedBy(const Node& node, std::string_view op, int steps = 3) {
  return std::ranges::any_of(node.inputs(), [&](const Edge* input) {
    const Node* producer = input ? input->producer() : nullptr;
    if (!producer) return false;

    const std::string& name = producer->op;
    const bool is_arithmetic = name == "Mul" || name == "Div" || name == "Add" || name == "Sub";
    return name == op || (is_arithmetic && steps > 1 && IsFedBy(*producer, op, steps - 1));
  });
}

}  // namespace

bool RecognizeActivations(Editor& editor, Node& node) {
  // Each spelling, under the operator that gives it away.
  static constexpr struct {
    std::string_view landmark;
    std::optional<Spelled> (*match)(const Node&, Capture&);
  } kSpellings[] = {{"Erf", MatchGelu},         {"Tanh", MatchTanhGelu},
                    {"Sigmoid", MatchSwish},    {"Exp", MatchSwish},
                    {"Clip", MatchClippedRamp}, {"HardSigmoid", MatchHardSwish},
                    {"Tanh", MatchMish}};

  // Constants are matched to the precision of float32, which would not do for float64.
  if ((node.op != "Mul" && node.op != "Div") || !node.output()) return false;
  if (ArithmeticType(node.output()->element()) != ElementType::kFloat32) return false;
  if (node.output()->feeds_jump) return false;

  for (const auto& [landmark, match] : kSpellings) {
    Capture x;
    const std::optional<Spelled> found = IsFedBy(node, landmark) ? match(node, x) : std::nullopt;
    if (found) return editor.Replace(node.output(), editor.Add(found->op, {x}, found->attributes));
  }
  return false;
}

}  // namespace ortolan::cpu
