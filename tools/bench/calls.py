"""Times small calls through each Python package, where the binding takes most of the time."""

import argparse
import statistics
import time
from collections.abc import Iterator
from typing import Any

import numpy as np
import onnxruntime

from ..binding import import_ortolan
from . import measure, table
from .long_runs.cases import each, load, model, noise

ROUNDS = 15
BURST_SECONDS = 0.02


def cases(rows: int) -> Iterator[tuple[str, bytes, dict[str, Any]]]:
    layers = "(float[n,32] x) => (float[n,4] y) { h = MatMul(x, a) r = Relu(h) y = MatMul(r, b) }"
    yield "A tiny MLP", model(layers, a=noise(32, 64), b=noise(64, 4)), {"x": noise(rows, 32)}

    for key, labels in (("int64", "[0, 1, 2]"), ("string", '["wren", "lark", "tit"]')):
        maps = f"""(float[n,3] x) => (seq(map({key}, float)) y) {{
            y = ai.onnx.ml.ZipMap<classlabels_{key}s = {labels}>(x) }}"""
        yield f"ZipMap, {key} labels", model(maps), {"x": noise(rows, 3)}

    words = np.array([f"a bird with the number {row}" for row in range(rows)], object)
    text = "(string[n] x) => (string[n] y) { y = StringConcat(x, x) }"
    yield "Strings in and out", model(text), {"x": words}

    columns = f"""({each(50, "float[n,1] x#", ",")}) => (float[n,50] y) {{
        y = Concat<axis=1>({each(50, "x#", ",")}) }}"""
    yield "50 inputs", model(columns), {f"x{index}": noise(rows, 1) for index in range(50)}

    joining = "(seq(float[1,16]) x) => (float[n,16] y) { y = ConcatFromSequence<axis=0>(x) }"
    yield "A sequence in", model(joining), {"x": list(noise(rows, 1, 16))}
    splitting = "(float[n,16] x) => (seq(float[1,16]) y) { y = SplitToSequence(x) }"
    yield "A sequence out", model(splitting), {"x": noise(rows, 16)}

    keys = ",".join(f'"k{index}"' for index in range(rows))
    vector = f"""(map(string, float) x) => (float[1,{rows}] y) {{
        y = ai.onnx.ml.DictVectorizer<string_vocabulary = [{keys}]>(x) }}"""
    yield "A dict in", model(vector), {"x": {f"k{index}": 0.5 for index in range(rows)}}


def burst(session: Any, feeds: dict[str, Any]) -> float:
    start, calls = time.perf_counter(), 0
    while time.perf_counter() < start + BURST_SECONDS:
        for _ in range(10):
            session.run(None, feeds)
        calls += 10
    return (time.perf_counter() - start) / calls


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tools.bench.calls", description=__doc__)
    table.add_options(parser, "calls")
    arguments = parser.parse_args()
    engines = (import_ortolan(measure.own_library(arguments.cli)), onnxruntime)

    cells: dict[str, list[str]] = {}
    for rows in (1, 500):
        for title, source, feeds in cases(rows):
            sessions = [load(engine, source) for engine in engines]
            rounds = [[burst(session, feeds) for session in sessions] for _ in range(ROUNDS)]
            seconds = statistics.median(ours for ours, _ in rounds)
            ratio = statistics.median(official / ours for ours, official in rounds)
            cells.setdefault(title, []).append(f"{seconds * 1e6:.3g} µs (**{ratio:.2f}**)")

    lines = [["Call", "1 row", "500 rows"], ["---", "---:", "---:"]]
    lines += [[title, *figures] for title, figures in cells.items()]
    table.publish(arguments, lines, "In brackets, the official package's time over ours.")


if __name__ == "__main__":
    main()
