// Conversions between numeric element types, and between whole bytes and packed narrow elements.
#pragma once

#include <cstddef>

#include "base/element_type.h"

namespace ortolan {

// Converts `count` contiguous elements.
using Converter = void (*)(const void* from, void* to, size_t count);

// The conversion that Cast does by default: floats round to nearest even, 8-bit floats saturate,
// floats truncate to integers (NaN gives 0, and the rest saturates), integers wrap. Fails if either
// type is a string or complex.
Converter FindConverter(ElementType from, ElementType to);

// Types narrower than a byte lie in files as a stream of bits, the first element in the lowest.
size_t PackedByteSize(ElementType type, size_t count);
void UnpackElements(ElementType type, const void* packed, void* elements, size_t count);
void PackElements(ElementType type, const void* elements, void* packed, size_t count);

}  // namespace ortolan
