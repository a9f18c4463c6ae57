"""Turns into values whatever is not an array already. The extension takes those itself."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._native import engine
from ._types import Kind, ValueType, dtype_of

Array = NDArray[Any]


def _to_list(items: Collection[Any], element: int) -> Array:
    return np.fromiter(items, dtype_of(element), len(items))


def to_value(item: Any, declared: ValueType) -> engine.Value:
    """Converts an array, a list or a dict. Python's own numbers take the declared element type."""
    inner = declared.inner
    if inner is None:
        is_typed = hasattr(item, "dtype") or not declared.element
        return engine.Value.of_array(
            np.asarray(item, None if is_typed else dtype_of(declared.element))
        )

    def convert(part: Any) -> engine.Value:
        return to_value(part, inner)

    if declared.kind == Kind.OPTIONAL:
        return convert(item)
    if declared.kind == Kind.SEQUENCE:
        return engine.Value.combine(Kind.SEQUENCE, item, convert)

    if type(item) is not dict and not isinstance(item, Mapping):
        raise TypeError(f"a value of type {declared} must be a dict, and is {type(item).__name__}")
    keys = _to_list(item.keys(), declared.element)
    values = _to_list(item.values(), inner.element)
    return engine.Value.combine(Kind.MAP, (keys, values), convert)
