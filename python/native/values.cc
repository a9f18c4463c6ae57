#include "values.h"

#include <nanobind/stl/vector.h>

#define NPY_NO_DEPRECATED_API NPY_1_21_API_VERSION
#include <numpy/arrayobject.h>

#include <algorithm>
#include <array>
#include <cstring>

namespace ortolan::python {
namespace {

constexpr ElementType kString = ONNX_TENSOR_ELEMENT_DATA_TYPE_STRING;
constexpr size_t kMostAxes = 64;

PyArrayObject* AsArray(nb::handle array) { return reinterpret_cast<PyArrayObject*>(array.ptr()); }

nb::object Types() { return nb::module_::import_("ortolan._types"); }

// These two remember what ortolan._types says.
ElementType ElementOf(PyArrayObject* array) {
  static std::array<ElementType, NPY_HALF + 1> known = {};
  const auto number = static_cast<size_t>(PyArray_TYPE(array));
  if (number < known.size() && known[number] != 0) return known[number];

  const nb::handle dtype = reinterpret_cast<PyObject*>(PyArray_DESCR(array));
  const auto element = static_cast<ElementType>(nb::cast<int>(Types().attr("element_of")(dtype)));
  if (number < known.size()) known[number] = element;
  return element;
}

// A new reference, as NumPy's constructors take one.
PyArray_Descr* DtypeOf(ElementType element) {
  static std::array<nb::handle, 64> known;
  nb::handle& dtype = known.at(element);
  if (!dtype) dtype = Types().attr("dtype_of")(static_cast<int>(element)).release();
  return reinterpret_cast<PyArray_Descr*>(dtype.inc_ref().ptr());
}

HeldValue Wrap(void* data, size_t bytes, const int64_t* shape, size_t rank, ElementType element,
               nb::object memory) {
  return Hold(api().Get<OrtValue*>(api()->CreateTensorWithDataAsOrtValue, TheEngine().cpu_memory,
                                   data, bytes, shape, rank, element),
              std::move(memory));
}

nb::object ItemOf(PyArrayObject* array, npy_intp index) {
  if (PyArray_TYPE(array) == NPY_OBJECT && PyArray_ISALIGNED(array)) {
    if (PyObject* item = static_cast<PyObject**>(PyArray_DATA(array))[index])
      return nb::borrow(item);
  }
  return Checked(PyArray_GETITEM(array, PyArray_BYTES(array) + index * PyArray_ITEMSIZE(array)));
}

// Bytes stay as they are, and any other object becomes its str.
HeldValue FromStrings(PyArrayObject* array, const int64_t* shape, size_t rank) {
  HeldValue tensor = Hold(api().Get<OrtValue*>(api()->CreateTensorAsOrtValue, TheEngine().allocator,
                                               shape, rank, kString));
  const npy_intp count = PyArray_SIZE(array);
  for (npy_intp index = 0; index < count; ++index) {
    nb::object item = ItemOf(array, index);
    std::string_view text;
    if (!PyUnicode_CheckExact(item.ptr()) && nb::isinstance<nb::bytes>(item)) {
      const auto bytes = nb::borrow<nb::bytes>(item);
      text = {bytes.c_str(), bytes.size()};
    } else {
      if (!PyUnicode_CheckExact(item.ptr())) item = nb::str(nb::handle(item));
      text = Utf8Of(item);
    }
    text.copy(api().Get<char*>(api()->GetResizedStringTensorElementBuffer, tensor.get(), index,
                               text.size()),
              text.size());
  }
  return tensor;
}

void FillStrings(const OrtValue* tensor, PyArrayObject* array) {
  const auto count = static_cast<size_t>(PyArray_SIZE(array));
  auto** items = static_cast<PyObject**>(PyArray_DATA(array));
  std::string buffer;
  for (size_t index = 0; index < count; ++index) {
    const auto size = api().Get<size_t>(api()->GetStringTensorElementLength, tensor, index);
    if (size > buffer.size()) buffer.resize(size);
    api().Check(api()->GetStringTensorElement(tensor, size, index, buffer.data()));
    nb::handle(std::exchange(items[index], ToText({buffer.data(), size}).release().ptr()))
        .dec_ref();
  }
}

// Numbers stay in the tensor's memory, which `owner()` keeps alive.
template <typename Owner>
nb::object ToArray(OrtValue* tensor, Owner owner) {
  ElementType element = {};
  const int64_t* sizes = nullptr;
  size_t rank = 0;
  api().Check(api()->GetTensorElementTypeAndShapeDataReference(tensor, &element, &sizes, &rank));
  if (rank > kMostAxes) throw nb::value_error("the tensor has more axes than NumPy allows");

  npy_intp shape[kMostAxes];
  std::copy_n(sizes, rank, shape);
  const bool is_shared = element != kString && std::count(sizes, sizes + rank, 0) == 0;
  void* data = is_shared ? api().Get<void*>(api()->GetTensorMutableData, tensor) : nullptr;
  nb::object array =
      Checked(PyArray_NewFromDescr(&PyArray_Type, DtypeOf(element), static_cast<int>(rank), shape,
                                   nullptr, data, is_shared ? NPY_ARRAY_CARRAY : 0, nullptr));

  if (element == kString) FillStrings(tensor, AsArray(array));
  if (is_shared && PyArray_SetBaseObject(AsArray(array), owner().release().ptr()) != 0) {
    throw nb::python_error();
  }
  return array;
}

nb::object ToList(HeldValue tensor) {
  return Checked(PyArray_ToList(AsArray(ToPython(std::move(tensor)))));
}

// `value(index)` gives the value of each key in the list.
template <typename GetValue>
nb::dict Zip(nb::handle keys, GetValue value) {
  nb::dict map;
  const Py_ssize_t count = PyList_Size(keys.ptr());
  for (Py_ssize_t index = 0; index < count; ++index) {
    if (PyDict_SetItem(map.ptr(), PyList_GetItem(keys.ptr(), index), value(index).ptr()) != 0) {
      throw nb::python_error();
    }
  }
  return map;
}

HeldValue PartOf(const OrtValue* container, size_t index) {
  return Hold(api().Get<OrtValue*>(api()->GetValue, container, static_cast<int>(index),
                                   TheEngine().allocator));
}

nb::list SequenceToPython(const OrtValue* sequence) {
  nb::list items;

  // The maps of a classifier all have the same keys.
  OrtValue* keys = nullptr;
  OrtValue* table = nullptr;
  if (const OrtolanApi* extensions = TheEngine().extensions) {
    api().Check(extensions->TabulateMaps(sequence, &keys, &table));
  }
  const HeldValue held = Hold(table);
  const auto count = api().Get<size_t>(api()->GetValueCount, sequence);
  if (keys != nullptr) {
    const nb::object names = ToList(Hold(keys));
    const auto* next =
        static_cast<float*>(api().Get<void*>(api()->GetTensorMutableData, held.get()));
    const auto score = [&](Py_ssize_t) { return Checked(PyFloat_FromDouble(*next++)); };
    for (size_t row = 0; row < count; ++row) items.append(Zip(names, score));
    return items;
  }

  for (size_t index = 0; index < count; ++index) items.append(ToPython(PartOf(sequence, index)));
  return items;
}

template <typename Owner>
nb::object Convert(OrtValue* value, Owner owner) {
  switch (api().Get<ONNXType>(api()->GetValueType, value)) {
    case ONNX_TYPE_UNKNOWN:
      return nb::none();
    case ONNX_TYPE_SEQUENCE:
      return SequenceToPython(value);
    case ONNX_TYPE_MAP: {
      const nb::object values = ToList(PartOf(value, 1));
      return Zip(ToList(PartOf(value, 0)),
                 [&](Py_ssize_t index) { return nb::handle(PyList_GetItem(values.ptr(), index)); });
    }
    default:
      return ToArray(value, owner);
  }
}

// Any part that is no array goes through `convert` first.
HeldValue Combine(int kind, const nb::iterable& parts, const nb::callable& convert) {
  std::vector<HeldValue> made;
  nb::list converted;
  std::vector<const OrtValue*> values;
  for (const nb::handle part : parts) {
    if (IsArray(part)) {
      values.push_back(made.emplace_back(FromArray(part)).get());
    } else {
      const nb::object value = convert(part);
      converted.append(value);
      values.push_back(nb::cast<const HeldValue&>(value).get());
    }
  }
  return Hold(api().Get<OrtValue*>(api()->CreateValue, values.data(), values.size(),
                                   static_cast<ONNXType>(kind)));
}

nb::tuple DescribeTensor(ONNXType kind, const OrtTypeInfo* type) {
  const auto* info =
      api().Get<const OrtTensorTypeAndShapeInfo*>(api()->CastTypeInfoToTensorInfo, type);
  const Shape sizes = api().ShapeOf(info);
  std::vector<const char*> names(sizes.size());
  api().Check(api()->GetSymbolicDimensions(info, names.data(), names.size()));

  nb::list shape;
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    if (sizes[axis] >= 0) {
      shape.append(sizes[axis]);
    } else {
      shape.append(*names[axis] != '\0' ? ToText(names[axis]) : nb::none());
    }
  }
  return nb::make_tuple(static_cast<int>(kind),
                        static_cast<int>(api().Get<ElementType>(api()->GetTensorElementType, info)),
                        shape, nb::none());
}

}  // namespace

