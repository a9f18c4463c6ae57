"""Types, as the C API numbers them, as NumPy knows them, and as onnxruntime spells them."""

import ctypes
from dataclasses import dataclass
from enum import IntEnum
from functools import cache
from typing import Any

import numpy as np

from ._native import Handle, api, get, get_enum

# By ONNXTensorElementDataType.
ELEMENT_NAMES = (
    "undefined float uint8 int8 uint16 int16 int32 int64 string bool float16 double uint32 uint64 "
    "complex64 complex128 bfloat16 float8e4m3fn float8e4m3fnuz float8e5m2 float8e5m2fnuz "
    "uint4 int4 float4e2m1 uint2 int2 float8e8m0"
).split()
STRING = ELEMENT_NAMES.index("string")

_NUMPY_NAMES = {"float": "float32", "double": "float64", "float8e8m0": "float8_e8m0fnu"}
_PACKED = {"uint4", "int4", "float4e2m1", "uint2", "int2"}


class Kind(IntEnum):
    """ONNXType."""

    NOTHING = 0
    TENSOR = 1
    SEQUENCE = 2
    MAP = 3
    SPARSE_TENSOR = 5
    OPTIONAL = 6


def _numpy_name(name: str) -> str:
    return _NUMPY_NAMES.get(name, name.replace("float8e", "float8_e"))


@cache
def dtype_of(element: int) -> np.dtype[Any]:
    """Returns the NumPy type of an element type. The narrowest floats need ml_dtypes."""
    name = ELEMENT_NAMES[element]
    if name in _PACKED:
        raise TypeError(f"NumPy has no layout for packed elements of type {name}")
    if name.startswith(("bfloat", "float8")):
        import ml_dtypes

        narrow: np.dtype[Any] = np.dtype(getattr(ml_dtypes, _numpy_name(name)))
        return narrow
    return np.dtype(object if element == STRING else _numpy_name(name))


@cache
def element_of(dtype: np.dtype[Any]) -> int:
    """Returns the element type of a NumPy type."""
    if dtype.kind in "OSUT":
        return STRING
    for element, name in enumerate(ELEMENT_NAMES):
        if _numpy_name(name) == dtype.name and name not in _PACKED:
            return element
    raise TypeError(f"ONNX has no element type for NumPy's {dtype}")


@dataclass(frozen=True)
class ValueType:
    """A tensor's type, or a container's with the type of what it holds."""

    kind: Kind
    element: int = 0  # Of a tensor, or of a map's keys.
    shape: tuple[int | str | None, ...] = ()
    inner: "ValueType | None" = None

    def __str__(self) -> str:
        element = ELEMENT_NAMES[self.element]
        return {
            Kind.SEQUENCE: f"seq({self.inner})",
            Kind.OPTIONAL: f"optional({self.inner})",
            Kind.MAP: f"map({element},{self.inner})",
            Kind.SPARSE_TENSOR: f"sparse_tensor({element})",
        }.get(self.kind, f"tensor({element})")


def take_type(address: int) -> ValueType:
    """Reads and releases an OrtTypeInfo."""
    info = Handle(address, api.ReleaseTypeInfo)
    kind = Kind(get_enum(api.GetOnnxTypeFromTypeInfo, info))

    if kind == Kind.NOTHING:
        return ValueType(kind)
    if kind == Kind.SEQUENCE:
        view = get(api.CastTypeInfoToSequenceTypeInfo, info)
        return ValueType(kind, inner=take_type(get(api.GetSequenceElementType, view)))
    if kind == Kind.OPTIONAL:
        view = get(api.CastTypeInfoToOptionalTypeInfo, info)
        content = take_type(get(api.GetOptionalContainedTypeInfo, view))
        return ValueType(kind, shape=content.shape, inner=content)
    if kind == Kind.MAP:
        view = get(api.CastTypeInfoToMapTypeInfo, info)
        key = get_enum(api.GetMapKeyType, view)
        return ValueType(kind, key, inner=take_type(get(api.GetMapValueType, view)))

    view = get(api.CastTypeInfoToTensorInfo, info)
    rank = get(api.GetDimensionsCount, view)
    sizes, names = (ctypes.c_int64 * rank)(), (ctypes.c_char_p * rank)()
    api.GetDimensions(view, sizes, rank)
    api.GetSymbolicDimensions(view, names, rank)
    shape = tuple(
        size if size >= 0 else name.decode(errors="replace") or None
        for size, name in zip(sizes, names, strict=True)
    )
    return ValueType(kind, get_enum(api.GetTensorElementType, view), shape)
