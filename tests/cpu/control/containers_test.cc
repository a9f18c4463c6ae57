#include "support/harness.h"

namespace ortolan::test {
namespace {

TEST(Sequences, CountPositionsFromEitherEnd) {
  const TestModel model(
      R"(g (float[A] a, float[B] b, int64 at) => (inserted, erased, item, length) {
    pair = SequenceConstruct(a, a)
    inserted = SequenceInsert(pair, b, at)
    erased = SequenceErase(inserted)
    item = SequenceAt(inserted, at)
    length = SequenceLength(pair)
  })");
  const Tensor a = Iota({1});
  const Tensor b = Iota({2});

  const Values outputs = model.Run({a, b, Int64s({}, {-1})});
  EXPECT_TRUE(Same(outputs[0], Value::Sequence({a, b, a})));
  EXPECT_TRUE(Same(outputs[1], Value::Sequence({a, b})));
  EXPECT_TRUE(Same(outputs[2], a));
  EXPECT_TRUE(Same(outputs[3], Int64s({}, {2})));

  EXPECT_TRUE(Same(model.Run({a, b, Int64s({}, {2})})[2], b));
  EXPECT_TRUE(FailsWith("position 3 is outside", [&] { model.Run({a, b, Int64s({}, {3})}); }));
  EXPECT_TRUE(FailsWith("position -3 is outside", [&] { model.Run({a, b, Int64s({}, {-3})}); }));
}

TEST(Sequences, RefuseToTakeFromAnEmptyOne) {
  for (const std::string op : {"SequenceErase", "ConcatFromSequence<axis=0>"}) {
    EXPECT_TRUE(FailsWith("sequence", [&] {
      TestModel("g () => (y) { none = SequenceEmpty() y = " + op + "(none) }").Run({});
    }));
  }
}

TEST(SplitToSequence, TakesOneLengthOrAll) {
  EXPECT_TRUE(Same(RunNode("SplitToSequence<axis=1, keepdims=0>", {Iota({2, 2})})[0],
                   Value::Sequence({Floats({2}, {0, 2}), Floats({2}, {1, 3})})));
  EXPECT_TRUE(Same(RunNode("SplitToSequence", {Iota({3}), Int64s({}, {2})})[0],
                   Value::Sequence({Iota({2}), Floats({1}, {2})})));
  EXPECT_TRUE(Same(RunNode("SplitToSequence", {Iota({3}), Int64s({0, 3})})[0],
                   Value::Sequence({Iota({0}), Iota({3})})));
  EXPECT_TRUE(
      FailsWith("do not split", [] { RunNode("SplitToSequence", {Iota({3}), Int64s({4, -1})}); }));
  EXPECT_TRUE(
      FailsWith("positive", [] { RunNode("SplitToSequence", {Iota({3}), Int64s({}, {0})}); }));
}

TEST(ConcatFromSequence, JoinsOrStacks) {
  const TestModel model(R"(g (float[A] a, float[B] b) => (joined, stacked) {
    pair = SequenceConstruct(a, b)
    joined = ConcatFromSequence<axis=0>(pair)
    stacked = ConcatFromSequence<axis=-1, new_axis=1>(pair)
  })");
  const Values outputs = model.Run({Iota({2}), Floats({2}, {7, 8})});
  EXPECT_TRUE(Same(outputs[0], Floats({4}, {0, 1, 7, 8})));
  EXPECT_TRUE(Same(outputs[1], Floats({2, 2}, {0, 7, 1, 8})));
  EXPECT_TRUE(FailsWith("cannot be joined", [&] { model.Run({Iota({2}), Iota({3})}); }));
}

TEST(Optionals, HoldAValueOrNothing) {
  const TestModel model(R"(g (optional(float[N]) maybe) => (has, wrapped) {
    has = OptionalHasElement(maybe)
    wrapped = Optional(has)
  })");
  EXPECT_TRUE(Same(model.Run({Iota({2})})[1], Numbers(kBool, {}, {1})));
  EXPECT_TRUE(Same(model.Run({Value()})[1], Numbers(kBool, {}, {0})));

  const TestModel getter("g (optional(float[N]) maybe) => (y) { y = OptionalGetElement(maybe) }");
  EXPECT_TRUE(Same(getter.Run({Iota({2})})[0], Iota({2})));
  EXPECT_TRUE(FailsWith("is empty", [&] { getter.Run({Value()}); }));
}

}  // namespace
}  // namespace ortolan::test
