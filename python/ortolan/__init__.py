"""Ortolan: ONNX inference with the interface of the package onnxruntime.

import ortolan

session = ortolan.InferenceSession("model.onnx")
(scores,) = session.run(None, {"picture": pixels})
"""

import sys
from importlib.machinery import ModuleSpec
from types import ModuleType

from . import errors
from ._native import api, compatible_version, environment
from .binding import IOBinding
from .description import ModelMetadata, NodeArg
from .options import (
    ExecutionMode,
    ExecutionOrder,
    GraphOptimizationLevel,
    RunOptions,
    SessionOptions,
)
from .session import CPU_PROVIDER, InferenceSession
from .value import OrtValue

__all__ = [
    "ExecutionMode",
    "ExecutionOrder",
    "GraphOptimizationLevel",
    "IOBinding",
    "InferenceSession",
    "ModelMetadata",
    "NodeArg",
    "OrtValue",
    "RunOptions",
    "SessionOptions",
    "disable_telemetry_events",
    "errors",
    "get_all_providers",
    "get_available_providers",
    "get_build_info",
    "get_device",
    "serve_onnxruntime",
    "set_default_logger_severity",
    "set_default_logger_verbosity",
]


def get_available_providers() -> list[str]:
    return [CPU_PROVIDER]


get_all_providers = get_available_providers


def get_device() -> str:
    return "CPU"


def get_build_info() -> str:
    """Returns the engine's name and version, such as "Ortolan 0.1.0"."""
    return str(api.GetBuildInfoString().decode())


def set_default_logger_severity(severity: int) -> None:
    """Sets the threshold for later sessions, from 0 (verbose) to 4 (fatal)."""
    api.UpdateEnvWithCustomLogLevel(environment, severity)


def set_default_logger_verbosity(verbosity: int) -> None:
    """Does nothing: messages have only a severity."""


def disable_telemetry_events() -> None:
    """Does nothing: Ortolan sends nothing anywhere."""


__version__ = get_build_info().split()[-1]


def serve_onnxruntime() -> None:
    """Makes `import onnxruntime` give this package's classes, for the rest of the process."""
    if imported := sys.modules.get("onnxruntime"):
        if getattr(imported, "InferenceSession", None) is InferenceSession:
            return
        raise RuntimeError("call serve_onnxruntime before anything imports onnxruntime")

    contents = {name: globals()[name] for name in __all__}
    contents |= {name: item for name, item in vars(errors).items() if isinstance(item, type)}
    contents |= {"__version__": compatible_version, "__file__": __file__}

    # Programs take exceptions and types from these inner modules.
    inner = ("onnxruntime_pybind11_state", "_pybind_state", "onnxruntime_inference_collection")
    for name in ("onnxruntime", "onnxruntime.capi", *(f"onnxruntime.capi.{end}" for end in inner)):
        module = sys.modules[name] = ModuleType(name)
        vars(module).update(contents, __spec__=ModuleSpec(name, None, is_package=True), __path__=[])
        parent, _, child = name.rpartition(".")
        if parent:
            setattr(sys.modules[parent], child, module)
