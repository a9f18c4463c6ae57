#include <cmath>

#include "support/harness.h"

namespace ortolan::test {
namespace {

TEST(NegativeLogLikelihoodLoss, AveragesByTheWeightsOfLabelsThatCount) {
  const Values inputs = {Iota({1, 2, 3}), Int64s({1, 3}, {1, -7, 0}), Floats({2}, {1, 3})};
  EXPECT_TRUE(
      Same(Apply("NegativeLogLikelihoodLoss<ignore_index=-7>", inputs), Floats({}, {-2.75})));
  EXPECT_TRUE(Same(Apply(R"(NegativeLogLikelihoodLoss<ignore_index=-7, reduction="none">)", inputs),
                   Floats({1, 3}, {-9, 0, -2})));
  EXPECT_TRUE(FailsWith("label -7", [&] { Apply("NegativeLogLikelihoodLoss", inputs); }));
}

TEST(SoftmaxCrossEntropyLoss, TakesLargeScoresOfNarrowTypes) {
  const Values outputs =
      RunNode(R"(SoftmaxCrossEntropyLoss<reduction="sum">)",
              {Numbers(kBfloat16, {1, 2}, {1024, 1024}), Int64s({1})}, {.opset = 13, .outputs = 2});
  EXPECT_TRUE(Same(outputs[0], Numbers(kBfloat16, {}, {std::log(2)})));
  EXPECT_TRUE(Same(outputs[1], Numbers(kBfloat16, {1, 2}, {-std::log(2), -std::log(2)})));
}

}  // namespace
}  // namespace ortolan::test