bool IsArray(nb::handle object) { return PyArray_CheckExact(object.ptr()); }

HeldValue FromArray(nb::handle given) {
  if (!PyArray_Check(given.ptr())) throw nb::type_error("expected an array of NumPy");

  nb::object owner = nb::borrow(given);
  const ElementType element = ElementOf(AsArray(owner));
  if (!PyArray_IS_C_CONTIGUOUS(AsArray(owner)) || !PyArray_ISNOTSWAPPED(AsArray(owner))) {
    owner = element == kString
                ? owner.attr("copy")("C")
                : owner.attr("astype")(owner.attr("dtype").attr("newbyteorder")("="), "C");
  }

  PyArrayObject* array = AsArray(owner);
  const auto rank = static_cast<size_t>(PyArray_NDIM(array));
  int64_t shape[kMostAxes];
  std::copy_n(PyArray_DIMS(array), rank, shape);
  if (element == kString) return FromStrings(array, shape, rank);
  return Wrap(PyArray_DATA(array), PyArray_NBYTES(array), shape, rank, element, std::move(owner));
}

nb::object ToPython(HeldValue value) {
  return Convert(value.get(), [&] { return nb::cast(std::move(value)); });
}

nb::tuple TakeType(OrtTypeInfo* type) {
  const std::shared_ptr<OrtTypeInfo> owner(type, api()->ReleaseTypeInfo);
  const auto kind = api().Get<ONNXType>(api()->GetOnnxTypeFromTypeInfo, type);
  const auto container = [&](ElementType key, auto get_inner, const auto* info) {
    return nb::make_tuple(static_cast<int>(kind), static_cast<int>(key), nb::list(),
                          TakeType(api().Get<OrtTypeInfo*>(get_inner, info)));
  };

  switch (kind) {
    case ONNX_TYPE_UNKNOWN:
      return nb::make_tuple(0, 0, nb::list(), nb::none());
    case ONNX_TYPE_SEQUENCE:
      return container(
          {}, api()->GetSequenceElementType,
          api().Get<const OrtSequenceTypeInfo*>(api()->CastTypeInfoToSequenceTypeInfo, type));
    case ONNX_TYPE_OPTIONAL:
      return container(
          {}, api()->GetOptionalContainedTypeInfo,
          api().Get<const OrtOptionalTypeInfo*>(api()->CastTypeInfoToOptionalTypeInfo, type));
    case ONNX_TYPE_MAP: {
      const auto* map = api().Get<const OrtMapTypeInfo*>(api()->CastTypeInfoToMapTypeInfo, type);
      return container(api().Get<ElementType>(api()->GetMapKeyType, map), api()->GetMapValueType,
                       map);
    }
    default:
      return DescribeTensor(kind, type);
  }
}

void DefineValues(nb::module_& module) {
  if (_import_array() < 0) throw nb::python_error();

  nb::class_<HeldValue>(module, "Value")
      .def_static("of_array", FromArray)
      .def_static("combine", Combine)
      .def_static(
          "wrap",
          [](uintptr_t address, size_t bytes, const Shape& shape, int element, nb::object memory) {
            return Wrap(reinterpret_cast<void*>(address), bytes, shape.data(), shape.size(),
                        static_cast<ElementType>(element), std::move(memory));
          },
          nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none())
      .def("to_array",
           [](nb::pointer_and_handle<HeldValue> self) {
             return ToArray(self.p->get(), [&] { return nb::borrow(self.h); });
           })
      .def("to_python",
           [](nb::pointer_and_handle<HeldValue> self) {
             return Convert(self.p->get(), [&] { return nb::borrow(self.h); });
           })
      .def("type",
           [](const HeldValue& self) {
             return TakeType(api().Get<OrtTypeInfo*>(api()->GetTypeInfo, self.get()));
           })
      .def("address", [](const HeldValue& self) {
        return reinterpret_cast<uintptr_t>(
            api().Get<void*>(api()->GetTensorMutableData, self.get()));
      });
}

}  // namespace ortolan::python
