// Nodes that provably return their input.
//
//   Cast(x, type of x), Reshape(x, shape of x), Mul(x, 1), Concat(x), Dropout(x), ...    become x
#include <algorithm>

#include "optimize/pattern.h"
#include "optimize/rewrite.h"

namespace ortolan {
namespace {

bool KeepsShape(const Node& node, const Edge* input) {
  return input->shape() && node.output()->shape() && *input->shape() == *node.output()->shape();
}

bool IsAll(const std::optional<Extents>& list, int64_t value) {
  return list && std::ranges::count(*list, value) == std::ssize(*list);
}

// Sizes that are unknown leave known ones as they are, or else are an error.
bool AsksForNoMore(const Edge* request, const Shape& shape) {
  return request->constant || (request->contents && BroadcastsTo(*request->contents, shape));
}

// Adding zero is left alone for floats: it turns -0 into +0.
Edge* NeutralOperand(const Node& node) {
  const bool adds = node.op == "Add" || node.op == "Sub";
  if (adds && IsFloat(node.output()->element())) return nullptr;

  const double neutral = adds ? 0 : 1;
  if (ScalarOf(node.input(1)) == neutral) return node.input(0);
  const bool commutes = node.op == "Add" || node.op == "Mul";
  return commutes && ScalarOf(node.input(0)) == neutral ? node.input(1) : nullptr;
}

bool ReturnsFirstInput(const Node& node) {
  const std::string& op = node.op;
  const Edge* input = node.input(0);

  if (op == "Cast" || op == "CastLike") {
    // Casting an 8-bit float to itself saturates its infinities.
    return input->element() == node.output()->element() &&
           !(IsFloat(input->element()) && BitsOf(input->element()) <= 8);
  }
  if (op == "Concat" || op == "Sum" || op == "Max" || op == "Min") return node.inputs().size() == 1;
  if (op == "Reshape" || op == "Flatten" || op == "Tile") return KeepsShape(node, input);
  if (op == "Expand")
    return KeepsShape(node, input) && AsksForNoMore(node.input(1), *input->shape());
  if (op == "Slice") {
    return KeepsShape(node, input) && (!node.input(4) || IsAll(IntegersOf(node.input(4)), 1));
  }
  if (op == "Pad") return KeepsShape(node, input) && IsAll(IntegersOf(node.input(1)), 0);
  if (op == "Transpose") {
    return input->shape() && node.Ints("perm") == RowMajorOrder(input->rank());
  }
  if (op == "Dropout") return !node.input(2) || ScalarOf(node.input(2)) == 0;
  return false;
}

}  // namespace

bool DropIdentities(Editor& editor, Node& node) {
  if (!node.output() || !node.input(0)) return false;

  if (node.op == "Add" || node.op == "Sub" || node.op == "Mul" || node.op == "Div") {
    Edge* operand = NeutralOperand(node);
    return operand && KeepsShape(node, operand) && editor.Replace(node.output(), operand);
  }
  return ReturnsFirstInput(node) && editor.Replace(node.output(), node.input(0));
}

}  // namespace ortolan
