#include "base/conformity.h"

#include <algorithm>

#include "base/error.h"

namespace ortolan {

using Kind = ValueType::Kind;

bool IsOfType(const Value& value, const ValueType& type) {
  switch (type.kind) {
    case Kind::kOptional:
      return value.is_none() || IsOfType(value, *type.inner);
    case Kind::kMap:
      return value.kind() == Value::Kind::kMap && value.keys().type() == type.element &&
             value.values().type() == type.inner->element;
    case Kind::kSequence: {
      const ValueType item_type = WithoutShapes(*type.inner);
      const auto fits = [&](const Value& item) { return IsOfType(item, item_type); };
      return value.kind() == Value::Kind::kSequence && std::ranges::all_of(value.items(), fits);
    }
    case Kind::kTensor:
      break;
  }

  if (!value.is_tensor() || value.tensor().type() != type.element) return false;
  const auto fits = [](int64_t size, Dim dim) { return !Differ(size, dim); };
  return !type.shape || std::ranges::equal(value.tensor().shape(), *type.shape, fits);
}

bool SameElements(const ValueType& a, const ValueType& b) {
  return a.kind == b.kind && a.element == b.element &&
         (!a.inner || SameElements(*a.inner, *b.inner));
}

ValueType CommonType(const ValueType& a, const ValueType& b) {
  if (a.kind == Kind::kOptional || b.kind == Kind::kOptional) {
    const auto content = [](const ValueType& type) {
      return type.kind == Kind::kOptional ? *type.inner : type;
    };
    return ValueType::OptionalOf(CommonType(content(a), content(b)));
  }
  if (!SameElements(a, b)) Fail("the types ", a, " and ", b, " must agree");

  ValueType common = WithoutShapes(a);
  if (a.shape && b.shape && a.shape->size() == b.shape->size()) {
    common.shape = a.shape;
    for (size_t axis = 0; axis < a.shape->size(); ++axis) {
      if ((*a.shape)[axis] != (*b.shape)[axis]) (*common.shape)[axis] = Dim::Unknown();
    }
  }
  return common;
}

ValueType WithoutShapes(ValueType type) {
  type.shape.reset();
  if (type.inner) type.inner = std::make_shared<const ValueType>(WithoutShapes(*type.inner));
  return type;
}

}  // namespace ortolan
