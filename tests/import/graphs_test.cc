#include "support/harness.h"

namespace ortolan::test {
namespace {

constexpr const char* kWithFunctions = R"(<ir_version: 10, opset_import: ["" : 21, "my" : 1]>)";

testing::AssertionResult IsRefused(const std::string& text, std::string_view cause) {
  return FailsWith(cause, [&] { const TestModel model(text); });
}

TEST(Graphs, MayListNodesInAnyOrder) {
  const TestModel model(R"(g (float[2] x, bool c) => (y) {
    y = If(c) <then_branch = t () => (r) { r = Neg(b) }, else_branch = e () => (r) { r = Abs(b) }>
    b = Add(a, x)
    a = Relu(x)
  })");
  EXPECT_TRUE(
      Same(model.Run({Floats({2}, {-1, 2}), Tensor::Scalar(true)})[0], Floats({2}, {1, -4})));
}

TEST(Graphs, WithBrokenWiringNameTheValueOrNode) {
  EXPECT_TRUE(IsRefused("g (float x) => (y) { y = Add(x, z) }", "value \"z\" is not defined"));
  EXPECT_TRUE(IsRefused("g (float x) => (z) { y = Neg(x) }", "value \"z\" is not defined"));
  EXPECT_TRUE(IsRefused("g (float x) => (y) { y = Neg(x) y = Abs(x) }", "\"y\" is defined twice"));
  EXPECT_TRUE(IsRefused("g (float x) => (y) { [first] y = Add(x, z) z = Neg(y) }",
                        "node \"first\" (Add): it is on a cycle"));
}

TEST(Graphs, MayRepeatAnInitializerOnlyWithItsContents) {
  const auto with = [](const char* second) {
    return Message("g (float x) => (y) <float w = {1}, float w = {", second,
                   "}> { y = Add(x, w) }");
  };
  EXPECT_TRUE(Same(TestModel(with("1")).Run({Floats({}, {2})})[0], Floats({}, {3})));
  EXPECT_TRUE(IsRefused(with("2"), "value \"w\" is defined twice"));
}

TEST(Graphs, MayNotRepeatAnAttributeOrTheInputOfABody) {
  EXPECT_TRUE(
      IsRefused("g (float x) => (y) { y = com.microsoft.QuickGelu<alpha=1.0, alpha=2.0>(x) }",
                "attribute \"alpha\" is given twice"));
  EXPECT_TRUE(IsRefused(R"(g (int64 n, float x) => (y) {
    y = Loop(n, "", x) <body = b (int64 i, bool c, float i) => (c, i) {}> })",
                        "value \"i\" is defined twice"));
}

TEST(Graphs, MayNotLeaveOutARequiredInputEvenWhereRanksAreUnknown) {
  EXPECT_TRUE(IsRefused(R"(g (float[] x) => (y) { y = Sum(x, "") })", "(Sum): input 1 is missing"));
  EXPECT_TRUE(IsRefused(Message(kWithFunctions, R"(g (float[] x) => (y) { y = my.F(x) }
    <domain: "my", opset_import: ["" : 21]> F (x, w) => (y) { y = MatMul(x, w) })"),
                        "(MatMul): input 1 is missing"));
  EXPECT_TRUE(IsRefused(
      R"(<ir_version: 3, opset_import: ["" : 1]> g (float[] x) => (y) { y = Reshape(x) })",
      "(Reshape): input 1 is missing"));
}

TEST(Graphs, MayNotHideABodyInAnAttributeThatTheOperatorIgnores) {
  EXPECT_TRUE(
      IsRefused("g (float x) => (y) { y = Neg<__hint = b (float a) => (r) { r = Abs(a) }>(x) }",
                "takes no graph as attribute \"__hint\""));
}

TEST(Graphs, WithAStrideOfZeroNameTheAttribute) {
  EXPECT_TRUE(IsRefused(
      "g (float[1,1,4] x) => (y) { [pool] y = MaxPool<kernel_shape=[2], strides=[0]>(x) }",
      "strides"));
}

