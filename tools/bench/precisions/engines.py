"""One model in every engine and precision, on one thread."""

import statistics
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from ...binding import import_ortolan
from ...models import cache
from ...models.cache import Array, Feeds
from ...models.catalog import Model
from .. import openvino_race
from ..workload import Workload

PRECISIONS = ("default", "fast", "fastest")
OFFICIAL, OPENVINO = "ONNX Runtime", "OpenVINO"
ROUNDS = 5


@dataclass(frozen=True)
class Engine:
    run: Callable[[Feeds], list[Array]]
    timer: openvino_race.Timer


def load_all(library: Path, model: Model, feeds: Feeds) -> dict[str, Engine]:
    """OpenVINO is compiled for the shapes of `feeds`, and is left out if it refuses the model."""
    folder = cache.fetch(model)
    ortolan = import_ortolan(library)
    sessions = {OFFICIAL: cache.official_session(folder / "model.onnx")}
    for precision in PRECISIONS:
        options = ortolan.SessionOptions()
        options.intra_op_num_threads = 1
        options.precision = precision
        sessions[precision] = ortolan.InferenceSession(folder / "model.onnx", options)

    engines = {
        name: Engine(partial(session.run, None), openvino_race.time_session(session, feeds))
        for name, session in sessions.items()
    }
    try:
        request = openvino_race.compile_request(
            Workload(model, folder, [], feeds), 1, openvino_race.default_precision()
        )
    except (RuntimeError, TypeError):
        return engines

    def run(given: Feeds) -> list[Array]:
        return list(request.infer(given).values())

    return engines | {OPENVINO: Engine(run, openvino_race.time_openvino(request))}


def race(engines: dict[str, Engine]) -> dict[str, float]:
    """Returns ONNX Runtime's time over each engine's, as the median of neighbouring bursts."""
    rounds = [
        {name: openvino_race.burst(engine.timer) for name, engine in engines.items()}
        for _ in range(ROUNDS)
    ]
    return {
        name: statistics.median(times[OFFICIAL] / times[name] for times in rounds)
        for name in engines
    }


def error_of(found: list[Array], expected: list[Array]) -> float:
    """The largest relative L2 error of any output of real numbers. Another shape counts as 1."""
    errors = [
        cache.relative_l2(ours, theirs) if ours.shape == theirs.shape else 1.0
        for ours, theirs in zip(found, expected, strict=True)
        if theirs.dtype.kind == "f"
    ]
    return float(np.max(errors))  # Unlike Python's, it passes a NaN on.
