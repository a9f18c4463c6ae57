#include "session/session.h"

#include <thread>

#include "execute/observer.h"
#include "support/harness.h"

namespace ortolan::test {
namespace {

constexpr const char* kNegates = "g (float[batch,3] x) => (y) { y = Neg(x) }";

TEST(Inputs, OfTheWrongNameTypeOrShapeAreNamed) {
  const TestModel model(kNegates);
  EXPECT_TRUE(
      FailsWith(R"(no input named "z"; it has "x")", [&] { model.session().FindInput("z"); }));
  EXPECT_TRUE(FailsWith(R"(input "x" is missing)", [&] { model.Run({}); }));
  EXPECT_TRUE(FailsWith(R"(input "x" must be float32[batch,3], and is int64[2,3])",
                        [&] { model.Run({Iota({2, 3}, kInt64)}); }));
  EXPECT_TRUE(FailsWith("and is float32[2,4]", [&] { model.Run({Iota({2, 4})}); }));
  EXPECT_TRUE(FailsWith("and is float32[3]", [&] { model.Run({Iota({3})}); }));
  EXPECT_TRUE(FailsWith("and is a sequence of 0", [&] { model.Run({Value::Sequence({})}); }));
}

TEST(Inputs, MayDisagreeOnADimensionThatTheyNameAlike) {
  const TestModel model("g (float[N] a, float[N] b) => (y) { y = Concat<axis=0>(a, b) }");
  EXPECT_TRUE(Same(model.Run({Iota({2}), Floats({1}, {2})})[0], Iota({3})));
}

TEST(Inputs, WithAnInitializerAreOptionalAndNeverFolded) {
  const TestModel model("g (float x, float k) => (y) { n = Neg(k)  y = Mul(x, n) }",
                        {.constants = {{"k", Floats({}, {2})}}});
  EXPECT_TRUE(Same(model.Run({Floats({}, {3})})[0], Floats({}, {-6})));
  EXPECT_TRUE(Same(model.Run({Floats({}, {3}), Floats({}, {5})})[0], Floats({}, {-15})));
}

TEST(Outputs, ShareNoMemoryWithInputsConstantsOrEachOther) {
  const TestModel model(R"(g (float[2] x) => (same, flat, fixed, a, b) <float[2] c = {0, 1}> {
    same = Identity(x)  flat = Flatten(x)  fixed = Identity(c)  a = Abs(x)  b = Flatten(a) })");
  const Tensor input = Iota({2});
  const Values outputs = model.Run({input});
  for (const Value& output : outputs) {
    EXPECT_TRUE(Same(output.tensor().Reshaped({2}), Iota({2})));
    output.tensor().mutable_data<float>()[1] = 99;
  }
  EXPECT_TRUE(Same(input, Iota({2})));
  EXPECT_TRUE(Same(model.Run({input})[2], Iota({2})));
}

TEST(Outputs, OwnTheirStrings) {
  Values outputs;
  {
    const TestModel model(
        R"(g (string[1] x) => (y) <string[1] c = {"a constant that is not short"}> {
      j = StringConcat(x, x)  y = Concat<axis=0>(x, j, c) })");
    outputs = model.Run({Strings({1}, {"an input that is not short "})});
  }
  EXPECT_TRUE(
      Same(outputs[0], Strings({3}, {"an input that is not short ",
                                     "an input that is not short an input that is not short ",
                                     "a constant that is not short"})));
}

TEST(Outputs, AreWrittenIntoTensorsThatTheCallerOffers) {
  const TestModel model("g (float[2] x) => (y, same) { y = Neg(x)  same = Identity(x) }");
  const Values offered = {Floats({2}, {9, 9}), Floats({2}, {9, 9})};
  Values outputs = offered;
  model.session().Run(Values{Floats({2}, {1, 2})}, outputs);
  EXPECT_TRUE(Same(offered[0], Floats({2}, {-1, -2})));
  EXPECT_TRUE(Same(offered[1], Floats({2}, {1, 2})));
}

