#include <cmath>

#include "session/session.h"
#include "support/harness.h"

namespace ortolan::test {
namespace {

// The calls that compute, without the copies that change layouts at the graph's edges.
std::string Work(const std::string& text, const Values& inputs, const ModelSetup& setup = {}) {
  std::string calls = " " + CheckRewrite(text, inputs, setup);
  for (size_t at = calls.find(" Copy"); at != std::string::npos; at = calls.find(" Copy")) {
    calls.erase(at, 5);
  }
  return calls.empty() ? "" : calls.substr(1);
}

ModelSetup ConvConstants() {
  return {.constants = {{"w", Random({4, 4, 3, 3}, 1)},
                        {"bias", Random({4}, 2)},
                        {"gamma", Random({4}, 3)},
                        {"beta", Random({4}, 4)},
                        {"mean", Random({4}, 5)},
                        {"variance", Random({4}, 6, 0.5, 2)},
                        {"by_channel", Random({4, 1, 1}, 7, 0.5, 2)},
                        {"by_column", Random({4}, 8)},
                        {"infinite", Floats({4, 1, 1}, {1, INFINITY, 1, 1})}}};
}

std::string ConvWork(const std::string& nodes, const std::string& outputs = "y") {
  return Work(Message("g (float[N,4,H,W] x) => (", outputs, ") {", nodes, "}"),
              {Random({2, 4, 6, 6}, 9)}, ConvConstants());
}

TEST(Folding, ComputesConstantsAndKnownSizesAtLoad) {
  EXPECT_EQ(Work(R"(g (float[N,3] x) => (y) <int64 one = {1}> {
    s = Shape(x)  width = Gather(s, one)  f = Cast<to=1>(width)  r = Sqrt(f)  y = Mul(x, r) })",
                 {Iota({2, 3})}),
            "Mul");
}

TEST(Folding, LeavesLargeExpansionsAndRandomNumbersToTheRun) {
  const TestModel large("g () => (y) <int64[1] n = {3000000}> { y = ConstantOfShape(n) }");
  EXPECT_LT(large.session().heap()->statistics().peak_of_load, 1000);
  const TestModel random(
      "g () => (y) { a = RandomUniform<shape=[8]>() b = RandomUniform<shape=[8]>() y = Sub(a, b) "
      "}");
  EXPECT_EQ(random.Calls({}), "RandomUniform RandomUniform Sub");
}

TEST(Folding, TakesTheBranchOfAKnownCondition) {
  EXPECT_EQ(Work(R"(g (float[N,3] x) => (y) <int64[1] three = {3}> {
    s = Shape<start=1>(x)  c = Equal(s, three)
    y = If(c) <then_branch = t () => (r) { r = Neg(x) }, else_branch = e () => (r) { r = Abs(x) }> })",
                 {Iota({2, 3})}),
            "Neg");
}

TEST(Duplicates, AndDeadNodesAreNotRun) {
  EXPECT_EQ(Work("g (float[2,2] x) => (y) { a = Softmax(x) b = Softmax(x) dead = Exp(a) y = "
                 "MatMul(a, b) }",
                 {Iota({2, 2})}),
            "Softmax MatMul");
  EXPECT_EQ(
      Work("g (float[2,2] x) => (y) { a = Softmax<axis=0>(x) b = Softmax(x) y = MatMul(a, b) }",
           {Iota({2, 2})}),
      "Softmax Softmax MatMul");
}

TEST(Identities, AreDroppedOnlyWhereTheyAreOnes) {
  const auto work = [](const char* node) {
    return Work(Message("g (float[N] x) => (y) <float one = {1}, float[1,1] matrix = {1}> { y = ",
                        node, " }"),
                {Floats({2}, {2, 4})});
  };
  EXPECT_EQ(work("Mul(one, x)"), "");
  EXPECT_EQ(work("Dropout(x)"), "");
  EXPECT_EQ(work("Div(one, x)"), "Div");
  EXPECT_EQ(work("Mul(x, matrix)"), "Mul");
}

TEST(Reshapes, ByComputedShapesBecomeConstantAndKeepEmptyTensors) {
  const char* text = R"(g (float[B,S,6] x) => (y) <int64[2] heads = {2, 3}> {
    s = Shape<end=2>(x)  t = Concat<axis=0>(s, heads)  y = Reshape(x, t) })";
  EXPECT_EQ(Work(text, {Iota({2, 5, 6})}), "");
  EXPECT_TRUE(Same(TestModel(text).Run({Iota({0, 5, 6})})[0], Iota({0, 5, 2, 3})));
}

