#include "execute/provider.h"
#include "support/harness.h"

namespace ortolan::test {
namespace {

struct Counts {
  int binds = 0;
  int calls = 0;
};

// Supplies "Probe", which copies its input, and counts what the engine does with it.
class ProbeProvider final : public Provider {
 public:
  std::string_view name() const override { return "Probe"; }
  bool Knows(const Node& node) const override { return node.op == "Probe"; }
  std::unique_ptr<Operator> Create(const Node& node) const override {
    return Knows(node) ? std::make_unique<Probe>(counts) : nullptr;
  }

  mutable Counts counts;

 private:
  struct Probe final : Kernel {
    explicit Probe(Counts& shared) : counts(shared) {}
    void InferShapes(ShapeRule& rule) const override { rule.SetShape(0, rule.shape(0)); }
    Call Bind(Binding& binding) const override {
      ++counts.binds;
      return [this, size = binding.size(0)](const Frame& frame) {
        ++counts.calls;
        std::copy_n(frame.input<float>(0), size, frame.output<float>());
      };
    }
    Counts& counts;
  };
};

class Plans : public testing::Test {
 protected:
  TestModel Load(const std::string& text) const {
    return TestModel(text, {.session = {.providers = {probe_}}});
  }

  std::shared_ptr<ProbeProvider> probe_ = std::make_shared<ProbeProvider>();
};

TEST_F(Plans, AreMadeOnceForEachShape) {
  const TestModel model = Load("g (float[N] x) => (y) { y = Probe(x) }");
  for (const int64_t length : {3, 3, 5, 3, 5}) {
    EXPECT_TRUE(Same(model.Run({Iota({length})})[0], Iota({length})));
  }
  EXPECT_EQ(probe_->counts.binds, 2);
  EXPECT_EQ(probe_->counts.calls, 5);
}

TEST_F(Plans, AreBoundedInNumber) {
  const TestModel model = Load("g (float[N] x) => (y) { y = Probe(x) }");
  for (int64_t length = 1; length <= 100; ++length) model.Run({Iota({length})});
  model.Run({Iota({1})});
  EXPECT_EQ(probe_->counts.binds, 101);
}

TEST_F(Plans, GrowInNumberForShapesThatComeBack) {
  const TestModel model = Load("g (float[N] x) => (y) { y = Probe(x) }");
  const auto cycle = [&] {
    for (int64_t length = 1; length <= 100; ++length) model.Run({Iota({length})});
    return probe_->counts.binds;
  };
  cycle();
  const int binds = cycle();
  EXPECT_EQ(cycle(), binds);
}

TEST_F(Plans, RebindOnlyTheStepsWhoseShapesChanged) {
  const TestModel model = Load(
      "g (float[1] token, float[N] past) => (y) { p = Probe(token) y = Concat<axis=0>(past, p) }");
  for (int64_t length = 0; length < 40; ++length) {
    const Tensor token = Floats({1}, {static_cast<double>(length)});
    EXPECT_TRUE(Same(model.Run({token, Iota({length})})[0], Iota({length + 1})));
  }
  EXPECT_EQ(probe_->counts.binds, 1);
}

// The body follows a chain of twenty probes from x to "trunk".
std::string AfterLongChain(const std::string& signature, const std::string& body) {
  std::string chain = "t0 = Probe(x) ";
  for (int link = 1; link < 19; ++link) chain += Message("t", link, " = Probe(t", link - 1, ") ");
  return Message("g ", signature, " { ", chain, " trunk = Probe(t18) ", body, " }");
}

TEST_F(Plans, AreAmendedInPlaceWhereFewStepsChange) {
  const TestModel model = Load(AfterLongChain("(float[1] x, float[N] past) => (y, present)", R"(
    sum = ReduceSum(past)  y = Add(trunk, sum)
    present = Concat<axis=0>(past, trunk))"));
  for (int64_t length = 1; length < 40; ++length) {
    const auto last = static_cast<double>(length);
    const Values outputs = model.Run({Floats({1}, {last}), Iota({length})});
    EXPECT_TRUE(Same(outputs[0], Floats({1}, {last * (last + 1) / 2})));
    EXPECT_TRUE(Same(outputs[1], Iota({length + 1})));
  }
}

TEST_F(Plans, ThatWereAmendedForgetAllShapesButTheFirst) {
  const TestModel model =
      Load(AfterLongChain("(float[1] x, float[N] other) => (trunk, y)", "y = Probe(other)"));
  for (const int64_t length : {3, 5, 7, 3, 7, 5}) {
    EXPECT_TRUE(Same(model.Run({Iota({1}), Iota({length})})[1], Iota({length})));
  }
  EXPECT_EQ(probe_->counts.binds, 20 + 4);
}

TEST_F(Plans, AreNotAmendedWhereABufferInTheArenaWouldGrow) {
  const TestModel model = Load(AfterLongChain("(float[1] x, float[N] other) => (y)",
                                              "copy = Probe(other)  y = Add(copy, trunk)"));
  const auto run_both = [&] {
    for (const int64_t length : {3, 5000}) {
      EXPECT_TRUE(Same(model.Run({Iota({1}), Iota({length})})[0], Iota({length})));
    }
    return probe_->counts.binds;
  };

  // Each length has got a plan of its own, so nothing is bound again.
  const int binds = run_both();
  EXPECT_EQ(run_both(), binds);
}

TEST_F(Plans, PassAmendedShapeArithmeticOnToItsReaders) {
  const TestModel model = Load(AfterLongChain("(float[1] x, float[N] other) => (y)",
                                              "n = Shape(other)  y = Expand(trunk, n)"));
  for (const int64_t length : {3, 5, 1, 0, 4}) {
    const Tensor expected = Floats({length}, std::vector<double>(length, 7));
    EXPECT_TRUE(Same(model.Run({Floats({1}, {7}), Iota({length})})[0], expected));
  }
}

TEST_F(Plans, SurviveAnAmendmentThatFails) {
  const TestModel model =
      Load(AfterLongChain("(float[3] x, float[N] other) => (y)", "y = Add(trunk, other)"));
  EXPECT_TRUE(Same(model.Run({Iota({3}), Iota({1})})[0], Iota({3})));
  EXPECT_TRUE(FailsWith("(Add)", [&] { model.Run({Iota({3}), Iota({2})}); }));
  EXPECT_TRUE(Same(model.Run({Iota({3}), Iota({3})})[0], Floats({3}, {0, 2, 4})));
}

TEST_F(Plans, AreKeyedByTheValuesThatDecideShapes) {
  const TestModel model =
      Load("g (float[6] x, int64[2] shape) => (y) { r = Reshape(x, shape) y = Probe(r) }");
  for (const int64_t rows : {2, 3, 2}) {
    EXPECT_TRUE(Same(model.Run({Iota({6}), Int64s({rows, -1})})[0], Iota({rows, 6 / rows})));
  }
  EXPECT_EQ(probe_->counts.binds, 2);
}

TEST_F(Plans, DoShapeArithmeticWhileBinding) {
  const TestModel model = Load(R"(g (float[N] x) => (y) <int64[1] two = {2}, int64[1] zero = {0}> {
    n = Shape(x)  half = Div(n, two)  front = Slice(x, zero, half)  y = Probe(front) })");
  EXPECT_EQ(model.Calls({Iota({7})}), "Probe");
  EXPECT_TRUE(Same(model.Run({Iota({9})})[0], Iota({4})));
}

TEST_F(Plans, FollowAShapeThatDependsOnData) {
  const TestModel model = Load(R"(g (float[N] x) => (y, count) <int64[1] flat = {-1}> {
    p = Probe(x)  where = NonZero(p)  list = Reshape(where, flat)  kept = Gather(x, list)  y = Neg(kept)
    count = Size(kept) })");
  EXPECT_TRUE(Same(model.Run({Floats({4}, {0, 2, 0, 4})})[0], Floats({2}, {-2, -4})));
  EXPECT_TRUE(Same(model.Run({Floats({4}, {1, 2, 3, 0})})[1], Int64s({}, {3})));
  EXPECT_TRUE(Same(model.Run({Floats({4}, {0, 0, 0, 0})})[0], Floats({0}, {})));
  EXPECT_EQ(probe_->counts.binds, 1);
}

TEST(Layouts, StayChannelsLastBetweenConvolutionsAndAcrossSegments) {
  const TestModel model(
      R"(g (float[1,32,6,6] x, int64[4] ends) => (y) <int64[4] zeros = {0,0,0,0}> {
    a = Conv(x, w)  b = MaxPool<kernel_shape=[2,2]>(a)  limits = Abs(ends)
    c = Slice(b, zeros, limits)  y = Conv(c, w) })",
      {.constants = {{"w", Random({32, 32, 1, 1}, 1)}}});
  EXPECT_EQ(model.Calls({Random({1, 32, 6, 6}, 2), Int64s({9, 99, 4, 9})}),
            "Copy Conv MaxPool Abs Conv Copy");
}

TEST(InPlaceWork, SparesValuesThatAreReadLaterOrThroughAView) {
  const ModelSetup plain = {.session = {.optimization = OptimizationLevel::kNone}};
  const TestModel model(R"(g (float[2,2] x) => (y, z) {
    a = Neg(x)  t = Transpose(a)  b = Add(a, t)  y = Neg(b)
    c = Neg(x)  view = Transpose(c)  d = Neg(c)  e = Sub(d, view)  z = Neg(e) })",
                        plain);
  const Tensor input = Iota({2, 2});
  const Values outputs = model.Run({input});
  EXPECT_TRUE(Same(outputs[0], Floats({2, 2}, {0, 3, 3, 6})));
  EXPECT_TRUE(Same(outputs[1], Floats({2, 2}, {0, -3, -3, -6})));
  EXPECT_TRUE(Same(input, Iota({2, 2})));
}

}  // namespace
}  // namespace ortolan::test
