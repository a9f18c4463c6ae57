#include <cmath>

#include "base/message.h"
#include "support/harness.h"

namespace ortolan::test {
namespace {

Tensor Scale(double scale) { return Floats({}, {scale}); }
Tensor Uint8(double number) { return Numbers(kUint8, {}, {number}); }
Tensor Int8(double number) { return Numbers(kInt8, {}, {number}); }

// (x - zero_point) * scale, by float operators.
Tensor Real(const Tensor& x, const Tensor& zero_point, const Tensor& scale = Scale(1)) {
  return Apply("Mul",
               {Apply("Sub", {x.ConvertedTo(kFloat32), zero_point.ConvertedTo(kFloat32)}), scale});
}

Tensor Quantize(const Tensor& x, double scale, const Tensor& zero_point) {
  return Apply("QuantizeLinear", {x, Scale(scale), zero_point});
}

TEST(QuantizeLinear, RoundsTiesToEvenAndSaturatesEveryIntegerType) {
  const Tensor x = Floats({6}, {1, 3, -1, -3, 1e9, -INFINITY});
  EXPECT_TRUE(Same(Quantize(x, 2, Uint8(1)), Numbers(kUint8, {6}, {1, 3, 1, 0, 255, 0})));
  EXPECT_TRUE(Same(Quantize(x, 2, Int8(1)), Numbers(kInt8, {6}, {1, 3, 1, -1, 127, -128})));
  EXPECT_TRUE(Same(Apply("QuantizeLinear<output_dtype=22>", {x, Scale(2)}),
                   Numbers(kInt4, {6}, {0, 2, 0, -2, 7, -8})));
  EXPECT_TRUE(Same(Quantize(x, 2, Numbers(kInt16, {}, {1})),
                   Numbers(kInt16, {6}, {1, 3, 1, -1, 32767, -32768})));
}

TEST(QuantizeLinear, SaturatesSmallFloatsOnlyIfAsked) {
  const Values inputs = {Floats({2}, {3, 1e6}), Scale(2)};
  EXPECT_TRUE(Same(Apply("QuantizeLinear<output_dtype=19>", inputs),
                   Numbers(kFloat8E5M2, {2}, {1.5, 57344})));
  EXPECT_EQ(Apply("QuantizeLinear<output_dtype=19, saturate=0>", inputs).Number(1), INFINITY);
}

TEST(QuantizeLinear, DividesInTheRequestedPrecision) {
  const Values inputs = {Floats({1}, {100.51}), Scale(1)};
  EXPECT_EQ(Apply("QuantizeLinear", inputs).Number(), 101);
  EXPECT_EQ(Apply("QuantizeLinear<precision=10>", inputs).Number(), 100);
}

TEST(DequantizeLinear, ScalesEachPositionOfAnyAxis) {
  const Tensor x = Int8s({19, 19, 19}, 1);
  const Tensor scales = Random({19}, 2);
  const Tensor zero_points = Int8s({19}, 3);
  for (const int axis : {0, 1, 2}) {
    Extents shape = {1, 1, 1};
    shape[axis] = 19;
    const Tensor y = Apply(Message("DequantizeLinear<axis=", axis, ">"), {x, scales, zero_points});
    EXPECT_TRUE(Same(y, Real(x, zero_points.Reshaped(shape), scales.Reshaped(shape))));
    EXPECT_TRUE(
        Same(Apply(Message("QuantizeLinear<axis=", axis, ">"), {y, scales, zero_points}), x));
  }
}

TEST(DequantizeLinear, TheLastBlockMayBeShort) {
  const Tensor scales = Floats({2, 2}, {1, 10, 100, 1000});
  EXPECT_TRUE(Same(Apply("DequantizeLinear<axis=1, block_size=2>", {Iota({2, 3}, kUint8), scales}),
                   Floats({2, 3}, {0, 1, 20, 300, 400, 5000})));
  EXPECT_TRUE(Same(Apply("DequantizeLinear<axis=0, block_size=2>", {Iota({3, 2}, kInt16), scales}),
                   Floats({3, 2}, {0, 10, 2, 30, 400, 5000})));
}

TEST(DequantizeLinear, KeepsEmptyTensorsEmpty) {
  EXPECT_TRUE(Same(Apply("DequantizeLinear", {Iota({0, 2}, kUint8), Iota({2})}), Iota({0, 2})));
}

TEST(DynamicQuantizeLinear, SpansTheRangeAndZero) {
  const Values y = RunNode("DynamicQuantizeLinear", {Floats({3}, {-10, 500, 4})}, {.outputs = 3});
  EXPECT_TRUE(Same(y[0], Numbers(kUint8, {3}, {0, 255, 7})));
  EXPECT_TRUE(Same(y[1], Scale(2)));
  EXPECT_TRUE(Same(y[2], Uint8(5)));
  EXPECT_TRUE(
      Same(RunNode("DynamicQuantizeLinear", {Floats({1}, {0})}, {.outputs = 3})[1], Scale(1)));
}

TEST(MatMulInteger, FollowsNumPysRulesForVectorsAndStacks) {
  const std::pair<Extents, Extents> shapes[] = {
      {{5, 9}, {9, 7}},    {{9}, {9, 7}},       {{5, 9}, {9}},
      {{9}, {9}},          {{2, 3, 8}, {8, 1}}, {{2, 1, 3, 8}, {4, 8, 5}},
      {{3, 8}, {5, 8, 2}}, {{3, 0}, {0, 2}},    {{0, 3, 4}, {0, 4, 2}}};
  for (const auto& [left, right] : shapes) {
    const Tensor a = Uint8s(left, 1);
    const Tensor b = Int8s(right, 2);
    EXPECT_TRUE(
        Same(Apply("MatMulInteger", {a, b, Uint8(200), Int8(-7)}),
             Apply("MatMul", {Real(a, Uint8(200)), Real(b, Int8(-7))}).ConvertedTo(kInt32)));
  }
}

TEST(MatMulInteger, IsExactAtFullRange) {
  const Tensor a = Numbers(kUint8, {1, 64}, std::vector<double>(64, 255));
  const Tensor b = Numbers(kInt8, {64, 1}, std::vector<double>(64, -128));
  EXPECT_EQ(Apply("MatMulInteger", {a, b}).Integer(), 64 * 255 * -128);
}

TEST(MatMulInteger, TakesZeroPointsForEachRowAndColumn) {
  const Tensor a = Int8s({2, 3, 8}, 1);
  const Tensor b = Uint8s({2, 8, 4}, 2);
  const auto expected = [&](const Tensor& rows, const Tensor& columns) {
    return Apply("MatMul", {Real(a, rows), Real(b, columns)}).ConvertedTo(kInt32);
  };
  EXPECT_TRUE(Same(Apply("MatMulInteger", {a, b, Int8s({3}, 3), Uint8s({4}, 4)}),
                   expected(Int8s({3, 1}, 3), Uint8s({4}, 4))));
  EXPECT_TRUE(Same(Apply("MatMulInteger", {a, b, Int8s({2, 3, 1}, 3), Uint8s({2, 1, 4}, 4)}),
                   expected(Int8s({2, 3, 1}, 3), Uint8s({2, 1, 4}, 4))));
}

TEST(QGemm, TransposesAndBroadcastsItsBias) {
  const Tensor a = Uint8s({8, 3}, 1);
  const Tensor b = Int8s({5, 8}, 2);
  for (const Extents& shape : {Extents{5}, Extents{}, Extents{3, 1}, Extents{3, 5}}) {
    const Tensor bias = Random(shape, 3, -999, 999, kInt32);
    const Tensor expected =
        Apply("Gemm<transA=1, transB=1, alpha=0.25, beta=0.25>",
              {Real(a, Uint8(9)), Real(b, Int8(0)), bias.ConvertedTo(kFloat32)});

    const std::string node = "com.microsoft.QGemm<transA=1, transB=1, alpha=2.0>";
    Values inputs = {a, Scale(0.5), Uint8(9), b, Scale(0.25), Int8(0), bias};
    EXPECT_TRUE(Same(Apply(node, inputs), expected));
    inputs.insert(inputs.end(), {Scale(128), Uint8(100)});
    EXPECT_TRUE(Same(Apply(node, inputs), Quantize(expected, 128, Uint8(100))));
  }
}

TEST(ConvInteger, PadsWithTheZeroPoint) {
  for (const int groups : {1, 2, 16}) {
    const std::string attributes = Message("<pads=[1,2,0,1], strides=[1,2], group=", groups, ">");
    const Tensor x = Uint8s({2, 16, 4, 5}, 1);
    const Tensor w = Uint8s({16, 16 / groups, 3, 3}, 2);
    const Tensor expected =
        Apply("Conv" + attributes, {Real(x, Uint8(77)), Real(w, Uint8s({16, 1, 1, 1}, 3))});
    EXPECT_TRUE(Same(Apply("ConvInteger" + attributes, {x, w, Uint8(77), Uint8s({16}, 3)}),
                     expected.ConvertedTo(kInt32)));
  }
}

TEST(QLinearConv, ScalesEachChannelInEitherLayout) {
  const Tensor x = Int8s({1, 3, 7}, 1);
  const Tensor w = Int8s({2, 3, 2}, 2);
  const Tensor scales = Floats({2}, {0.5, 0.25});
  const Tensor expected =
      Quantize(Apply("Conv", {Real(x, Int8(3)), Real(w, Int8(0), scales.Reshaped({2, 1, 1})),
                              Floats({2}, {400, -100})}),
               64, Int8(-5));

  Values inputs = {x,         Scale(1), Int8(3),
                   w,         scales,   Int8(0),
                   Scale(64), Int8(-5), Numbers(kInt32, {2}, {800, -400})};
  EXPECT_TRUE(Same(Apply("QLinearConv", inputs), expected));
  inputs[0] = Apply("Transpose<perm=[0,2,1]>", {x});
  EXPECT_TRUE(Same(Apply("com.microsoft.QLinearConv<channels_last=1>", inputs),
                   Apply("Transpose<perm=[0,2,1]>", {expected})));
}

TEST(QLinearArithmetic, Broadcasts) {
  for (const Extents& shape : {Extents{2, 3, 20}, Extents{3, 1}, Extents{20}, Extents{}}) {
    const Tensor a = Uint8s(shape, 1);
    const Tensor b = Uint8s({2, 3, 20}, 2);
    const Values inputs = {a,           Scale(0.125), Uint8(120), b,
                           Scale(0.25), Uint8(130),   Scale(1),   Uint8(128)};
    const Values reals = {Real(a, Uint8(120), Scale(0.125)), Real(b, Uint8(130), Scale(0.25))};
    for (const std::string op : {"Add", "Mul"}) {
      EXPECT_TRUE(Same(Apply("com.microsoft.QLinear" + op, inputs),
                       Quantize(Apply(op, reals), 1, Uint8(128))));
    }
  }
}

TEST(QLinearOperators, AreTheirFloatFormsBetweenScales) {
  const Tensor x = Int8s({1, 2, 4, 5}, 1);
  const Tensor real = Real(x, Int8(3), Scale(1.0 / 64));
  for (const std::string op : {"Sigmoid", "LeakyRelu<alpha=0.5>", "Softmax<axis=1>",
                               "GlobalAveragePool", "AveragePool<kernel_shape=[2,2]>"}) {
    EXPECT_TRUE(
        Same(Apply("com.microsoft.QLinear" + op, {x, Scale(1.0 / 64), Int8(3), Scale(0.013)}),
             Quantize(Apply(op, {real}), 0.013, Int8(0))))
        << op;
  }
}

// Codes 1, 2, 3, 4, 1, 2, ... in two columns of two blocks.
Values FourBitOperands() {
  std::vector<double> codes;
  for (int pair = 0; pair < 16; ++pair) codes.insert(codes.end(), {0x21, 0x43});
  return {Numbers(kFloat32, {1, 20}, std::vector<double>(20, 1)), Numbers(kUint8, {2, 2, 8}, codes),
          Floats({2, 2}, {1, 10, 2, 20})};
}

TEST(MatMulNBits, TakesEveryKindOfZeroPoint) {
  for (const int level : {0, 4}) {
    const std::string node =
        Message("com.microsoft.MatMulNBits<K=20, N=2, block_size=16, accuracy_level=", level, ">");
    Values inputs = FourBitOperands();
    EXPECT_TRUE(Near(Apply(node, inputs), Floats({1, 2}, {-308, -616})));
    inputs.emplace_back(Numbers(kUint8, {2}, {0x10, 0x02}));
    EXPECT_TRUE(Near(Apply(node, inputs), Floats({1, 2}, {100, 216})));
    inputs.back() = Floats({4}, {0.5, 1, 2, 0});
    inputs.insert(inputs.end(), {Value(), Floats({2}, {1, 2})});
    EXPECT_TRUE(Near(Apply(node, inputs), Floats({1, 2}, {93, 218})));
  }
}

TEST(MatMulNBits, NodesMayShareCodesButNotScales) {
  const Values operands = FourBitOperands();
  const TestModel model(R"(g (float[1,20] x) => (y, z) {
      y = com.microsoft.MatMulNBits<K=20, N=2, block_size=16>(x, codes, first)
      z = com.microsoft.MatMulNBits<K=20, N=2, block_size=16>(x, codes, second) })",
                        {.constants = {{"codes", operands[1].tensor()},
                                       {"first", operands[2].tensor()},
                                       {"second", Iota({2, 2})}}});
  const Values outputs = model.Run({operands[0]});
  EXPECT_TRUE(Same(outputs[0], Floats({1, 2}, {-308, -616})));
  EXPECT_TRUE(Same(outputs[1], Floats({1, 2}, {-22, -242})));
}

