"""Checks that loading takes time and memory in proportion to a model's nodes and weights.

Each form of graph is loaded at one size and at ten times that, each time in a new process. Time is
that of the processor, so other programs disturb it little.
"""

import argparse
import multiprocessing
import os
import re
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from ..binding import import_ortolan

ROOT = Path(__file__).parents[2]

FEWEST_NODES = 10_000
FEWEST_MEGABYTES = 32
GROWTH = 10

# Linear growth gives 10, and somewhat more once the graph outgrows the caches. Quadratic gives 100.
HIGHEST_RATIO = 25


class Graph:
    """Nodes that start from the input "x", of 4 columns. Its outputs are those nothing reads."""

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []
        self.functions: list[onnx.FunctionProto] = []

    def add(self, op: str, *inputs: str, **attributes: Any) -> str:
        output = f"v{len(self.nodes)}"
        self.nodes.append(helper.make_node(op, inputs, [output], **attributes))
        return output

    def constant(self, *shape: int) -> str:
        """One that equals no other."""
        number = len(self.constants)
        array = np.full(shape, 2 + number, np.float32)
        self.constants.append(numpy_helper.from_array(array, f"c{number}"))
        return f"c{number}"

    def save(self, path: Path) -> None:
        read = {name for node in self.nodes for name in node.input}
        results = [node.output[0] for node in self.nodes if node.output[0] not in read]
        graph = helper.make_graph(
            self.nodes,
            "scaling",
            [helper.make_tensor_value_info("x", TensorProto.FLOAT, ["rows", 4])],
            [onnx.ValueInfoProto(name=name) for name in results],
            self.constants,
        )
        opsets = [helper.make_opsetid("", 21), helper.make_opsetid("local", 1)]
        onnx.save(helper.make_model(graph, opset_imports=opsets, functions=self.functions), path)


def chain(g: Graph, nodes: int) -> None:
    value = "x"
    while len(g.nodes) < nodes:
        value = g.add("Softmax", value)


def fan_out(g: Graph, nodes: int) -> None:
    """Every branch reads the same two values, is rewritten, and ends in an output."""
    shared = g.constant(1)
    while len(g.nodes) < nodes:
        g.add("Mul", g.add("Add", "x", g.constant(4)), shared)


def fan_in(g: Graph, nodes: int) -> None:
    products = [g.add("MatMul", "x", g.constant(4, 1)) for _ in range(nodes - 1)]
    g.add("Concat", *products, axis=1)


def initializers(g: Graph, nodes: int) -> None:
    value = "x"
    while len(g.nodes) < nodes:
        value = g.add("Add", value, g.constant(4))


def fusable_layers(g: Graph, nodes: int) -> None:
    """Attention, a linear layer with Swish and a residual, and a normalization."""
    value, scale = "x", g.constant(4)
    while len(g.nodes) < nodes:
        scores = g.add("MatMul", value, g.add("Transpose", value))
        attended = g.add("MatMul", g.add("Softmax", scores), value)
        linear = g.add("Add", g.add("MatMul", attended, g.constant(4, 4)), g.constant(4))
        swish = g.add("Mul", linear, g.add("Sigmoid", linear))
        value = g.add("LayerNormalization", g.add("Add", swish, value), scale)


def dense_blocks(g: Graph, nodes: int) -> None:
    """As in DenseNet, each Concat begins with the pieces of the one before."""
    g.constants.append(numpy_helper.from_array(np.array([2, 3]), "axes"))
    value = g.add("Unsqueeze", "x", "axes")
    while len(g.nodes) < nodes:
        pieces = [value]
        for count in (1, 2, 3):
            value = g.add("Conv", value, g.constant(4, 4 * count, 1, 1))
            pieces.append(value)
            value = g.add("Concat", *pieces, axis=1)
        value = g.add("Conv", value, g.constant(4, 16, 1, 1))


def function_calls(g: Graph, nodes: int) -> None:
    body = [helper.make_node("Softmax", ["a"], ["b"])]
    g.functions.append(helper.make_function("local", "Layer", ["a"], ["b"], body, []))
    value = "x"
    while len(g.nodes) < nodes:
        value = g.add("Layer", value, domain="local")


