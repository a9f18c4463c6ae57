// How values relate to types, and types to each other.
#pragma once

#include "base/value.h"

namespace ortolan {

// Whether the value has the type's kind and element types, and if it is a tensor, the rank and the
// dimensions that the type knows. The shapes of a sequence's items are not compared.
bool IsOfType(const Value& value, const ValueType& type);

// Whether two types agree in everything but shapes.
bool SameElements(const ValueType& a, const ValueType& b);

// The type of a value that has one of these two. Fails unless their elements agree.
ValueType CommonType(const ValueType& a, const ValueType& b);

// The type with every shape in it forgotten.
ValueType WithoutShapes(ValueType type);

}  // namespace ortolan
