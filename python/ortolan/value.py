"""A value that stays in the engine's form from one run to the next."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ._convert import Array
from ._native import engine
from ._refused import SPARSE, refusal
from ._types import Kind, ValueType, dtype_of, to_type
from .devices import require_cpu as require_cpu


def as_dtype(element_type: Any) -> np.dtype[Any]:
    """Accepts a NumPy type, or the number of an ONNX element type."""
    return dtype_of(element_type) if isinstance(element_type, int) else np.dtype(element_type)


class OrtValue:
    """A tensor, a sequence, a map, or an empty optional."""

    def __init__(self, handle: engine.Value) -> None:
        self._handle = handle

    @staticmethod
    def ortvalue_from_numpy(
        numpy_obj: Array, device_type: str = "cpu", device_id: int = 0, vendor_id: int = -1
    ) -> "OrtValue":
        """Wraps an array, sharing its memory if that is row-major."""
        require_cpu(device_type)
        return OrtValue(engine.Value.of_array(numpy_obj))

    @staticmethod
    def ortvalue_from_numpy_with_onnx_type(data: Array, onnx_element_type: int) -> "OrtValue":
        """Takes the bits of a row-major array for elements of another type, such as bfloat16."""
        if data.dtype.hasobject or not data.flags.c_contiguous:
            raise ValueError("the array must hold numbers, and be row-major")
        return OrtValue(
            engine.Value.wrap(data.ctypes.data, data.nbytes, data.shape, onnx_element_type, data)
        )

    @staticmethod
    def from_dlpack(data: Any) -> "OrtValue":
        """Wraps another library's tensor, sharing its memory if that is row-major."""
        return OrtValue.ortvalue_from_numpy(np.from_dlpack(data))

    @staticmethod
    def ortvalue_from_shape_and_type(
        shape: Sequence[int],
        element_type: Any,
        device_type: str = "cpu",
        device_id: int = 0,
        vendor_id: int = -1,
        memory_info: object = None,
    ) -> "OrtValue":
        """Allocates a tensor whose elements start out undefined."""
        return OrtValue.ortvalue_from_numpy(np.empty(shape, as_dtype(element_type)), device_type)

    def numpy(self) -> Array:
        """Returns a tensor as an array over the same memory."""
        return self._handle.to_array()

    def unwrap(self) -> Any:
        """Returns any value as `InferenceSession.run` would."""
        return self._handle.to_python()

    def update_inplace(self, np_arr: "Array | OrtValue") -> None:
        """Overwrites a tensor's elements with as many others of the same type."""
        array = self.numpy()
        if array.dtype == object:
            raise TypeError("a tensor of strings cannot be updated in place")
        np.copyto(array, np.asarray(np_arr).reshape(array.shape), casting="equiv")

    def shape(self) -> list[int]:
        if not self.is_tensor():
            raise TypeError(f"a value of type {self.data_type()} has no shape")
        return [size for size in self._type().shape if isinstance(size, int)]

    def tensor_size_in_bytes(self) -> int:
        return self.numpy().nbytes

    def data_type(self) -> str:
        """Returns the type as ONNX spells it, such as "tensor(float)"."""
        return str(self._type())

    def element_type(self) -> int:
        return self._type().element

    def data_ptr(self) -> int:
        return self._handle.address()

    def device_name(self) -> str:
        return "cpu"

    def has_value(self) -> bool:
        return self._type().kind != Kind.NOTHING

    def is_tensor(self) -> bool:
        return self._type().kind == Kind.TENSOR

    def is_tensor_sequence(self) -> bool:
        return self._type().kind == Kind.SEQUENCE

    def is_sparse_tensor(self) -> bool:
        return False

    as_sparse_tensor = refusal("as_sparse_tensor", SPARSE)
    ort_value_from_sparse_tensor = staticmethod(refusal("ort_value_from_sparse_tensor", SPARSE))

    def _type(self) -> ValueType:
        return to_type(self._handle.type())

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        array = self.numpy()
        if copy is False and dtype is not None and array.dtype != dtype:
            raise ValueError(f"a tensor of {array.dtype} needs a copy to become {np.dtype(dtype)}")
        return np.array(array, dtype) if copy else np.asarray(array, dtype)

    def __dlpack__(self, **options: Any) -> Any:
        return self.numpy().__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self.numpy().__dlpack_device__()

    def __reduce__(self) -> tuple[Any, ...]:
        return OrtValue.ortvalue_from_numpy, (self.numpy(),)


def copy_tensors(src: Sequence[OrtValue], dst: Sequence[OrtValue], stream: object = None) -> None:
    for source, target in zip(src, dst, strict=True):
        target.update_inplace(source)
