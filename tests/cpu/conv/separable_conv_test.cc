#include "support/harness.h"

namespace ortolan::test {
namespace {

std::string CallsOfBlock(const std::string& body, const std::string& outputs = "y") {
  const ModelSetup setup = {.constants = {{"expand", Random({20, 4, 1, 1}, 1)},
                                          {"wide_bias", Random({20}, 2)},
                                          {"filter", Random({20, 1, 3, 3}, 3)},
                                          {"narrow_filter", Random({4, 1, 5, 3}, 4)},
                                          {"project", Random({4, 20, 1, 1}, 5, -0.2, 0.2)},
                                          {"bias", Random({4}, 6)}}};
  return CheckRewrite("g (float[N,4,H,W] x) => (" + outputs + ") {" + body + "}",
                      {Random({2, 4, 9, 11}, 7)}, setup);
}

bool Has(const std::string& calls, const std::string& op) { return calls.find(op) != calls.npos; }

TEST(SeparableConv, TakesInAWholeInvertedResidualBlock) {
  const std::string calls = CallsOfBlock(R"(
      a = ortolan.Conv<activation="Relu">(x, expand, wide_bias)
      b = ortolan.Conv<group=20, pads=[1,1,1,1], activation="Tanh">(a, filter, wide_bias)
      y = ortolan.Conv(b, project, bias, x))");
  EXPECT_TRUE(Has(calls, "ortolan.SeparableConv") && !Has(calls, "ortolan.Conv")) << calls;
}

TEST(SeparableConv, NeedsOnlyOnePointwiseStage) {
  for (const char* body : {"a = Conv(x, expand) y = Conv<group=20, strides=[2,2]>(a, filter)",
                           "a = Conv<group=4>(x, narrow_filter, bias) y = Conv(a, expand)"}) {
    EXPECT_TRUE(Has(CallsOfBlock(body), "ortolan.SeparableConv")) << body;
  }
}

TEST(SeparableConv, LeavesAnImageThatIsReadElsewhere) {
  const std::string calls =
      CallsOfBlock("a = Conv(x, expand) y = Conv<group=20>(a, filter)", "y, a");
  EXPECT_FALSE(Has(calls, "ortolan.SeparableConv"));
}

TEST(SeparableConv, LeavesAPointwiseStageThatPadsOrStrides) {
  for (const char* body :
       {"a = Conv<pads=[1,0,0,0]>(x, expand) y = Conv<group=20>(a, filter)",
        "a = Conv<group=4>(x, narrow_filter) y = Conv<strides=[2,1]>(a, expand)"}) {
    EXPECT_FALSE(Has(CallsOfBlock(body), "ortolan.SeparableConv")) << body;
  }
}

}  // namespace
}  // namespace ortolan::test
