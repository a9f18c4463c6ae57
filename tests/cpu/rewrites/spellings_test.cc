// The rewrites that recognize activations and normalizations, and join elementwise work.
#include "base/message.h"
#include "support/harness.h"

namespace ortolan::test {
namespace {

// The calls of a graph from x, float[N,6,8], to y. It may use the constants below.
std::string CallsOf(const std::string& nodes, const std::string& outputs = "y") {
  const auto number = [](double value) { return Floats({}, {value}); };
  const ModelSetup setup = {.constants = {{"zero", number(0)},
                                          {"half", number(0.5)},
                                          {"one", number(1)},
                                          {"two", number(2)},
                                          {"three", number(3)},
                                          {"six", number(6)},
                                          {"root2", number(1.4142135)},
                                          {"inverse_root2", number(0.70710678)},
                                          {"cubic", number(0.044715)},
                                          {"factor", number(0.7978845608)},
                                          {"epsilon", number(0.01)},
                                          {"last", Int64s({-1})},
                                          {"middle", Int64s({1})},
                                          {"row_scale", Random({8}, 2)},
                                          {"row_shift", Random({8}, 3)},
                                          {"channel_scale", Random({6, 1}, 4)},
                                          {"channel_shift", Random({6, 1}, 5)},
                                          {"per_channel", Random({6}, 6, 1, 2)},
                                          {"groups", Int64s({0, 2, -1})},
                                          {"ones", Floats({2}, {1, 1})},
                                          {"zeros", Floats({2}, {0, 0})}}};
  return CheckRewrite(Message("g (float[N,6,8] x) => (", outputs, ") {", nodes, "}"),
                      {Random({3, 6, 8}, 1, -4, 4)}, setup);
}

TEST(ActivationSpellings, GeluInAnyGrouping) {
  const std::string gate = "u = Div(x, root2)  e = Erf(u)  g = Add(e, one) ";
  EXPECT_EQ(CallsOf(gate + "p = Mul(x, g)  y = Mul(p, half)"), "Gelu");
  EXPECT_EQ(CallsOf(gate + "p = Mul(half, x)  y = Mul(p, g)"), "Gelu");
  EXPECT_EQ(CallsOf(gate + "p = Div(g, two)  y = Mul(p, x)"), "Gelu");
  EXPECT_EQ(CallsOf("n = Neg(x)  u = Mul(n, inverse_root2)  e = Erf(u)  g = Sub(one, e) "
                    "p = Mul(half, x)  y = Mul(p, g)"),
            "Gelu");
  EXPECT_EQ(CallsOf(gate + "p = Mul(x, g)  y = Mul(p, three)"), "ortolan.Chain");
}

TEST(ActivationSpellings, GeluByTanh) {
  const std::string end = "t = Tanh(u)  g = Add(t, one)  h = Mul(x, half)  y = Mul(h, g)";
  const std::string sum = "d = Mul(c, cubic)  s = Add(x, d)  u = Mul(s, factor) ";
  EXPECT_EQ(CallsOf("c = Pow(x, three) " + sum + end), "Gelu");
  EXPECT_EQ(CallsOf("q = Mul(x, x)  c = Mul(x, q) " + sum + end), "Gelu");
  EXPECT_EQ(CallsOf("a = Mul(x, cubic)  q = Mul(a, x)  s = Add(q, one)  f = Mul(x, factor) "
                    "u = Mul(f, s) " +
                    end),
            "Gelu");
}

TEST(ActivationSpellings, SwishAndItsKin) {
  EXPECT_EQ(CallsOf("s = Sigmoid(x)  y = Mul(s, x)"), "Swish");
  EXPECT_EQ(CallsOf("u = Mul(x, three)  s = Sigmoid(u)  y = Mul(x, s)"), "Swish");
  EXPECT_EQ(CallsOf("n = Neg(x)  e = Exp(n)  d = Add(e, one)  y = Div(x, d)"), "Swish");
  EXPECT_EQ(CallsOf("s = Softplus(x)  t = Tanh(s)  y = Mul(x, t)"), "Mish");
  EXPECT_EQ(CallsOf("u = Mul(x, row_scale)  s = Sigmoid(u)  y = Mul(x, s)"), "ortolan.Chain");

  const std::string ramp = "a = Add(x, three)  r = Clip(a, zero, six) ";
  EXPECT_EQ(CallsOf(ramp + "y = Div(r, six)"), "HardSigmoid");
  EXPECT_EQ(CallsOf(ramp + "p = Mul(x, r)  y = Div(p, six)"), "HardSwish");
  EXPECT_EQ(CallsOf(ramp + "s = Div(r, six)  y = Mul(x, s)"), "HardSwish");
  EXPECT_EQ(CallsOf("s = HardSigmoid(x)  y = Mul(x, s)"), "ortolan.Chain");
}

// Leaves the deviation in d, and the root of its spread in r.
std::string Deviation(const std::string& axis, const std::string& variance_axis) {
  return Message("m = ReduceMean(x, ", axis, ")  d = Sub(x, m)  q = Pow(d, two) ",
                 "v = ReduceMean(q, ", variance_axis, ")  s = Add(v, epsilon)  r = Sqrt(s) ");
}

TEST(NormalizationSpellings, LayerNormalizationTakesInTheScaleAndShift) {
  const std::string start = Deviation("last", "last");
  EXPECT_EQ(CallsOf(start + "y = Div(d, r)"), "LayerNormalization");
  EXPECT_EQ(CallsOf(start + "n = Div(d, r)  p = Mul(n, row_scale)  y = Add(row_shift, p)"),
            "LayerNormalization");
  EXPECT_EQ(CallsOf(start + "n = Div(d, r)  y = Mul(n, channel_scale)"), "LayerNormalization Mul");
  EXPECT_EQ(CallsOf(start + "i = Reciprocal(r)  f = Mul(i, row_scale)  p = Mul(x, f) "
                            "o = Mul(m, f)  b = Sub(row_shift, o)  y = Add(p, b)"),
            "LayerNormalization");
}

TEST(NormalizationSpellings, LayerNormalizationOverAnotherAxis) {
  const std::string end = "n = Div(d, r)  p = Mul(channel_scale, n)  y = Add(p, channel_shift)";
  EXPECT_EQ(CallsOf(Deviation("middle", "middle") + end), "Copy LayerNormalization Copy");
  EXPECT_EQ(CallsOf(Deviation("middle", "last") + end).find("Normalization"), std::string::npos);
}

TEST(NormalizationSpellings, RmsNormalization) {
  const std::string start =
      "q = Mul(x, x)  v = ReduceMean(q, last)  s = Add(v, epsilon)  r = Sqrt(s) ";
  EXPECT_EQ(CallsOf(start + "i = Div(one, r)  n = Mul(x, i)  y = Mul(row_scale, n)"),
            "RMSNormalization");
  EXPECT_EQ(CallsOf(start + "n = Div(x, r)  y = Add(n, row_shift)"), "RMSNormalization Add");
}

TEST(NormalizationSpellings, GroupNormalizationTakesInItsActivation) {
  const std::string start =
      "g = Reshape(x, groups)  i = InstanceNormalization(g, ones, zeros)  s = Shape(x) "
      "n = Reshape(i, s)  p = Mul(n, channel_scale) ";
  EXPECT_EQ(CallsOf(start + "y = Add(p, channel_shift)"), "GroupNormalization");
  EXPECT_EQ(CallsOf(start + "a = Sigmoid(p)  y = Mul(p, a)"), "ortolan.GroupNormalization");
}

TEST(NormalizationSpellings, TakesInAnAddWhoseOtherReadersComeFirst) {
  const std::string start = "e = Exp(x)  s = Add(x, e) ";
  EXPECT_EQ(CallsOf(start + "y = LayerNormalization(s, row_scale, row_shift)"),
            "Exp com.microsoft.SkipLayerNormalization");
  EXPECT_EQ(CallsOf(start + "z = Neg(s)  y = RMSNormalization(s, row_scale)", "y, z"),
            "Exp com.microsoft.SkipSimplifiedLayerNormalization Neg");
}

TEST(Chain, JoinsStepsThatShareResults) {
  EXPECT_EQ(CallsOf("a = Mul(x, row_scale)  b = Tanh(a)  c = Pow(a, three)  d = Sub(b, c) "
                    "e = Max(d, channel_shift)  y = Div(e, two)"),
            "ortolan.Chain");
}

TEST(Chain, StopsAtResultsThatOthersReadOrThatAreBroadcast) {
  EXPECT_EQ(CallsOf("z = Exp(x)  a = Neg(z)  y = Sin(a)", "y, z"), "Exp ortolan.Chain");
  EXPECT_EQ(CallsOf("m = ReduceMax(x, last)  s = Sigmoid(m)  y = Mul(x, s)"),
            "ReduceMax Sigmoid Mul");
}

TEST(Chain, SplitsWhatHasTooManyInputs) {
  EXPECT_EQ(
      CallsOf("a = Add(x, half)  b = Mul(a, two)  c = Add(b, three)  d = Div(c, six) "
              "e = Sub(d, root2)  f = Mul(e, cubic)  g = Add(f, factor)  y = Mul(g, row_scale)"),
      "ortolan.Chain ortolan.Chain");
}

TEST(Chain, TakesInBatchNormalizationAndItsClamp) {
  const std::string start =
      "b = BatchNormalization(x, per_channel, per_channel, per_channel, per_channel) ";
  EXPECT_EQ(CallsOf(start + "y = Relu(b)"), "ortolan.Chain");
  EXPECT_EQ(CallsOf(start + "r = Relu(b)  y = Sub(r, b)"), "ortolan.Chain");
}

TEST(Chain, RefusesAttributesThatAreNoChain) {
  for (const char* steps : {"[1,1,7]", "[1,1,3]", "[1,99,0]", "[2,0,0]", "[0,0]"}) {
    const std::string node = Message("ortolan.Chain<steps=", steps, ", parameters=[0.0,1.0]>");
    EXPECT_TRUE(FailsWith("do not describe a chain", [&] { Apply(node, {Iota({2})}); })) << steps;
  }
}

TEST(SpelledActivation, KeepsTheRankThatAConstantGivesAnInputOfUnknownRank) {
  const TestModel model(R"(g (float[] x) => (y) <float[1,1] alpha={1.702}> {
    scaled = Mul(x, alpha)
    gate = Sigmoid(scaled)
    y = Mul(x, gate)
  })");
  EXPECT_TRUE(Same(model.Run({Floats({1}, {0})})[0], Floats({1, 1}, {0})));
}

TEST(SpelledNormalization, LeavesAScaleThatMayWidenAnAxis) {
  const TestModel model(R"(g (float[1,N] x) => (y) <float tiny={1e-9}, float[2] scale={2,3}> {
    square = Mul(x, x)
    mean = ReduceMean<axes=[-1]>(square)
    spread = Add(mean, tiny)
    root = Sqrt(spread)
    unit = Div(x, root)
    y = Mul(unit, scale)
  })",
                        {.opset = 17});
  EXPECT_TRUE(Near(model.Run({Floats({1, 1}, {-5})})[0], Floats({1, 2}, {-2, -3})));
}

}  // namespace
}  // namespace ortolan::test
