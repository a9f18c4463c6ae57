"""The measurements. Engines always take turns in short bursts, since a machine's speed drifts."""

import json
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import onnxruntime

from ..models import cache, check
from ..models.cache import Feeds
from .workload import Conditions, Workload

COLD_STARTS = 3
ROUNDS = 3

# OpenVINO's workers spin for a moment after a run.
SETTLING_SECONDS = 0.02


@dataclass(frozen=True)
class Engine:
    name: str
    seconds: float
    cold_seconds: float
    peak_bytes: float


@dataclass(frozen=True)
class Result:
    """Each ratio is a peer's time over Ortolan's. `problem` is set if the outputs do not match."""

    title: str
    ours: Engine
    official: Engine
    ratio: float
    problem: str
    openvino_ratio: float | None
    openvino_note: str
    xnnpack_ratio: float | None


def official_library() -> Path:
    """Returns the C library inside the onnxruntime Python package."""
    return next((Path(onnxruntime.__file__).parent / "capi").glob("libonnxruntime.so*"))


def import_openvino() -> Any:
    # With this module out of reach, OpenVINO falls back to a stub that reports nothing.
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    import openvino

    return openvino


def _bench(cli: Path, workload: Workload, threads: int, *options: object) -> Any:
    command = [cli, "bench", "--json", workload.folder, *workload.arguments, "--threads", threads]
    done = subprocess.run([*map(str, command), *map(str, options)], capture_output=True, text=True)

    # Exit code 1 means that the outputs differ, which the report says too.
    if done.returncode not in (0, 1):
        raise RuntimeError(done.stderr.strip() or f"exit code {done.returncode}")
    return json.loads(done.stdout)["results"][0]


def _typical_seconds(engine: Any, workload: Workload) -> float:
    return float(engine["mean" if workload.feeds is None else "median"])


def _read_engine(engine: Any, workload: Workload) -> Engine:
    cold = engine["cold_start"]
    seconds = _typical_seconds(engine, workload)
    return Engine(engine["name"], seconds, cold["seconds"], cold["peak_memory_bytes"])


def _load_in_openvino(path: Path, feeds: Feeds, threads: int) -> Any:
    """Compiles for these exact shapes, in float32 and latency mode, and returns a request."""
    core = import_openvino().Core()
    model = core.read_model(path)
    model.reshape({name: list(value.shape) for name, value in feeds.items()})
    settings = {
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_PRECISION_HINT": "f32",
        "INFERENCE_NUM_THREADS": threads,
        "ENABLE_HYPER_THREADING": True,
    }
    request = core.compile_model(model, "CPU", settings).create_infer_request()

    # The request keeps its inputs, so that later runs copy nothing.
    request.infer(feeds)
    return request


def _openvino_agrees(request: Any, workload: Workload) -> bool:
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


def _burst(request: Any, seconds: float) -> float:
    """Returns the median of the times that OpenVINO reports, which leave Python's share out."""
    request.infer(share_outputs=True)
    times: list[float] = []
    deadline = time.perf_counter() + seconds
    while time.perf_counter() < deadline or not times:
        request.infer(share_outputs=True)
        times.append(request.latency / 1000)
    time.sleep(SETTLING_SECONDS)
    return statistics.median(times)


def _race_openvino(
    cli: Path, workload: Workload, conditions: Conditions
) -> tuple[float | None, str]:
    """Returns OpenVINO's time over Ortolan's, or else the reason why there is none."""
    if workload.feeds is None:
        return None, ""
    try:
        path = workload.folder / "model.onnx"
        request = _load_in_openvino(path, workload.feeds, conditions.threads)
    except (RuntimeError, TypeError):
        return None, "does not run"
    if conditions.batch == 1 and not _openvino_agrees(request, workload):
        return None, "wrong outputs"

    ratios = []
    seconds = conditions.seconds / ROUNDS
    for _ in range(ROUNDS):
        ours = _bench(cli, workload, conditions.threads, "--seconds", seconds, "--cold-starts", 0)
        ratios.append(_burst(request, seconds) / _typical_seconds(ours["engines"][0], workload))
    return statistics.median(ratios), ""


def _race_xnnpack(cli: Path, workload: Workload, conditions: Conditions) -> float:
    """Returns Ortolan's time with the XNNPACK provider over its time without."""

    def seconds(*options: object) -> float:
        burst = ["--seconds", conditions.seconds / ROUNDS, "--cold-starts", 0]
        report = _bench(cli, workload, conditions.threads, *burst, *options)
        return _typical_seconds(report["engines"][0], workload)

    return statistics.median(seconds("--provider", "xnnpack") / seconds() for _ in range(ROUNDS))


def measure(
    cli: Path, workload: Workload, conditions: Conditions, *, openvino: bool, xnnpack: bool
) -> Result:
    """Raises RuntimeError if Ortolan or ONNX Runtime cannot run the model."""
    options = ["--vs", official_library(), "--seconds", conditions.seconds]
    report = _bench(cli, workload, conditions.threads, *options, "--cold-starts", COLD_STARTS)
    ours, official = (_read_engine(engine, workload) for engine in report["engines"])

    # Detections that differ only in their order do match. With full-range weights and default
    # options ONNX Runtime's sums may saturate, so the check asks it for exact ones.
    problem = report.get("problem", "")
    if problem and (workload.model.is_detector or workload.model.name.endswith("-full")):
        problem = check.check(workload.model, cli).problem

    ratio, note = _race_openvino(cli, workload, conditions) if openvino else (None, "")
    xnnpack_ratio = _race_xnnpack(cli, workload, conditions) if xnnpack else None

    # A title's second part gives the usual length.
    title = workload.model.title.split(",")[0] if workload.feeds is None else workload.model.title
    return Result(title, ours, official, report["ratio"], problem, ratio, note, xnnpack_ratio)
