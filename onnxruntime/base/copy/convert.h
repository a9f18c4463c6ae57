// Conversions between numeric element types, and between whole bytes and packed narrow elements.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>

#include "base/element_type.h"

namespace ortolan {

// Converts `count` contiguous elements. Rare pairs of types go by way of common ones, in blocks
// that stay in L1, so the code grows with the number of types and not with its square.
class Converter {
 public:
  using Step = void (*)(const void* from, void* to, size_t count);

  // No conversion: converts to false.
  Converter(std::nullptr_t = nullptr) {}

  // Null steps are left out.
  Converter(ElementType from, ElementType to, std::initializer_list<Step> steps);

  explicit operator bool() const { return step_count_ > 0; }

  void operator()(const void* from, void* to, size_t count) const;

 private:
  Step steps_[3] = {};
  uint8_t step_count_ = 0;
  uint8_t from_size_ = 0;
  uint8_t to_size_ = 0;
};

// How a number becomes a float of 8 bits.
struct Narrowing {
  enum class Rounding : uint8_t { kUp, kDown, kNearest };

  bool saturate = true;               // Else too large a number becomes infinity, or NaN.
  Rounding rounding = Rounding::kUp;  // For float8e8m0 alone.
};

// The conversion that Cast does: floats round to nearest even, floats truncate to integers (NaN
// gives 0, and the rest saturates, or wraps in a type narrower than a byte), integers wrap. Fails
// if the types differ and either is a string or complex.
Converter FindConverter(ElementType from, ElementType to, Narrowing narrowing = {});

// Types narrower than a byte lie in files as a stream of bits, the first element in the lowest.
size_t PackedByteSize(ElementType type, size_t count);
void UnpackElements(ElementType type, const void* packed, void* elements, size_t count);
void PackElements(ElementType type, const void* elements, void* packed, size_t count);

}  // namespace ortolan
