// Files that bend the standard, and that ONNX Runtime runs.
#include "support/harness.h"

namespace ortolan::test {
namespace {

Value RunText(const std::string& text, Values inputs, const ModelSetup& setup = {}) {
  return TestModel(text, setup).Run(std::move(inputs))[0];
}

TEST(BentFiles, JoinAnEmptyPartOfOtherSizes) {
  EXPECT_TRUE(
      Same(Apply("Concat<axis=0>", {Iota({0, 0}), Iota({2, 3}), Iota({0, 7})}), Iota({2, 3})));
}

TEST(BentFiles, InferNoSizeFromAPartThatMayBeEmpty) {
  for (const char* second : {"float[2,K] b", "float[M,K] b", "float[M,5] b"}) {
    const std::string text =
        Message("g (float[N,3] a, ", second, ") => (y) { c = Concat<axis=0>(a, b)  y = Shape(c) }");
    EXPECT_TRUE(Same(RunText(text, {Iota({0, 3}), Iota({2, 5})}), Int64s({2, 5}))) << second;
  }
}

TEST(BentFiles, BreakALoopThatHasNoConditionInput) {
  const std::string text = R"(g (int64[1] most) => (y) <int64 zero = {0}, int64 two = {2}> {
      y = Loop(most, "", zero) <body = b (int64 i, bool go, int64 last) => (bool on, int64 next) {
        on = Less(i, two)  next = Identity(i) }> })";
  EXPECT_TRUE(Same(RunText(text, {Int64s({10})}), Count(2)));
}

TEST(BentFiles, TakeAnyShapeForAnEmptyOne) {
  const std::string text = "g (float x) => (y) { r = Relu(x)  y = Shape(r) }";
  EXPECT_TRUE(Same(RunText(text, {Iota({2, 3})}), Int64s({2, 3})));
  EXPECT_TRUE(Same(RunText(text, {Floats({}, {1})}), Int64s({0}, {})));
}

TEST(BentFiles, DefineAnEqualConstantTwice) {
  const std::string text =
      "g (float[1] x) => (y) { c = Constant<value=float[1]{2}>()  y = Add(x, c) }";
  EXPECT_TRUE(Same(RunText(text, {Floats({1}, {1})}, {.constants = {{"c", Floats({1}, {2})}}}),
                   Floats({1}, {3})));
  EXPECT_TRUE(FailsWith("is defined twice",
                        [&] { TestModel(text, {.constants = {{"c", Floats({1}, {5})}}}); }));
}

TEST(BentFiles, LeaveAnUnreadInputUnfed) {
  const std::string text = "g (float[2] unread, float[2] x) => (y) { y = Abs(x) }";
  EXPECT_TRUE(Same(RunText(text, {{}, Iota({2})}), Iota({2})));
  EXPECT_TRUE(FailsWith("input \"x\" is missing", [&] { RunText(text, {Iota({2})}); }));
}

TEST(BentFiles, ImportNoDefaultDomain) {
  const std::string text = R"(<ir_version: 8, opset_import: ["ai.onnx.ml" : 1]>
      g (float[2] x) => (y) { y = Abs(x) })";
  EXPECT_TRUE(Same(RunText(text, {Floats({2}, {0, -1})}), Iota({2})));
}

TEST(BentFiles, NormalizeFloat16WithAFloat32Scale) {
  const Values inputs = {Numbers(kFloat16, {1, 2}, {1, 3}), Floats({2}, {2, 5})};
  EXPECT_TRUE(Near(Apply("LayerNormalization<epsilon=0.0>", inputs, {.opset = 14}),
                   Floats({1, 2}, {-2, 5})));
}

}  // namespace
}  // namespace ortolan::test
