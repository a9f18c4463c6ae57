"""Runs a program that was written for onnxruntime on Ortolan.

usage: python -m ortolan SCRIPT [ARGUMENT...]
       python -m ortolan -m MODULE [ARGUMENT...]
"""

import os
import runpy
import sys

from . import serve_onnxruntime


def main(arguments: list[str]) -> None:
    is_module = arguments[:1] == ["-m"]
    sys.argv = arguments[1:] if is_module else arguments
    if not sys.argv or sys.argv[0].startswith("-"):
        sys.exit(__doc__)

    serve_onnxruntime()
    if is_module:
        runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
    else:
        sys.path[0] = os.path.dirname(os.path.abspath(sys.argv[0]))
        runpy.run_path(sys.argv[0], run_name="__main__")


main(sys.argv[1:])
