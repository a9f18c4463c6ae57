"""A loaded model."""

import dataclasses
import os
import threading
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from . import errors
from ._convert import to_value
from ._native import engine
from ._refused import PLUGINS, refusal
from ._types import Kind, ValueType, to_type
from .binding import IOBinding
from .description import ModelMetadata, NodeArg
from .devices import CPU_PROVIDER as CPU_PROVIDER
from .devices import OrtEpDevice, OrtMemoryInfo, Providers, warn_of_other_providers
from .options import RunOptions, SessionOptions
from .value import OrtValue

Feeds = Mapping[str, Any]

_EXTERNAL_FOLDER = "session.model_external_initializers_file_folder_path"
_UNDECLARED = ValueType(Kind.TENSOR)

# What `__init__` sets, and a pickle leaves out.
_LOADED = {
    "_handle",
    "_source",
    "_convert",
    "_output_names",
    "_inputs_meta",
    "_outputs_meta",
    "_overridable_initializers",
}


def _to_input(types: dict[str, ValueType], name: str, item: Any) -> engine.Value | None:
    if isinstance(item, OrtValue):
        return item._handle
    return None if item is None else to_value(item, types.get(name, _UNDECLARED))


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
        warn_of_other_providers(providers)
        if not isinstance(path_or_bytes, str | bytes | os.PathLike):
            raise TypeError(f"a model is a path or bytes, and not {type(path_or_bytes).__name__}")

        # Libraries read these attributes of the official class.
        self._model_bytes = path_or_bytes if isinstance(path_or_bytes, bytes) else None
        self._model_path = None if isinstance(path_or_bytes, bytes) else os.fspath(path_or_bytes)
        self._sess_options = sess_options or SessionOptions()
        self._providers = [CPU_PROVIDER]
        self._provider_options: dict[str, dict[str, str]] = {CPU_PROVIDER: {}}
        self._load(path_or_bytes, self._sess_options)

    def _load(self, model: str | bytes | os.PathLike[str], options: SessionOptions) -> None:
        self._source = model if isinstance(model, bytes) else Path(model).absolute()
        session = engine.Session(
            os.fsencode(model), not isinstance(model, bytes), options._create()
        )
        self._handle: engine.Session | None = session

        self._inputs_meta, self._outputs_meta, self._overridable_initializers = (
            [NodeArg(name, to_type(fields)) for name, fields in ports] for ports in session.ports()
        )
        inputs = self._inputs_meta + self._overridable_initializers
        self._convert = partial(_to_input, {port.name: port._type for port in inputs})
        self._output_names = tuple(port.name for port in self._outputs_meta)

    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Feeds,
        run_options: RunOptions | None = None,
    ) -> list[Any]:
        """Returns the named outputs, or all of them: arrays, lists, dicts, or None if empty."""
        try:
            return (self._handle or self._open_handle()).run(
                tuple(output_names) if output_names else self._output_names,
                input_feed if type(input_feed) is dict else dict(input_feed),
                run_options._handle if run_options else None,
                self._convert,
            )
        except errors.InvalidArgument as error:
            raise self._classify(error, input_feed) from None

    def run_with_ort_values(
        self,
        output_names: Sequence[str] | None,
        input_dict_ort_values: Feeds,
        run_options: RunOptions | None = None,
    ) -> list[OrtValue]:
        """As `run`, with the results left in the engine's form."""
        names = output_names or self._output_names
        return self._run_into(names, input_dict_ort_values, run_options, [None] * len(names))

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
        names, targets = list(iobinding._outputs), list(iobinding._outputs.values())
        iobinding._results = self._run_into(names, iobinding._inputs, run_options, targets)

    def create_ortvalue_from_shape_and_type(
        self,
        shape: Sequence[int],
        element_type: Any,
        device_type: str,
        device_id: int = 0,
        vendor_id: int = -1,
    ) -> OrtValue:
        return OrtValue.ortvalue_from_shape_and_type(shape, element_type, device_type)

    def get_inputs(self) -> list[NodeArg]:
        return list(self._inputs_meta)

    def get_outputs(self) -> list[NodeArg]:
        return list(self._outputs_meta)

    def get_overridable_initializers(self) -> list[NodeArg]:
        """Returns the inputs that have a default value."""
        return list(self._overridable_initializers)

    def get_modelmeta(self) -> ModelMetadata:
        return ModelMetadata(*self._open_handle().metadata())

    def get_input_memory_infos(self) -> list[OrtMemoryInfo]:
        return [OrtMemoryInfo() for _ in self._inputs_meta]

    def get_output_memory_infos(self) -> list[OrtMemoryInfo]:
        return [OrtMemoryInfo() for _ in self._outputs_meta]

    def get_input_epdevices(self) -> list[OrtEpDevice]:
        return [OrtEpDevice() for _ in self._inputs_meta]

    def get_session_options(self) -> SessionOptions:
        return self._sess_options

    def get_providers(self) -> list[str]:
        return [CPU_PROVIDER]

    def get_provider_options(self) -> dict[str, dict[str, str]]:
        return {CPU_PROVIDER: {}}

    def set_providers(self, providers: Providers = None, provider_options: object = None) -> None:
        warn_of_other_providers(providers)

    def enable_fallback(self) -> None:
        """Does nothing: there is no other provider to fall back from."""

    def disable_fallback(self) -> None:
        """Does nothing: there is no other provider to fall back from."""

    def get_tuning_results(self) -> list[Any]:
        return []

    set_tuning_results = refusal("set_tuning_results", PLUGINS)
    set_ep_dynamic_options = refusal("set_ep_dynamic_options", PLUGINS)
    release_captured_graph = refusal("release_captured_graph", PLUGINS)
    get_provider_graph_assignment_info = refusal("get_provider_graph_assignment_info", PLUGINS)
    run_with_ortvaluevector = refusal("run_with_ortvaluevector", "call run_with_ort_values")

    def end_profiling(self) -> str:
        """Completes the trace, and returns its path."""
        return self._open_handle().end_profiling()

    def get_profiling_start_time_ns(self) -> int:
        return self._open_handle().profiling_start()

    def close(self) -> None:
        """Frees the session, as soon as the runs in progress end. Their results stay valid."""
        self._handle = None

    def __enter__(self) -> "InferenceSession":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __getstate__(self) -> Any:
        """A pickle holds the model's bytes. External data must lie at the same path everywhere."""
        model, config = self._source, dict(self._sess_options._config)
        if isinstance(model, Path):
            config.setdefault(_EXTERNAL_FOLDER, str(model.parent))
            model = model.read_bytes()
        options = dataclasses.replace(
            self._sess_options, _config=config, optimized_model_filepath=""
        )
        attributes = {name: item for name, item in vars(self).items() if name not in _LOADED}
        return model, attributes | {"_sess_options": options}

    def __setstate__(self, state: Any) -> None:
        model, attributes = state
        vars(self).update(attributes)
        self._load(model, self._sess_options)

    def _open_handle(self) -> engine.Session:
        if (handle := self._handle) is None:
            raise ValueError("the session is closed")
        return handle

    def _run_into(
        self,
        names: Sequence[str],
        feeds: Feeds,
        options: RunOptions | None,
        targets: Sequence[OrtValue | None],
    ) -> list[OrtValue]:
        try:
            results = self._open_handle().run_into(
                tuple(names),
                dict(feeds),
                options._handle if options else None,
                self._convert,
                tuple(value._handle if value else None for value in targets),
            )
        except errors.InvalidArgument as error:
            raise self._classify(error, feeds) from None
        return [OrtValue(value) for value in results]

    def _classify(self, error: errors.InvalidArgument, feeds: Feeds) -> errors.InvalidArgument:
        """Programs expect a ValueError whenever an input is missing."""
        required = (port.name for port in self._inputs_meta if port._type.kind != Kind.OPTIONAL)
        return (
            error if all(name in feeds for name in required) else errors.MissingInput(*error.args)
        )