TEST(MatMulNBits, KeepsFullPrecisionUnlessAskedNotTo) {
  Values inputs = FourBitOperands();
  std::vector<double> row(20, 1.0 / 1024);
  row[0] = 1;
  inputs[0] = Floats({1, 20}, row);
  const auto first = [&](int level) {
    return Apply(Message("com.microsoft.MatMulNBits<K=20, N=2, block_size=16, accuracy_level=",
                         level, ">"),
                 inputs)
        .Number();
  };
  EXPECT_NEAR(first(0), -7 - (81 + 220) / 1024.0, 1e-6);
  EXPECT_NEAR(first(4), -7 - 220 / 1024.0, 1e-5);
}

TEST(MatMulNBits, GroupIndicesChooseTheScales) {
  const std::string node = "com.microsoft.MatMulNBits<K=20, N=2, block_size=16>";
  std::vector<double> groups(20);
  for (size_t k = 0; k < groups.size(); ++k) groups[k] = k % 2;

  Values inputs = FourBitOperands();
  inputs.insert(inputs.end(), {Value(), Numbers(kInt32, {20}, groups)});
  EXPECT_TRUE(Same(Apply(node, inputs), Floats({1, 2}, {-560, -1120})));

  groups[3] = 2;
  inputs.back() = Numbers(kInt32, {20}, groups);
  EXPECT_TRUE(FailsWith("element 3 is 2", [&] { Apply(node, inputs); }));
}

