// Between Python's objects and the engine's values. Arrays of numbers are shared, not copied.
#pragma once

#include "engine.h"

namespace ortolan::python {

struct ReleaseValue {
  void operator()(OrtValue* value) const { api()->ReleaseValue(value); }
};

// ortolan._engine.Value.
struct HeldValue {
  OrtValue* get() const { return value.get(); }

  nb::object memory;  // What it points into, if it does not own its elements.
  std::unique_ptr<OrtValue, ReleaseValue> value;
};

inline HeldValue Hold(OrtValue* value, nb::object memory = {}) {
  return {std::move(memory), std::unique_ptr<OrtValue, ReleaseValue>(value)};
}

bool IsArray(nb::handle object);

// It shares the array's memory if that is row-major and native-endian.
HeldValue FromArray(nb::handle array);

// An array, a list, a dict, or None for an empty optional.
nb::object ToPython(HeldValue value);

// Reads and releases the description of a type, as the fields of ortolan._types.ValueType.
nb::tuple TakeType(OrtTypeInfo* type);

}  // namespace ortolan::python
