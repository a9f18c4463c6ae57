"""Seeded random graphs give the same results with rewrites on and off as ONNX Runtime does.

Where they do not, the reference evaluator decides. `--graphs` and `--first-seed` choose the seeds,
and a failure names a test folder that `ortolan compare` can narrow down to one node.
"""

import contextlib
import shutil
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
import pattern_recipes  # noqa: F401  (Importing it registers its recipes.)
from cases import LEVELS, DataSet, Value, failures, listing, run_cases, write_case
from climates import CLIMATES, ORDINARY, is_close
from graph_builder import Builder, Graph, Rejected, is_finite
from onnx.helper import get_node_attr_value
from operator_recipes import RECIPES, first_input
from oracles import Refused, Runner, official_runtime, reference_evaluator

BATCH = 500
INT32, INT64 = onnx.TensorProto.INT32, onnx.TensorProto.INT64

# ONNX Runtime dies, or gives what its buffer held, where these have nothing to read.
NEED_ELEMENTS = {
    *("AveragePool Conv ConvTranspose Einsum GlobalAveragePool GlobalMaxPool MaxPool".split()),
    *("ArgMax InstanceNormalization MatMulInteger DynamicQuantizeLinear".split()),
    *("Pad ReduceMean Resize".split()),
}


def is_undefined(node: onnx.NodeProto, inputs: Sequence[Value]) -> bool:
    x = inputs[0] if inputs else None
    match node.op_type:
        case "Cast" if x.dtype.kind == "f" and get_node_attr_value(node, "to") in (INT32, INT64):
            return not np.all(np.abs(x, dtype=np.float64) < 2**31)
        case "MaxPool" | "GlobalMaxPool" if np.isnan(x).any():
            return True
        case "Conv" | "ConvTranspose" if not is_finite(list(inputs[1:])):
            return True  # Padding may be multiplied or skipped.
        case "Resize" if min(x.shape[2:], default=3) < 3 and np.isinf(x).any():
            return get_node_attr_value(node, "mode") == b"cubic"  # Taps may be merged or not.
        case "DynamicQuantizeLinear" if not is_finite(x):
            return True
        case "Concat" | "ConcatFromSequence":
            # ONNX Runtime leaves unwritten room for an empty part that is long on the axis.
            axis = get_node_attr_value(node, "axis")
            parts = inputs if node.op_type == "Concat" else x
            return any(p.size == 0 and p.ndim > 0 and p.shape[axis % p.ndim] > 0 for p in parts)
    return node.op_type in NEED_ELEMENTS and any(value.size == 0 for value in inputs)


def where_defined(model: onnx.ModelProto) -> Runner:
    """ONNX Runtime on one node, for the inputs on which the standard allows one answer."""
    run = official_runtime(model)
    node = model.graph.node[0]

    def checked(inputs: Sequence[Value]) -> list[Value]:
        if is_undefined(node, inputs):
            raise Refused

        outputs = run(inputs)
        divides_halves = node.op_type == "QuantizeLinear" and inputs[0].dtype == np.float16
        if divides_halves or not is_finite(list(inputs)):
            for first, second in zip(outputs, reference_evaluator(model)(inputs), strict=True):
                if not isinstance(first, np.ndarray) or not is_close(ORDINARY, first, second, 30):
                    raise Refused
        return outputs

    return checked


def random_graph(seed: int, used: Counter[str]) -> Graph:
    g = Builder(seed, where_defined)
    used[g.climate.name] += 1
    for _ in range(g.one_of(1, 1, 2)):
        first_input(g, g.one_of(0, 1, 2, 2, 3, 3, 3, 4, 4, 4, 4, 5))

    wanted = g.between(1, 4 if g.is_large else 8)
    while wanted > 0:
        recipe = g.random.choice(RECIPES)
        with contextlib.suppress(Rejected):
            recipe(g)
            used[recipe.__name__] += 1
            wanted -= 1
    return g.finish()


def run_both_ways(folders: list[Path]) -> dict[str, str]:
    failed: dict[str, str] = {}
    for level, threads in zip(LEVELS, ("2", "1"), strict=True):
        problems = failures(run_cases(folders, "--optimization", level, "--threads", threads))
        for name, problem in problems.items():
            failed[name] = f"{failed.get(name, '')} [{level}] {problem}"
    return failed


def agrees_with_reference(graph: Graph, folder: Path) -> bool:
    try:
        run = reference_evaluator(graph.model)
        expected = [DataSet(each.inputs, run(each.inputs)) for each in graph.data_sets]
    except Refused:
        return False
    write_case(folder, graph.model, expected, graph.rtol, graph.atol)
    return not run_both_ways([folder])


def test_random_graphs_agree_with_the_oracles(request, tmp_path):
    first = request.config.getoption("first_seed")
    seeds = range(first, first + request.config.getoption("graphs"))
    used: Counter[str] = Counter()
    failed = {}

    for start in range(0, len(seeds), BATCH):
        graphs = {f"seed_{seed}": random_graph(seed, used) for seed in seeds[start : start + BATCH]}
        for name, graph in graphs.items():
            write_case(tmp_path / name, graph.model, graph.data_sets, graph.rtol, graph.atol)

        problems = run_both_ways([tmp_path / name for name in graphs])
        for name, graph in graphs.items():
            if name in problems and not agrees_with_reference(
                graph, tmp_path / f"{name}_reference"
            ):
                failed[str(tmp_path / name)] = problems[name]
            else:
                shutil.rmtree(tmp_path / name)

    assert not failed, listing(failed)
    if len(seeds) >= 300:
        names = {recipe.__name__ for recipe in RECIPES} | {each.name for each in CLIMATES}
        assert set(used) == names, "a recipe never fits"
