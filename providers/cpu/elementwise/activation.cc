#include "cpu/elementwise/activation.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "base/error.h"
#include "optimize/pattern.h"

namespace ortolan::cpu {
namespace {

using enum mlas::ActivationKind;

constexpr float kInfinity = std::numeric_limits<float>::infinity();

// A function under the name of its operator, with the defaults of its parameters and the
// attributes that set them.
struct NamedFunction {
  std::string_view name;
  mlas::Activation function;
  std::string_view alpha_attribute = {};
  std::string_view beta_attribute = {};
};

constexpr NamedFunction kActivations[] = {
    {"Clip", {kClamp, -kInfinity, kInfinity}, "min", "max"},
    {"Elu", {kElu, 1, 1}, "alpha"},
    {"FastGelu", {kFastGelu}},
    {"Gelu", {kGelu}},
    {"HardSigmoid", {kHardSigmoid, 0.2F, 0.5F}, "alpha", "beta"},
    {"HardSwish", {kHardSwish, 1.0F / 6, 0.5F}},
    {"LeakyRelu", {kLeakyRelu, 0.01F}, "alpha"},
    {"Mish", {kMish}},
    {"QuickGelu", {kSwish, 1.702F}, "alpha"},
    {"Relu", {kClamp, 0, kInfinity}},
    {"Selu", {kElu, 1.67326319F, 1.05070102F}, "alpha", "gamma"},
    {"Sigmoid", {kSigmoid}},
    {"Softplus", {kSoftplus}},
    {"Softsign", {kSoftsign}},
    {"Swish", {kSwish, 1}, "alpha"},
    {"Tanh", {kTanh}},
};

constexpr NamedFunction kOtherFunctions[] = {
    {"Abs", {kAbs}},     {"Acos", {kAcos}},   {"Acosh", {kAcosh}},
    {"Asin", {kAsin}},   {"Asinh", {kAsinh}}, {"Atan", {kAtan}},
    {"Atanh", {kAtanh}}, {"Ceil", {kCeil}},   {"Cos", {kCos}},
    {"Cosh", {kCosh}},   {"Erf", {kErf}},     {"Exp", {kExp}},
    {"Expm1", {kExpm1}}, {"Floor", {kFloor}}, {"Log", {kLog}},
    {"Log1p", {kLog1p}}, {"Neg", {kNegate}},  {"Reciprocal", {kReciprocal}},
    {"Round", {kRound}}, {"Sin", {kSin}},     {"Sinh", {kSinh}},
    {"Sqrt", {kSqrt}},   {"Tan", {kTan}},
};

const NamedFunction* Find(std::span<const NamedFunction> table, std::string_view name) {
  const auto row = std::ranges::find(table, name, &NamedFunction::name);
  return row == table.end() ? nullptr : &*row;
}

// The name in the tables of what a node does.
std::string_view FunctionName(const Node& node) {
  if (node.op == "Gelu") return node.Choice("approximate", {"none", "tanh"}) ? "FastGelu" : "Gelu";
  if (node.op == "PRelu") return "LeakyRelu";
  if (node.op == "com.microsoft.Gelu") return "Gelu";
  if (node.op == "com.microsoft.QuickGelu") return "QuickGelu";
  if (node.op == "com.microsoft.FastGelu" && !node.input(1)) return "FastGelu";
  return node.op;
}

// Returns false if the parameter is an input whose value is not known.
bool ReadParameter(const Node& node, std::string_view attribute, int input, float& parameter) {
  if (attribute.empty()) return true;
  parameter = node.Float(attribute, parameter);
  if (!node.input(input)) return true;

  const std::optional<double> number = ScalarOf(node.input(input));
  if (number) parameter = static_cast<float>(*number);
  return number.has_value();
}

double Softplus(double x) { return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x))); }

}  // namespace

