#include "cpu/elementwise/chain.h"

#include <algorithm>

#include "cpu/elementwise/elementwise.h"

namespace ortolan::cpu {
namespace {

using Kind = ChainStep::Kind;

TileLoop LoopOfStep(const ChainStep& step) {
  if (step.kind == Kind::kUnary) return UnaryLoop(step.function, ElementType::kFloat32);
  if (step.kind == Kind::kBinary) return BinaryLoop(step.binary, ElementType::kFloat32);

  const auto body = [clamp = step.function](const mlas::TileInput* inputs, void* output,
                                            auto... sizes) {
    mlas::ActiveKernels().elementwise->multiply_add(clamp.alpha, clamp.beta, inputs,
                                                    static_cast<float*>(output), sizes...);
  };
  return {body, TileLoop::kInMlas};
}

class Chain final : public Elementwise {
 public:
  explicit Chain(const Node& node) {
    for (const ChainStep& step : ReadChain(node)) {
      const std::vector<Formula::Term> arguments(step.arguments.begin(), step.arguments.end());
      formula_.Apply(LoopOfStep(step), arguments);
    }
  }

  void InferTypes(TypeRule& rule) const override {
    for (int input = 0; input < rule.input_count(); ++input) {
      if (ReadType(rule, input) != ElementType::kFloat32) FailOnElementType(rule.type(input));
    }
    rule.SetType(0, rule.type(0));
  }

  Call Bind(Binding& binding) const override {
    binding.Report(
        Message(formula_.steps().size(), formula_.steps().size() == 1 ? " step" : " steps"));
    return Elementwise::Bind(binding);
  }

 private:
  Formula Compose(const Operands&) const override { return formula_; }

  Formula formula_;
};

}  // namespace

// The attribute "steps" lists for each step its kind, its function and its arguments, and
// "parameters" its alpha and beta.
Attributes WriteChain(const std::vector<ChainStep>& steps) {
  Extents codes;
  std::vector<float> parameters;
  for (const ChainStep& step : steps) {
    codes.push_back(static_cast<int64_t>(step.kind));
    codes.push_back(step.kind == Kind::kBinary ? static_cast<int64_t>(step.binary)
                                               : static_cast<int64_t>(step.function.kind));
    codes.insert(codes.end(), step.arguments.begin(), step.arguments.end());
    parameters.insert(parameters.end(), {step.function.alpha, step.function.beta});
  }
  return {{"steps", codes}, {"parameters", parameters}};
}

std::vector<ChainStep> ReadChain(const Node& node) {
  const Extents codes = node.Ints("steps");
  const std::span<const float> parameters = node.Floats("parameters");
  const auto require = [](bool condition) {
    if (!condition) Fail(ErrorCode::kInvalidGraph, "the attributes do not describe a chain");
  };

  size_t position = 0;
  const auto next = [&](auto highest) {
    require(position < codes.size());
    require(codes[position] >= 0 && codes[position] <= static_cast<int64_t>(highest));
    return static_cast<decltype(highest)>(codes[position++]);
  };

  std::vector<ChainStep> steps;
  for (size_t first = 0; first + 1 < parameters.size(); first += 2) {
    ChainStep step = {.kind = next(Kind::kScaleAndShift)};
    if (step.kind == Kind::kBinary) {
      step.binary = next(mlas::BinaryKind::kLeakyRelu);
    } else {
      step.function = {next(mlas::ActivationKind::kLast), parameters[first], parameters[first + 1]};
    }

    for (int argument = 0; argument < static_cast<int>(step.kind); ++argument) {
      const int64_t term = next(Formula::kMostInputs + std::ssize(steps) - 1);
      require(term >= Formula::kMostInputs || node.input(term) != nullptr);
      step.arguments.push_back(term);
    }
    require(!step.arguments.empty());
    steps.push_back(std::move(step));
  }
  require(!steps.empty() && steps.size() <= kMostChainSteps && position == codes.size());
  return steps;
}

OperatorRows ChainOperators() {
  static constexpr OperatorRow kRows[] = {{"ortolan.Chain", Make<Chain>}};
  return kRows;
}

}  // namespace ortolan::cpu
