// An Einsum that is one matrix product. As a MatMul it can have its weights packed, or be part of
// attention.
//
//   Einsum<"bqhd,bkhd->bhqk">(a, b)    becomes    MatMul(Transpose(a), Transpose(b))
#include <algorithm>

#include "cpu/linear/einsum_equation.h"
#include "optimize/rewrite.h"

namespace ortolan::cpu {
namespace {

bool Has(const AxisOrder& labels, int64_t label) { return std::ranges::count(labels, label) > 0; }

size_t AxisOf(const AxisOrder& labels, int64_t label) {
  return std::ranges::find(labels, label) - labels.begin();
}

Edge* Reordered(Editor& editor, Edge* edge, const AxisOrder& from, const AxisOrder& to) {
  if (from == to) return edge;

  Extents permutation;
  for (const int64_t label : to) permutation.push_back(AxisOf(from, label));
  return editor.Add("Transpose", {edge}, {{"perm", permutation}});
}

}  // namespace

bool EinsumAsMatMul(Editor& editor, Node& node) {
  if (node.op != "Einsum" || node.inputs().size() != 2 || !IsFloat(node.output()->element())) {
    return false;
  }
  const Shape* left_shape = node.input(0)->shape();
  const Shape* right_shape = node.input(1)->shape();
  if (!left_shape || !right_shape) return false;

  const Labels labels = Equation(node.String("equation")).Apply({*left_shape, *right_shape});
  const AxisOrder& left = labels.inputs[0];
  const AxisOrder& right = labels.inputs[1];
  AxisOrder stack, rows, columns, depth;
  for (const int64_t label : labels.output) {
    (!Has(right, label) ? rows : (Has(left, label) ? stack : columns)).push_back(label);
  }
  for (const int64_t label : left) {
    if (!Has(labels.output, label) && Has(right, label)) depth.push_back(label);
  }

  // The counts rule out diagonals and plain sums. A single matrix on the right takes any rows.
  if (depth.size() != 1 || columns.size() != 1 || rows.empty() ||
      (rows.size() > 1 && !stack.empty()) || left.size() != stack.size() + rows.size() + 1 ||
      right.size() != stack.size() + 2) {
    return false;
  }

  // Only Einsum broadcasts the axis that it sums over.
  if ((*left_shape)[AxisOf(left, depth[0])] != (*right_shape)[AxisOf(right, depth[0])]) {
    return false;
  }

  Edge* product = editor.Add(
      "MatMul", {Reordered(editor, node.input(0), left, Joined({stack, rows, depth})),
                 Reordered(editor, node.input(1), right, Joined({stack, depth, columns}))});
  return editor.Replace(node.output(),
                        Reordered(editor, product, Joined({stack, rows, columns}), labels.output));
}

}  // namespace ortolan::cpu