mlas::Activation ReadActivation(const Node& node) {
  const std::string name = node.String("activation", "");
  if (name.empty()) return {};

  const NamedFunction* named = Find(kActivations, name);
  if (!named) Fail(ErrorCode::kNotImplemented, "the activation ", Quoted(name), " is not known");

  // FusedGemm names its parameters one by one.
  mlas::Activation function = named->function;
  function.alpha = node.Float(Message("activation_", named->alpha_attribute), function.alpha);
  function.beta = node.Float(Message("activation_", named->beta_attribute), function.beta);

  const std::span<const float> parameters = node.Floats("activation_params");
  if (!parameters.empty()) function.alpha = parameters[0];
  if (parameters.size() > 1) function.beta = parameters[1];
  return function;
}

std::optional<Attributes> AsActivation(const Node& node) {
  const std::string_view name = FunctionName(node);
  if (!Find(kActivations, name) || !node.input(0)) return std::nullopt;
  if (ArithmeticType(node.input(0)->element()) != ElementType::kFloat32) return std::nullopt;

  const std::optional<mlas::Activation> function = UnaryFunctionOf(node);
  if (!function) return std::nullopt;
  return Attributes{{"activation", std::string(name)},
                    {"activation_params", std::vector{function->alpha, function->beta}}};
}

std::optional<mlas::Activation> UnaryFunctionOf(const Node& node) {
  const std::string_view name = FunctionName(node);
  const NamedFunction* named = Find(kActivations, name);
  if (!named) named = Find(kOtherFunctions, name);
  if (!named) return std::nullopt;

  mlas::Activation function = named->function;
  if (name == "Clip" && node.input(0) &&
      ArithmeticType(node.input(0)->element()) == ElementType::kFloat32) {
    function.beta = static_cast<float>(LargestFinite(node.input(0)->element()));
    function.alpha = -function.beta;
  }

  if (!ReadParameter(node, named->alpha_attribute, 1, function.alpha) ||
      !ReadParameter(node, named->beta_attribute, 2, function.beta)) {
    return std::nullopt;
  }
  return function;
}

double Activate(const mlas::Activation& activation, double x) {
  const double alpha = activation.alpha;
  const double beta = activation.beta;
  const auto clamp = [](double value, double low, double high) {
    return std::min(std::max(value, low), high);
  };
  constexpr double kFastGeluFactor = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;

  // clang-format off
  switch (activation.kind) {
    case kNone:        return x;
    case kClamp:       return clamp(x, alpha, beta);
    case kLeakyRelu:   return x < 0 ? alpha * x : x;
    case kSigmoid:     return 1 / (1 + std::exp(-x));
    case kTanh:        return std::tanh(x);
    case kHardSigmoid: return clamp(alpha * x + beta, 0, 1);
    case kHardSwish:   return x * clamp(alpha * x + beta, 0, 1);
    case kSwish:       return x / (1 + std::exp(-alpha * x));
    case kGelu:        return x * std::erfc(-x / std::numbers::sqrt2) / 2;
    case kFastGelu:    return x / (1 + std::exp(-kFastGeluFactor * (x + 0.044715 * x * x * x)));
    case kMish:        return x * std::tanh(Softplus(x));
    case kElu:         return beta * (x < 0 ? alpha * std::expm1(x) : x);
    case kSoftplus:    return Softplus(x);
    case kSoftsign:    return x / (1 + std::abs(x));
    case kAbs:         return std::abs(x);
    case kNegate:      return -x;
    case kReciprocal:  return 1 / x;
    case kSqrt:        return std::sqrt(x);
    case kFloor:       return std::floor(x);
    case kCeil:        return std::ceil(x);
    case kRound:       return std::nearbyint(x);
    case kExp:         return std::exp(x);
    case kExpm1:       return std::expm1(x);
    case kLog:         return std::log(x);
    case kLog1p:       return std::log1p(x);
    case kErf:         return std::erf(x);
    case kSin:         return std::sin(x);
    case kCos:         return std::cos(x);
    case kTan:         return std::tan(x);
    case kAsin:        return std::asin(x);
    case kAcos:        return std::acos(x);
    case kAtan:        return std::atan(x);
    case kSinh:        return std::sinh(x);
    case kCosh:        return std::cosh(x);
    case kAsinh:       return std::asinh(x);
    case kAcosh:       return std::acosh(x);
    case kAtanh:       return std::atanh(x);
  }
  // clang-format on
  return x;
}

}  // namespace ortolan::cpu