TEST(GatherBlockQuantized, DecodesOnlyTheChosenRows) {
  const std::string node = "com.microsoft.GatherBlockQuantized<block_size=2>";
  const Tensor scales = Floats({2, 2}, {1, 2, 3, 4});
  EXPECT_TRUE(
      Same(Apply(node, {Numbers(kInt4, {2, 3}, {1, 2, 3, -4, -5, -6}), Int64s({-1, 0}), scales}),
           Floats({2, 3}, {-12, -15, -24, 1, 2, 6})));

  const Tensor packed = Numbers(kUint8, {2, 2}, {0, 0, 0x98, 0xF0});
  EXPECT_TRUE(Same(Apply(node, {packed, Int64s({}, {1}), scales}), Floats({4}, {0, 3, -32, 28})));
  EXPECT_TRUE(
      Same(Apply(node, {packed, Int64s({}, {1}), scales, Numbers(kUint8, {2, 1}, {0, 0x21})}),
           Floats({4}, {21, 24, -8, 52})));
  EXPECT_TRUE(FailsWith("index 2 is outside", [&] { Apply(node, {packed, Int64s({2}), scales}); }));
}

TEST(DynamicQuantizeLstm, StaysCloseToTheFloatLayer) {
  const Tensor x = Random({4, 2, 9}, 1);
  const Tensor w = Int8s({2, 9, 12}, 2);
  const Tensor r = Int8s({2, 3, 12}, 3);
  const Tensor bias = Random({2, 24}, 4);
  const Tensor w_scales = Random({2, 12}, 5, 0.001, 0.005);
  const Tensor r_scales = Random({2}, 6, 0.001, 0.005);
  const auto weights = [](const Tensor& codes, const Tensor& zero_points, const Tensor& scales) {
    const Extents shape = {2, 1, scales.size() / 2};
    return Apply("Transpose<perm=[0,2,1]>",
                 {Real(codes, zero_points.Reshaped(shape), scales.Reshaped(shape))});
  };

  const std::string attributes = "<hidden_size=3, direction=\"bidirectional\">";
  EXPECT_TRUE(Near(
      Apply("com.microsoft.DynamicQuantizeLSTM" + attributes,
            {x, w, r, bias, {}, {}, {}, {}, w_scales, Int8s({2, 12}, 7), r_scales, Int8s({2}, 8)}),
      Apply("LSTM" + attributes, {x, weights(w, Int8s({2, 12}, 7), w_scales),
                                  weights(r, Int8s({2}, 8), r_scales), bias}),
      1e-2));
}

