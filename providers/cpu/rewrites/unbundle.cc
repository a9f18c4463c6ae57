// ONNX Runtime's optimizer bundles parts of a layer into operators of its own. Taken apart, they
// join the products beside them, which can then leave out rows.
//
//   BiasGelu(MatMul(x, w), b)    becomes    Gelu(MatMul(x, w) + b); FastGelu likewise
//   Attention(x, w, b, mask)     becomes    MultiHeadAttention(Split(MatMul(x, w) + b), mask)
#include <algorithm>

#include "optimize/pattern.h"
#include "optimize/rewrite.h"

namespace ortolan::cpu {
namespace {

Edge* UnbundleGelu(Editor& editor, const Node& node) {
  Capture product, weights, bias;
  if (!Match(node,
             Op(node.op, Op("MatMul", Pattern(), Constant(weights)).As(product), Constant(bias)))) {
    return nullptr;
  }
  const std::string approximation = node.op == "com.microsoft.FastGelu" ? "tanh" : "none";
  return editor.Add("Gelu", {editor.Add("Add", {product, bias})}, {{"approximate", approximation}});
}

Edge* UnbundleAttention(Editor& editor, const Node& node) {
  enum Input { kTokens, kWeights, kBias, kPadding, kPast, kScoreBias };
  const auto is_used = [](const Edge* output) { return output && output->use_count() > 0; };
  if (node.input(kPast) || node.Flag("past_present_share_buffer") ||
      std::any_of(node.outputs().begin() + 1, node.outputs().end(), is_used)) {
    return nullptr;
  }

  // With these known, the shape rule has checked that they fit one another.
  Capture tokens, weights;
  Edge* bias = node.input(kBias);
  if (!Match(node, Op(node.op, tokens, Constant(weights))) || tokens->rank() != 3 ||
      tokens->element() != ElementType::kFloat32 || weights->rank() != 2 ||
      (bias &&
       (!bias->constant || bias->constant.shape() != Extents{weights->constant.shape()[1]}))) {
    return nullptr;
  }

  Extents widths = node.Ints("qkv_hidden_sizes");
  if (widths.empty()) widths.assign(3, weights->constant.shape()[1] / 3);
  Edge* projected = editor.Add("MatMul", {tokens, weights});
  if (bias) projected = editor.Add("Add", {projected, bias});

  std::vector<Edge*> inputs = editor.AddWithOutputs(
      3, "Split", {projected, editor.Integers(widths)}, {{"axis", int64_t{2}}});
  inputs.insert(inputs.end(), {nullptr, node.input(kPadding), node.input(kScoreBias)});
  return editor.Add("com.microsoft.MultiHeadAttention", std::move(inputs), node);
}

}  // namespace

bool Unbundle(Editor& editor, Node& node) {
  Edge* result = nullptr;
  if (node.op == "com.microsoft.BiasGelu" || node.op == "com.microsoft.FastGelu") {
    result = UnbundleGelu(editor, node);
  } else if (node.op == "com.microsoft.Attention") {
    result = UnbundleAttention(editor, node);
  }
  return result && editor.Replace(node.output(), result);
}

}  // namespace ortolan::cpu
