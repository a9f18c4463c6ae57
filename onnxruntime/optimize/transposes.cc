// Two transposes in a row. They cost nothing at run time, but hide patterns from other rewrites.
//
//   Transpose(Transpose(x))    becomes    Transpose(x), or x
#include "optimize/pattern.h"
#include "optimize/rewrite.h"

namespace ortolan {

bool MergeTransposes(Editor& editor, Node& node) {
  Capture x;
  Capture inner;
  if (node.op != "Transpose" || !Match(node.input(0), Op("Transpose", x).As(inner))) return false;

  // A known shape means that both permutations have been checked.
  const Extents first = inner.node().Ints("perm");
  Extents merged = node.Ints("perm");
  if (!node.output()->shape() || first.empty() || merged.empty()) return false;

  for (int64_t& axis : merged) axis = first[axis];
  const bool cancels = merged == RowMajorOrder(merged.size());
  return editor.Replace(node.output(),
                        cancels ? x : editor.Add("Transpose", {x}, {{"perm", merged}}));
}

}  // namespace ortolan