TEST(DequantizePacked, DecodesBlocksAndRefusesOtherLengths) {
  std::vector<double> block(18, 0x98);
  block[0] = 0x00;
  block[1] = 0x40;  // 2 as a float16.
  std::vector<double> expected(32, 2);
  std::fill_n(expected.begin(), 16, 0);

  const auto decode = [&](const std::string& shape) {
    return Apply("DequantizePacked<format=\"gguf:q4_0\", shape=" + shape + ">",
                 {Numbers(kUint8, {18}, block)}, {.opset = 29});
  };
  EXPECT_TRUE(Same(decode("[32]"), Floats({32}, expected)));
  EXPECT_TRUE(FailsWith("must have shape [36]", [&] { decode("[2,32]"); }));
}

TEST(QuantizedOperators, RefuseWrongParameterShapesAtLoadByName) {
  const std::string nodes[] = {
      "DequantizeLinear(x, three)",
      "DequantizeLinear<axis=1, block_size=2>(x, three)",
      "DequantizeLinear(x, one, zeros)",
      "MatMulInteger(x, x, zero, zeros)",
      "QLinearMatMul(x, three, zero, x, one, zero, one, zero)",
      "ConvInteger(x, w, zero, zeros)",
      "QLinearConv(x, one, zero, w, three, zero, one, zero)",
      "com.microsoft.QLinearAdd(x, three, zero, x, one, zero, one, zero)",
      "com.microsoft.MatMulNBits<K=16, N=3, block_size=16>(f, w, three)",
      "com.microsoft.MatMulNBits<K=16, N=4, block_size=16>(f, w, three)",
      "com.microsoft.GatherBlockQuantized<bits=8>(w, ids, three)",
  };
  const ModelSetup setup = {.constants = {{"one", Scale(1)},
                                          {"three", Iota({3})},
                                          {"zero", Uint8(0)},
                                          {"zeros", Uint8s({3}, 1)},
                                          {"w", Uint8s({2, 4, 4}, 2)}}};
  for (const std::string& node : nodes) {
    const std::string text =
        "g (uint8[N,4,4] x, float[N,16] f, int64[N] ids) => (y) { [culprit] y = " + node + " }";
    EXPECT_TRUE(FailsWith("node \"culprit\"", [&] { TestModel{text, setup}; })) << node;
    EXPECT_TRUE(FailsWith(", must have ", [&] { TestModel{text, setup}; })) << node;
  }
}

}  // namespace
}  // namespace ortolan::test
