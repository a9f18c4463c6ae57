"""What a caller may choose for a session and for a run."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any

from ._native import engine
from ._refused import COMPILED, PLUGINS, refusal
from .devices import OrtEpDevice, warn_of_other_providers
from .process import default_entries, shares_threads
from .value import OrtValue

_PRECISION = "ortolan.precision"
_PRECISIONS = ("strict", "default", "fast", "fastest")


class GraphOptimizationLevel(IntEnum):
    """BASIC keeps the graph standard ONNX. The levels above it are all the same."""

    ORT_DISABLE_ALL = 0
    ORT_ENABLE_BASIC = 1
    ORT_ENABLE_EXTENDED = 2
    ORT_ENABLE_LAYOUT = 3
    ORT_ENABLE_ALL = 99


class ExecutionMode(IntEnum):
    """A hint, without effect."""

    ORT_SEQUENTIAL = 0
    ORT_PARALLEL = 1


class ExecutionOrder(IntEnum):
    """A hint, without effect."""

    DEFAULT = 0
    PRIORITY_BASED = 1
    MEMORY_EFFICIENT = 2


class _Strict:
    """Refuses an attribute that is misspelled, which would otherwise be ignored."""

    def __setattr__(self, name: str, value: object) -> None:
        if not name.startswith("_") and not hasattr(type(self), name):
            raise AttributeError(f"{type(self).__name__} has no option {name!r}")
        super().__setattr__(name, value)


@dataclass
class SessionOptions(_Strict):
    """Plain data, which a session reads when it is created."""

    intra_op_num_threads: int = 0
    graph_optimization_level: GraphOptimizationLevel = GraphOptimizationLevel.ORT_ENABLE_ALL
    optimized_model_filepath: str = ""
    enable_profiling: bool = False
    profile_file_prefix: str = "onnxruntime_profile_"
    log_severity_level: int = -1
    logid: str = ""

    # Of these only enable_cpu_mem_arena and use_per_session_threads have an effect.
    inter_op_num_threads: int = 0
    execution_mode: ExecutionMode = ExecutionMode.ORT_SEQUENTIAL
    execution_order: ExecutionOrder = ExecutionOrder.DEFAULT
    enable_cpu_mem_arena: bool = True
    enable_mem_pattern: bool = True
    enable_mem_reuse: bool = True
    use_deterministic_compute: bool = False
    use_per_session_threads: bool = True
    log_verbosity_level: int = 0

    _config: dict[str, str] = field(default_factory=dict)
    _sizes_by_name: dict[str, int] = field(default_factory=dict)
    _sizes_by_denotation: dict[str, int] = field(default_factory=dict)
    _initializers: dict[str, OrtValue] = field(default_factory=dict)
    _libraries: list[str] = field(default_factory=list)
    _files: tuple[tuple[str, bytes], ...] = ()
    _is_cancelled: bool = False

    @property
    def precision(self) -> str | None:
        """How far the arithmetic may go. With None, ORTOLAN_PRECISION decides."""
        return self._config.get(_PRECISION)

    @precision.setter
    def precision(self, name: str | None) -> None:
        if name is None:
            self._config.pop(_PRECISION, None)
        elif name in _PRECISIONS:
            self._config[_PRECISION] = name
        else:
            raise ValueError(f"precision must be one of {', '.join(_PRECISIONS)}, not {name!r}")

    def add_session_config_entry(self, key: str, value: str) -> None:
        self._config[key] = value

    def get_session_config_entry(self, key: str) -> str:
        if key not in self._config:
            raise RuntimeError(f"the session options have no entry {key!r}")
        return self._config[key]

    def add_free_dimension_override_by_name(self, name: str, size: int) -> None:
        self._sizes_by_name[name] = size

    def add_free_dimension_override_by_denotation(self, denotation: str, size: int) -> None:
        self._sizes_by_denotation[denotation] = size

    def add_initializer(self, name: str, value: OrtValue) -> None:
        """Replaces one of the model's initializers."""
        self._initializers[name] = value

    def add_external_initializers(self, names: Sequence[str], values: Sequence[OrtValue]) -> None:
        self._initializers.update(zip(names, values, strict=True))

    def register_custom_ops_library(self, path: str | os.PathLike[str]) -> None:
        self._libraries.append(os.fspath(path))

    def add_external_initializers_from_files_in_memory(
        self, names: Sequence[str], buffers: Sequence[Any], lengths: Sequence[int]
    ) -> None:
        """Stands in for the model's files of external data that have these names."""
        for name, buffer, length in zip(names, buffers, lengths, strict=True):
            self._files += ((name, bytes(buffer)[:length]),)

    def set_load_cancellation_flag(self, value: bool) -> None:
        """Cancels the loads that start from now on."""
        self._is_cancelled = value

    def add_provider(self, name: str, options: object = None) -> None:
        warn_of_other_providers([name])

    def add_provider_for_devices(
        self, devices: Sequence[OrtEpDevice], options: object = None
    ) -> None:
        warn_of_other_providers([device.ep_name for device in devices])

    def has_providers(self) -> bool:
        return False

    def set_provider_selection_policy(self, policy: object) -> None:
        """Does nothing: every policy ends at the CPU."""

    set_provider_selection_policy_delegate = refusal("a selection delegate", PLUGINS)
    set_ep_context_data_read_func = refusal("set_ep_context_data_read_func", COMPILED)
    clear_ep_context_data_read_func = refusal("clear_ep_context_data_read_func", COMPILED)

    def _create(self) -> engine.SessionOptions:
        options = engine.SessionOptions()
        options.set_threads(self.intra_op_num_threads)
        options.set_optimization(int(self.graph_optimization_level))
        options.save_optimized(os.fsencode(self.optimized_model_filepath))
        options.set_severity(self.log_severity_level)
        options.set_log_id(self.logid)
        options.set_cancelled(bool(self._is_cancelled))
        if not self.use_per_session_threads and shares_threads():
            options.share_threads()
        if not self.enable_cpu_mem_arena:
            options.disable_arena()
        if self.enable_profiling:
            options.enable_profiling(os.fsencode(self.profile_file_prefix))

        for key, text in (default_entries | self._config).items():
            options.add_entry(key, text)
        for name, size in self._sizes_by_name.items():
            options.fix_size_by_name(name, size)
        for name, size in self._sizes_by_denotation.items():
            options.fix_size_by_denotation(name, size)
        for name, value in self._initializers.items():
            options.add_initializer(name, value._handle)
        for name, contents in self._files:
            options.add_file(os.fsencode(name), contents)
        for path in self._libraries:
            options.add_operators(os.fsencode(path))
        return options


