// What a session holds, and what it does at its limit.

#include <thread>

#include "session/session.h"
#include "support/harness.h"

namespace ortolan::test {
namespace {

constexpr size_t kMegabyte = 1 << 20;

Heap::Statistics HeapOf(const TestModel& model) { return model.session().heap()->statistics(); }

ModelSetup Limited(size_t bytes) { return {.session = {.memory = {.limit = bytes}}}; }

std::string Repeat(int count, const std::string& pattern, const std::string& separator = " ") {
  std::string text;
  for (int index = 0; index < count; ++index) {
    if (index > 0) text += separator;
    for (const char letter : pattern)
      text += letter == '#' ? Message(index) : std::string(1, letter);
  }
  return text;
}

TEST(Results, AreNotReusedWhileTheCallerHoldsThem) {
  const Tensor x = Iota({100'000});
  Values first;
  {
    const TestModel model("g (float[N] x) => (y) { y = Abs(x) }");
    first = model.Run({x});
    for (int run = 0; run < 4; ++run) model.Run({Random({100'000}, run)});
    EXPECT_EQ(HeapOf(model).new_blocks, 3);  // Those held and not, and the arena.
  }
  EXPECT_TRUE(Same(first[0], x));
}

TEST(Results, OfStringsOutliveTheirRunAndEachOther) {
  const TestModel model(R"(g (string[N] x) => (made, again, mixed) {
    made = StringConcat(x, x)  again = Concat<axis=0>(made, made)  mixed = Concat<axis=0>(made, x) })");
  const std::string word = "too long to lie within a string";
  for (const size_t kept : {0, 1, 2}) {
    const Value result = model.Run({Strings({1}, {word})})[kept];
    model.Run({Strings({1}, {std::string(word.size(), '-')})});
    EXPECT_EQ(result.tensor().data<Text>()[0].view(), word + word);
    EXPECT_EQ(result.tensor().elements<Text>().back().view(), kept == 2 ? word : word + word);
  }
}

TEST(Branches, WithShapesFromDataRunOneAfterAnother) {
  // The file lists them breadth first.
  const TestModel model(Message(
      "g (float[N] x) => (y) { ", Repeat(12, "k# = Constant<value_float=#.5>() s# = Mul(x, k#)"),
      Repeat(12, " at# = NonZero(s#)"), Repeat(12, " g# = Gather(s#, at#) t# = ReduceSum(g#)"),
      " y = Sum(", Repeat(12, "t#", ","), ") }"));
  std::vector<double> x(kMegabyte / 4);
  x[7] = 1;
  EXPECT_TRUE(Same(model.Run({Floats({std::ssize(x)}, x)})[0], Floats({1, 1}, {72})));
  EXPECT_LT(HeapOf(model).peak_of_runs, 4 * kMegabyte);
}

TEST(ALeftOperandOfFloat16, IsKeptOnlyAsFloat32) {
  const Tensor w = Random({512, 512}, 1, -1, 1, kFloat16);
  const Tensor x = Random({512, 2}, 2, -1, 1, kFloat16);
  const TestModel model("g (float16[512,2] x) => (y) { y = MatMul(w, x) }",
                        {.constants = {{"w", w}}});
  EXPECT_TRUE(Same(model.Run({x})[0], Apply("MatMul", {w, x})));
  EXPECT_LT(HeapOf(model).in_use, kMegabyte * 5 / 4);
}

TEST(Callers, ShareAConstantThatIsConverted) {
  const TestModel model(
      "g (float16[512,2] x) => (y) { t = MatMul(w, x)  y = Einsum<equation=\"ij,jk->ik\">(w, t) }",
      {.constants = {{"w", Random({512, 512}, 1, -1, 1, kFloat16)}}});
  const Tensor x = Random({512, 2}, 2, -1, 1, kFloat16);
  const Value expected = model.Run({x})[0];
  const size_t alone = HeapOf(model).in_use;

  std::vector<std::thread> callers(6);
  for (std::thread& caller : callers) {
    caller = std::thread([&] {
      for (int run = 0; run < 50; ++run) EXPECT_TRUE(Same(model.Run({x})[0], expected));
    });
  }
  for (std::thread& caller : callers) caller.join();
  EXPECT_LT(HeapOf(model).in_use, alone + kMegabyte / 2);

  for (int run = 0; run < 200; ++run) model.Run({x});
  EXPECT_EQ(HeapOf(model).in_use, alone);
}

constexpr char kLargeMask[] = R"(g (int64[2] ends) => (y)
  <int64[2] size = {1500, 1500}, int64[2] starts = {0, 0}, float one = {1}> {
  ones = Expand(one, size)  mask = Trilu(ones)  corner = Slice(mask, starts, ends)  y = Neg(corner) })";

TEST(ConstantsBeyondFolding, AreComputedOnce) {
  const TestModel model(kLargeMask);
  EXPECT_EQ(model.Calls({Int64s({2, 2})}), "Neg");
  EXPECT_TRUE(Same(model.Run({Int64s({2, 3})})[0], Floats({2, 3}, {-1, -1, -1, 0, -1, -1})));
}

TEST(ConstantsBeyondFolding, AreCopiedIfTheyAreOutputs) {
  const TestModel model(R"(g () => (y) <int64[1] size = {2000000}> {
    y = ConstantOfShape<value = float[1] {3}>(size) })");
  *model.Run({})[0].tensor().mutable_data<float>() = 0;
  EXPECT_EQ(model.Run({})[0].tensor().Number(), 3);
}

TEST(ConstantsBeyondFolding, StayViewsIfTheyRepeatTheirInput) {
  const TestModel model(
      R"(g (int64[1] at, int64[1] end) => (y) <int64[1] size = {20000000}, float one = {1}> {
    ones = Expand(one, size)  y = Slice(ones, at, end) })");
  EXPECT_TRUE(Same(model.Run({Int64s({2}), Int64s({4})})[0], Floats({2}, {1, 1})));
  EXPECT_LT(HeapOf(model).peak_of_runs, kMegabyte);
}

constexpr char kGrowingText[] = R"(g (string[1] x, int64 count) => (y, all, last) <bool yes = {1}> {
  before = StringConcat(x, x)
  none = SequenceConstruct(before)
  y, list, all = Loop(count, yes, x, none) <body =
    b (int64 i, bool c, string[1] s, seq(string[1]) l) => (bool d, string[1] t, seq(string[1]) m, string n) {
      d = Identity(c)  t = StringConcat(s, before)  n = Cast<to = 8>(i)
      item = StringConcat(n, x)  m = SequenceInsert(l, item) }>
  last = ConcatFromSequence<axis = 0>(list) })";

TEST(Loops, FreeTheStringsOfEarlierPassesAndKeepTheRest) {
  constexpr int kPasses = 2000;
  const std::string word = "twenty letters long ";
  std::string text = word;
  std::vector<std::string> numbers;
  std::vector<std::string> items = {word + word};
  for (int pass = 0; pass < kPasses; ++pass) {
    text += word + word;
    numbers.push_back(Message(pass));
    items.push_back(Message(pass, word));
  }

  // All the passes together make 80 MB.
  const Values outputs =
      TestModel(kGrowingText, Limited(6 * kMegabyte)).Run({Strings({1}, {word}), Count(kPasses)});
  EXPECT_TRUE(Same(outputs[0], Strings({1}, {text})));
  EXPECT_TRUE(Same(outputs[1], Strings({kPasses}, numbers)));
  EXPECT_TRUE(Same(outputs[2], Strings({kPasses + 1}, items)));
}

TEST(Limits, RefuseARunByItsNodeAndLeaveTheSessionUsable) {
  const TestModel model(R"(g (int64[1] size) => (y) {
    [fill] ones = ConstantOfShape<value = float[1] {1}>(size)  y = ReduceSum(ones) })",
                        Limited(8 * kMegabyte));
  for (const int64_t size : {int64_t{3'000'000}, int64_t{400'000'000}}) {
    EXPECT_TRUE(FailsWith("\"fill\" (ConstantOfShape): out of memory: it needs at least ",
                          [&] { model.Run({Int64s({size})}); }));
    EXPECT_TRUE(Same(model.Run({Int64s({1'000'000})})[0], Floats({1}, {1e6})));
  }
}

