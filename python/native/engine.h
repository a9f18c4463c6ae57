// The library as the extension reaches it. There is one for the whole process.
#pragma once

#include <nanobind/nanobind.h>

#include <memory>
#include <string_view>

#include "ortolan/extensions.h"
#include "ortolan/ortolan.hpp"

namespace ortolan::python {

namespace nb = nanobind;

struct Engine {
  Api api;
  const OrtolanApi* extensions;  // Null in another engine.
  OrtAllocator* allocator;
  OrtMemoryInfo* cpu_memory;
};

// Like the environment it is never released, since sessions may outlive the interpreter's modules.
inline const Engine* opened_engine = nullptr;
inline const Engine& TheEngine() { return *opened_engine; }
inline const Api& api() { return TheEngine().api; }

// The first call creates it.
OrtEnv* Environment();

// Has a session's messages go to the program's callback, if there is one.
void RedirectLog(OrtSessionOptions* options);

// Takes over the new reference that a function of Python's C API gave, or raises what it set.
inline nb::object Checked(PyObject* object) {
  if (object == nullptr) throw nb::python_error();
  return nb::steal(object);
}

// Bytes that are not UTF-8 become U+FFFD.
inline nb::object ToText(std::string_view bytes) {
  return Checked(
      PyUnicode_DecodeUTF8(bytes.data(), static_cast<Py_ssize_t>(bytes.size()), "replace"));
}

// It lasts as long as the string, and is null-terminated.
inline std::string_view Utf8Of(nb::handle text) {
  if (!PyUnicode_CheckExact(text.ptr()) && !nb::isinstance<nb::str>(text))
    throw nb::type_error("a name must be a str");

  Py_ssize_t size = 0;
  const char* bytes = PyUnicode_AsUTF8AndSize(text.ptr(), &size);
  if (bytes == nullptr) throw nb::python_error();
  return {bytes, static_cast<size_t>(size)};
}

void DefineValues(nb::module_& module);
void DefineOptions(nb::module_& module);
void DefineSessions(nb::module_& module);

}  // namespace ortolan::python
