// What elementwise operators share. They broadcast their inputs, take them under any strides, write
// in the order of the largest one, and work in place. Narrow floats are computed in float32.
#pragma once

#include "cpu/common/checks.h"
#include "cpu/elementwise/formula.h"

namespace ortolan::cpu {

class Elementwise : public Kernel {
 public:
  void InferShapes(ShapeRule& rule) const override;
  Call Bind(Binding& binding) const override;

 protected:
  // The computation, whose inputs are those of the node.
  virtual Formula Compose(const Operands& operands) const = 0;

  // The type in which the formula reads an input.
  virtual ElementType ReadType(const Operands& operands, int input = 0) const {
    return ArithmeticType(operands.type(input));
  }

  // Chooses the layout of the output, and that of an input to go with it.
  static Placement PlaceOutput(Binding& binding);
  Placement PlaceInput(Binding& binding, int input, const Placement& output) const;

  // For arithmetic on shapes: gives each element of a short output as `combine` of what is known
  // of the inputs' elements.
  static void CombineContents(ShapeRule& rule, mlas::FunctionRef<Dim(const Shape&)> combine);
};

}  // namespace ortolan::cpu
