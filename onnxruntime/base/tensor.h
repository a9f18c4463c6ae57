// A row-major array of elements. Copies of a Tensor share its memory.
#pragma once

#include <cstring>
#include <memory>
#include <span>
#include <string>

#include "base/element_type.h"
#include "base/extents.h"

namespace ortolan {

class Storage;

class Tensor {
 public:
  // No tensor: converts to false.
  Tensor() = default;

  // New memory. Numbers are uninitialized, and strings empty.
  Tensor(ElementType type, Extents shape);

  // Existing memory, which `storage` keeps alive if there is one.
  Tensor(ElementType type, Extents shape, const void* data,
         std::shared_ptr<Storage> storage = nullptr)
      : type_(type),
        shape_(std::move(shape)),
        data_(const_cast<void*>(data)),
        storage_(std::move(storage)) {}

  template <typename T>
  static Tensor Scalar(T element) {
    static_assert(std::is_arithmetic_v<T>);
    Tensor scalar(kTypeOf<T>, {});
    *scalar.mutable_data<T>() = element;
    return scalar;
  }

  // A tensor of rank 1, from any contiguous range.
  template <typename Range>
  static Tensor List(const Range& elements) {
    using T = typename Range::value_type;
    return Tensor(kTypeOf<T>, {static_cast<int64_t>(elements.size())}, elements.data()).Clone();
  }

  explicit operator bool() const { return type_ != ElementType::kUndefined; }

  ElementType type() const { return type_; }
  const Extents& shape() const { return shape_; }
  int rank() const { return static_cast<int>(shape_.size()); }
  int64_t size() const { return ElementCount(shape_); }
  size_t bytes() const { return size() * SizeOf(type_); }
  const std::shared_ptr<Storage>& storage() const { return storage_; }

  // A large constant may still lie in the model file at any byte offset while the model loads: read
  // the elements of such a one through Aligned.
  template <typename T = void>
  const T* data() const {
    return static_cast<const T*>(data_);
  }

  // Only for filling a tensor that nobody else reads yet.
  template <typename T = void>
  T* mutable_data() const {
    return static_cast<T*>(data_);
  }

  template <typename T>
  std::span<const T> elements() const {
    return {data<T>(), static_cast<size_t>(size())};
  }

  // One element of any numeric type, converted. Too slow for inner loops.
  double Number(int64_t index = 0) const;
  int64_t Integer(int64_t index = 0) const;

  // Stores a string that this tensor then owns. Operators take new strings from the run's pool.
  void SetText(int64_t index, std::string_view characters) const;

  // The same memory under another shape of the same size.
  Tensor Reshaped(Extents shape) const;

  // A copy that shares nothing, not even the characters of strings.
  Tensor Clone() const;

  // This tensor if it already is as asked, else a copy that is.
  Tensor Aligned() const;
  Tensor ConvertedTo(ElementType type) const;

 private:
  ElementType type_ = ElementType::kUndefined;
  Extents shape_;
  void* data_ = nullptr;
  std::shared_ptr<Storage> storage_;
};

// Whether type, shape and every bit (or every character) agree.
bool Identical(const Tensor& a, const Tensor& b);

std::string ToString(const Tensor& tensor);  // "float32[2,3]"

}  // namespace ortolan
