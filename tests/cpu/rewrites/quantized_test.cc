#include "support/harness.h"

namespace ortolan::test {
namespace {

// Scales are powers of two, so that the graph as written rounds exactly as integer kernels do.
ModelSetup Constants(std::vector<std::pair<std::string, Tensor>> constants = {}) {
  constants.insert(constants.end(), {{"s", Floats({}, {1.0 / 64})},
                                     {"t", Floats({}, {1.0 / 8})},
                                     {"z", Numbers(kInt8, {}, {-10})},
                                     {"u", Numbers(kUint8, {}, {100})}});
  return {.constants = std::move(constants)};
}

// The calls, without the copies that only change a layout.
std::string Rewritten(const std::string& text, const Values& inputs, const ModelSetup& setup) {
  std::string calls = CheckRewrite(text, inputs, setup) + " ";
  for (size_t at; (at = calls.find("Copy ")) != std::string::npos;) calls.erase(at, 5);
  return calls.substr(0, calls.size() - 1);
}

std::string ConvBlock(const std::string& ending) {
  return R"(g (float[1,2,5,5] x) => (y) {
      xq = QuantizeLinear(x, s, z)
      xd = DequantizeLinear(xq, s, z)
      wd = DequantizeLinear<axis=0>(w, ws)
      bd = DequantizeLinear<axis=0>(b, bs)
      c = Conv<pads=[1,1,1,1]>(xd, wd, bd) )" +
         ending + "}";
}

ModelSetup ConvConstants(double bias_scale = 1.0 / 4096) {
  return Constants({{"w", Int8s({2, 2, 3, 3}, 1)},
                    {"ws", Floats({2}, {1.0 / 64, 1.0 / 32})},
                    {"b", Numbers(kInt32, {2}, {5000, -3000})},
                    {"bs", Floats({2}, {bias_scale, 1.0 / 2048})}});
}

TEST(QuantizedRewrites, AResidualBlockStaysInBytes) {
  const std::string text = ConvBlock(R"(
      r = Relu(c)
      rq = QuantizeLinear(r, t, z)
      rd = DequantizeLinear(rq, t, z)
      p = MaxPool<kernel_shape=[3,3], pads=[1,1,1,1]>(rd)
      pq = QuantizeLinear(p, t, z)
      pd = DequantizeLinear(pq, t, z)
      a = Sub(xd, pd)
      aq = QuantizeLinear(a, t, z)
      y = DequantizeLinear(aq, t, z))");
  EXPECT_EQ(
      Rewritten(text, {Random({1, 2, 5, 5}, 2)}, ConvConstants()),
      "QuantizeLinear ortolan.QuantizedConv MaxPool com.microsoft.QLinearAdd DequantizeLinear");
}

TEST(QuantizedRewrites, AProductThatIsAlsoReadAsFloatsGivesFloats) {
  const std::string text =
      ConvBlock("q = QuantizeLinear(c, t, z) d = DequantizeLinear(q, t, z) y = Max(c, d)");
  EXPECT_EQ(Rewritten(text, {Random({1, 2, 5, 5}, 2)}, ConvConstants()),
            "QuantizeLinear ortolan.QuantizedConv QuantizeLinear DequantizeLinear Max");
}

TEST(QuantizedRewrites, ABiasOnAnotherScaleIsAddedInFloat) {
  EXPECT_EQ(Rewritten(ConvBlock("y = QuantizeLinear(c, t, z)"), {Random({1, 2, 5, 5}, 2)},
                      ConvConstants(1.0 / 1024)),
            "QuantizeLinear ortolan.QuantizedConv");
}

TEST(QuantizedRewrites, MultipliesTwoActivationsThroughATranspose) {
  const std::string text = R"(g (uint8[2,3,8] a, int8[2,5,8] b) => (y) {
      ad = DequantizeLinear(a, s, u)
      bd = DequantizeLinear(b, s, z)
      bt = Transpose<perm=[0,2,1]>(bd)
      p = MatMul(ad, bt)
      y = QuantizeLinear(p, t, u) })";
  EXPECT_EQ(Rewritten(text, {Uint8s({2, 3, 8}, 1), Int8s({2, 5, 8}, 2)}, Constants()),
            "ortolan.QuantizedMatMul");
}

TEST(QuantizedRewrites, AnExpressionOfOneVariableBecomesATable) {
  const std::string text = R"(g (int8[N] x) => (y) {
      d = DequantizeLinear(x, t, z)
      e = Sigmoid(d)
      eq = QuantizeLinear(e, s, u)
      ed = DequantizeLinear(eq, s, u)
      m = Mul(d, ed)
      a = Sub(t, m)
      y = QuantizeLinear(a, t, u) })";
  EXPECT_EQ(Rewritten(text, {Int8s({999}, 1)}, Constants()), "ortolan.LookUp");
}

TEST(QuantizedRewrites, ConcatRescalesOnlyThePartsThatNeedIt) {
  const std::string text = R"(g (uint8[9] a, int8[7] b) => (y) {
      ad = DequantizeLinear(a, t, u)
      bd = DequantizeLinear(b, s, z)
      p = Pad(ad, pads)
      c = Concat<axis=0>(p, bd)
      y = QuantizeLinear(c, t, u) })";
  EXPECT_EQ(Rewritten(text, {Uint8s({9}, 1), Int8s({7}, 2)}, Constants({{"pads", Int64s({1, 2})}})),
            "Pad ortolan.LookUp Concat");
}

