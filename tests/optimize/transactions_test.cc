// A rewrite changes the graph whole or not at all.
#include "graph/graph.h"
#include "import/importer.h"
#include "optimize/optimizer.h"
#include "session/stages.h"
#include "support/harness.h"

namespace ortolan::test {
namespace {

// The operators that are left when `apply` has seen every node.
std::string After(bool (*apply)(Editor& editor, Node& node)) {
  const std::string bytes =
      Serialize("g (float[2,3] x, float[4,5] z) => (y, w) { y = Relu(x)  w = Relu(z) }");
  const Model model = ImportBytes(std::as_bytes(std::span(bytes)), {});
  const Providers providers = ProvidersOf({});
  const Analyzer analyzer(providers, nullptr);
  analyzer.Analyze(*model.graph);

  ApplyRewrite({"test", apply}, *model.graph, analyzer, Precision::kDefault);
  std::vector<std::string> operators;
  for (const Node* node : model.graph->Nodes()) operators.push_back(node->op);
  return Message(operators);
}

TEST(Transactions, CommitAReplacementThatFits) {
  EXPECT_EQ(After([](Editor& editor, Node& node) {
              return editor.Replace(node.output(), editor.Add("Abs", node.inputs()));
            }),
            "[Abs,Abs]");
}

TEST(Transactions, DropAReplacementOfAnotherShapeOrType) {
  EXPECT_EQ(After([](Editor& editor, Node& node) {
              return editor.Replace(node.output(), editor.Add("Transpose", node.inputs()));
            }),
            "[Relu,Relu]");
  EXPECT_EQ(After([](Editor& editor, Node& node) {
              return editor.Replace(node.output(), editor.Add("IsNaN", node.inputs()));
            }),
            "[Relu,Relu]");
}

TEST(Transactions, DropANodeThatDoesNotFitAndGoOn) {
  EXPECT_EQ(After([](Editor& editor, Node& node) {
              Edge* five = editor.Constant(Iota({5}));
              return editor.Replace(node.output(), editor.Add("Add", {node.input(0), five}));
            }),
            "[Relu,Add]");
}

TEST(Transactions, DropWhatARewriteStagedBeforeItDeclined) {
  EXPECT_EQ(After([](Editor& editor, Node& node) {
              editor.Replace(node.output(), editor.Add("Abs", node.inputs()));
              return false;
            }),
            "[Relu,Relu]");
}

}  // namespace
}  // namespace ortolan::test