TEST(Runs, ThatFailNameTheNodeAndLeaveTheSessionWorking) {
  const TestModel model(
      "g (float[2,3] table, int64[1] index) => (y) { [\"encoder/lookup\"] y = Gather(table, index) "
      "}");
  EXPECT_TRUE(FailsWith(
      R"(node "encoder/lookup" (Gather): index 99 is outside axis 0 of input "table", float32[2,3])",
      [&] { model.Run({Iota({2, 3}), Int64s({99})}); }));
  EXPECT_TRUE(Same(model.Run({Iota({2, 3}), Int64s({0})})[0], Iota({1, 3})));
}

TEST(Runs, OfAnEndlessLoopCanBeCancelled) {
  const TestModel model(R"(g (bool go) => (y) {
    y = Loop("", go, go) <body = b (i, c, v) => (c, v) {}> })");
  std::atomic<bool> cancelled = false;
  std::thread canceller([&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    cancelled = true;
  });
  Values outputs(1);
  EXPECT_TRUE(FailsWith("cancelled", [&] {
    model.session().Run(Values{Tensor::Scalar(true)}, outputs, {.cancelled = &cancelled});
  }));
  canceller.join();
}

TEST(Runs, OnSeveralThreadsAtChangingLengthsEqualRunsAlone) {
  const char* text = R"(g (float[S,64] x) => (y, positive) {
    q = MatMul(x, w)  k = Transpose(x)  scores = MatMul(q, k)  p = Softmax(scores)  y = MatMul(p, x)
    r = Relu(y)  positive = NonZero(r) })";
  const std::vector<std::pair<std::string, Tensor>> constants = {{"w", Random({64, 64}, 1)}};
  const TestModel alone(text, {.constants = constants, .session = {.thread_count = 1}});
  const TestModel shared(text, {.constants = constants, .session = {.thread_count = 2}});

  const auto compare = [&](int seed) {
    for (int run = 0; run < 40; ++run) {
      const Tensor input = Random({1 + (run * 37 + seed) % 97, 64}, run);
      const Values found = shared.Run({input});
      const Values expected = alone.Run({input});
      EXPECT_TRUE(Same(found[0], expected[0]));
      EXPECT_TRUE(Same(found[1], expected[1]));
    }
  };
  std::vector<std::thread> threads;
  for (int seed = 0; seed < 3; ++seed) threads.emplace_back(compare, seed);
  for (std::thread& thread : threads) thread.join();
}

TEST(Options, FixFreeDimensions) {
  const TestModel model(kNegates, {.session = {.dimensions_by_name = {{"batch", 2}}}});
  EXPECT_EQ(ToString(model.session().outputs()[0].type), "float32[2,3]");
  EXPECT_TRUE(FailsWith("must be float32[2,3]", [&] { model.Run({Iota({1, 3})}); }));
}

struct OperatorLog : Observer {
  void Observe(const CallReport& report) override { text += Message(report.op, " "); }

  std::string text;
};

TEST(Outputs, ThatARunDoesNotAskForAreNotComputed) {
  const TestModel model(R"(g (float[N] x) => (a, b, c) {
    shared = Abs(x)   a = Softmax(shared)   b = Sign(shared)
    found = NonZero(b)   c = Neg(found) })");
  const Values all = model.Run({Iota({3})});

  const char* const expected[] = {"Abs Softmax ", "Abs Sign ", "Abs Sign NonZero Neg "};
  for (size_t index = 0; index < 3; ++index) {
    OperatorLog log;
    Values outputs(3);
    model.session().Run(Values{Iota({3})}, outputs,
                        {.observer = &log, .wanted = OutputSet::Of(index)});
    EXPECT_EQ(log.text, expected[index]);
    EXPECT_TRUE(Same(outputs[index], all[index]));
    EXPECT_TRUE(outputs[(index + 1) % 3].is_none());
  }
}

TEST(Outputs, ThatShareASegmentWithOthersGetTheShapesThatThoseNeed) {
  const TestModel model(R"(g (float[N] x, int64[1] k) => (a, b) {
    twice = Add(k, k)   top, places = TopK(x, twice)   a = Neg(top)
    squared = Mul(k, k)   wide = Expand(k, squared)   b = Neg(wide) })");
  Values outputs(2);
  model.session().Run(Values{Iota({5}), Int64s({2})}, outputs, {.wanted = OutputSet::Of(1)});
  EXPECT_TRUE(Same(outputs[1], Int64s({-2, -2, -2, -2})));
}

}  // namespace
}  // namespace ortolan::test
