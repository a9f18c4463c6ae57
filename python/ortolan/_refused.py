"""The names of onnxruntime that can be imported, and that say why they cannot be used."""

from collections.abc import Callable
from typing import Any, NoReturn

from . import errors

PLUGINS = "Ortolan's Python package runs on the CPU, and loads no plug-in of ONNX Runtime"
COMPILED = "Ortolan neither writes nor reads compiled or packaged models"
SPARSE = "Ortolan's Python package takes dense tensors only"

_REASONS = {
    PLUGINS: "OrtEpAssignedNode OrtEpAssignedSubgraph OrtExecutionProviderDevicePolicy "
    "OrtSyncStream register_execution_provider_library unregister_execution_provider_library",
    COMPILED: "ModelCompiler ModelPackage ModelPackageComponentContext ModelPackageContext "
    "ModelPackageOptions ModelPackageWriteMode OrtCompileApiFlags OrtEpContextData "
    "OrtEpContextDataBuffer OrtExternalInitializerInfo",
    SPARSE: "OrtSparseFormat SparseTensor",
    "Ortolan reads adapters through LoraAdapter, and does not write them": "AdapterFormat",
}


def refusal(name: str, reason: str) -> Callable[..., NoReturn]:
    """Returns a function or method that only fails."""

    def refuse(*arguments: object, **keywords: object) -> NoReturn:
        raise errors.NotImplemented(f"{name}: {reason}")

    return refuse


class _Refused(type):
    """A class, so that annotations and `isinstance` work."""

    _reason: str

    def __call__(cls, *arguments: object, **keywords: object) -> NoReturn:
        raise errors.NotImplemented(f"{cls.__name__}: {cls._reason}")

    def __getattr__(cls, member: str) -> NoReturn:
        raise errors.Unavailable(f"{cls.__name__}.{member}: {cls._reason}")


NAMES: dict[str, Any] = {
    name: _Refused(name, (), {"_reason": reason})
    for reason, names in _REASONS.items()
    for name in names.split()
}
