// What an operator is told about its inputs and outputs before it runs, and its two inference
// rules.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "base/value.h"

namespace ortolan {

struct Operand {
  bool present = false;
  std::string_view name;
  ValueType type;
  Tensor constant;
  std::optional<Shape> contents;  // See Edge::contents.
};

// The questions that every phase can ask. Asking about an input that is absent is an error, so an
// operator need not check that its required inputs are there.
class Operands {
 public:
  Operands(std::span<const Operand> inputs, std::span<Operand> outputs)
      : inputs_(inputs), outputs_(outputs) {}

  int input_count() const { return static_cast<int>(inputs_.size()); }
  int output_count() const { return static_cast<int>(outputs_.size()); }
  bool has_input(int index) const { return index < input_count() && inputs_[index].present; }
  bool has_output(int index) const { return index < output_count() && outputs_[index].present; }

  const ValueType& value_type(int input) const { return Input(input).type; }
  ElementType type(int input) const;  // Fails if the input is not a tensor.
  ElementType output_type(int output = 0) const { return Output(output).type.element; }
  int rank(int input) const;

  // The input's elements if they are known in this phase, else null. At bind, those of deciding
  // inputs (see Traits) always are.
  const Tensor* constant(int input) const;

  // The same, converted and flattened. An absent input gives an empty list.
  std::optional<Extents> Integers(int input) const;
  std::optional<std::vector<double>> Numbers(int input) const;

  // Counts a negative axis of the input from its end, and fails if it is out of range.
  int Axis(int64_t axis, int input = 0) const;

  // Checks that fail with a message about the input.
  void RequireRank(int input, int least, int most) const;
  void RequireRank(int input, int rank) const { RequireRank(input, rank, rank); }
  void RequireType(int input, ElementType type) const;
  void RequireShape(int input, const Shape& shape) const;
  void RequireSize(int input, Dim element_count) const;

  std::string Describe(int input) const;  // input "table", float32[2,3]

 protected:
  const Operand& Input(int index) const;
  Operand& Output(int index) const;

 private:
  std::span<const Operand> inputs_;
  std::span<Operand> outputs_;
};

// Counts a negative axis from the end of `rank` axes, and fails if it is out of range.
int NormalizeAxis(int64_t axis, int rank);

// Gives the types of the outputs. It runs once, at load. Setting an absent output does nothing.
class TypeRule : public Operands {
 public:
  using Operands::Operands;
  virtual ~TypeRule() = default;

  void SetType(int output, ElementType type) { SetType(output, ValueType::OfTensor(type)); }
  void SetType(int output, ValueType type);

  // Analyzes the graph in `attribute` for these types of its own inputs (the captured ones are
  // added), and returns the types of its outputs.
  virtual std::vector<ValueType> InferBody(std::string_view attribute,
                                           std::vector<ValueType> inputs) = 0;
};

// Gives the shapes of the outputs, and checks those of the inputs: a kernel may rely on whatever
// its rule has checked. At load it runs if the rank of every tensor input is known; dimensions and
// constants may then be unknown, and the rule says what it can, or nothing. It runs again before
// every bind, when all is known.
class ShapeRule : public Operands {
 public:
  using Operands::Operands;

  const Shape& shape(int input) const;

  // The elements of an integer input, as numbers or expressions; unknowns where nothing is known.
  // Nothing if even their count is unknown, or is above twice kMaxRank and the input not constant.
  std::optional<Shape> Dims(int input) const;

  // Setting an absent output does nothing.
  void SetShape(int output, Shape shape);

  // Optional, for the operators of shape arithmetic: the elements of a small integer output.
  void SetContents(int output, Shape contents);
};

}  // namespace ortolan
