#include "execute/operands.h"

#include <algorithm>

namespace ortolan {

const Operand& Operands::Input(int index) const {
  if (!has_input(index)) Fail(ErrorCode::kInvalidGraph, "input ", index, " is missing");
  return inputs_[index];
}

Operand& Operands::Output(int index) const {
  if (!has_output(index)) Fail(ErrorCode::kInvalidGraph, "output ", index, " is missing");
  return outputs_[index];
}

ElementType Operands::type(int input) const {
  if (!value_type(input).is_tensor()) Fail(Describe(input), ", must be a tensor");
  return value_type(input).element;
}

int Operands::rank(int input) const {
  const std::optional<Shape>& shape = value_type(input).shape;
  if (!shape) Fail(Describe(input), ", must be a tensor of known rank");
  return static_cast<int>(shape->size());
}

const Tensor* Operands::constant(int input) const {
  return has_input(input) && inputs_[input].constant ? &inputs_[input].constant : nullptr;
}

std::optional<Extents> Operands::Integers(int input) const {
  if (!has_input(input)) return Extents();
  if (!constant(input)) return std::nullopt;

  const Tensor integers = constant(input)->ConvertedTo(ElementType::kInt64);
  return Extents(integers.data<int64_t>(), integers.data<int64_t>() + integers.size());
}

std::optional<std::vector<double>> Operands::Numbers(int input) const {
  if (!has_input(input)) return std::vector<double>();
  if (!constant(input)) return std::nullopt;

  const Tensor numbers = constant(input)->ConvertedTo(ElementType::kFloat64);
  return std::vector(numbers.data<double>(), numbers.data<double>() + numbers.size());
}

int Operands::Axis(int64_t axis, int input) const {
  const int axes = rank(input);
  if (axis < -axes || axis >= axes) Fail("axis ", axis, " is outside ", Describe(input));
  return NormalizeAxis(axis, axes);
}

void Operands::RequireRank(int input, int least, int most) const {
  if (rank(input) >= least && rank(input) <= most) return;
  if (least == most) Fail(Describe(input), ", must have rank ", least);
  if (most >= kMaxRank) Fail(Describe(input), ", must have rank ", least, " or more");
  Fail(Describe(input), ", must have rank ", least, " to ", most);
}

void Operands::RequireType(int input, ElementType expected) const {
  if (type(input) != expected) Fail(Describe(input), ", must have type ", expected);
}

void Operands::RequireShape(int input, const Shape& shape) const {
  const auto may_agree = [](Dim a, Dim b) { return !Differ(a, b); };
  if (rank(input) != std::ssize(shape) ||
      !std::equal(shape.begin(), shape.end(), value_type(input).shape->begin(), may_agree)) {
    Fail(Describe(input), ", must have shape ", shape);
  }
}

void Operands::RequireSize(int input, Dim element_count) const {
  const std::optional<Shape>& shape = value_type(input).shape;
  if (shape && Differ(ElementCount(*shape), element_count)) {
    Fail(Describe(input), ", must have ", element_count,
         element_count == 1 ? " element" : " elements");
  }
}

std::string Operands::Describe(int input) const {
  return Message("input ", Quoted(Input(input).name), ", ", value_type(input));
}

int NormalizeAxis(int64_t axis, int rank) {
  if (axis < -rank || axis >= rank) Fail("axis ", axis, " is outside a tensor of rank ", rank);
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

void TypeRule::SetType(int output, ValueType type) {
  if (has_output(output)) Output(output).type = std::move(type);
}

const Shape& ShapeRule::shape(int input) const {
  RequireRank(input, 0, kMaxRank);
  return *value_type(input).shape;
}

std::optional<Shape> ShapeRule::Dims(int input) const {
  if (const std::optional<Extents> integers = Integers(input)) return ToShape(*integers);
  if (Input(input).contents) return Input(input).contents;

  const Dim count = ElementCount(shape(input));
  if (!count.known() || count.value() > 2 * kMaxRank) return std::nullopt;

  Shape unknowns(count.value());
  std::generate(unknowns.begin(), unknowns.end(), Dim::Unknown);
  return unknowns;
}

void ShapeRule::SetShape(int output, Shape shape) {
  if (shape.size() > kMaxRank) Fail("rank ", shape.size(), " is above the limit of ", kMaxRank);
  for (const Dim dim : shape) {
    if (dim.known() && dim.value() < 0) Fail("the output would have the shape ", shape);
  }
  if (has_output(output)) Output(output).type.shape = std::move(shape);
}

void ShapeRule::SetContents(int output, Shape contents) {
  if (has_output(output)) Output(output).contents = std::move(contents);
}

}  // namespace ortolan
