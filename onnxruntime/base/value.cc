#include "base/value.h"

#include "base/error.h"

namespace ortolan {
namespace {

ValueType Container(ValueType::Kind kind, ElementType key, ValueType inner) {
  return {kind, key, std::nullopt, std::make_shared<const ValueType>(std::move(inner))};
}

}  // namespace

ValueType ValueType::OfTensor(ElementType element, std::optional<Shape> shape) {
  return {Kind::kTensor, element, std::move(shape), nullptr};
}

ValueType ValueType::SequenceOf(ValueType item) {
  return Container(Kind::kSequence, ElementType::kUndefined, std::move(item));
}

ValueType ValueType::MapOf(ElementType key, ValueType value) {
  return Container(Kind::kMap, key, std::move(value));
}

ValueType ValueType::OptionalOf(ValueType content) {
  return Container(Kind::kOptional, ElementType::kUndefined, std::move(content));
}

std::string ToString(const ValueType& type) {
  switch (type.kind) {
    case ValueType::Kind::kSequence:
      return Message("sequence(", *type.inner, ")");
    case ValueType::Kind::kMap:
      return Message("map(", type.element, ", ", *type.inner, ")");
    case ValueType::Kind::kOptional:
      return Message("optional(", *type.inner, ")");
    case ValueType::Kind::kTensor:
      break;
  }
  return type.shape ? Message(type.element, *type.shape) : Message(type.element);
}

Value Value::Sequence(std::vector<Value> items) {
  Value sequence;
  sequence.kind_ = Kind::kSequence;
  sequence.items_ = std::make_shared<std::vector<Value>>(std::move(items));
  return sequence;
}

Value Value::Map(Tensor keys, Tensor values) {
  if (keys.size() != values.size()) Fail("a map has keys ", keys, " but values ", values);

  std::vector<Value> lists(2);
  lists[0] = std::move(keys);
  lists[1] = std::move(values);
  Value map = Sequence(std::move(lists));
  map.kind_ = Kind::kMap;
  return map;
}

const std::vector<Value>& Value::items() const {
  if (kind_ != Kind::kSequence) FailOnKind("a sequence");
  return *items_;
}

const Tensor& Value::keys() const {
  if (kind_ != Kind::kMap) FailOnKind("a map");
  return items_->front().tensor_;
}

const Tensor& Value::values() const {
  if (kind_ != Kind::kMap) FailOnKind("a map");
  return items_->back().tensor_;
}

std::vector<Value>& Value::mutable_items() {
  if (kind_ != Kind::kSequence) FailOnKind("a sequence");
  if (items_.use_count() > 1) items_ = std::make_shared<std::vector<Value>>(*items_);
  return *items_;
}

void Value::FailOnKind(const char* expected) const {
  Fail("expected ", expected, ", and found ", *this);
}

std::string ToString(const Value& value) {
  switch (value.kind()) {
    case Value::Kind::kTensor:
      return ToString(value.tensor());
    case Value::Kind::kSequence:
      return Message("a sequence of ", value.items().size());
    case Value::Kind::kMap:
      return Message("a map from ", value.keys().type(), " to ", value.values().type());
    case Value::Kind::kNone:
      break;
  }
  return "nothing";
}

}  // namespace ortolan