TEST(Transposes, MergeInTheRightOrder) {
  EXPECT_EQ(Work("g (float[2,3,4] x) => (y) { a = Transpose<perm=[1,2,0]>(x) y = "
                 "Transpose<perm=[0,2,1]>(a) }",
                 {Iota({2, 3, 4})}),
            "");
}

TEST(Convolutions, TakeInNormalizationResidualAndActivation) {
  EXPECT_EQ(ConvWork(R"(c = Conv<pads=[1,1,1,1]>(x, w, bias)
    n = BatchNormalization(c, gamma, beta, mean, variance)  s = Add(x, n)  y = Relu(s))"),
            "ortolan.Conv");
  EXPECT_EQ(ConvWork("c = ConvTranspose(x, w)  a = Div(c, by_channel)  y = Sub(a, by_channel)"),
            "ConvTranspose");
}

TEST(Convolutions, ThatShareWeightsFoldEachTheirOwnNormalization) {
  EXPECT_EQ(ConvWork(R"(a = Conv(x, w)  y = BatchNormalization(a, gamma, beta, mean, variance)
    b = Conv(x, w, bias)  z = Mul(by_channel, b))",
                     "y, z"),
            "Conv Conv");
}

TEST(Convolutions, LeaveAloneWhatIsNotPerChannelOrIsReadTwice) {
  EXPECT_EQ(ConvWork("c = Conv(x, w)  y = Mul(c, by_column)"), "Conv Mul");
  EXPECT_EQ(ConvWork("c = Conv(x, w)  y = Sub(by_channel, c)"), "Conv Sub");
  EXPECT_EQ(ConvWork("c = Conv(x, w)  y = Mul(c, infinite)"), "Conv Mul");
  EXPECT_EQ(ConvWork("c = Conv(x, w)  y = Relu(c)", "y, c"), "Conv Relu");
  EXPECT_EQ(ConvWork("c = Conv<pads=[1,1,1,1]>(x, w)  r = Relu(c)  y = Add(r, x)"),
            "ortolan.Conv Add");
}

TEST(Padding, WithZerosMovesIntoAConvolutionButNotAMaxPool) {
  const std::string pad = "p = Constant<value_ints=[0,0,1,0, 0,0,2,1]>()  a = Pad(x, p)";
  EXPECT_EQ(ConvWork(pad + " y = Conv<pads=[1,1,0,0]>(a, w)"), "Conv");
  EXPECT_EQ(ConvWork(pad + " y = MaxPool<kernel_shape=[2,2]>(a)"), "Pad MaxPool");
}

TEST(LinearLayers, TakeInBiasScaleResidualAndActivation) {
  const ModelSetup setup = {.constants = {{"w", Random({4, 4}, 1)},
                                          {"row", Random({4}, 2)},
                                          {"column", Random({4, 1}, 3)}}};
  const auto work = [&](const char* nodes) {
    return Work(Message("g (float[N,4] x) => (y) {", nodes, "}"), {Random({4, 4}, 4)}, setup);
  };
  EXPECT_EQ(work("p = MatMul(x, w)  b = Add(row, p)  s = Mul(b, row)  r = Add(s, x)  y = Tanh(r)"),
            "ortolan.Linear");
  EXPECT_EQ(work("p = Gemm<transB=1>(x, w, row)  y = Mul(p, row)"), "ortolan.Linear");
  EXPECT_EQ(work("p = MatMul(x, w)  y = Mul(p, column)"), "ortolan.Linear Mul");
  EXPECT_EQ(work("y = Gemm<beta=2.0>(x, w, row)"), "Gemm");
}

TEST(Rewrites, CanBeSwitchedOffByName) {
  ModelSetup setup = {.constants = {{"w", Random({4, 4}, 1)}}};
  setup.session.disabled_rewrites = {"activation"};
  EXPECT_EQ(
      Work("g (float[N,4] x) => (y) { p = MatMul(x, w)  y = Relu(p) }", {Random({3, 4}, 2)}, setup),
      "ortolan.Linear Relu");
}

}  // namespace
}  // namespace ortolan::test
