// A product with a constant matrix takes in the constant arithmetic on its columns.
//
//   MatMul(x, w), Gemm(x, w, b)          become     Linear(x, w, b)
//   Linear(x, w, b) * scale + shift      becomes    Linear(x, w * scale, b * scale + shift)
#include "optimize/affine.h"
#include "optimize/pattern.h"

namespace ortolan::cpu {
namespace {

bool IsFloatMatrix(const Edge* edge) {
  return edge->constant && edge->rank() == 2 && IsFloat(edge->element());
}

int ColumnAxis(const Node& product) { return product.Flag("transB") ? 0 : 1; }

int64_t ColumnCount(const Node& product) {
  return product.input(1)->constant.shape()[ColumnAxis(product)];
}

}  // namespace

bool MakeLinear(Editor& editor, Node& node) {
  if ((node.op != "MatMul" && node.op != "Gemm") || !IsFloatMatrix(node.input(1))) return false;
  if (node.Flag("transA") || node.Float("alpha", 1) != 1 || node.Float("beta", 1) != 1) {
    return false;
  }

  // Gemm refuses any other rank, and Linear would not.
  if (node.op == "Gemm" && node.input(0)->rank() != 2) return false;

  Edge* bias = node.input(2);
  if (bias) {
    const Extents row = {1, ColumnCount(node)};
    const Tensor& addend = bias->constant;
    if (!addend || (addend.shape() != row && addend.shape() != Extents{row[1]})) return false;
    if (addend.rank() == 2) bias = editor.Constant(addend.Reshaped({row[1]}));
  }

  return editor.Replace(node.output(),
                        editor.Add("ortolan.Linear", {node.input(0), node.input(1), bias},
                                   {{"transB", node.Int("transB", 0)}}));
}

bool FoldAffineIntoLinear(Editor& editor, Node& node) {
  for (Edge* product : {node.input(0), node.input(1)}) {
    const Node* linear = ProducerIf(product, "ortolan.Linear");
    if (!linear || !OnlyConsumer(product) || linear->input(3) || linear->Has("activation")) {
      continue;
    }

    if (!IsFloatMatrix(linear->input(1))) continue;
    const std::optional<WeightsAndBias> folded =
        FoldAffine(editor, *linear, node, -1, ColumnAxis(*linear));
    if (!folded) continue;

    return editor.Replace(
        node.output(),
        editor.Add(linear->op, {linear->input(0), folded->weights, folded->bias}, *linear));
  }
  return false;
}

}  // namespace ortolan::cpu
