// What flows through a model while it runs, and the types that describe it beforehand.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/shape.h"
#include "base/tensor.h"

namespace ortolan {

struct ValueType {
  enum class Kind : uint8_t { kTensor, kSequence, kMap, kOptional };

  static ValueType OfTensor(ElementType element, std::optional<Shape> shape = std::nullopt);
  static ValueType SequenceOf(ValueType item);
  static ValueType MapOf(ElementType key, ValueType value);
  static ValueType OptionalOf(ValueType content);

  bool is_tensor() const { return kind == Kind::kTensor; }

  // False for the default value, which stands for a type that is not yet inferred.
  bool is_defined() const { return !is_tensor() || element != ElementType::kUndefined; }

  Kind kind = Kind::kTensor;
  ElementType element = ElementType::kUndefined;  // Of a tensor, or of a map's keys.
  std::optional<Shape> shape;                     // Of a tensor whose rank is known.
  std::shared_ptr<const ValueType> inner;         // A sequence's item, a map's value, a content.
};

std::string ToString(const ValueType& type);  // "sequence(float32[?,3])"

// A tensor, a sequence, a map, or nothing. An optional is its content, or nothing. Copies share.
class Value {
 public:
  enum class Kind : uint8_t { kNone, kTensor, kSequence, kMap };

  Value() = default;
  Value(Tensor tensor) : kind_(Kind::kTensor), tensor_(std::move(tensor)) {}
  static Value Sequence(std::vector<Value> items);
  static Value Map(Tensor keys, Tensor values);  // Two lists of one length.

  Kind kind() const { return kind_; }
  bool is_none() const { return kind_ == Kind::kNone; }
  bool is_tensor() const { return kind_ == Kind::kTensor; }

  // These fail on a value of another kind.
  const Tensor& tensor() const {
    if (!is_tensor()) FailOnKind("a tensor");
    return tensor_;
  }
  const std::vector<Value>& items() const;
  const Tensor& keys() const;
  const Tensor& values() const;

  // A sequence's items, to change. They are copied first unless this is their only owner.
  std::vector<Value>& mutable_items();

 private:
  [[noreturn]] void FailOnKind(const char* expected) const;

  Kind kind_ = Kind::kNone;
  Tensor tensor_;
  std::shared_ptr<std::vector<Value>> items_;  // A map has two: its keys and its values.
};

std::string ToString(const Value& value);  // "float32[2,3]", "a sequence of 4"

}  // namespace ortolan
