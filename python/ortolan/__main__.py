"""Runs programs that were written for onnxruntime on Ortolan.

usage: python -m ortolan SCRIPT [ARGUMENT...]       one program, and those that it starts
       python -m ortolan -m MODULE [ARGUMENT...]
       python -m ortolan --switch on|off|status     every program of this environment
"""

import os
import runpy
import sys

from . import _switch, get_build_info


def switch(arguments: list[str]) -> None:
    if arguments not in (["on"], ["off"], ["status"]):
        sys.exit(__doc__)
    try:
        if arguments == ["on"]:
            _switch.switch_on()
        elif arguments == ["off"]:
            _switch.switch_off()
    except OSError as error:
        sys.exit(f"cannot change {_switch.switch_file()}: {error.strerror}")

    if _switch.is_switched_on():
        print(f"on: in {sys.prefix}, `import onnxruntime` gives {get_build_info()}")
    else:
        print(f"off: in {sys.prefix}, `import onnxruntime` gives whatever pip installed")


def run(arguments: list[str]) -> None:
    is_module = arguments[:1] == ["-m"]
    sys.argv = arguments[1:] if is_module else arguments
    if not sys.argv or sys.argv[0].startswith("-"):
        sys.exit(__doc__)

    if not is_module:
        sys.path[0] = os.path.dirname(os.path.abspath(sys.argv[0]))
    _switch.serve_onnxruntime()
    if is_module:
        runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
    else:
        runpy.run_path(sys.argv[0], run_name="__main__")


if sys.argv[1:2] == ["--switch"]:
    switch(sys.argv[2:])
else:
    run(sys.argv[1:])
