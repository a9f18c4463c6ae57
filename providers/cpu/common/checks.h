// Checks that several families of operators share, beyond those of execute/operands.h. Import
// checks the number and types of inputs only where ONNX has a schema, so an operator of another
// domain checks them itself.
#pragma once

#include <initializer_list>
#include <limits>
#include <string_view>

#include "execute/operator.h"

namespace ortolan::cpu {

// The position of an input or output that some spelling of an operator does not have.
inline constexpr int kNoOperand = std::numeric_limits<int>::max();

// An attribute that names an element type; kUndefined if it is absent or zero.
ElementType OptionalType(const Node& node, std::string_view attribute);

// These ignore an absent input.
void RequireFloats(const Operands& operands, std::initializer_list<int> inputs);
void RequireSameType(const Operands& operands, int input, int other);
void RequireScalar(const Operands& operands, int input);

// Fails if broadcasting the input against `target` would change that. `whose` is as "the
// product's".
void RequireBroadcast(const ShapeRule& rule, int input, const Shape& target,
                      std::string_view whose);

// Fails unless the inputs from `first` on have one type.
void RequireOneType(const Operands& operands, int first = 0);

// For a kernel that can make nothing of an empty input. It is bound only if its output has
// elements.
void RequireElements(const Binding& binding, int input);

}  // namespace ortolan::cpu
