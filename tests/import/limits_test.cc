// The limits of docs/limits.md on a model's structure: what is within them loads, and what is
// beyond them is refused by name.
#include "support/harness.h"

namespace ortolan::test {
namespace {

void LoadText(const std::string& text) { const TestModel model(text); }

// The graph calls F0 with `attributes`. Each function but the last has `body`, with the next one's
// name in place of every $.
std::string ChainOfFunctions(int count, const std::string& body, const char* attributes = "") {
  std::string text = Message(R"(<ir_version: 10, opset_import: ["" : 21, "my" : 1]>)",
                             "g (float x) => (y) { y = my.F0", attributes, "(x) }");
  for (int index = 0; index < count; ++index) {
    std::string nodes = index + 1 < count ? body : "y = Neg(x)";
    for (size_t at = nodes.find('$'); at != std::string::npos; at = nodes.find('$')) {
      nodes.replace(at, 1, Message("my.F", index + 1));
    }
    text += Message(R"(<domain: "my", opset_import: ["" : 21]> F)", index, " <a> (x) => (y) {",
                    nodes, "}");
  }
  return text;
}

std::string NestedIfs(int depth) {
  std::string nodes = "r0 = Neg(x)";
  for (int level = 1; level <= depth; ++level) {
    nodes = Message("r", level, " = If(c) <then_branch = t () => (r", level - 1, ") {", nodes,
                    "}, else_branch = e () => (x) {}>");
  }
  return Message("g (float x, bool c) => (r", depth, ") {", nodes, "}");
}

TEST(Limits, AllowBodies30Deep) {
  const Values inputs = {Floats({}, {2}), Tensor::Scalar(true)};
  EXPECT_TRUE(Same(TestModel(NestedIfs(30)).Run(inputs)[0], Floats({}, {-2})));
  EXPECT_TRUE(FailsWith("nest more than", [] { LoadText(NestedIfs(40)); }));
}

TEST(Limits, AllowFunctions63Deep) {
  const TestModel model(ChainOfFunctions(63, "y = $(x)"));
  EXPECT_TRUE(Same(model.Run({Floats({}, {2})})[0], Floats({}, {-2})));
  EXPECT_TRUE(FailsWith("nest more than 64", [] { LoadText(ChainOfFunctions(64, "y = $(x)")); }));
}

TEST(Limits, RefuseFunctionsThatDoubleAtEachLevel) {
  EXPECT_TRUE(FailsWith("functions expand to more than 1000000 nodes",
                        [] { LoadText(ChainOfFunctions(50, "t = $(x)  y = $(t)")); }));
}

TEST(Limits, RefuseBodiesThatGrowDeeperAsCallsPassThemOn) {
  const char* wraps = R"(y = $<a = b () => (r) { r = Wrap<inner = c () => (s) {
    s = Wrap<inner: graph = @a>() }>() }>(x))";
  EXPECT_TRUE(FailsWith("nest more than 64",
                        [&] { LoadText(ChainOfFunctions(50, wraps, "<a = b () => () {}>")); }));
}

TEST(Limits, KeepTheNamesOfInlinedNodesShort) {
  const std::string call = Message("[", std::string(5000, 'n'), "] y = $(x)");
  std::string text = ChainOfFunctions(3, call);
  text.replace(text.find("y = Neg(x)"), 10, "[last] y = Frobnicate(x)");

  // The message shows the start of the node's name, which is the end of the calls' names.
  text.replace(text.find("[n"), 2, "[first_n");
  EXPECT_TRUE(FailsWith("node \"nnnn", [&] { LoadText(text); }));
}

TEST(Limits, RefuseTooManyAttributesAndBodies) {
  const auto with = [](int count, const char* value) {
    std::string attributes = "alpha = 1.0";
    for (int index = 0; index < count; ++index) attributes += Message(", a", index, " = ", value);
    LoadText(Message("g (float x) => (y) { y = com.microsoft.QuickGelu<", attributes, ">(x) }"));
  };
  EXPECT_NO_THROW(with(255, "1"));
  EXPECT_TRUE(FailsWith("more than 256 attributes", [&] { with(256, "1"); }));
  EXPECT_TRUE(FailsWith("more than 8 graphs", [&] { with(9, "b () => (x) {}"); }));
}

}  // namespace
}  // namespace ortolan::test