TEST(Graphs, AreCheckedAgainstTheSchemas) {
  EXPECT_TRUE(IsRefused("g (float x) => (y) { y = Add(x) }", "input size 1"));
  EXPECT_TRUE(IsRefused("g (float[2] x) => (y) { y = Softmax<axis = 0.5>(x) }",
                        "Mismatched attribute type"));
  EXPECT_TRUE(
      IsRefused("g (float x) => (y) { y = Neg<speed = 1>(x) }", "Unrecognized attribute: speed"));
  EXPECT_TRUE(IsRefused("g (int64[2] x) => (y) { y = Exp(x) }",
                        "input \"x\" is int64[2], and opset 23 allows only"));
  EXPECT_TRUE(IsRefused("g (float x, double z) => (y) { y = Add(x, z) }", "must have one type"));
  EXPECT_TRUE(
      IsRefused("g (float x) => (int64 y) { y = Neg(x) }", "output \"y\" is declared as int64"));
  EXPECT_TRUE(IsRefused("g (float[2] x, float[3] z) => (y) { y = Add(x, z) }",
                        "[2] and [3] do not broadcast"));
}

TEST(Graphs, WithUnknownOperatorsListThemAllAtOnce) {
  const char* text = R"(g (float x, bool c) => (y) {
    [one] a = Frobnicate(x)
    [two] b = Frobnicate(a)
    y = If(c) <then_branch = t () => (r) { [three] r = com.example.Warp(b) }, else_branch = e () => (b) {}>
  })";
  EXPECT_TRUE(IsRefused(text, "2 unknown operators"));
  EXPECT_TRUE(IsRefused(text, "node \"one\" (Frobnicate) at opset 23, and 1 more like it"));
  EXPECT_TRUE(IsRefused(text, "node \"three\" (com.example.Warp)"));
}

TEST(Graphs, FromTheFutureRunIfTheirOperatorsAreKnown) {
  const TestModel model(
      R"(<ir_version: 99, opset_import: ["" : 99]> g (float x) => (y) { y = Neg(x) })");
  EXPECT_TRUE(Same(model.Run({Floats({}, {1})})[0], Floats({}, {-1})));
}

