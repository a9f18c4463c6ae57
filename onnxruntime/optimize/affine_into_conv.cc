// Batch normalization, and any other constant scale or shift of the channels, folded into weights.
//
//   BatchNormalization(Conv(x, w, b))    becomes    Conv(x, w * scale, b * scale + shift)
#include "optimize/affine.h"
#include "optimize/pattern.h"

namespace ortolan {

bool FoldAffineIntoConv(Editor& editor, Node& node) {
  for (Edge* image : {node.input(0), node.input(1)}) {
    const Node* conv = image && OnlyConsumer(image) ? image->producer() : nullptr;
    if (!conv || (conv->op != "Conv" && conv->op != "ConvTranspose")) continue;

    // A transposed filter is [inputs, outputs of one group, ...].
    const int axis = conv->op == "Conv" ? 0 : 1;
    const Edge* weights = conv->input(1);
    if (!weights->constant || weights->rank() < 3 || (axis == 1 && conv->Int("group", 1) != 1)) {
      continue;
    }

    const std::optional<WeightsAndBias> folded = FoldAffine(editor, *conv, node, 1, axis);
    if (!folded) continue;

    return editor.Replace(
        node.output(),
        editor.Add(conv->op, {conv->input(0), folded->weights, folded->bias}, *conv));
  }
  return false;
}

}  // namespace ortolan