class LoraAdapter:
    """Weights that a run feeds in place of the defaults of some inputs."""

    _handle: engine.Adapter | None = None

    def Load(self, path: str | os.PathLike[str]) -> None:
        self._handle = engine.Adapter.load(os.fsencode(path))


class RunOptions(_Strict):
    """Lets another thread cancel the runs that use it."""

    # Hints that the engine has no use for.
    log_severity_level = -1
    log_verbosity_level = 0
    logid = ""
    only_execute_path_to_fetches = False

    def __init__(self) -> None:
        self._handle = engine.RunOptions()
        self._terminate = False
        self._config: dict[str, str] = {}

    @property
    def terminate(self) -> bool:
        """While this is set, runs end with `Fail`."""
        return self._terminate

    @terminate.setter
    def terminate(self, value: bool) -> None:
        (self._handle.terminate if value else self._handle.resume)()
        self._terminate = value

    def add_active_adapter(self, adapter: LoraAdapter) -> None:
        if adapter._handle is None:
            raise ValueError("the adapter has not been loaded")
        self._handle.add_adapter(adapter._handle)

    def add_run_config_entry(self, key: str, value: str) -> None:
        self._handle.add_entry(key, value)
        self._config[key] = value

    def get_run_config_entry(self, key: str) -> str:
        if key not in self._config:
            raise RuntimeError(f"the run options have no entry {key!r}")
        return self._config[key]
