#include "cpu/common/checks.h"

#include <algorithm>

namespace ortolan::cpu {

ElementType OptionalType(const Node& node, std::string_view attribute) {
  return node.Int(attribute, 0) == 0 ? ElementType::kUndefined : node.Element(attribute);
}

void RequireFloats(const Operands& operands, std::initializer_list<int> inputs) {
  for (const int input : inputs) {
    if (operands.has_input(input) && !IsFloat(operands.type(input))) {
      Fail(operands.Describe(input), ", must have a floating-point type");
    }
  }
}

void RequireSameType(const Operands& operands, int input, int other) {
  if (operands.has_input(input)) operands.RequireType(input, operands.type(other));
}

void RequireScalar(const Operands& operands, int input) {
  if (operands.has_input(input)) operands.RequireSize(input, 1);
}

void RequireBroadcast(const ShapeRule& rule, int input, const Shape& target,
                      std::string_view whose) {
  if (!rule.has_input(input)) return;

  const Shape& shape = rule.shape(input);
  const auto may_fit = [](Dim size, Dim wanted) { return size == 1 || !Differ(size, wanted); };
  if (shape.size() > target.size() ||
      !std::equal(shape.rbegin(), shape.rend(), target.rbegin(), may_fit)) {
    Fail(rule.Describe(input), ", does not broadcast to ", whose, " shape ", target);
  }
}

void RequireOneType(const Operands& operands, int first) {
  for (int input = first + 1; input < operands.input_count(); ++input) {
    RequireSameType(operands, input, first);
  }
}

void RequireElements(const Binding& binding, int input) {
  if (binding.size(input) == 0) Fail(binding.Describe(input), ", is empty, but the output is not");
}

}  // namespace ortolan::cpu