TEST(Limits, EndLoopsThatGrowWithoutEnd) {
  const auto endless = [](const char* type, const char* start, const char* step) {
    return Message("g (string[1] x) => (y) <bool yes = {1}> { s0 = ", start,
                   " y = Loop(\"\", yes, s0) <body = b (int64 i, bool c, ", type,
                   " s) => (bool d, ", type, " t) { d = Identity(c) ", step, " }> }");
  };
  for (const std::string& text :
       {endless("string[1]", "Identity(x)", "t = StringConcat(s, s)"),
        endless("string[N]", "Identity(x)", "t = Concat<axis=0>(s, s)"),
        endless("seq(int64)", "SequenceEmpty<dtype=7>()", "t = SequenceInsert(s, i)"),
        endless("seq(bool)", "SequenceEmpty<dtype=9>()", "t = SequenceInsert(s, yes)")}) {
    const TestModel model(text, Limited(2 * kMegabyte));
    EXPECT_TRUE(FailsWith("memory_limit is 2097152", [&] { model.Run({Strings({1}, {"a"})}); }));
  }
}

TEST(Limits, LeaveLargeConstantsToEachRunWhereKeepingThemWouldNotFit) {
  const TestModel model(R"(g (int64[1] at) => (y) <int64[1] size = {3000000}> {
    ones = ConstantOfShape<value = float[1] {1}>(size)  a = Gather(ones, at)
    twos = ConstantOfShape<value = float[1] {2}>(size)  b = Gather(twos, at)  y = Add(a, b) })",
                        Limited(20 * kMegabyte));
  EXPECT_TRUE(Same(model.Run({Int64s({7})})[0], Floats({1}, {3})));
}

