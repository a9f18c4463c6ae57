"""Times Ortolan beside OpenVINO, which has no ONNX Runtime ABI, from one Python process."""

import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..binding import import_ortolan
from ..models import cache, check
from .workload import Conditions, Workload

BURST_SECONDS = 0.1
FEWEST_ROUNDS = 5

# Either engine's workers spin for a moment after a run.
SETTLING_SECONDS = 0.02

# Runs a model once, and returns how long that took.
Timer = Callable[[], float]


@dataclass(frozen=True)
class OpenVino:
    """Its time over Ortolan's in float32, and at its default precision if that is another.

    `note` says why there is no ratio.
    """

    ratio: float | None = None
    default_ratio: float | None = None
    note: str = ""


def import_openvino() -> Any:
    # With this module out of reach, OpenVINO falls back to a stub that reports nothing.
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    import openvino

    return openvino


def default_precision() -> str:
    """Returns the arithmetic that OpenVINO chooses on this CPU, such as "f32" or "bf16"."""
    core = import_openvino().Core()
    return str(core.get_property("CPU", "INFERENCE_PRECISION_HINT").get_type_name())


def compile_request(workload: Workload, threads: int, precision: str) -> Any:
    """Compiles for these exact shapes, in latency mode, and returns a request."""
    feeds = workload.feeds or {}
    core = import_openvino().Core()
    model = core.read_model(workload.folder / "model.onnx")
    model.reshape({name: list(value.shape) for name, value in feeds.items()})
    settings = {
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_PRECISION_HINT": precision,
        "INFERENCE_NUM_THREADS": threads,
        "ENABLE_HYPER_THREADING": True,
    }
    request = core.compile_model(model, "CPU", settings).create_infer_request()

    # The request keeps its inputs, so that later runs copy nothing.
    request.infer(feeds)
    return request


def _agrees(request: Any, workload: Workload) -> bool:
    outputs = list(request.infer().values())
    stored = cache.read_tensors(cache.data_sets(workload.folder)[0], "output")
    expected = list(stored.values())

    # A peer is timed unless it is plainly wrong, so it is held to less than Ortolan is.
    tolerance = 10 * cache.tolerance_of(workload.folder)
    if workload.model.is_detector:
        return not check.compare_detections(outputs, expected, tolerance).problem
    return all(
        found.shape == wanted.shape and cache.relative_l2(found, wanted) <= tolerance
        for found, wanted in zip(outputs, expected, strict=True)
    )


def time_openvino(request: Any) -> Timer:
    """By OpenVINO's own clock, which leaves Python's share out."""

    def run() -> float:
        request.infer(share_outputs=True)
        return float(request.latency) / 1000

    return run


def time_session(session: Any, feeds: cache.Feeds | None) -> Timer:
    """From Python, whose share of some 15 microseconds counts against the engine."""

    def run() -> float:
        start = time.perf_counter()
        session.run(None, feeds)
        return time.perf_counter() - start

    return run


def _time_ortolan(library: Path, workload: Workload, threads: int) -> Timer:
    ortolan = import_ortolan(library)
    options = ortolan.SessionOptions()
    options.intra_op_num_threads = threads
    session = ortolan.InferenceSession(workload.folder / "model.onnx", options)
    return time_session(session, workload.feeds)


def burst(timer: Timer) -> float:
    time.sleep(SETTLING_SECONDS)

    # Beside a run this long, refilling the caches is nothing, so it need not be made twice.
    warm_up = timer()
    if warm_up > BURST_SECONDS:
        return warm_up

    times: list[float] = []
    while sum(times) < BURST_SECONDS:
        times.append(timer())
    return statistics.median(times)


def race(library: Path, workload: Workload, conditions: Conditions) -> OpenVino:
    """Each ratio is the median of those of neighbouring bursts."""
    try:
        precisions = dict.fromkeys(["f32", default_precision()])
        requests = [compile_request(workload, conditions.threads, each) for each in precisions]
    except (RuntimeError, TypeError):
        return OpenVino(note="does not run")
    if conditions.batch == 1 and not _agrees(requests[0], workload):
        return OpenVino(note="wrong outputs")

    timers = [_time_ortolan(library, workload, conditions.threads), *map(time_openvino, requests)]
    rounds: list[list[float]] = []
    seconds = 0.0
    while len(rounds) < FEWEST_ROUNDS or seconds < conditions.seconds:
        ours, *theirs = map(burst, timers)
        rounds.append([each / ours for each in theirs])
        seconds += max(ours, BURST_SECONDS)

    ratio, *default = map(statistics.median, zip(*rounds, strict=True))
    return OpenVino(ratio, default[0] if default else None)
