"""Opens the library, which the extension then calls for the rest of the process."""

import os

from . import _engine as engine

# The folder that holds a package `onnxruntime` of our own.
STAND_IN = os.path.join(os.path.dirname(os.path.abspath(__file__)), "stand_in")

_OWN_LIBRARY = os.path.join(STAND_IN, "onnxruntime", "capi", "libonnxruntime.so")

compatible_version = engine.open(os.fsencode(os.environ.get("ORTOLAN_LIBRARY") or _OWN_LIBRARY))

__all__ = ["STAND_IN", "compatible_version", "engine"]
