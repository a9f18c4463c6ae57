"""Between Python's objects and the engine's values. Arrays of numbers are shared, not copied."""

import ctypes
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._native import Handle, allocator, api, cpu_memory, get, get_enum
from ._types import STRING, Kind, ValueType, dtype_of, element_of

Array = NDArray[Any]


@lru_cache(maxsize=256)
def _dimensions(shape: tuple[int, ...]) -> ctypes.Array[ctypes.c_int64]:
    return (ctypes.c_int64 * len(shape))(*shape)


def wrap(address: int, size: int, shape: tuple[int, ...], element: int, keep: object) -> Handle:
    """Returns a tensor over `size` bytes that `keep` owns."""
    create = api.CreateTensorWithDataAsOrtValue
    value = get(create, cpu_memory, address, size, _dimensions(shape), len(shape), element)
    return Handle(value, api.ReleaseValue, keep)


def _from_strings(array: Array) -> Handle:
    created = get(
        api.CreateTensorAsOrtValue, allocator, _dimensions(array.shape), array.ndim, STRING
    )
    value = Handle(created, api.ReleaseValue)
    for index, item in enumerate(array.flat):
        text = item if isinstance(item, bytes) else str(item).encode()
        buffer = get(api.GetResizedStringTensorElementBuffer, value, index, len(text))
        ctypes.memmove(buffer, text, len(text))
    return value


def from_array(array: Array) -> Handle:
    """Returns a tensor. It shares the array's memory if that is row-major and native-endian."""
    element = element_of(array.dtype)
    if element == STRING:
        return _from_strings(array)

    if not (array.flags.c_contiguous and array.dtype.isnative):
        array = array.astype(array.dtype.newbyteorder("="), order="C")
    return wrap(array.ctypes.data, array.nbytes, array.shape, element, array)


def addresses(values: Sequence[Handle | None]) -> ctypes.Array[ctypes.c_void_p]:
    """Returns a C array of values, which the caller keeps alive."""
    pointers = [value._as_parameter_ if value else 0 for value in values]
    return (ctypes.c_void_p * len(values))(*pointers)


def _combine(kind: Kind, parts: Sequence[Handle]) -> Handle:
    return Handle(get(api.CreateValue, addresses(parts), len(parts), kind), api.ReleaseValue)


def to_value(item: Any, declared: ValueType) -> Handle:
    """Converts an array, a list or a dict. Python's own numbers take the declared element type."""
    if declared.inner is None:
        is_typed = hasattr(item, "dtype") or not declared.element
        return from_array(np.asarray(item, None if is_typed else dtype_of(declared.element)))

    if declared.kind == Kind.OPTIONAL:
        return to_value(item, declared.inner)
    if declared.kind == Kind.SEQUENCE:
        return _combine(Kind.SEQUENCE, [to_value(part, declared.inner) for part in item])

    if not isinstance(item, Mapping):
        raise TypeError(f"a value of type {declared} must be a dict, and is {type(item).__name__}")
    keys = from_array(np.array(list(item), dtype_of(declared.element)))
    return _combine(Kind.MAP, [keys, to_value(list(item.values()), declared.inner)])


class _Exposed:
    """Shows a tensor's memory to NumPy, whose array then keeps the tensor alive."""

    __slots__ = ("__array_interface__", "value")

    def __init__(self, value: Handle, shape: tuple[int, ...], layout: str) -> None:
        data = (get(api.GetTensorMutableData, value), False)
        self.__array_interface__ = {"version": 3, "shape": shape, "typestr": layout, "data": data}
        self.value = value


def _to_strings(value: Handle, shape: tuple[int, ...]) -> Array:
    array = np.empty(shape, object)
    length = get(api.GetStringTensorDataLength, value)
    buffer, offsets = ctypes.create_string_buffer(length), (ctypes.c_size_t * array.size)()
    api.GetStringTensorContent(value, buffer, length, offsets, array.size)

    characters, bounds = buffer.raw, [*offsets, length]
    for index in range(array.size):
        array.flat[index] = characters[bounds[index] : bounds[index + 1]].decode(errors="replace")
    return array


def to_array(value: Handle) -> Array:
    """Returns a tensor's elements. Numbers stay in the tensor's memory."""
    element, sizes, rank = ctypes.c_int(), ctypes.POINTER(ctypes.c_int64)(), ctypes.c_size_t()
    api.GetTensorElementTypeAndShapeDataReference(
        value, ctypes.byref(element), ctypes.byref(sizes), ctypes.byref(rank)
    )
    shape = tuple(sizes[: rank.value]) if rank.value else ()
    if element.value == STRING:
        return _to_strings(value, shape)

    dtype = dtype_of(element.value)
    if 0 in shape:
        return np.empty(shape, dtype)
    return np.asarray(_Exposed(value, shape, f"|V{dtype.itemsize}")).view(dtype)


def to_python(value: Handle) -> Any:
    """Returns an array, a list, a dict, or None for an empty optional."""
    kind = get_enum(api.GetValueType, value)
    if kind == Kind.TENSOR:
        return to_array(value)
    if kind == Kind.NOTHING:
        return None

    parts = [
        to_python(Handle(get(api.GetValue, value, index, allocator), api.ReleaseValue))
        for index in range(get(api.GetValueCount, value))
    ]
    if kind == Kind.SEQUENCE:
        return parts
    return dict(zip(parts[0].tolist(), parts[1].tolist(), strict=True))
