"""Seeded random graphs give the same results with rewrites on and off as ONNX Runtime does.

Where they do not, the reference evaluator decides. `--graphs` and `--first-seed` choose the seeds,
and a failure names a test folder that `ortolan compare` can narrow down to one node.
"""

import contextlib
import shutil
from collections import Counter
from pathlib import Path

import onnx
import pattern_recipes  # noqa: F401  (Importing it registers its recipes.)
from cases import LEVELS, DataSet, failures, listing, run_cases, write_case
from graph_builder import ATOL, RTOL, Builder, Rejected
from operator_recipes import RECIPES, size
from oracles import Refused, reference_evaluator

BATCH = 500


def random_graph(seed: int, used: Counter[str]) -> tuple[onnx.ModelProto, list[DataSet]]:
    g = Builder(seed)
    for _ in range(g.one_of(1, 1, 2)):
        rank = g.one_of(0, 1, 2, 2, 3, 3, 3, 4, 4, 4, 4, 5)
        shape = [g.one_of(1, 1, 2, 3), size(g), size(g), size(g), 3][:rank]
        g.input([0 if g.chance(0.01) else n for n in shape])

    wanted = g.between(1, 8)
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


def agrees_with_reference(model: onnx.ModelProto, data_sets: list[DataSet], folder: Path) -> bool:
    try:
        run = reference_evaluator(model)
        expected = [DataSet(data_set.inputs, run(data_set.inputs)) for data_set in data_sets]
    except Refused:
        return False
    write_case(folder, model, expected, RTOL, ATOL)
    return not run_both_ways([folder])


def test_random_graphs_agree_with_the_oracles(request, tmp_path):
    first = request.config.getoption("first_seed")
    seeds = range(first, first + request.config.getoption("graphs"))
    used: Counter[str] = Counter()
    failed = {}

    for start in range(0, len(seeds), BATCH):
        graphs = {f"seed_{seed}": random_graph(seed, used) for seed in seeds[start : start + BATCH]}
        for name, (model, data_sets) in graphs.items():
            write_case(tmp_path / name, model, data_sets, RTOL, ATOL)

        problems = run_both_ways([tmp_path / name for name in graphs])
        for name, graph in graphs.items():
            if name in problems and not agrees_with_reference(
                *graph, tmp_path / f"{name}_reference"
            ):
                failed[str(tmp_path / name)] = problems[name]
            else:
                shutil.rmtree(tmp_path / name)

    assert not failed, listing(failed)
    if len(seeds) >= 300:
        assert set(used) == {recipe.__name__ for recipe in RECIPES}, "a recipe never fits"
