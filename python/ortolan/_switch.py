"""Makes `import onnxruntime` find our stand-in: in one process and its children, or in all of an
environment's. Either way its folder comes early on the search path, and nothing else changes.
"""

import importlib
import os
import site
import sys
import sysconfig
from pathlib import Path

from ._native import STAND_IN

_SWITCH_NAME = "ortolan-switch.pth"


def serve_onnxruntime() -> None:
    """Makes `import onnxruntime` run on Ortolan, here and in the processes that this one starts."""
    imported = sys.modules.get("onnxruntime")
    if imported and not str(getattr(imported, "__file__", "")).startswith(STAND_IN):
        raise RuntimeError("call serve_onnxruntime before anything imports onnxruntime")

    paths = [path for path in os.environ.get("PYTHONPATH", "").split(os.pathsep) if path]
    os.environ["PYTHONPATH"] = os.pathsep.join(dict.fromkeys([STAND_IN, *paths]))

    # Programs expect their own folder first, and it keeps that place unless it would hide ours.
    hides = bool(sys.path) and Path(sys.path[0], "onnxruntime", "__init__.py").exists()
    sys.path.insert(0 if hides else 1, STAND_IN)
    importlib.import_module("onnxruntime")


def switch_file() -> Path:
    """Python runs it at its start. It lies in the user's own packages if Ortolan does."""
    own = site.getusersitepackages()
    is_users = site.ENABLE_USER_SITE and Path(STAND_IN).is_relative_to(own)
    return Path(own if is_users else sysconfig.get_path("purelib"), _SWITCH_NAME)


def switch_on() -> None:
    # Written aside, since an interpreter may start at any moment.
    draft = switch_file().with_suffix(".draft")
    draft.write_text(
        "# To undo this: python -m ortolan --switch off\n"
        f"import sys; sys.path.insert(0, {STAND_IN!a})\n"
    )
    draft.chmod(0o644)
    draft.replace(switch_file())


def switch_off() -> None:
    switch_file().unlink(missing_ok=True)


def is_switched_on() -> bool:
    return switch_file().exists() and ascii(STAND_IN) in switch_file().read_text()
