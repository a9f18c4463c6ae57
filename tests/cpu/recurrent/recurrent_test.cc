#include <cmath>

#include "support/harness.h"

namespace ortolan::test {
namespace {

double Sigmoid(double x) { return 1 / (1 + std::exp(-x)); }

Tensor One(double number) { return Floats({1, 1, 1}, {number}); }

// With these weights and activation, the state is the running sum of the input.
Values RunningSums(const std::string& attributes, const Tensor& x, const Values& rest = {}) {
  const Tensor ones = Floats({2, 1, 1}, {1, 1});
  Values inputs = {x, ones, ones};
  inputs.insert(inputs.end(), rest.begin(), rest.end());
  return RunNode(R"(RNN<direction="bidirectional", activations=["Relu","Relu"])" + attributes + ">",
                 inputs, {.outputs = 2});
}

TEST(Recurrent, RunsEachSequenceToItsLengthInBothDirections) {
  const Tensor x = Floats({2, 3, 1}, {1, 2, 3, 10, 20, 30});
  const Values outputs = RunningSums("", x, {{}, Numbers(kInt32, {3}, {2, 1, 0})});
  EXPECT_TRUE(Same(outputs[0], Floats({2, 2, 3, 1}, {1, 2, 0, 11, 2, 0, 11, 0, 0, 10, 0, 0})));
  EXPECT_TRUE(Same(outputs[1], Floats({2, 3, 1}, {11, 2, 0, 11, 2, 0})));
  EXPECT_TRUE(FailsWith("sequence_lens holds 3",
                        [&] { RunningSums("", x, {{}, Numbers(kInt32, {3}, {3, 1, 0})}); }));
}

TEST(Recurrent, TakesTheBatchFirst) {
  const Values outputs = RunningSums(", layout=1", Floats({2, 2, 1}, {1, 2, 10, 20}),
                                     {{}, {}, Floats({2, 2, 1}, {100, 200, 300, 400})});
  EXPECT_TRUE(Same(outputs[0], Floats({2, 2, 2, 1}, {101, 203, 103, 202, 310, 430, 330, 420})));
  EXPECT_TRUE(Same(outputs[1], Floats({2, 2, 1}, {103, 203, 330, 430})));
}

TEST(Recurrent, ClipsWhatActivationsTake) {
  EXPECT_TRUE(
      Same(RunningSums(", clip=2.5", Floats({2, 1, 1}, {1, 2}))[1], Floats({2, 1, 1}, {2.5, 2.5})));
}

TEST(Recurrent, GivesParametersOnlyToActivationsThatTakeThem) {
  const Tensor ones = Floats({2, 1, 1}, {1, 1});
  const std::string node = R"(RNN<direction="bidirectional", activations=["Softsign","Affine"],
                                  activation_alpha=[2.0], activation_beta=[5.0]>)";
  EXPECT_TRUE(Near(Apply(node, {One(3), ones, ones}), Floats({1, 2, 1, 1}, {0.75, 11})));
  EXPECT_TRUE(FailsWith("no activation \"Cube\"",
                        [] { Apply(R"(RNN<activations=["Cube"]>)", {One(1), One(1), One(1)}); }));
}

TEST(Gru, ResetsBeforeOrAfterTheProduct) {
  const Tensor weights = Floats({1, 3, 1}, {0.1, 0.2, 0.3});
  const Values inputs = {One(1), weights, weights, Floats({1, 6}, {0, 0, 0, 0, 0, 1}), {}, One(2)};
  const auto state = [](double from_state) {
    const double update = Sigmoid(0.3);
    return Floats({1, 1, 1, 1}, {(1 - update) * std::tanh(0.3 + from_state) + update * 2});
  };
  EXPECT_TRUE(Near(Apply("GRU", inputs), state(Sigmoid(0.6) * 0.6 + 1)));
  EXPECT_TRUE(Near(Apply("GRU<linear_before_reset=1>", inputs), state(Sigmoid(0.6) * 1.6)));
}

TEST(Lstm, LooksThroughPeepholesAndCanCoupleItsGates) {
  const Tensor weights = Floats({1, 4, 1}, {0.1, 0.2, 0.3, 0.4});
  const Values inputs = {One(1), weights, weights, {},
                         {},     {},      One(2),  Floats({1, 3}, {1, 0.5, -1})};
  for (const bool coupled : {false, true}) {
    const double input = Sigmoid(0.1 + 2);
    const double memory = (coupled ? 1 - input : Sigmoid(0.3 - 2)) * 2 + input * std::tanh(0.4);
    const Values outputs =
        RunNode(coupled ? "LSTM<input_forget=1>" : "LSTM", inputs, {.outputs = 3});
    EXPECT_TRUE(Near(outputs[1], One(Sigmoid(0.2 + 0.5 * memory) * std::tanh(memory))));
    EXPECT_TRUE(Near(outputs[2], One(memory)));
  }
}

// The two precisions share neither products nor cells.
TEST(Recurrent, AgreesWithItselfInFloat64) {
  const std::pair<const char*, int64_t> kLayers[] = {
      {"RNN<", 1}, {"GRU<", 3}, {"GRU<linear_before_reset=1, ", 3}, {"LSTM<", 4}};
  for (const auto& layer : kLayers) {
    for (const int64_t batch : {1, 3}) {
      const auto run = [&](ElementType type) {
        const int64_t width = layer.second * 70;
        const auto random = [&](const Extents& shape, int seed) {
          return Random(shape, seed, -0.2, 0.2).ConvertedTo(type);
        };
        return Apply(std::string(layer.first) + R"(direction="bidirectional">)",
                     {random({5, batch, 9}, 1), random({2, width, 9}, 2), random({2, width, 70}, 3),
                      random({2, 2 * width}, 4)});
      };
      EXPECT_TRUE(Near(run(kFloat32), run(kFloat64).ConvertedTo(kFloat32))) << layer.first;
    }
  }
}

TEST(Recurrent, RefusesWeightsOfAnotherShape) {
  EXPECT_TRUE(
      FailsWith("[1,4,1]", [] { Apply("LSTM", {One(1), Iota({1, 3, 1}), Iota({1, 4, 1})}); }));
}

}  // namespace
}  // namespace ortolan::test
