"""What a caller may choose for a session and for a run."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import IntEnum

from ._native import Handle, api, get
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

    # But for enable_cpu_mem_arena, hints that the engine has no use for.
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

    def _create(self) -> Handle:
        initializers = dict(self._initializers)
        options = Handle(get(api.CreateSessionOptions), api.ReleaseSessionOptions, initializers)
        api.SetIntraOpNumThreads(options, self.intra_op_num_threads)
        api.SetSessionGraphOptimizationLevel(options, self.graph_optimization_level)
        api.SetOptimizedModelFilePath(options, os.fsencode(self.optimized_model_filepath))
        api.SetSessionLogSeverityLevel(options, self.log_severity_level)
        api.SetSessionLogId(options, self.logid.encode())
        if not self.enable_cpu_mem_arena:
            api.DisableCpuMemArena(options)
        if self.enable_profiling:
            api.EnableProfiling(options, os.fsencode(self.profile_file_prefix))

        for key, text in self._config.items():
            api.AddSessionConfigEntry(options, key.encode(), text.encode())
        for name, size in self._sizes_by_name.items():
            api.AddFreeDimensionOverrideByName(options, name.encode(), size)
        for name, size in self._sizes_by_denotation.items():
            api.AddFreeDimensionOverride(options, name.encode(), size)
        for name, value in initializers.items():
            api.AddInitializer(options, name.encode(), value._handle)
        for path in self._libraries:
            api.RegisterCustomOpsLibrary_V2(options, os.fsencode(path))
        return options


class RunOptions(_Strict):
    """Lets another thread cancel the runs that use it."""

    # Hints that the engine has no use for.
    log_severity_level = -1
    log_verbosity_level = 0
    logid = ""
    only_execute_path_to_fetches = False

    def __init__(self) -> None:
        self._handle = Handle(get(api.CreateRunOptions), api.ReleaseRunOptions)
        self._terminate = False
        self._config: dict[str, str] = {}

    @property
    def terminate(self) -> bool:
        """While this is set, runs end with `Fail`."""
        return self._terminate

    @terminate.setter
    def terminate(self, value: bool) -> None:
        (api.RunOptionsSetTerminate if value else api.RunOptionsUnsetTerminate)(self._handle)
        self._terminate = value

    def add_run_config_entry(self, key: str, value: str) -> None:
        api.AddRunConfigEntry(self._handle, key.encode(), value.encode())
        self._config[key] = value

    def get_run_config_entry(self, key: str) -> str:
        if key not in self._config:
            raise RuntimeError(f"the run options have no entry {key!r}")
        return self._config[key]
