// The optimizers of the preview training domain, computed in float64.
#include <array>
#include <cmath>
#include <vector>

#include "base/threads/parallel.h"
#include "execute/operator.h"

namespace ortolan::cpu {
namespace {

// The inputs are a learning rate, a step number, and then lists of equal length: the weights, their
// gradients, and one list for each kind of state. The outputs are the new weights and states.
class Optimizer : public Kernel {
 public:
  Optimizer(const Node& node, int state_count)
      : state_count_(state_count),
        tensor_count_((static_cast<int>(node.inputs().size()) - 2) / (state_count + 2)),
        weight_decay_(node.Float("norm_coefficient", 0)) {
    if (std::ssize(node.inputs()) != Input(state_count + 2, 0) ||
        std::ssize(node.outputs()) != Output(state_count + 1, 0)) {
      Fail("each tensor needs ", state_count + 2, " inputs and ", state_count + 1, " outputs");
    }
  }

  void InferTypes(TypeRule& rule) const override {
    for (int output = 0; output < rule.output_count(); ++output) {
      rule.SetType(output, rule.type(Replaced(output)));
    }
  }

  void InferShapes(ShapeRule& rule) const override {
    rule.RequireSize(0, 1);
    rule.RequireSize(1, 1);
    for (int input = 2; input < rule.input_count(); ++input) {
      rule.RequireShape(input, rule.shape(Input(0, (input - 2) % tensor_count_)));
    }
    for (int output = 0; output < rule.output_count(); ++output) {
      rule.SetShape(output, rule.shape(Replaced(output)));
    }
  }

  Call Bind(Binding& binding) const override {
    for (int input = 0; input < binding.input_count(); ++input) {
      binding.ReadAs(input, ElementType::kFloat64);
    }
    for (int output = 0; output < binding.output_count(); ++output) {
      binding.WriteAs(output, ElementType::kFloat64);
    }

    std::vector<int64_t> sizes;
    for (int tensor = 0; tensor < tensor_count_; ++tensor) {
      sizes.push_back(binding.size(Input(0, tensor)));
    }
    return [this, sizes = std::move(sizes)](const Frame& frame) {
      for (int tensor = 0; tensor < tensor_count_; ++tensor) {
        UpdateTensor(frame, tensor, sizes[tensor]);
      }
    };
  }

 protected:
  // A weight, then its states.
  using Variables = std::array<double, 3>;

  virtual double RateAtStep(double rate, double) const { return rate; }
  virtual void Update(double rate, double step, double gradient, Variables& variables) const = 0;

 private:
  int Input(int list, int tensor) const { return 2 + list * tensor_count_ + tensor; }
  int Output(int list, int tensor) const { return list * tensor_count_ + tensor; }

  // The input whose new value an output is.
  int Replaced(int output) const { return Input(output < tensor_count_ ? 0 : 1, output); }

  void UpdateTensor(const Frame& frame, int tensor, int64_t size) const {
    constexpr int64_t kCostPerWeight = 64;

    const double step = *frame.input<double>(1);
    const double rate = RateAtStep(*frame.input<double>(0), step);
    const auto* gradients = frame.input<double>(Input(1, tensor));

    ParallelRanges(frame.workers(), size, kCostPerWeight, [&](int64_t begin, int64_t end, int) {
      for (int64_t index = begin; index < end; ++index) {
        Variables variables = {};
        for (int list = 0; list <= state_count_; ++list) {
          variables[list] = frame.input<double>(Replaced(Output(list, tensor)))[index];
        }
        Update(rate, step, gradients[index] + weight_decay_ * variables[0], variables);
        for (int list = 0; list <= state_count_; ++list) {
          if (auto* output = frame.output<double>(Output(list, tensor))) {
            output[index] = variables[list];
          }
        }
      }
    });
  }

  int state_count_;
  int tensor_count_;
  double weight_decay_;
};

class Momentum final : public Optimizer {
 public:
  explicit Momentum(const Node& node)
      : Optimizer(node, 1),
        alpha_(node.Float("alpha")),
        beta_(node.Float("beta")),
        looks_ahead_(node.Choice("mode", {"standard", "nesterov"}) == 1) {}

 private:
  void Update(double rate, double step, double gradient, Variables& variables) const override {
    auto& [weight, velocity, unused] = variables;
    velocity = alpha_ * velocity + (step > 0 ? beta_ : 1) * gradient;
    weight -= rate * (looks_ahead_ ? gradient + alpha_ * velocity : velocity);
  }

  double alpha_;
  double beta_;
  bool looks_ahead_;
};

class Adagrad final : public Optimizer {
 public:
  explicit Adagrad(const Node& node)
      : Optimizer(node, 1),
        decay_(node.Float("decay_factor", 0)),
        epsilon_(node.Float("epsilon", 1e-6F)) {}

 private:
  double RateAtStep(double rate, double step) const override { return rate / (1 + step * decay_); }

  void Update(double rate, double, double gradient, Variables& variables) const override {
    auto& [weight, squares, unused] = variables;
    squares += gradient * gradient;
    weight -= rate * gradient / (std::sqrt(squares) + epsilon_);
  }

  double decay_;
  double epsilon_;
};

class Adam final : public Optimizer {
 public:
  explicit Adam(const Node& node)
      : Optimizer(node, 2),
        alpha_(node.Float("alpha", 0.9F)),
        beta_(node.Float("beta", 0.999F)),
        epsilon_(node.Float("epsilon", 1e-6F)),
        shrinkage_(node.Float("norm_coefficient_post", 0)) {}

 private:
  double RateAtStep(double rate, double step) const override {
    if (step <= 0) return rate;
    return rate * std::sqrt(1 - std::pow(beta_, step)) / (1 - std::pow(alpha_, step));
  }

  void Update(double rate, double, double gradient, Variables& variables) const override {
    auto& [weight, mean, mean_square] = variables;
    mean = alpha_ * mean + (1 - alpha_) * gradient;
    mean_square = beta_ * mean_square + (1 - beta_) * gradient * gradient;
    weight = (1 - shrinkage_) * (weight - rate * mean / (std::sqrt(mean_square) + epsilon_));
  }

  double alpha_;
  double beta_;
  double epsilon_;
  double shrinkage_;
};

}  // namespace

OperatorRows TrainingOperators() {
  static constexpr OperatorRow kRows[] = {
      {"ai.onnx.preview.training.Adagrad", Make<Adagrad>},
      {"ai.onnx.preview.training.Adam", Make<Adam>},
      {"ai.onnx.preview.training.Momentum", Make<Momentum>},
  };
  return kRows;
}

}  // namespace ortolan::cpu
