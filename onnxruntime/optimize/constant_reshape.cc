// A Reshape whose request is computed from shapes, but can be written with 0 and -1. The arithmetic
// then goes away, and with it most of the cost of binding a transformer to a new length.
//
//   Reshape(x, Concat(Shape(x)[0], Shape(x)[1], 12, 32))    becomes    Reshape(x, [0, 0, 12, 32])
#include <algorithm>

#include "optimize/rewrite.h"

namespace ortolan {
namespace {

// Whether -1 in place of the one unknown size asks for the same. The count of elements must prove
// that size, and still tell it if the tensor is empty. And a size of zero must mean itself.
bool IsWhatRemains(const Node& node, const Shape& request, const Extents& shape) {
  return node.Flag("allowzero") && std::ranges::count(shape, -1) == 1 &&
         std::ranges::count(shape, 0) == 0 &&
         ElementCount(request) == ElementCount(*node.input(0)->shape());
}

}  // namespace

bool UseConstantReshape(Editor& editor, Node& node) {
  if (node.op != "Reshape" || node.input(1)->constant) return false;
  const Shape* input = node.input(0)->shape();
  const std::optional<Shape>& request = node.input(1)->contents;
  if (!input || !request) return false;

  Extents shape;
  bool has_unknown = false;
  for (size_t axis = 0; axis < request->size(); ++axis) {
    const Dim dim = (*request)[axis];
    if (dim == 0 && node.Flag("allowzero")) return false;

    const bool is_copied = axis < input->size() && dim == (*input)[axis];
    shape.push_back(dim.known() ? dim.value() : is_copied ? 0 : -1);
    has_unknown |= !dim.known() && !is_copied;
  }
  if (has_unknown && !IsWhatRemains(node, *request, shape)) return false;

  return editor.Replace(node.output(),
                        editor.Add("Reshape", {node.input(0), editor.Integers(shape)}));
}

}  // namespace ortolan
