"""What holds for the whole process: versions, the log, the seed and shared threads."""

import platform
from collections.abc import Callable

import numpy as np

from ._native import compatible_version, engine

# Session entries that apply where a session's options have none of that name.
default_entries: dict[str, str] = {}

_shares_threads = False


def get_build_info() -> str:
    """Returns the engine's name and version, such as "Ortolan 0.1.0"."""
    return engine.build_info()


def get_version_string() -> str:
    """Returns the release of ONNX Runtime that the engine is compatible with."""
    return compatible_version


def print_debug_info() -> None:
    print(f"{get_build_info()}, compatible with ONNX Runtime {compatible_version}")
    print(f"Python {platform.python_version()} and NumPy {np.__version__} on {platform.platform()}")


def set_default_logger_severity(severity: int) -> None:
    """Sets the threshold for later sessions, from 0 (verbose) to 4 (fatal)."""
    engine.set_severity(severity)


def set_default_logger_callback(
    callback: Callable[[int, str, str, str, str], object] | None, severity: int = 2
) -> None:
    """Has later sessions call `callback(severity, category, logid, location, message)`."""
    if callback is not None:
        engine.set_severity(severity)
    engine.set_log_callback(callback)


def set_seed(seed: int) -> None:
    """In later sessions, random operators that have no seed of their own start from this one."""
    default_entries["ortolan.seed"] = str(int(seed))


def set_global_thread_pool_sizes(
    intra_op_num_threads: int = 0, inter_op_num_threads: int = 0
) -> None:
    """Starts the threads of all sessions whose `use_per_session_threads` is False."""
    global _shares_threads
    engine.share_threads(intra_op_num_threads)
    _shares_threads = True


def shares_threads() -> bool:
    return _shares_threads


def has_collective_ops() -> bool:
    return False


def set_default_logger_verbosity(verbosity: int) -> None:
    """Does nothing: messages have only a severity."""


def disable_telemetry_events() -> None:
    """Does nothing: Ortolan sends nothing anywhere."""


enable_telemetry_events = disable_telemetry_events


def preload_dlls(
    cuda: bool = True, cudnn: bool = True, msvc: bool = True, directory: str | None = None
) -> None:
    """Does nothing: Ortolan needs no other library."""


def create_and_register_allocator(*settings: object) -> None:
    """Does nothing: a session sizes its own memory."""


create_and_register_allocator_v2 = create_and_register_allocator
