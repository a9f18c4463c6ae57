"""On each rewrite's pattern, and on its near misses, optimizing changes nothing but rounding.

`--misses` and `--first-seed` choose the seeds. A failure names a test folder that holds the results
without optimizations.
"""

import re
import subprocess
import zlib
from pathlib import Path

import numpy as np
import onnx
import pytest
from cases import ROOT, build_folder, listing, write_case
from climates import Climate, is_close
from graph_builder import Graph
from near_misses import near_miss, unoptimized
from oracles import Refused, engine

ORDERS = ["onnxruntime/optimize/standard_order.inc", "providers/cpu/rewrites/order.inc"]
REWRITES = [
    name
    for order in ORDERS
    for name in re.findall(r'^ORTOLAN_REWRITE\("(.*)"', (ROOT / order).read_text(), re.MULTILINE)
]


def problem_of(graph: Graph, climate: Climate) -> str:
    try:
        run = engine(graph.model, optimizes=True)
        results = [run(data_set.inputs) for data_set in graph.data_sets]
    except Refused as error:
        return f"it fails only when optimized: {error}"

    for number, (data_set, actual) in enumerate(zip(graph.data_sets, results, strict=True)):
        for port, got, wanted in zip(
            graph.model.graph.output, actual, data_set.outputs, strict=True
        ):
            if isinstance(wanted, np.ndarray) and not is_close(climate, got, wanted):
                return f"{port.name} differs in data set {number} ({climate.name})"

    for inputs in graph.refused:
        if succeeds(run, inputs) and not succeeds(unoptimized(graph.model), inputs):
            return f"inputs of shapes {[each.shape for each in inputs]} fail only when unoptimized"
    return ""


def succeeds(run, inputs) -> bool:
    try:
        run(inputs)
    except Refused:
        return False
    return True


def takes_effect(rewrite: str, model: onnx.ModelProto, file: Path) -> bool:
    onnx.save(model, file)
    command = [build_folder() / "bin/ortolan", "inspect", "--plan", file, "--config"]
    plans = [
        subprocess.run([*command, f"ortolan.disabled_rewrites={off}"], capture_output=True).stdout
        for off in ("", rewrite)
    ]
    return plans[0] != plans[1]


@pytest.mark.parametrize("rewrite", REWRITES)
def test_a_rewrite_changes_no_answer(rewrite, request, tmp_path):
    first = request.config.getoption("first_seed") + zlib.crc32(rewrite.encode())
    effects = set()
    failed = {}

    for seed in range(first, first + request.config.getoption("misses")):
        if not (built := near_miss(rewrite, seed)):
            continue
        g, graph = built
        if len(effects) < 2:
            effects.add(takes_effect(rewrite, graph.model, tmp_path / "model.onnx"))
        if problem := problem_of(graph, g.climate):
            folder = tmp_path / f"seed_{seed}"
            write_case(folder, graph.model, graph.data_sets, graph.rtol, graph.atol)
            failed[str(folder)] = problem

    assert not failed, listing(failed)
    assert effects == {False, True}, "the recipes must both meet and miss the rewrite's pattern"
