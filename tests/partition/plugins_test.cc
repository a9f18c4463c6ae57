#include "mock_provider.h"
#include "session/session.h"
#include "support/harness.h"

namespace ortolan::test {
namespace {

constexpr const char* kChain = "g (float[N] x) => (y) { [A1] a = Neg(x)  [A2] y = Sub(x, a) }";

class Plugins : public testing::Test {
 protected:
  TestModel Load(const std::string& text, PluginChoice plugin, bool allows_fallback = true) {
    const auto warn = [this](const std::string& warning) { warnings_ += warning; };
    return TestModel(text,
                     {.session = {.partition = {{std::move(plugin)}, allows_fallback, warn}}});
  }
  static testing::AssertionResult Doubles(const TestModel& model) {
    return Same(model.Run({Iota({3})})[0], Floats({3}, {0, 2, 4}));
  }
  void TearDown() override { EXPECT_EQ(LiveMockObjects(), 0); }

  std::string warnings_;
};

TEST_F(Plugins, RunAGroupAsOneCallAtAnyShape) {
  const TestModel model = Load(kChain, MockProvider("A", true), false);
  EXPECT_EQ(model.Calls({Iota({7})}), "ortolan.Group");
  EXPECT_TRUE(Doubles(model));
  EXPECT_EQ(warnings_, "");
}

TEST_F(Plugins, ThatCannotCompileOrBindLeaveTheGroupToTheCpu) {
  for (const char* stage : {"compile", "bind"}) {
    warnings_.clear();
    const std::string cause =
        Message("provider \"Device\" cannot ", stage, " a group: asked to fail");
    EXPECT_TRUE(Doubles(Load(kChain, MockProvider("A", true, stage))));
    EXPECT_EQ(warnings_, cause + "; the group runs on the CPU instead");
    EXPECT_TRUE(FailsWith(cause + "; falling back to the CPU is forbidden",
                          [&] { Doubles(Load(kChain, MockProvider("A", true, stage), false)); }));
  }
}

TEST_F(Plugins, MustClaimEveryNodeIfFallbackIsForbidden) {
  EXPECT_TRUE(FailsWith("node \"A2\" (Sub): no provider claims it",
                        [&] { Load(kChain, MockProvider("1", false), false); }));
}

TEST_F(Plugins, ThatFailWhileRunningFailTheRun) {
  EXPECT_TRUE(FailsWith("cannot run a group: asked to fail",
                        [&] { Doubles(Load(kChain, MockProvider("A", false, "run"))); }));
}

TEST_F(Plugins, TakeNodesInsideBodies) {
  const TestModel model = Load(R"(g (float[N] x) => (y) {
    y = Scan(x, x) <num_scan_inputs = 1, body = b (sum, item) => (next) { [A] next = Add(sum, x) }> })",
                               MockProvider("A", true));
  const Values inputs = {Iota({2})};
  EXPECT_EQ(model.Calls(inputs), "ortolan.Group ortolan.Group Scan");
  EXPECT_TRUE(Same(model.Run(inputs)[0], Floats({2}, {0, 3})));
}

TEST_F(Plugins, AreNotOfferedWhatCannotBePlanned) {
  const TestModel model =
      Load("g (float[N] x, int64[1] s) => (y) { [A1] r = Reshape(x, s)  [A2] y = NonZero(r) }",
           MockProvider("A", false));
  const std::vector<Verdict>& verdicts = model.session().verdicts();
  ASSERT_EQ(verdicts.size(), 2);
  EXPECT_EQ(verdicts[0].reason, "its shapes depend on data");
  EXPECT_EQ(verdicts[1].reason, "it cannot be planned before it runs");
}

TEST_F(Plugins, LoadFromALibrary) {
  const TestModel model = Load("g (float[N] x) => (y) { a = Neg(x)  b = Abs(a)  y = Sub(b, a) }",
                               {&LoadPlugin(EXAMPLE_PROVIDER)});
  EXPECT_EQ(model.Calls({Iota({3})}), "ortolan.Group Sub");
  EXPECT_TRUE(Doubles(model));
}

TEST_F(Plugins, ThatAreMissingOrOfAnotherVersionAreRefused) {
  EXPECT_TRUE(FailsWith("cannot load provider \"Nothing\": libortolan_nothing.so: cannot open",
                        [] { LoadPlugin("Nothing"); }));
  EXPECT_TRUE(FailsWith("built for version 2 of the provider interface",
                        [] { LoadPlugin(FUTURE_PROVIDER); }));
}

}  // namespace
}  // namespace ortolan::test
