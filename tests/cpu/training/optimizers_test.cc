#include "support/harness.h"

namespace ortolan::test {
namespace {

// One step at rate 0.5 on tensors of one element each. Returns the outputs as one list.
Tensor Step(const std::string& node, int64_t step, const std::vector<double>& tensors,
            int outputs) {
  Values inputs = {Floats({}, {0.5}), Int64s({}, {step})};
  for (const double element : tensors) inputs.emplace_back(Floats({1}, {element}));
  return Apply("Concat<axis=0>",
               RunNode("ai.onnx.preview.training." + node, inputs, {.outputs = outputs}));
}

TEST(Momentum, UpdatesEachTensorAndScalesGradientsAfterTheFirstStep) {
  const std::string node =
      R"(Momentum<alpha=0.5, beta=0.25, mode="standard", norm_coefficient=0.0>)";
  EXPECT_TRUE(Same(Step(node, 0, {1, 2, 4, 8, 2, 0}, 4), Floats({4}, {-1.5, -2, 5, 8})));
  EXPECT_TRUE(Same(Step(node, 1, {1, 4, 2}, 2), Floats({2}, {0, 2})));
  EXPECT_TRUE(FailsWith("each tensor needs", [&] { Step(node, 0, {1, 2, 3, 4}, 2); }));
}

TEST(Adagrad, DecaysItsRate) {
  EXPECT_TRUE(Near(Step("Adagrad<decay_factor=1.0>", 1, {1, 3, 16}, 2), Floats({2}, {0.85, 25})));
}

TEST(Adam, CorrectsTheBiasOfItsMoments) {
  EXPECT_TRUE(
      Near(Step("Adam<alpha=0.5, beta=0.75>", 1, {1, 4, 0, 0}, 3), Floats({3}, {0.5, 2, 4})));
}

}  // namespace
}  // namespace ortolan::test
