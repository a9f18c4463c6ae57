// Folding stays within its limits, and rewrites leave malformed nodes for their operators to
// refuse.
#include "session/session.h"
#include "support/harness.h"

namespace ortolan::test {
namespace {

// `count` nodes, from v0 to v<count>. In `node`, $ stands for the value before.
std::string Row(int count, const std::string& node) {
  std::string nodes;
  for (int index = 0; index < count; ++index) {
    std::string next = node;
    for (size_t at = next.find('$'); at != std::string::npos; at = next.find('$')) {
      next.replace(at, 1, Message("v", index));
    }
    nodes += Message(" v", index + 1, " = ", next);
  }
  return nodes;
}

TEST(Folding, StopsConstantsThatDoubleAtEachNode) {
  const std::string doublings = Row(40, "Concat<axis=0>($, $)");
  const TestModel model("g (float[1] x) => (v40) <uint8[1] v0 = {1}> {" + doublings + "}");
  EXPECT_EQ(ToString(model.session().outputs()[0].type), Message("uint8[", int64_t{1} << 40, "]"));
}

TEST(Folding, StopsShapesThatDoubleAtEachNode) {
  const TestModel model("g (float[N] x) => (v40) { v0 = Shape(x)" +
                        Row(40, "Concat<axis=0>($, $)") + "}");
  EXPECT_EQ(ToString(model.session().outputs()[0].type), Message("int64[", int64_t{1} << 40, "]"));
}

TEST(Folding, LeavesStringsToTheRun) {
  const TestModel model(R"(g () => (v2) <string v0 = {"ab"}> {)" + Row(2, "StringConcat($, $)") +
                        "}");
  EXPECT_EQ(model.Calls({}), "StringConcat StringConcat");
}

TEST(Folding, LeavesLongComputationsToTheRun) {
  const auto calls = [](int64_t kernel) {
    const ModelSetup setup = {.constants = {{"image", Random({1, 1, 600, 600}, 1)},
                                            {"filter", Random({1, 1, kernel, kernel}, 2)}}};
    const TestModel model("g () => (y) { y = Conv(image, filter) }", setup);
    return model.Calls({});
  };
  EXPECT_EQ(calls(3), "");
  EXPECT_NE(calls(300), "");
}

TEST(Folding, FollowsDequantizedWeightsThroughAnyNumberOfNodes) {
  const TestModel model(
      "g () => (v20000) <int8 w = {3}, float scale = {2}> {"
      "v0 = DequantizeLinear(w, scale)" +
      Row(20000, "Neg($)") + "}");
  EXPECT_EQ(model.Calls({}), "");
  EXPECT_TRUE(Same(model.Run({})[0], Floats({}, {6})));
}

// The nodes make `r`, in a branch that is taken only if `c` is true.
void ExpectFailureOnlyIfTaken(const std::string& nodes, std::string_view cause) {
  const ModelSetup setup = {
      .constants = {{"codes", Int8s({32, 4}, 1)}, {"two", Floats({2}, {1, 2})}}};
  const TestModel model(Message("g (float[4,32] x, bool c) => (y) { y = If(c) <then_branch = ",
                                "t () => (r) {", nodes, "}, else_branch = e () => (x) {}> }"),
                        setup);
  const Tensor x = Iota({4, 32});
  EXPECT_TRUE(Same(model.Run({x, Tensor::Scalar(false)})[0], x)) << nodes;
  EXPECT_TRUE(FailsWith(cause, [&] { model.Run({x, Tensor::Scalar(true)}); })) << nodes;
}

TEST(Rewrites, LeaveAloneABodyWhoseShapesDoNotFit) {
  ExpectFailureOnlyIfTaken("w = DequantizeLinear<axis=0>(codes, two)  r = MatMul(x, w)",
                           "(DequantizeLinear)");
  ExpectFailureOnlyIfTaken(R"(r = Einsum<equation="abc,cd->abd">(x, x))", "(Einsum)");
  ExpectFailureOnlyIfTaken("a = Relu(x)  b = Add(a, two)  r = Relu(b)", "(Add)");
}

TEST(Rewrites, DoNotTrustOperatorsThatHaveNoSchema) {
  const ModelSetup setup = {.constants = {{"w", Random({4, 4}, 1)}}};
  const auto run = [&](const char* nodes) {
    TestModel(Message("g (float[2,4] x) => (y) {", nodes, "}"), setup).Run({Iota({2, 4})});
  };
  EXPECT_TRUE(FailsWith("Gelu", [&] { run("a, b = com.microsoft.Gelu(x)  y = Add(b, x)"); }));
  EXPECT_TRUE(
      FailsWith("Gelu", [&] { run(R"(p = MatMul(x, w)  "", y = com.microsoft.Gelu(p))"); }));
}

TEST(Padding, ThatIsTooWideForAConvolutionStaysApart) {
  const TestModel model(R"(g (float[1,1,N] x) => (y) <int64[6] p = {0,0,9223372036854775807, 0,0,0},
    float[1,1,1] w = {1}> { a = Pad(x, p)  y = Conv<pads=[1,1]>(a, w) })");
  EXPECT_TRUE(FailsWith("(Pad)", [&] { model.Run({Iota({1, 1, 2})}); }));
}

}  // namespace
}  // namespace ortolan::test
