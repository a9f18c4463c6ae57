"""Ortolan under the name of onnxruntime. Where the official package is installed too, its tools are
this one's submodules, and so run on Ortolan's sessions.
"""

import importlib.util
import os
import sys
from importlib.machinery import PathFinder

_STAND_IN = os.path.dirname(__path__[0])

# A process that inherits the stand-in may have another search path, as under another Python.
if importlib.util.find_spec("ortolan") is None:
    _spec = PathFinder.find_spec("ortolan", [os.path.dirname(os.path.dirname(_STAND_IN))])
    assert _spec and _spec.loader
    sys.modules["ortolan"] = importlib.util.module_from_spec(_spec)
    _spec.loader.exec_module(sys.modules["ortolan"])

_official = PathFinder.find_spec(
    "onnxruntime", [path for path in sys.path if not str(path).endswith(os.sep + "stand_in")]
)
if _official and _official.origin:
    __path__.extend(_official.submodule_search_locations or ())

globals().update(importlib.import_module(".capi", __name__).PUBLIC_NAMES)
