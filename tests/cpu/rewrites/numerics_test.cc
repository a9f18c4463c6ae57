// Graphs on which a careless rewrite would change the answer, each with the right one.
#include <cfloat>
#include <cmath>

#include "support/harness.h"

namespace ortolan::test {
namespace {

using NamedTensors = std::vector<std::pair<std::string, Tensor>>;

// The first output, once all outputs have been found to agree with rewrites on and off.
Tensor Result(const std::string& text, const Values& inputs, NamedTensors constants = {}) {
  const ModelSetup setup = {.constants = std::move(constants)};
  CheckRewrite(text, inputs, setup);
  return TestModel(text, setup).Run(inputs)[0].tensor();
}

TEST(ScaleFolding, NeitherOverflowsNorUnderflowsWeights) {
  const auto scaled = [](ElementType type, double x, double weight, double factor) {
    const std::string name = type == kFloat16 ? "float16" : "float";
    const std::string text = "g (" + name + R"([1,1,1] x) => (y) {
        p = MatMul(x, w)  a = Mul(p, f)  c = Conv(x, w3)  b = Mul(c, f)  y = Concat<axis=2>(a, b) })";
    const Tensor y = Result(text, {Numbers(type, {1, 1, 1}, {x})},
                            {{"w", Numbers(type, {1, 1}, {weight})},
                             {"w3", Numbers(type, {1, 1, 1}, {weight})},
                             {"f", Numbers(type, {}, {factor})}});
    return y.ConvertedTo(kFloat32);
  };
  const auto twice = [](double value) { return Floats({1, 1, 2}, {value, value}); };

  EXPECT_TRUE(Same(scaled(kFloat32, 0x1p-100, 0x1.8p-1, 0x1p100), twice(0.75)));
  EXPECT_TRUE(Same(scaled(kFloat32, 0x1p-100, 0x1.8p80, 0x1p80), twice(0x1.8p60)));
  EXPECT_TRUE(Same(scaled(kFloat32, 0x1p120, 0x1.8p-80, 0x1p-80), twice(0x1.8p-40)));
  EXPECT_TRUE(Same(scaled(kFloat16, 0x1p-10, 300.5, 512), twice(150.25)));
  EXPECT_TRUE(Same(scaled(kFloat16, 0x1p14, 0x1.8p-13, 0x1p-13), twice(0x1.8p-12)));
}

TEST(ScaleFolding, KeepsADivisionThatIsThenFloored) {
  const Tensor ones = Floats({49, 1}, std::vector<double>(49, 1));
  const Tensor y = Result(
      "g (float[1,49] x) => (y) <float n = {49}> { s = MatMul(x, w)  m = Div(s, n)  y = Floor(m) }",
      {ones.Reshaped({1, 49})}, {{"w", ones}});
  EXPECT_TRUE(Same(y, Floats({1, 1}, {1})));
}

TEST(Averages, OfEqualWholeNumbersAreExact) {
  for (const int64_t size : {7, 41, 47, 49}) {
    const Tensor x = Apply("Expand", {Iota({1, 20, 1}), Int64s({1, 20, size})});
    for (const std::string& node :
         {Message("AveragePool<kernel_shape=[", size, "]>"), std::string("GlobalAveragePool")}) {
      EXPECT_TRUE(Same(Apply(node, {x}), Iota({1, 20, 1}))) << node;
    }
  }
}

TEST(ScaleFolding, KeepsAShiftThatRounds) {
  const Tensor y = Result(R"(g (float[2,1] x) => (y) <float m = {12582912}> {
      p = MatMul(x, w)  a = Add(p, m)  y = Sub(a, m) })",
                          {Floats({2, 1}, {1, -3})}, {{"w", Floats({1, 1}, {2.4})}});
  EXPECT_TRUE(Same(y, Floats({2, 1}, {2, -7})));
}

TEST(ScaleFolding, IsOffWhenStrict) {
  const std::string text = "g (float[2,3] x) => (y) { p = MatMul(x, w)  y = Mul(p, f) }";
  ModelSetup setup = {.constants = {{"w", Random({3, 4}, 1)}, {"f", Random({4}, 2)}}};
  EXPECT_EQ(CheckRewrite(text, {Random({2, 3}, 3)}, setup), "ortolan.Linear");

  setup.session.precision = Precision::kStrict;
  EXPECT_EQ(CheckRewrite(text, {Random({2, 3}, 3)}, setup), "ortolan.Linear Mul");
}

