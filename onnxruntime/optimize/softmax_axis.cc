// Import spells a Softmax from before opset 13 with a Flatten. Over the last axis that is needless.
//
//   Reshape(Softmax(Flatten(x, last axis)), Shape(x))    becomes    Softmax(x)
#include "optimize/pattern.h"
#include "optimize/rewrite.h"

namespace ortolan {

bool UnflattenSoftmax(Editor& editor, Node& node) {
  if (node.op != "Reshape") return false;
  const Node* softmax = node.input(0)->producer();
  if (!softmax ||
      (softmax->op != "Softmax" && softmax->op != "LogSoftmax" && softmax->op != "Hardmax")) {
    return false;
  }

  Capture x;
  Capture flat;
  if (!Match(softmax->input(0), Op("Flatten", x).As(flat)) || x->rank() < 1) return false;

  const int64_t axis = flat.node().Int("axis", 1);
  if (softmax->Int("axis", -1) != -1 || (axis != x->rank() - 1 && axis != -1)) return false;
  if (!node.output()->shape() || *node.output()->shape() != *x->shape()) return false;

  return editor.Replace(node.output(), editor.Add(softmax->op, {x}, {{"axis", -1}}));
}

}  // namespace ortolan
