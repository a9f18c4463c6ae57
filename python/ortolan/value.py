"""A value that stays in the engine's form from one run to the next."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from . import errors
from ._convert import Array, from_array, to_array, to_python
from ._native import Handle, api, get
from ._types import Kind, ValueType, dtype_of, take_type


def require_cpu(device_type: str) -> None:
    """Fails on the name of any other device."""
    if device_type != "cpu":
        raise errors.NotImplemented(f'Ortolan runs on the CPU only, and not on "{device_type}"')


def as_dtype(element_type: Any) -> np.dtype[Any]:
    """Accepts a NumPy type, or the number of an ONNX element type."""
    return dtype_of(element_type) if isinstance(element_type, int) else np.dtype(element_type)


class OrtValue:
    """A tensor, a sequence, a map, or an empty optional."""

    def __init__(self, handle: Handle) -> None:
        self._handle = handle

    @staticmethod
    def ortvalue_from_numpy(
        numpy_obj: Array, device_type: str = "cpu", device_id: int = 0
    ) -> "OrtValue":
        """Wraps an array, sharing its memory if that is row-major."""
        require_cpu(device_type)
        return OrtValue(from_array(numpy_obj))

    @staticmethod
    def ortvalue_from_shape_and_type(
        shape: Sequence[int], element_type: Any, device_type: str = "cpu", device_id: int = 0
    ) -> "OrtValue":
        """Allocates a tensor whose elements start out undefined."""
        return OrtValue.ortvalue_from_numpy(np.empty(shape, as_dtype(element_type)), device_type)

    def numpy(self) -> Array:
        """Returns a tensor as an array over the same memory."""
        return to_array(self._handle)

    def unwrap(self) -> Any:
        """Returns any value as `InferenceSession.run` would."""
        return to_python(self._handle)

    def update_inplace(self, np_arr: Array) -> None:
        """Overwrites a tensor's elements with as many others of the same type."""
        array = self.numpy()
        if array.dtype == object:
            raise TypeError("a tensor of strings cannot be updated in place")
        np.copyto(array, np_arr.reshape(array.shape), casting="equiv")

    def shape(self) -> list[int]:
        return list(self.numpy().shape)

    def data_type(self) -> str:
        """Returns the type as ONNX spells it, such as "tensor(float)"."""
        return str(self._type())

    def element_type(self) -> int:
        return self._type().element

    def data_ptr(self) -> int:
        return get(api.GetTensorMutableData, self._handle)

    def device_name(self) -> str:
        return "cpu"

    def has_value(self) -> bool:
        return self._type().kind != Kind.NOTHING

    def is_tensor(self) -> bool:
        return self._type().kind == Kind.TENSOR

    def is_tensor_sequence(self) -> bool:
        return self._type().kind == Kind.SEQUENCE

    def _type(self) -> ValueType:
        return take_type(get(api.GetTypeInfo, self._handle))

    def __reduce__(self) -> tuple[Any, ...]:
        return OrtValue.ortvalue_from_numpy, (self.numpy(),)
