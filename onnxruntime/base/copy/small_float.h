// The floats of at most 8 bits: their codes, and rounding to them.
#pragma once

#include "base/copy/convert.h"

namespace ortolan {

// The steps between float32 and such a type.
Converter::Step SmallFloatDecoder(ElementType type);
Converter::Step SmallFloatEncoder(ElementType type, Narrowing narrowing);

}  // namespace ortolan
