"""The inner modules that programs take classes and exceptions from. All have the same contents."""

import importlib.util
import os
import sys
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

import ortolan
from ortolan import _refused, errors

_NATIVE = "onnxruntime_pybind11_state"

PUBLIC_NAMES: dict[str, Any] = {
    **{name: getattr(ortolan, name) for name in ortolan.__all__},
    **{name: item for name, item in vars(errors).items() if isinstance(item, type)},
    **_refused.NAMES,
    "__version__": ortolan.get_version_string(),
    "version": ortolan.get_version_string(),
    "package_name": "onnxruntime",
    "cuda_version": "",
}

__path__.extend(os.path.join(path, "capi") for path in sys.modules["onnxruntime"].__path__[1:])


@cache
def _official_extension() -> ModuleType | None:
    spec = PathFinder.find_spec(f"{__name__}.{_NATIVE}", __path__)
    if spec is None:
        return None

    # Loading an extension enters it among the modules, in place of ours.
    ours = sys.modules.pop(spec.name)
    try:
        module = importlib.util.module_from_spec(spec)
        assert spec.loader
        spec.loader.exec_module(module)
    finally:
        sys.modules[spec.name] = ours
    return module


def _find_tool(name: str) -> Any:
    """The official tools keep a few functions in their extension, none of which runs a model."""
    is_tool = name.startswith(("quantize_", "pack_", "get_all_op"))
    if is_tool and (extension := _official_extension()):
        return getattr(extension, name)
    raise AttributeError(f"Ortolan's onnxruntime.capi has no {name!r}")


globals().update(PUBLIC_NAMES)
for _name in (_NATIVE, "_pybind_state", "onnxruntime_inference_collection"):
    _module = importlib.util.module_from_spec(ModuleSpec(f"{__name__}.{_name}", None))
    vars(_module).update(PUBLIC_NAMES, __file__=__file__, __getattr__=_find_tool)
    sys.modules[_module.__name__] = globals()[_name] = _module
