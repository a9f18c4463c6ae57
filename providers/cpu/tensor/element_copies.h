// What the operators that only move elements share. Nothing here depends on more than the width of
// an element.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "base/copy/copy.h"
#include "execute/operator.h"

namespace ortolan::cpu {

// A tensor without gaps, seen from one axis as [outer, size, inner].
struct AroundAxis {
  AroundAxis(const Extents& shape, int axis)
      : AroundAxis(shape, axis, RowMajorOrder(shape.size())) {}
  AroundAxis(const Extents& shape, int axis, const AxisOrder& order);

  int64_t outer = 1;
  int64_t size = 1;
  int64_t inner = 1;
};

// Turns indices from data, which may count from the end, into positions on an axis.
class IndexRange {
 public:
  IndexRange(const Binding& binding, int input, int axis)
      : size_(binding.shape(input)[axis]), axis_(axis), input_(binding.Describe(input)) {}

  int64_t size() const { return size_; }

  int64_t Position(int64_t index) const {
    const int64_t position = index < 0 ? index + size_ : index;
    if (position < 0 || position >= size_) FailOn(index);
    return position;
  }

 private:
  [[noreturn]] void FailOn(int64_t index) const;

  int64_t size_;
  int axis_;
  std::string input_;
};

// A planned copy of one box of elements between two larger tensors.
class BoxCopy {
 public:
  struct Place {
    Extents strides;
    int64_t offset = 0;  // In elements, like the strides.
  };

  BoxCopy(ElementType type, const Extents& box, const Place& from, const Place& to);

  void operator()(const void* from, void* to, mlas::Workers& workers) const {
    copy_(static_cast<const std::byte*>(from) + from_bytes_,
          static_cast<std::byte*>(to) + to_bytes_, workers);
  }

  // Whether the box would be copied onto itself.
  bool IsInPlace(const void* from, const void* to) const {
    return static_cast<const std::byte*>(from) + from_bytes_ ==
           static_cast<const std::byte*>(to) + to_bytes_;
  }

 private:
  Copier copy_;
  int64_t from_bytes_;
  int64_t to_bytes_;
};

// Sets `count` elements to the one at `element`.
void FillElements(ElementType type, const void* element, void* to, int64_t count,
                  mlas::Workers& workers);

// Copies from[o, positions[p], i] to to[o, p, i]. The positions are not checked.
void GatherRows(ElementType type, const AroundAxis& source, std::span<const int64_t> positions,
                const void* from, void* to, mlas::Workers& workers);

// The type of the two parts of a complex type, and any other type itself.
ElementType PartType(ElementType type);

// A complex tensor as a list of real and imaginary parts, and any other tensor as it is.
Tensor RealParts(const Tensor& tensor);

// The elements of an input that may hold sizes, as far as they are known: a short int64 list or
// scalar. Nothing for any other input.
std::optional<Shape> SizeList(const ShapeRule& rule, int input);

// Counts negative axes of input 0 from its end, and fails if one is out of range or repeats.
Extents DistinctAxes(const Operands& operands, Extents axes);

}  // namespace ortolan::cpu
