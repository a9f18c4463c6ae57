"""Inputs and outputs that are named once and used for many runs."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ._convert import Array
from ._native import engine
from ._types import element_of
from .devices import require_cpu
from .value import OrtValue, as_dtype


def _over_buffer(element_type: Any, shape: Sequence[int], address: int) -> OrtValue:
    dtype = as_dtype(element_type)
    size = math.prod(shape) * dtype.itemsize
    return OrtValue(engine.Value.wrap(address, size, tuple(shape), element_of(dtype), None))


class IOBinding:
    """Made by `InferenceSession.io_binding`, and run by `run_with_iobinding`."""

    def __init__(self, session: object = None) -> None:
        self._inputs: dict[str, Any] = {}
        self._outputs: dict[str, OrtValue | None] = {}  # None where the engine allocates.
        self._results: list[OrtValue] = []

    def bind_cpu_input(self, name: str, arr_on_cpu: Array) -> None:
        self._inputs[name] = arr_on_cpu

    def bind_ortvalue_input(self, name: str, ortvalue: OrtValue) -> None:
        self._inputs[name] = ortvalue

    def bind_input(
        self,
        name: str,
        device_type: str,
        device_id: int,
        element_type: Any,
        shape: Sequence[int],
        buffer_ptr: int,
    ) -> None:
        """Binds the memory at an address, which the caller keeps alive."""
        require_cpu(device_type)
        self._inputs[name] = _over_buffer(element_type, shape, buffer_ptr)

    def bind_ortvalue_output(self, name: str, ortvalue: OrtValue) -> None:
        """Has runs write into this tensor, which may also be bound as an input."""
        self._outputs[name] = ortvalue

    def bind_output(
        self,
        name: str,
        device_type: str = "cpu",
        device_id: int = 0,
        element_type: Any = None,
        shape: Sequence[int] | None = None,
        buffer_ptr: int | None = None,
    ) -> None:
        """Asks for an output: at an address if one is given, and otherwise in new memory."""
        require_cpu(device_type)
        if buffer_ptr is None:
            self._outputs[name] = None
        elif element_type is None or shape is None:
            raise ValueError("a buffer needs its element_type and shape")
        else:
            self._outputs[name] = _over_buffer(element_type, shape, buffer_ptr)

    def get_outputs(self) -> list[OrtValue]:
        """Returns the results of the last run, in the order of binding."""
        return list(self._results)

    get_outputs_as_ortvaluevector = get_outputs

    def copy_outputs_to_cpu(self) -> list[Any]:
        results = [value.unwrap() for value in self._results]
        return [item.copy() if isinstance(item, np.ndarray) else item for item in results]

    def clear_binding_inputs(self) -> None:
        self._inputs.clear()

    def clear_binding_outputs(self) -> None:
        self._outputs.clear()
        self._results = []

    def synchronize_inputs(self) -> None:
        """Does nothing: on a CPU there is nothing to wait for."""

    def synchronize_outputs(self) -> None:
        """Does nothing: on a CPU there is nothing to wait for."""
