"""A loaded model."""

import ctypes
import dataclasses
import os
import threading
import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from . import errors
from ._convert import addresses, from_array, to_python, to_value
from ._native import Handle, allocator, api, environment, get, take_string
from ._types import Kind, ValueType
from .binding import IOBinding
from .description import ModelMetadata, NodeArg, read_metadata, read_ports
from .options import RunOptions, SessionOptions
from .value import OrtValue

CPU_PROVIDER = "CPUExecutionProvider"

Feeds = Mapping[str, Any]
Providers = Sequence[str | tuple[str, Any]] | None

_EXTERNAL_FOLDER = "session.model_external_initializers_file_folder_path"
_UNDECLARED = ValueType(Kind.TENSOR)


@lru_cache(maxsize=256)
def _c_names(names: tuple[str, ...]) -> ctypes.Array[ctypes.c_char_p]:
    return (ctypes.c_char_p * len(names))(*(name.encode() for name in names))


def _warn_of_other_providers(providers: Providers) -> None:
    for provider in providers or ():
        name = provider if isinstance(provider, str) else provider[0]
        if name != CPU_PROVIDER:
            warnings.warn(f"Ortolan has no {name}, and runs on the CPU", stacklevel=3)


class InferenceSession:
    """Any number of threads may run a session at once, and none holds the GIL meanwhile.

    Its memory is freed by `close`, at the end of a `with` block, or with its last reference.
    """

    def __init__(
        self,
        path_or_bytes: str | bytes | os.PathLike[str],
        sess_options: SessionOptions | None = None,
        providers: Providers = None,
        provider_options: object = None,
        **hints: object,
    ) -> None:
        _warn_of_other_providers(providers)
        self._options = sess_options or SessionOptions()
        options = self._options._create()

        self._source: bytes | Path
        if isinstance(path_or_bytes, bytes):
            self._source = model = path_or_bytes
            address = get(api.CreateSessionFromArray, environment, model, len(model), options)
        else:
            self._source = Path(path_or_bytes).absolute()
            address = get(api.CreateSession, environment, os.fsencode(path_or_bytes), options)

        session = Handle(address, api.ReleaseSession, options)
        self._handle: Handle | None = session
        self._inputs = read_ports(session, "Input")
        self._outputs = read_ports(session, "Output")
        self._initializers = read_ports(session, "OverridableInitializer")
        self._types = {port.name: port._type for port in self._inputs + self._initializers}
        self._output_names = tuple(port.name for port in self._outputs)

    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Feeds,
        run_options: RunOptions | None = None,
    ) -> list[Any]:
        """Returns the named outputs, or all of them: arrays, lists, dicts, or None if empty."""
        return [to_python(value) for value in self._run(output_names, input_feed, run_options)]

    def run_with_ort_values(
        self,
        output_names: Sequence[str] | None,
        input_dict_ort_values: Feeds,
        run_options: RunOptions | None = None,
    ) -> list[OrtValue]:
        """As `run`, with the results left in the engine's form."""
        results = self._run(output_names, input_dict_ort_values, run_options)
        return [OrtValue(value) for value in results]

    def run_async(
        self,
        output_names: Sequence[str] | None,
        input_feed: Feeds,
        callback: Callable[[list[Any], Any, str], None],
        user_data: Any,
        run_options: RunOptions | None = None,
    ) -> None:
        """Runs on another thread, which then calls `callback(results, user_data, error)`."""
        feeds = dict(input_feed)

        def work() -> None:
            try:
                results, message = self.run(output_names, feeds, run_options), ""
            except Exception as error:
                results, message = [], str(error)
            callback(results, user_data, message)

        threading.Thread(target=work).start()

    def io_binding(self) -> IOBinding:
        return IOBinding(self)

    def run_with_iobinding(
        self, iobinding: IOBinding, run_options: RunOptions | None = None
    ) -> None:
        if not iobinding._outputs:
            raise errors.InvalidArgument("a run must ask for an output, and none is bound")
        given = [value._handle if value else None for value in iobinding._outputs.values()]
        results = self._run(list(iobinding._outputs), iobinding._inputs, run_options, given)
        iobinding._results = [OrtValue(value) for value in results]

    def get_inputs(self) -> list[NodeArg]:
        return list(self._inputs)

    def get_outputs(self) -> list[NodeArg]:
        return list(self._outputs)

    def get_overridable_initializers(self) -> list[NodeArg]:
        """Returns the inputs that have a default value."""
        return list(self._initializers)

    def get_modelmeta(self) -> ModelMetadata:
        return read_metadata(self._open_handle())

    def get_session_options(self) -> SessionOptions:
        return self._options

    def get_providers(self) -> list[str]:
        return [CPU_PROVIDER]

    def get_provider_options(self) -> dict[str, dict[str, str]]:
        return {CPU_PROVIDER: {}}

    def set_providers(self, providers: Providers = None, provider_options: object = None) -> None:
        _warn_of_other_providers(providers)

    def enable_fallback(self) -> None:
        """Does nothing: there is no other provider to fall back from."""

    def disable_fallback(self) -> None:
        """Does nothing: there is no other provider to fall back from."""

    def end_profiling(self) -> str:
        """Completes the trace, and returns its path."""
        return take_string(get(api.SessionEndProfiling, self._open_handle(), allocator))

    def get_profiling_start_time_ns(self) -> int:
        return get(api.SessionGetProfilingStartTimeNs, self._open_handle(), kind=ctypes.c_uint64)

    def close(self) -> None:
        """Frees the session, as soon as the runs in progress end. Their results stay valid."""
        self._handle = None

    def __enter__(self) -> "InferenceSession":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle holds the model's bytes. External data must lie at the same path everywhere."""
        model, config = self._source, dict(self._options._config)
        if isinstance(model, Path):
            config.setdefault(_EXTERNAL_FOLDER, str(model.parent))
            model = model.read_bytes()
        options = dataclasses.replace(self._options, _config=config, optimized_model_filepath="")
        return InferenceSession, (model, options)

    def _open_handle(self) -> Handle:
        if (handle := self._handle) is None:
            raise ValueError("the session is closed")
        return handle

    def _to_input(self, name: str, item: Any) -> Handle | None:
        declared = self._types.get(name, _UNDECLARED)
        if type(item) is np.ndarray and declared.inner is None:
            return from_array(item)
        if isinstance(item, OrtValue):
            return item._handle
        return None if item is None else to_value(item, declared)

    def _run(
        self,
        output_names: Sequence[str] | None,
        feeds: Feeds,
        options: RunOptions | None,
        preallocated: Sequence[Handle | None] = (),
    ) -> list[Handle]:
        names = tuple(output_names) if output_names else self._output_names
        inputs = [self._to_input(name, item) for name, item in feeds.items()]
        given = preallocated or [None] * len(names)
        outputs = addresses(given)

        api.Run(
            self._open_handle(),
            options and options._handle,
            _c_names(tuple(feeds)),
            addresses(inputs),
            len(inputs),
            _c_names(names),
            len(names),
            outputs,
        )
        return [
            value or Handle(outputs[index] or 0, api.ReleaseValue)
            for index, value in enumerate(given)
        ]