TEST(Limits, DoNotCountResultsThatTheCallerKeeps) {
  const TestModel model("g (float[N] x) => (y) { y = Neg(x) }", Limited(2 * kMegabyte));
  std::vector<Values> kept(10);
  for (Values& results : kept) results = model.Run({Iota({250'000})});
  EXPECT_LT(HeapOf(model).in_use, kMegabyte);
}

TEST(Limits, TakeLeanerMethodsBeforeTheyRefuseALoad) {
  const std::string text = R"(g (float[1,128,28,28] x) => (y) {
    a = Conv<pads=[1,1,1,1]>(x, w1)  b = Conv<pads=[1,1,1,1]>(a, w2)  y = Conv<pads=[1,1,1,1]>(b, w3) })";
  ModelSetup setup;
  for (int layer = 1; layer <= 3; ++layer) {
    setup.constants.emplace_back(Message("w", layer), Random({128, 128, 3, 3}, layer, -0.05, 0.05));
  }
  const Tensor x = Random({1, 128, 28, 28}, 9);
  const TestModel roomy(text, setup);
  const size_t quick_bytes = HeapOf(roomy).after_load;

  setup.session.memory.limit = 4 * kMegabyte;
  const TestModel lean(text, setup);
  EXPECT_LT(HeapOf(lean).after_load, quick_bytes * 2 / 3);
  EXPECT_TRUE(Near(lean.Run({x})[0], roomy.Run({x})[0], 1e-4));

  setup.session.memory.limit = 4 * quick_bytes;
  EXPECT_EQ(HeapOf(TestModel(text, setup)).after_load, quick_bytes);

  setup.session.memory.limit = kMegabyte;
  EXPECT_TRUE(FailsWith("Conv): out of memory", [&] { const TestModel refused(text, setup); }));
}

}  // namespace
}  // namespace ortolan::test
