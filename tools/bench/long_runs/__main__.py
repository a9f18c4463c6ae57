"""Prints the time or the memory of each case beside ONNX Runtime's, as a Markdown table."""

import argparse
import importlib
import multiprocessing
from pathlib import Path

from ...binding import import_ortolan
from .. import measure, table
from .cases import CASES


def figures(name: str, library: Path | None) -> str:
    """Without a library, of ONNX Runtime."""
    if library is None:
        return CASES[name][1](importlib.import_module("onnxruntime"))
    return CASES[name][1](import_ortolan(library))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tools.bench.long_runs", description=__doc__)
    parser.add_argument(
        "--case", action="append", choices=CASES, help="measure only this; may be repeated"
    )
    table.add_options(parser, "long-runs")
    arguments = parser.parse_args()

    rows = [["Work", "Ortolan", "ONNX Runtime"], ["---", "---:", "---:"]]
    for name in arguments.case or CASES:
        rows.append([CASES[name][0]])
        for library in (measure.own_library(arguments.cli), None):
            with multiprocessing.get_context("fork").Pool(1) as pool:
                rows[-1].append(pool.apply(figures, (name, library)))

    table.publish(
        arguments,
        rows,
        "Through each engine's Python package. Memory is the growth of the resident size.",
    )


if __name__ == "__main__":
    main()