TEST(QuantizedRewrites, ConvolutionsOnOneScaleJoinWithoutATable) {
  const std::string text = ConvBlock(R"(
      q = QuantizeLinear(c, t, z)
      d = DequantizeLinear(q, t, z)
      e = Conv<pads=[2,2,0,0]>(xd, wd)
      r = QuantizeLinear(e, t, z)
      f = DequantizeLinear(r, t, z)
      j = Concat<axis=1>(d, f)
      k = QuantizeLinear(j, t, z)
      y = DequantizeLinear(k, t, z))");
  EXPECT_EQ(Rewritten(text, {Random({1, 2, 5, 5}, 2)}, ConvConstants()),
            "QuantizeLinear ortolan.QuantizedConv ortolan.QuantizedConv Concat DequantizeLinear");
}

TEST(QuantizedRewrites, ASignedConstantJoinsUnsignedActivations) {
  const std::string text = R"(g (uint8[4,6] a) => (y) {
      ad = DequantizeLinear(a, t, u)
      bd = DequantizeLinear(b, s, z)
      m = Mul(ad, bd)
      y = QuantizeLinear(m, t, u) })";
  EXPECT_EQ(Rewritten(text, {Uint8s({4, 6}, 1)}, Constants({{"b", Int8s({6}, 2)}})),
            "com.microsoft.QLinearMul");
}

TEST(QuantizedRewrites, ADynamicProductTakesItsScalesAndBias) {
  const std::string text = R"(g (float[2,3,9] x) => (y) {
      q, scale, zero = DynamicQuantizeLinear(x)
      sums = MatMulInteger(q, w, zero, z)
      f = Cast<to=1>(sums)
      scales = Mul(scale, ws)
      m = Mul(f, scales)
      y = Add(b, m) })";
  const auto calls = [&](const Extents& bias_shape) {
    return Rewritten(text, {Random({2, 3, 9}, 1)},
                     Constants({{"w", Int8s({9, 3}, 2)},
                                {"ws", Random({3}, 3, 0, 0.01)},
                                {"b", Random(bias_shape, 4)}}));
  };
  EXPECT_EQ(calls({3}), "DynamicQuantizeLinear ortolan.QuantizedMatMul");
  EXPECT_EQ(calls({3, 1}), "DynamicQuantizeLinear ortolan.QuantizedMatMul Add");
}

TEST(QuantizedRewrites, WeightsOfAFloatProductStayQuantized) {
  const auto calls = [](const std::string& nodes, const Tensor& w, const Extents& scale_shape) {
    const ModelSetup setup = {.opset = 25,
                              .constants = {{"w", w},
                                            {"ws", Random(scale_shape, 2, 0, 0.01)},
                                            {"wz", Random(scale_shape, 3, 0, 2, w.type())}}};
    return Rewritten("g (float[4,40] x) => (y) {" + nodes + "}", {Random({4, 40}, 4)}, setup);
  };

  for (const Tensor& w :
       {Random({40, 3}, 1, -8, 8, kInt4), Random({40, 3}, 1, 0, 4, kUint2), Uint8s({40, 3}, 1)}) {
    EXPECT_EQ(
        calls("d = DequantizeLinear<axis=0, block_size=16>(w, ws, wz) y = MatMul(x, d)", w, {3, 3}),
        "com.microsoft.MatMulNBits");
    EXPECT_EQ(calls("d = DequantizeLinear(w, ws) y = MatMul(x, d)", w, {3}),
              "com.microsoft.MatMulNBits");
  }
  EXPECT_EQ(calls("d = DequantizeLinear<block_size=32>(w, ws, wz) y = Gemm<transB=1>(x, d)",
                  Int8s({3, 40}, 1), {3, 2}),
            "com.microsoft.MatMulNBits");
  EXPECT_EQ(calls("d = DequantizeLinear<axis=0>(w, ws) e = Transpose(d) y = MatMul(x, e)",
                  Int8s({3, 40}, 1), {3}),
            "com.microsoft.MatMulNBits");
}

TEST(QuantizedRewrites, ATableIsGatheredBeforeItIsDequantized) {
  const std::pair<std::string, Extents> scalings[] = {
      {"", {}}, {"<axis=0>", {5}}, {"<axis=1>", {6}}, {"<axis=1, block_size=4>", {5, 2}}};
  for (const auto& [attributes, shape] : scalings) {
    const std::string calls = Rewritten(
        "g (int64[2,2] ids) => (y) { d = DequantizeLinear" + attributes +
            "(w, ws, wz) y = Gather(d, ids) }",
        {Int64s({2, 2}, {4, 0, -2, 1})},
        {.constants = {
             {"w", Int8s({5, 6}, 1)}, {"ws", Random(shape, 2, 0.1, 1)}, {"wz", Int8s(shape, 3)}}});
    EXPECT_TRUE(calls.ends_with("Gather DequantizeLinear")) << calls;
  }
}

TEST(QuantizedRewrites, OtherWeightsAreDequantizedOnce) {
  const std::string text = R"(g (float[3,2] x) => (y) {
      d = DequantizeLinear<axis=0>(w, ws)
      e = Transpose(d)
      f = Abs(e)
      y = Max(x, f) })";
  EXPECT_EQ(Rewritten(text, {Random({3, 2}, 1)},
                      {.constants = {{"w", Int8s({2, 3}, 2)}, {"ws", Random({2}, 3, 0, 0.01)}}}),
            "Max");
}

}  // namespace
}  // namespace ortolan::test