TEST(Functions, ForwardAttributesAndFallBackToDefaults) {
  const TestModel model(Message(kWithFunctions, R"(
    g (float[1] x) => (a, b, c) { a = my.Outer<slope = 0.5>(x)  b = my.Outer(x)  c = my.Inner(x) }
    <domain: "my", opset_import: ["my" : 1]>
    Outer <slope: float = 0.25> (x) => (y) { y = my.Inner<leak: float = @slope>(x) }
    <domain: "my", opset_import: ["" : 21]>
    Inner <leak> (x) => (y) { y = LeakyRelu<alpha: float = @leak>(x) })"));

  const Values outputs = model.Run({Floats({1}, {-100})});
  EXPECT_TRUE(Near(outputs[0], Floats({1}, {-50})));
  EXPECT_TRUE(Near(outputs[1], Floats({1}, {-25})));
  EXPECT_TRUE(Near(outputs[2], Floats({1}, {-1})));
}

TEST(Functions, AreToldApartByOverloadAndMayLackInputs) {
  const TestModel model(Message(kWithFunctions, R"(
    g (float x, float top) => (a, b, c) { a = my.F:clip(x, top)  b = my.F:clip(x)  c = my.F:neg(x) }
    <domain: "my", overload: "clip", opset_import: ["" : 21]> F (x, top) => (y) { y = Clip(x, "", top) }
    <domain: "my", overload: "neg", opset_import: ["" : 21]> F (x) => (y) { y = Neg(x) })"));

  const Values outputs = model.Run({Floats({}, {5}), Floats({}, {2})});
  EXPECT_TRUE(Same(outputs[0], Floats({}, {2})));
  EXPECT_TRUE(Same(outputs[1], Floats({}, {5})));
  EXPECT_TRUE(Same(outputs[2], Floats({}, {-5})));
}

TEST(Functions, MayNotCallThemselves) {
  EXPECT_TRUE(IsRefused(Message(kWithFunctions, R"(g (float x) => (y) { y = my.A(x) }
    <domain: "my", opset_import: ["my" : 1]> A (x) => (y) { y = my.B(x) }
    <domain: "my", opset_import: ["my" : 1]> B (x) => (y) { y = my.A(x) })"),
                        "function \"A\" calls itself"));
}

TEST(OldOpsets, FlattenSoftmaxAtItsAxis) {
  const Tensor zeros = Floats({1, 2, 2}, {0, 0, 0, 0});
  EXPECT_TRUE(
      Near(Apply("Softmax", {zeros}, {.opset = 11}), Floats({1, 2, 2}, {.25, .25, .25, .25})));
  EXPECT_TRUE(
      Near(Apply("Softmax<axis=2>", {zeros}, {.opset = 11}), Floats({1, 2, 2}, {.5, .5, .5, .5})));
  EXPECT_TRUE(
      Same(Apply("Hardmax<axis=0>", {Iota({2, 2})}, {.opset = 1}), Floats({2, 2}, {0, 0, 0, 1})));
}

TEST(OldOpsets, BroadcastAtAnAxis) {
  EXPECT_TRUE(
      Same(Apply("Sub<broadcast=1, axis=0>", {Iota({2, 2}), Floats({2}, {0, 2})}, {.opset = 6}),
           Floats({2, 2}, {0, 1, 0, 1})));
  EXPECT_TRUE(
      Same(Apply("PRelu", {Floats({1, 2, 2}, {-1, -1, -1, -1}), Floats({2}, {2, 3})}, {.opset = 6}),
           Floats({1, 2, 2}, {-2, -2, -3, -3})));
}

TEST(OldOpsets, GiveAsAttributesWhatAreNowInputs) {
  const Tensor list = Iota({4}, kFloat64);
  EXPECT_TRUE(Same(Apply("Clip<min=1.0, max=2.0>", {list}, {.opset = 6}),
                   Numbers(kFloat64, {4}, {1, 1, 2, 2})));
  EXPECT_TRUE(Same(Apply("Slice<starts=[1], ends=[3]>", {list}, {.opset = 9}),
                   Numbers(kFloat64, {2}, {1, 2})));
  EXPECT_TRUE(Same(Apply("Pad<paddings=[1,-3], value=9.0>", {list}, {.opset = 1}),
                   Numbers(kFloat64, {2}, {9, 0})));
  EXPECT_TRUE(
      Same(Apply("TopK<k=1>", {list}, {.opset = 9, .outputs = 2}), Numbers(kFloat64, {1}, {3})));
  EXPECT_TRUE(
      Same(Apply("ReduceSum<axes=[0]>", {list}, {.opset = 11}), Numbers(kFloat64, {1}, {6})));
  EXPECT_TRUE(Same(Apply(R"(Cast<to="INT32">)", {list}, {.opset = 1}), Iota({4}, kInt32)));
}

TEST(OldOpsets, RoundNearestNeighboursUpOnlyAlongAxesThatShrink) {
  EXPECT_TRUE(Same(Apply("Resize", {Iota({2, 4}), Floats({2}, {1.5, 0.6})}, {.opset = 10}),
                   Floats({3, 2}, {0, 2, 0, 2, 4, 6})));
}

TEST(OldOpsets, TileOneAxisAndUpsample) {
  EXPECT_TRUE(Same(Apply("Tile", {Iota({2, 1}), Floats({}, {2}), Floats({}, {1})}, {.opset = 1}),
                   Floats({2, 2}, {0, 0, 1, 1})));
  EXPECT_TRUE(
      Same(Apply("Upsample<height_scale=1.0, width_scale=2.0>", {Iota({1, 1, 1, 2})}, {.opset = 1}),
           Floats({1, 1, 1, 4}, {0, 0, 1, 1})));
  EXPECT_TRUE(
      Same(Apply(R"(Upsample<mode="linear", scales=[1.0, 2.0]>)", {Iota({1, 2})}, {.opset = 7}),
           Floats({1, 4}, {0, 0.5, 1, 1})));
}

}  // namespace
}  // namespace ortolan::test