TEST(ConstantReshape, InfersNoSizeThatItCannotProve) {
  const std::string text = R"(g (float[A,B] x, float[N] like) => (y) <int64[1] three = {3}> {
      n = Shape(like)  target = Concat<axis=0>(n, three)  y = Reshape<allowzero=1>(x, target) })";
  EXPECT_EQ(Result(text, {Iota({2, 6}), Iota({4})}).shape(), Extents({4, 3}));
  EXPECT_TRUE(FailsWith("Reshape", [&] { TestModel(text).Run({Iota({2, 6}), Iota({7})}); }));

  const Tensor empty = Result(R"(g (float[N,C,1] x) => (y) {
      target = Shape<end=2>(x)  y = Reshape<allowzero=1>(x, target) })",
                              {Iota({0, 5, 1})});
  EXPECT_EQ(empty.shape(), Extents({0, 5}));
}

std::string Attention(const std::string& mask, const std::string& weights) {
  return "g (float[1,2,L,4] q, float[1,2,4,L] k, float[1,2,L,4] v, " + mask +
         " mask) => (y) <float zero = {0}, int64[1] one = {1}> { s = MatMul(q, k) " + weights +
         " y = MatMul(p, v) }";
}

TEST(AttentionRewrite, HeedsAMaskThatEnlargesTheScores) {
  const std::string text =
      Attention("float[B,L,L]", "u = Unsqueeze(mask, one)  m = Add(s, u)  p = Softmax(m)");
  const Tensor y = Result(text, {Random({1, 2, 5, 4}, 1), Random({1, 2, 4, 5}, 2),
                                 Random({1, 2, 5, 4}, 3), Random({3, 5, 5}, 4)});
  EXPECT_EQ(y.shape(), Extents({3, 2, 5, 4}));
}

TEST(AttentionRewrite, AveragesLargeValuesWithoutOverflow) {
  for (const int64_t length : {2, 40}) {
    const Extents shape = {1, 2, length, 4};
    const Tensor large = Floats(shape, std::vector<double>(8 * length, 3e38));
    const Tensor y =
        Result(Attention("float[L]", "m = Add(s, mask)  p = Softmax(m)"),
               {Random(shape, 1), Random({1, 2, 4, length}, 2), large, Random({length}, 4)});
    EXPECT_TRUE(Near(y, large));
  }
}

TEST(AttentionRewrite, ScalesAQueryBeforeItsProductOverflows) {
  const TestModel model(R"(g (float[1,1] q, float[1,2] k, float[2,1] v) => (y) <float s = {0.25}> {
    a = Mul(q, s)  b = MatMul(a, k)  p = Softmax(b)  y = MatMul(p, v) })");
  EXPECT_TRUE(
      Near(model.Run({Floats({1, 1}, {2}), Floats({1, 2}, {1, 3e38}), Floats({2, 1}, {5, 7})})[0],
           Floats({1, 1}, {7})));
}

TEST(AttentionRewrite, MultipliesAnInfiniteValueByAWeightOfZero) {
  Tensor values = Random({1, 2, 2, 4}, 3);
  values.mutable_data<float>()[1] = INFINITY;
  const Tensor y =
      Result(Attention("float[L]",
                       "m = Add(s, mask)  w = Softmax(m)  n = IsNaN(w)  p = Where(n, zero, w)"),
             {Random({1, 2, 2, 4}, 1), Random({1, 2, 4, 2}, 2), values,
              Floats({2}, {-kInfinity, -kInfinity})});
  EXPECT_EQ(y.data<float>()[0], 0);
  EXPECT_TRUE(std::isnan(y.data<float>()[1]));
}

TEST(PadIntoConv, MultipliesThePaddingByAnInfiniteWeight) {
  const Tensor y =
      Result(R"(g (float[1,2,1] x) => (y) <int64[6] pads = {0,0,1,0,0,0}> {
      p = Pad(x, pads)  y = Conv<group=2>(p, w) })",
             {Floats({1, 2, 1}, {1, 2})}, {{"w", Floats({2, 1, 2}, {kInfinity, 1, 5, 3})}});
  EXPECT_TRUE(Same(y, Floats({1, 2, 1}, {kNan, 6})));
}

TEST(FusedFunctions, TreatInfinityAsTheirNodesDo) {
  const Tensor normalized =
      Result(R"(g (float[1,N] x) => (y) <int64[1] last = {-1}, float e = {0.5}> {
      q = Mul(x, x)  m = ReduceMean(q, last)  a = Add(m, e)  r = Sqrt(a)  y = Div(x, r) })",
             {Floats({1, 2}, {kInfinity, 3})});
  EXPECT_TRUE(Same(normalized, Floats({1, 2}, {kNan, 0})));
  EXPECT_TRUE(Same(Apply("Gelu", {Floats({3}, {-kInfinity, -FLT_MAX, kInfinity})}),
                   Floats({3}, {kNan, 0, kInfinity})));
}

NamedTensors Quantization(double input_scale, double weight_scale) {
  return {{"s", Floats({}, {input_scale})},
          {"ws", Floats({}, {weight_scale})},
          {"bs", Floats({}, {input_scale * weight_scale})}};
}

