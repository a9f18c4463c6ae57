#include "support/harness.h"

namespace ortolan::test {
namespace {

TEST(If, ReadsOuterNamesThroughNestedBodies) {
  const TestModel model(R"(g (float[2] x, bool p, bool q) => (y) <float ten = {10}> {
    n = Neg(x)
    y = If(p) <
      then_branch = a () => (r) {
        r = If(q) <then_branch = b () => (s) { s = Mul(n, ten) }, else_branch = c () => (x) {}> },
      else_branch = d () => (n) { n = Concat<axis=0>(x, x) }> })");
  const auto run = [&](bool p, bool q) {
    return model.Run({Floats({2}, {1, 2}), Tensor::Scalar(p), Tensor::Scalar(q)})[0];
  };
  EXPECT_TRUE(Same(run(true, true), Floats({2}, {-10, -20})));
  EXPECT_TRUE(Same(run(true, false), Floats({2}, {1, 2})));
  EXPECT_TRUE(Same(run(false, true), Floats({4}, {1, 2, 1, 2})));
}

TEST(If, MayHoldABranchWhoseShapesDoNotFit) {
  const TestModel model(R"(g (float[2] x, bool p) => (y) <float[3] three = {1, 2, 3}> {
    y = If(p) <then_branch = a () => (r) { [bad] r = Add(x, three) }, else_branch = b () => (x) {}> })");
  EXPECT_TRUE(Same(model.Run({Iota({2}), Tensor::Scalar(false)})[0], Iota({2})));
  EXPECT_TRUE(FailsWith("(If): node \"bad\" (Add): shapes",
                        [&] { model.Run({Iota({2}), Tensor::Scalar(true)}); }));
}

TEST(Loop, BuildsASequenceOfGrowingTensors) {
  const TestModel model(R"(g (int64 trips, float[N] x) => (list) <int64[1] zero = {0}> {
    empty = SequenceEmpty()
    list = Loop(trips, "", empty) <body = b (i, c, so_far) => (c, longer) {
      end = Unsqueeze(i, zero)  front = Slice(x, zero, end)  longer = SequenceInsert(so_far, front) }> })");
  EXPECT_TRUE(Same(model.Run({Count(3), Iota({5})})[0],
                   Value::Sequence({Iota({0}), Iota({1}), Iota({2})})));
  EXPECT_TRUE(Same(model.Run({Count(0), Iota({5})})[0], Value::Sequence({})));
}

TEST(Loop, StopsOnItsConditionAndStacksScanOutputs) {
  const TestModel model(
      R"(g (int64 trips, bool go, float[1] start) => (last, all) <float[1] limit = {10}> {
    last, all = Loop(trips, go, start) <body = b (i, c, v) => (more, next, part) {
      next = Add(v, v)  more = Less(next, limit)  part = Concat<axis=0>(start, limit) }> })");
  const auto run = [&](int64_t trips, bool go) {
    return model.Run({Count(trips), Tensor::Scalar(go), Floats({1}, {3})});
  };
  EXPECT_TRUE(Same(run(99, true)[0], Floats({1}, {12})));
  EXPECT_TRUE(Same(run(99, true)[1], Floats({2, 2}, {3, 10, 3, 10})));
  EXPECT_TRUE(Same(run(1, true)[0], Floats({1}, {6})));
  EXPECT_TRUE(Same(run(99, false)[1], Floats({0, 2}, {})));
}

TEST(Loop, LetsACarriedValueChangeShapeButNotAScanOutput) {
  const auto doubling = [](const char* outputs) {
    return TestModel(Message("g (int64 trips, float[1] x) => (", outputs, ") {", outputs,
                             R"( = Loop(trips, "", x)
      <body = b (i, c, float[1] v) => (c, next, next) { next = Concat<axis=0>(v, v) }> })"));
  };
  EXPECT_TRUE(
      Same(doubling("last").Run({Count(2), Floats({1}, {7})})[0], Floats({4}, {7, 7, 7, 7})));
  EXPECT_TRUE(
      FailsWith("must keep its shape", [&] { doubling("last, all").Run({Count(2), Iota({1})}); }));
}

TEST(Scan, WalksAnyAxisInEitherDirection) {
  const TestModel model(R"(g (float[2] zero, float[2,N] x) => (total, sums) {
    total, sums = Scan(zero, x) <num_scan_inputs = 1, scan_input_axes = [-1], scan_input_directions = [1],
      scan_output_axes = [1], scan_output_directions = [1],
      body = b (sum, column) => (next, next) { next = Add(sum, column) }> })");
  const Tensor zero = Floats({2}, {0, 0});
  EXPECT_TRUE(Same(model.Run({zero, Iota({2, 3})})[1], Floats({2, 3}, {3, 3, 2, 12, 9, 5})));
  EXPECT_TRUE(Same(model.Run({zero, Iota({2, 0})})[1], Floats({2, 0}, {})));
}

TEST(Scan, InOpset8TakesABatchWithLengths) {
  const TestModel model(R"(g (int64[2] lengths, float[2] zero, float[2,3] x) => (total, sums) {
    total, sums = Scan(lengths, zero, x) <num_scan_inputs = 1,
      body = b (sum, item) => (next, next) { next = Add(sum, item) }> })",
                        {.opset = 8});
  const Values outputs = model.Run({Int64s({3, 2}), Floats({2}, {0, 0}), Iota({2, 3})});
  EXPECT_TRUE(Same(outputs[0], Floats({2}, {3, 7})));
  EXPECT_TRUE(Same(outputs[1], Floats({2, 3}, {0, 1, 3, 3, 7, 0})));
}

TEST(SequenceMap, ReadsOuterNames) {
  const TestModel model(R"(g (seq(float[N]) list, float step) => (y) {
    y = SequenceMap(list) <body = b (float[N] item) => (float[N] moved) { moved = Add(item, step) }> })");
  EXPECT_TRUE(Same(model.Run({Value::Sequence({Iota({1}), Iota({2})}), Floats({}, {5})})[0],
                   Value::Sequence({Floats({1}, {5}), Floats({2}, {5, 6})})));
}

TEST(Dropout, PassesItsInputOnUnlessTraining) {
  const Values outputs = RunNode("Dropout", {Iota({2, 2}), Floats({}, {0.5})}, {.outputs = 2});
  EXPECT_TRUE(Same(outputs[0], Iota({2, 2})));
  EXPECT_TRUE(Same(outputs[1], Numbers(kBool, {2, 2}, {1, 1, 1, 1})));

  // NumPy's first four draws for seed 0 are 0.55, 0.72, 0.60 and 0.54.
  EXPECT_TRUE(Near(Apply("Dropout<seed=0>",
                         {Floats({4}, {1, 1, 1, 1}), Floats({}, {0.6}), Tensor::Scalar(true)}),
                   Floats({4}, {0, 2.5, 2.5, 0})));
}

TEST(Loop, WithNoPassesKeepsTheShapesThatItsBodyDeclares) {
  const TestModel model(R"(g (int64[1] count, float[] x) => (y) {
      y = Loop(count, "") <body = b (int64 i, bool go) => (bool on, float[2,3] part) {
        on = Identity(go)  part = Neg(x) }> })");
  EXPECT_TRUE(Same(model.Run({Int64s({0}), Iota({2, 3})})[0], Iota({0, 2, 3})));
}

}  // namespace
}  // namespace ortolan::test
