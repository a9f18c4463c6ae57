"""Types, as the C API numbers them, as NumPy knows them, and as onnxruntime spells them."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from ._engine import TypeFields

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


def to_type(fields: "TypeFields") -> ValueType:
    """Takes a type as the extension describes it."""
    kind, element, shape, inside = fields
    inner = to_type(inside) if inside else None
    sizes = inner.shape if inner and kind == Kind.OPTIONAL else tuple(shape)
    return ValueType(Kind(kind), element, sizes, inner)
