// A convolution or a linear layer finishes its output while that is still in registers.
//
//   Relu(Add(Conv(x, w, b), r))    becomes    ortolan.Conv<activation = "Relu">(x, w, b, r)
#include "cpu/elementwise/activation.h"
#include "optimize/pattern.h"
#include "optimize/rewrite.h"

namespace ortolan::cpu {
namespace {

// The operator with an epilogue that can stand for the node that makes this edge, if that node has
// no activation yet and no other reader. Else empty.
std::string_view FusedFormOf(const Edge* edge) {
  const Node* node = edge && OnlyConsumer(edge) ? edge->producer() : nullptr;
  if (!node || node->Has("activation")) return {};

  if (node->op == "Conv" || node->op == "ortolan.Conv") return "ortolan.Conv";
  if (node->op == "ConvTranspose") return "ortolan.ConvTranspose";
  return node->op == "ortolan.Linear" ? "ortolan.Linear" : "";
}

}  // namespace

bool FuseResidual(Editor& editor, Node& node) {
  if ((node.op != "Add" && node.op != "Sum") || node.inputs().size() != 2) return false;

  // A long sum meets the residual before it is complete.
  if (!node.output() || !MayRoundOtherwise(editor.precision(), *node.output())) return false;

  for (const size_t side : {0, 1}) {
    const Edge* result = node.input(side);
    Edge* residual = node.input(1 - side);
    const std::string_view op = FusedFormOf(result);
    if (op.empty() || op == "ortolan.ConvTranspose" || result->producer()->input(3)) continue;
    if (!result->shape() || !residual->shape() || *result->shape() != *residual->shape()) continue;

    const Node& main = *result->producer();
    return editor.Replace(
        node.output(),
        editor.Add(std::string(op), {main.input(0), main.input(1), main.input(2), residual}, main));
  }
  return false;
}

bool FuseActivation(Editor& editor, Node& node) {
  const std::string_view op = FusedFormOf(node.input(0));
  if (op.empty()) return false;
  const std::optional<Attributes> activation = AsActivation(node);
  if (!activation) return false;

  const Node& main = *node.input(0)->producer();
  Attributes attributes = main;
  for (const auto& [name, content] : activation->attribute_list()) attributes.Set(name, content);
  return editor.Replace(node.output(), editor.Add(std::string(op), main.inputs(), attributes));
}

}  // namespace ortolan::cpu
