"""Whether Ortolan matches the official ONNX Runtime on a model, judged through the CLI."""

import json
import os
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from . import cache, layers
from .cache import Array, Feeds, relative_l2
from .catalog import Model

MINIMUM_DETECTIONS = 20

# Floats that follow one rounding, which a few values may have gone through differently.
LAYER_TOLERANCE = 1e-3

# A recurrent layer rounds its state at every step, where no cut can go. It gets one step of a byte.
RECURRENT_TOLERANCE = 1 / 255

# How much farther from the float outputs than ONNX Runtime's those of a quantized model may be.
MOST_EXTRA_NOISE = 1.1


@dataclass(frozen=True)
class Verdict:
    """The largest relative L2 error of any output, and why the model fails if it does."""

    error: float | None = None
    problem: str = ""
    remark: str = ""


def default_cli() -> Path:
    """Returns the tool in the build folder that ORTOLAN_BUILD names, or else in build/host."""
    build = os.environ.get("ORTOLAN_BUILD") or Path(__file__).parents[2] / "build" / "host"
    return Path(build) / "bin" / "ortolan"


def compare_detections(actual: list[Array], expected: list[Array], tolerance: float) -> Verdict:
    """Compares two lists of boxes, labels, scores and so on, whose rows may be in any order."""
    boxes, labels, *_ = expected
    if len(boxes) < MINIMUM_DETECTIONS:
        return Verdict(problem=f"only {len(boxes)} detections are expected, which proves little")
    if [part.shape for part in actual] != [part.shape for part in expected]:
        return Verdict(problem=f"found {len(actual[0])} detections, expected {len(boxes)}")

    distances = np.abs(boxes[:, None] - actual[0][None]).sum(axis=2)
    distances[labels[:, None] != actual[1][None]] = np.inf
    order = distances.argmin(axis=1)
    if len(set(order)) != len(order) or np.any(actual[1][order] != labels):
        return Verdict(problem="the detections do not pair up with the expected ones")

    pairs = zip(actual, expected, strict=True)
    error = float(np.max([relative_l2(found[order], wanted) for found, wanted in pairs]))
    return Verdict(error, "" if error <= tolerance else f"the error is above {tolerance:g}")


def _run(command: list[str | Path]) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, capture_output=True, text=True, check=False)


def _failure(result: subprocess.CompletedProcess[str]) -> Verdict:
    return Verdict(problem=result.stderr.strip() or f"exit code {result.returncode}")


def _check_detector(model: Model, tool: list[str | Path]) -> Verdict:
    folder = cache.fetch(model)
    verdicts = []
    for data_set in cache.data_sets(folder):
        expected = cache.read_tensors(data_set, "output")
        with tempfile.TemporaryDirectory() as saved:
            result = _run([*tool, "run", folder / "model.onnx", data_set, "--output-dir", saved])
            if result.returncode != 0:
                return _failure(result)
            actual = [np.load(Path(saved) / f"{name}.npy") for name in expected]
        tolerance = model.weights.tolerance
        verdicts.append(compare_detections(actual, list(expected.values()), tolerance))
    return max(verdicts, key=lambda verdict: (bool(verdict.problem), verdict.error or 0))


def _outputs_of(tool: list[str | Path], path: Path, feeds: Feeds, names: list[str]) -> list[Array]:
    with tempfile.TemporaryDirectory() as folder:
        inputs = Path(folder) / "inputs.npz"
        np.savez(inputs, allow_pickle=False, **feeds)
        result = _run([*tool, "run", path, inputs, "--output-dir", folder])
        if result.returncode != 0:
            raise SystemExit(_failure(result).problem)
        return [np.load(Path(folder) / f"{name}.npy") for name in names]


def _layer_problem(folder: Path, tool: list[str | Path]) -> str:
    """Allows each layer one step of quantization, given the same inputs in both engines."""
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch) / "layers.onnx"
        feeds = cache.read_tensors(cache.data_sets(folder)[0], "input")
        feeds = layers.cut(folder / "model.onnx", feeds, path)
        session = cache.official_session(path)
        names = [output.name for output in session.get_outputs()]
        actual = _outputs_of(tool, path, feeds, names)
        tolerance = RECURRENT_TOLERANCE if layers.is_recurrent(path) else LAYER_TOLERANCE

    for name, found, wanted in zip(names, actual, session.run(None, feeds), strict=True):
        if wanted.dtype.kind == "f":
            if not relative_l2(found, wanted) <= tolerance:
                return f"{name} has a relative L2 error of {relative_l2(found, wanted):.1e}"
        elif (steps := np.abs(found.astype(np.int32) - wanted).max()) > 1:
            return f"{name} is {steps} steps off"
    return ""


def _check_quantized(model: Model, tool: list[str | Path]) -> Verdict:
    """The error is that of the first output against the float model's, over all data sets."""
    folder = cache.fetch(model)
    ours, official = [], []
    for data_set in cache.data_sets(folder):
        name, stored = next(iter(cache.read_tensors(data_set, "output").items()))
        feeds = cache.read_tensors(data_set, "input")
        ours += _outputs_of(tool, folder / "model.onnx", feeds, [name])
        official.append(stored)

    exact = np.concatenate([each[0] for each in cache.float_outputs(model, folder)], axis=None)
    error, allowed = (
        relative_l2(np.concatenate(each, axis=None), exact) for each in (ours, official)
    )
    problem = _layer_problem(folder, tool)
    if not problem and not error <= MOST_EXTRA_NOISE * allowed:
        problem = "it is farther from the float model than ONNX Runtime is"
    return Verdict(error, problem, f"from the float model (ONNX Runtime: {allowed:.1e})")


def check(model: Model, cli: Path, library: Path | None = None) -> Verdict:
    """Runs all of a model's data sets, and compares the outputs with the stored official ones."""
    tool: list[str | Path] = [cli, "--library", library] if library else [cli]
    if model.is_detector:
        return _check_detector(model, tool)
    if model.original:
        return _check_quantized(model, tool)

    result = _run([*tool, "test", "--json", cache.fetch(model)])
    if not result.stdout:
        return _failure(result)
    case = json.loads(result.stdout)["cases"][0]
    return Verdict(case.get("relative_l2"), case.get("problem", ""))


def check_all(models: list[Model], cli: Path, library: Path | None) -> bool:
    """Prints a line for each model, and returns whether all of them match."""
    if not cli.exists():
        raise SystemExit(f"{cli} does not exist: run ./build.sh, or pass --cli")

    failures = 0
    for model in models:
        verdict = check(model, cli, library)
        failures += bool(verdict.problem)
        status = "FAIL" if verdict.problem else "ok"
        error = "" if verdict.error is None else f"{verdict.error:.1e}"
        print(
            f"{status:5}{model.name:18}{error:9}{verdict.problem or verdict.remark}".rstrip(),
            flush=True,
        )

    print(f"{len(models) - failures} match, {failures} do not")
    return failures == 0
