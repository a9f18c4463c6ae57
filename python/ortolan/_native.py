"""The C API as Python functions that raise, and the objects that last as long as the process."""

import ctypes
import os
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from . import errors
from ._slots import SLOTS

API_VERSION = 31

_TYPES = {
    "p": ctypes.c_void_p,
    "n": ctypes.c_size_t,
    "i": ctypes.c_int,
    "l": ctypes.c_int64,
    "s": ctypes.c_void_p,
    "t": ctypes.c_char_p,
    "v": None,
}

# These let other Python threads run meanwhile. For the rest, that would cost more than the call.
_SLOW = {"Run", "CreateSession", "CreateSessionFromArray", "ReleaseSession"}


def _raise_on_failure(status: int | None, *_: object) -> None:
    if status:
        kind = errors.BY_CODE.get(api.GetErrorCode(status), errors.Fail)
        message = api.GetErrorMessage(status).decode(errors="replace")
        api.ReleaseStatus(status)
        raise kind(message)


def _load() -> tuple[SimpleNamespace, str]:
    path = os.environ.get("ORTOLAN_LIBRARY") or Path(__file__).with_name("libonnxruntime.so")
    table_type = ctypes.POINTER(ctypes.c_void_p)
    entry = ctypes.CDLL(os.fspath(path)).OrtGetApiBase
    entry.restype = table_type
    get_api, get_version = entry()[:2]

    table = ctypes.CFUNCTYPE(table_type, ctypes.c_uint32)(get_api)(API_VERSION)
    if not table:
        raise ImportError(f"{path} does not serve version {API_VERSION} of the C API")

    functions = {}
    for name, (position, result, parameters) in SLOTS.items():
        declare = ctypes.CFUNCTYPE if name in _SLOW else ctypes.PYFUNCTYPE
        types: list[Any] = [_TYPES[letter] for letter in result + parameters]
        function: Any = declare(*types)(table[position])
        if result == "s":
            function.errcheck = _raise_on_failure
        functions[name] = function
    return SimpleNamespace(**functions), ctypes.CFUNCTYPE(ctypes.c_char_p)(get_version)().decode()


api, compatible_version = _load()


def get(function: Callable[..., None], *arguments: object, kind: Any = ctypes.c_size_t) -> int:
    """Calls a function whose last parameter receives a pointer or a number, and returns that."""
    result = kind()
    function(*arguments, ctypes.byref(result))
    value: int = result.value
    return value


def get_enum(function: Callable[..., None], *arguments: object) -> int:
    """The same for a function that gives an enumeration."""
    return get(function, *arguments, kind=ctypes.c_int)


def take_string(address: int) -> str:
    """Copies and frees a string that came from `allocator`."""
    text = ctypes.string_at(address).decode(errors="replace")
    api.AllocatorFree(allocator, address)
    return text


class Handle:
    """Owns one of the engine's objects. ctypes passes it as the object's address.

    Whoever holds the handle keeps the object alive, so dropping it during a call on another thread
    is safe: the object goes when the last holder lets go.
    """

    __slots__ = ("_as_parameter_", "_release", "keep")

    def __init__(self, address: int, release: Callable[[int], None], keep: object = None) -> None:
        self._as_parameter_ = address
        self._release = release
        self.keep = keep  # What the object points into.

    def __del__(self) -> None:
        self._release(self._as_parameter_)


_WARNING = 2
environment = get(api.CreateEnv, _WARNING, b"python")
allocator = get(api.GetAllocatorWithDefaultOptions)
cpu_memory = get(api.CreateCpuMemoryInfo, 0, 0)
