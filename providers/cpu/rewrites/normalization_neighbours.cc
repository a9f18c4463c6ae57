// A normalization takes in the elementwise node beside it, which saves a pass over memory.
//
//   LayerNormalization(Add(x, residual))    becomes    SkipLayerNormalization(x, residual)
//   Swish(GroupNormalization(x))            becomes    ortolan.GroupNormalization<Swish>(x)
#include <algorithm>

#include "cpu/elementwise/activation.h"
#include "optimize/pattern.h"
#include "optimize/rewrite.h"

namespace ortolan::cpu {
namespace {

bool NormalizesLastAxisWithConstants(const Node* node) {
  const bool is_layer = node->op == "LayerNormalization";
  if (!is_layer && node->op != "RMSNormalization" && node->op != "SimplifiedLayerNormalization") {
    return false;
  }

  const Edge* x = node->input(0);
  const int64_t axis = node->Int("axis", -1);
  const auto is_constant = [&](const Edge* edge) {
    return edge && edge->constant && edge->element() == x->element();
  };
  return (axis == -1 || axis == x->rank() - 1) && node->outputs().size() == 1 && node->output() &&
         is_constant(node->input(1)) &&
         (!node->input(2) || (is_layer && is_constant(node->input(2))));
}

}  // namespace

// The new node stands where the Add did, so it can give the sum to that one's other readers too.
bool AddIntoNormalization(Editor& editor, Node& node) {
  Edge* sum = node.output();
  if (node.op != "Add" || !sum || sum->rank() < 1) return false;

  const auto reader = std::ranges::find_if(sum->consumers(), NormalizesLastAxisWithConstants);
  if (reader == sum->consumers().end()) return false;
  const Node& normalization = **reader;

  // The first input must not be broadcast, and the one pass needs the second not to be either.
  Edge* x = node.input(0);
  Edge* residual = node.input(1);
  if (!x->shape() || !residual->shape() || *x->shape() != *residual->shape()) return false;

  const bool is_layer = normalization.op == "LayerNormalization";
  const bool keeps_sum = sum->use_count() > 1;
  const std::vector<Edge*> outputs =
      editor.AddWithOutputs(keeps_sum ? 4 : 1,
                            is_layer ? "com.microsoft.SkipLayerNormalization"
                                     : "com.microsoft.SkipSimplifiedLayerNormalization",
                            {x, residual, normalization.input(1), normalization.input(2)},
                            {{"epsilon", normalization.Float("epsilon", 1e-5F)}});

  if (!editor.Replace(normalization.output(), outputs[0])) return false;
  if (keeps_sum) editor.Replace(sum, outputs[3]);
  return true;
}

bool ActivationIntoNormalization(Editor& editor, Node& node) {
  const Node* normalization = ProducerIf(node.input(0), "InstanceNormalization");
  if (!normalization) {
    // In its first version, the parameters meant something else.
    normalization = ProducerIf(node.input(0), "GroupNormalization");
    if (!normalization || normalization->version < 21) return false;
  }

  std::optional<Attributes> attributes = AsActivation(node);
  if (!attributes || !OnlyConsumer(node.input(0))) return false;

  for (const Attribute& attribute : normalization->attribute_list()) {
    attributes->Set(attribute.name, attribute.content);
  }
  return editor.Replace(node.output(), editor.Add("ortolan." + normalization->op,
                                                  normalization->inputs(), *attributes));
}

}  // namespace ortolan::cpu