def branches(g: Graph, nodes: int) -> None:
    condition = g.add("Cast", g.add("ReduceMax", "x"), to=TensorProto.BOOL)
    value = "x"
    for _ in range(nodes // 3):
        inner = [helper.make_node("Softmax", [value], ["r"])]
        body = helper.make_graph(inner, "branch", [], [onnx.ValueInfoProto(name="r")])
        value = g.add("Neg", g.add("If", condition, then_branch=body, else_branch=body))


def weights(g: Graph, megabytes: int) -> None:
    """Sixteen layers, whatever their size."""
    width = megabytes * 2**20 // (16 * 1024 * 4)
    value = g.add("MatMul", "x", g.constant(4, 1024))
    for _ in range(8):
        value = g.add("Relu", g.add("MatMul", value, g.constant(1024, width)))
        value = g.add("Relu", g.add("MatMul", value, g.constant(width, 1024)))


FORMS: dict[str, Callable[[Graph, int], None]] = {
    form.__name__: form
    for form in (
        chain,
        fan_out,
        fan_in,
        initializers,
        fusable_layers,
        dense_blocks,
        function_calls,
        branches,
        weights,
    )
}


@dataclass(frozen=True, order=True)
class Cost:
    seconds: float
    megabytes: float


def resident_megabytes(field: str) -> float:
    (kilobytes,) = re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())
    return int(kilobytes) / 1024


def load(path: Path) -> Cost:
    ortolan = import_ortolan(Path(os.environ["ORTOLAN_LIBRARY"]))
    options = ortolan.SessionOptions()
    options.intra_op_num_threads = 1
    memory, start = resident_megabytes("VmRSS"), time.process_time()
    with ortolan.InferenceSession(path, options):
        return Cost(time.process_time() - start, resident_megabytes("VmHWM") - memory)


def cost_of(form: Callable[[Graph, int], None], size: int, repeats: int) -> Cost:
    """Of the quickest load."""
    graph = Graph()
    form(graph, size)
    context = multiprocessing.get_context("spawn")
    with tempfile.TemporaryDirectory() as folder, context.Pool(1, maxtasksperchild=1) as pool:
        path = Path(folder) / "model.onnx"
        graph.save(path)
        return min(pool.map(load, [path] * repeats, chunksize=1))


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tools.bench.scaling", description=__doc__)
    add = parser.add_argument
    add("--form", action="append", choices=FORMS, help="measure only this; may be repeated")
    add("--repeats", type=int, default=2, help="loads of each model (2)")
    add("--library", type=Path, default=ROOT / "build/host/lib/libonnxruntime.so")
    arguments = parser.parse_args()
    if not arguments.library.exists():
        parser.error(f"{arguments.library} does not exist: run ./build.sh, or pass --library")
    os.environ["ORTOLAN_LIBRARY"] = str(arguments.library.absolute())

    print("| Form | Seconds | Ratio | Peak MB | Ratio |\n|---|---:|---:|---:|---:|")
    too_steep = []
    for name in arguments.form or FORMS:
        size = FEWEST_MEGABYTES if name == "weights" else FEWEST_NODES
        small, large = (cost_of(FORMS[name], n, arguments.repeats) for n in (size, GROWTH * size))
        ratios = (large.seconds / small.seconds, large.megabytes / small.megabytes)
        print(
            f"| {name} | {small.seconds:.2f}, {large.seconds:.2f} | {ratios[0]:.1f} "
            f"| {small.megabytes:.0f}, {large.megabytes:.0f} | {ratios[1]:.1f} |",
            flush=True,
        )
        if max(ratios) > HIGHEST_RATIO:
            too_steep.append(name)

    if too_steep:
        print(f"growth is above {HIGHEST_RATIO} for {', '.join(too_steep)}", file=sys.stderr)
    return 1 if too_steep else 0


if __name__ == "__main__":
    sys.exit(main())
