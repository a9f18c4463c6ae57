// Dropout, which is its input unless the model asks for training.
#include <algorithm>
#include <atomic>
#include <cmath>
#include <random>

#include "execute/operator.h"

namespace ortolan::cpu {
namespace {

class Dropout final : public Kernel {
 public:
  explicit Dropout(const Node& node)
      : may_train_(node.input(2) != nullptr),
        has_bool_mask_(node.version >= 10),
        seed_(node.Has("seed") ? node.Int("seed")
              : may_train_     ? std::random_device()()
                               : 0) {}

  Traits traits() const override {
    return {.deciding_inputs = InputSet(1, 2), .is_random = may_train_};
  }

  void Prepare(Preparation& preparation) override {
    if (const std::optional<uint64_t> seed = preparation.seed())
      seed_ = static_cast<uint32_t>(*seed);
  }

  void InferTypes(TypeRule& rule) const override {
    rule.SetType(0, rule.type(0));
    rule.SetType(1, has_bool_mask_ ? ElementType::kBool : rule.type(0));
  }

  void InferShapes(ShapeRule& rule) const override {
    rule.SetShape(0, rule.shape(0));
    rule.SetShape(1, rule.shape(0));
  }

  Call Bind(Binding& binding) const override {
    const int64_t size = binding.size(0);
    binding.WriteAs(1, ElementType::kBool);

    if (!may_train_ || binding.constant(2)->Integer() == 0) {
      binding.View(0, 0, binding.ReadStrided(0));
      if (!binding.has_output(1)) return {};
      return [size](const Frame& frame) { std::fill_n(frame.output<bool>(1), size, true); };
    }

    const double ratio = binding.has_input(1) ? binding.constant(1)->Number() : 0.5;
    if (!(ratio >= 0 && ratio < 1)) {
      Fail("the ratio must be at least 0 and below 1, and is ", ratio);
    }
    binding.ReadAs(0, ElementType::kFloat64);
    binding.WriteAs(0, ElementType::kFloat64);

    return [this, size, ratio](const Frame& frame) {
      std::mt19937 generator(seed_++);
      for (int64_t index = 0; index < size; ++index) {
        const bool keeps = Uniform(generator) >= ratio;
        frame.output<double>()[index] = keeps ? frame.input<double>(0)[index] / (1 - ratio) : 0;
        if (frame.output(1)) frame.output<bool>(1)[index] = keeps;
      }
    };
  }

 private:
  // 53 bits in [0, 1), drawn as NumPy draws them: a seeded first run equals the ONNX reference's.
  static double Uniform(std::mt19937& generator) {
    const uint64_t high = generator() >> 5;
    return std::ldexp(static_cast<double>(high << 26 | generator() >> 6), -53);
  }

  bool may_train_;
  bool has_bool_mask_;
  mutable std::atomic<uint32_t> seed_;
};

}  // namespace

OperatorRows DropoutOperators() {
  static constexpr OperatorRow kRows[] = {{"Dropout", Make<Dropout>}};
  return kRows;
}

}  // namespace ortolan::cpu
