// PyTorch exchanges the last two axes of a key by way of three dimensions, which takes a copy:
//
//   Reshape(Transpose<0,2,1>(Reshape(x)))    becomes    Transpose(x)
#include <algorithm>

#include "optimize/pattern.h"
#include "optimize/rewrite.h"

namespace ortolan::cpu {

bool TransposeWithoutReshapes(Editor& editor, Node& node) {
  Capture x;
  Capture flat;
  Capture turned;
  if (node.op != "Reshape" || !ProducerIf(node.input(0), "Transpose") ||
      !Match(node, Op("Reshape", Op("Transpose", Op("Reshape", x).As(flat)).As(turned))) ||
      turned.node().Ints("perm") != Extents{0, 2, 1} || x->rank() < 3 || flat->rank() != 3 ||
      !node.output()->shape()) {
    return false;
  }

  Shape expected = *x->shape();
  if (!std::equal(expected.end() - 2, expected.end(), flat->shape()->end() - 2)) return false;
  std::swap(expected.end()[-1], expected.end()[-2]);
  if (*node.output()->shape() != expected) return false;

  Extents permutation = RowMajorOrder(expected.size());
  std::swap(permutation.end()[-1], permutation.end()[-2]);
  return editor.Replace(node.output(), editor.Add("Transpose", {x}, {{"perm", permutation}}));
}

}  // namespace ortolan::cpu