TEST(IntegerProducts, DoNotWrapABiasAtTheLimit) {
  NamedTensors constants = Quantization(0x1p-10, 0x1p-10);
  constants.insert(constants.end(), {{"w", Numbers(kInt8, {1, 1, 1}, {127})},
                                     {"b", Numbers(kInt32, {1}, {INT32_MAX})}});
  const Tensor y = Result(R"(g (uint8[1,1,1] x) => (y) {
      xd = DequantizeLinear(x, s)  wd = DequantizeLinear(w, ws)  bd = DequantizeLinear(b, bs)
      y = Conv(xd, wd, bd) })",
                          {Numbers(kUint8, {1, 1, 1}, {255})}, constants);
  EXPECT_TRUE(Near(y, Floats({1, 1, 1}, {2048 + 255 * 127 * 0x1p-20})));
}

TEST(IntegerProducts, DoNotWrapASumOfUnknownDepth) {
  constexpr int64_t kDepth = 40000;
  const Tensor bytes = Numbers(kUint8, {1, kDepth}, std::vector<double>(kDepth, 128 + 127));
  const Tensor y = Result(R"(g (uint8[1,K] a, uint8[K,1] b) => (y) {
      ad = DequantizeLinear(a, s)  bd = DequantizeLinear(b, ws)  y = MatMul(ad, bd) })",
                          {bytes, bytes.Reshaped({kDepth, 1})}, Quantization(1, 1));
  EXPECT_TRUE(Near(y, Floats({1, 1}, {255.0 * 255 * kDepth}), 1e-3));
}

TEST(IntegerProducts, KeepAxesThatAScaleAdds) {
  const Tensor y = Result(R"(g (uint8[] x, float[1,1,1] scale) => (y) {
      p = MatMulInteger(x, w)  c = Cast<to=1>(p)  both = Mul(scale, ws)  y = Mul(c, both) })",
                          {Uint8s({2, 3}, 1), Floats({1, 1, 1}, {0.5})},
                          {{"w", Int8s({3, 4}, 2)}, {"ws", Floats({}, {0.25})}});
  EXPECT_EQ(y.shape(), Extents({1, 2, 4}));
}

TEST(QuantizedWeights, TakeAnInputThatTheirCodesWouldOverflow) {
  NamedTensors constants = Quantization(1, 0x1p-10);
  constants.emplace_back("w", Numbers(kInt8, {32, 1}, std::vector<double>(32, 64)));
  std::vector<double> x(32, 0);
  x[7] = 0x1p126;
  const Tensor y =
      Result("g (float[1,32] x) => (y) { wd = DequantizeLinear(w, ws)  y = MatMul(x, wd) }",
             {Floats({1, 32}, x)}, constants);
  EXPECT_TRUE(Same(y, Floats({1, 1}, {0x1p122})));
}

TEST(QuantizedWeights, OverflowOneByOne) {
  for (const double scale : {1e38, kInfinity}) {
    const TestModel model(
        "g (float[1,32] x) => (y) { d = DequantizeLinear(w, s)  y = MatMul(x, d) }",
        {.constants = {{"w", Numbers(kInt8, {32, 1}, std::vector<double>(32, 100))},
                       {"s", Floats({}, {scale})}}});
    EXPECT_TRUE(Same(model.Run({Iota({1, 32})})[0], Floats({1, 1}, {kNan}))) << scale;
  }
}

TEST(QLinearAdd, KeepsAnOperandOfAFarSmallerScale) {
  const Tensor middle = Numbers(kUint8, {}, {128});
  const Tensor y =
      Apply("com.microsoft.QLinearAdd", {Numbers(kUint8, {2}, {128, 128}), Floats({}, {1e4}),
                                         middle, Numbers(kUint8, {2}, {3, 250}), Floats({}, {1e-3}),
                                         middle, Floats({}, {1e-3}), middle});
  EXPECT_TRUE(Same(y, Numbers(kUint8, {2}, {3, 250})));
}

TEST(Float16, IsOneNumberForEveryReader) {
  for (const std::string read : {"Gather<axis=1>(p, all)", "Pad(p, none)", "Neg(negative)"}) {
    const Tensor y = Result(R"(g (float16[1,64] x) => (y) <int64[4] none = {0,0,0,0}> {
        p = Sigmoid(x)  negative = Neg(p)  top = ReduceMax(p)  row = )" +
                                read + R"(
        is_top = Equal(row, top)  count = Cast<to=6>(is_top)  y = ReduceMax(count) })",
                            {Random({1, 64}, 1, -1, 1, kFloat16)}, {{"all", Iota({64}, kInt64)}});
    EXPECT_TRUE(Same(y, Numbers(kInt32, {1, 1}, {1}))) << read;
  }
}

}  // namespace
}  // namespace ortolan::test
