// The tool's own copy of a value, which belongs to no library and so can be fed to any of them.

#ifndef ORTOLAN_CLI_DATA_ARRAY_H_
#define ORTOLAN_CLI_DATA_ARRAY_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "cli/data/element.h"

namespace ortolan::cli {

// "[1,3,224,224]".
std::string FormatShape(const Shape& shape);

// Fails for a negative dimension, or a rank or product too large to be a real tensor's.
size_t CountElements(const Shape& shape);

// A dense, row-major tensor. Elements narrower than a byte are packed, the first in the low bits.
class Array {
 public:
  Array() : Array(kFloat32, {0}) {}

  // Filled with zeros, or with empty strings.
  Array(ElementType type, Shape shape);

  // Fails, before it allocates, unless `bytes` has just the size that the shape needs.
  Array(ElementType type, Shape shape, std::string_view bytes);

  const Element& element() const { return *element_; }
  ElementType type() const { return element_->type; }
  const Shape& shape() const { return shape_; }

  // The number of scalars, which is twice that of the elements if they are complex.
  size_t size() const { return size_; }

  std::string& bytes() { return bytes_; }
  const std::string& bytes() const { return bytes_; }
  std::vector<std::string>& strings() { return strings_; }
  const std::vector<std::string>& strings() const { return strings_; }

  // A scalar's bit pattern, with the sign extended if it is a signed integer.
  uint64_t Bits(size_t index) const;
  void SetBits(size_t index, uint64_t pattern);

  double Number(size_t index) const;

  // These fail if the type cannot hold the value. Floating-point types round it.
  void SetNumber(size_t index, double value);
  void SetText(size_t index, std::string_view text);

  // The shortest text that tells the scalar from its neighbours. Strings are quoted.
  std::string Text(size_t index) const;

  // The new shape must have as many elements.
  void Reshape(Shape shape) { shape_ = std::move(shape); }

  // "float32[1,10]".
  std::string Signature() const;

 private:
  void SetInteger(size_t index, uint64_t magnitude, bool negative);

  const Element* element_;
  Shape shape_;
  size_t size_;
  std::string bytes_;
  std::vector<std::string> strings_;
};

// Converts between numeric types, and fails at the first value that the new type cannot hold.
Array Convert(const Array& source, ElementType type);

// Any value that a model takes or gives.
struct Datum {
  enum class Kind { kTensor, kSequence, kMap, kNothing };

  Datum(Array array) : kind(Kind::kTensor), tensor(std::move(array)) {}
  Datum(Kind container, std::vector<Datum> parts = {}) : kind(container), items(std::move(parts)) {}

  // "float32[1,10]", "sequence of 3".
  std::string Signature() const;

  Kind kind;
  Array tensor;

  // A sequence's elements, or a map's two tensors: its keys and its values.
  std::vector<Datum> items;
};

struct NamedDatum {
  std::string name;
  Datum datum;
};

}  // namespace ortolan::cli

#endif  // ORTOLAN_CLI_DATA_ARRAY_H_
