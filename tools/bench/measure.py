"""The measurements. Engines always take turns in short bursts, since a machine's speed drifts."""

import json
import shutil
import statistics
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import onnxruntime

from ..models import check
from . import openvino_race
from .openvino_race import OpenVino
from .workload import Conditions, Workload

COLD_STARTS = 3
ROUNDS = 3


@dataclass(frozen=True)
class Engine:
    name: str
    seconds: float
    cold_seconds: float
    peak_bytes: float


@dataclass(frozen=True)
class Result:
    """Each ratio is a peer's time over Ortolan's. `problem` is set if the outputs do not match.

    `own_ratio` is that of a second copy of Ortolan, and would be 1 if the method had no noise.
    """

    title: str
    is_network: bool
    ours: Engine
    official: Engine
    ratio: float
    own_ratio: float
    problem: str
    openvino: OpenVino
    xnnpack_ratio: float | None

    @property
    def better_peer_ratio(self) -> float:
        """Of the two peers that compute in float32."""
        return min(self.ratio, self.openvino.ratio or self.ratio)


def own_library(cli: Path) -> Path:
    return cli.resolve().parents[1] / "lib" / "libonnxruntime.so"


def describe_machine(cli: Path) -> str:
    machine = json.loads(subprocess.check_output([cli, "info", "--json"]))
    return f"{machine['cpu']} with {machine['kernels']} kernels"


def official_library() -> Path:
    """Returns the C library inside the onnxruntime Python package."""
    return next((Path(onnxruntime.__file__).parent / "capi").glob("libonnxruntime.so*"))


def bench(cli: Path, model: Sequence[object], threads: int, *options: object) -> Any:
    """Returns the report of `ortolan bench`. `model` is a folder, and then any choice of inputs."""
    command = [cli, "bench", "--json", *model, "--threads", threads]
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


def _race_itself(cli: Path, workload: Workload, conditions: Conditions) -> float:
    with tempfile.TemporaryDirectory() as scratch:
        copy = shutil.copy(own_library(cli), scratch)
        options = ["--vs", copy, "--seconds", conditions.seconds, "--cold-starts", 0]
        return float(bench(cli, workload.selection, conditions.threads, *options)["ratio"])


def _race_xnnpack(cli: Path, workload: Workload, conditions: Conditions) -> float | None:
    """Returns Ortolan's time with the XNNPACK provider over its time without, if it takes nodes."""
    listing = [cli, "inspect", "--json", "--partitions", "--provider", "xnnpack", workload.folder]
    if not json.loads(subprocess.check_output(list(map(str, listing))))["groups"]:
        return None

    def seconds(*options: object) -> float:
        burst = ["--seconds", conditions.seconds / ROUNDS, "--cold-starts", 0]
        report = bench(cli, workload.selection, conditions.threads, *burst, *options)
        return _typical_seconds(report["engines"][0], workload)

    return statistics.median(seconds("--provider", "xnnpack") / seconds() for _ in range(ROUNDS))


def measure(
    cli: Path, workload: Workload, conditions: Conditions, *, openvino: bool, xnnpack: bool
) -> Result:
    """Raises RuntimeError if Ortolan or ONNX Runtime cannot run the model."""
    options = ["--vs", official_library(), "--seconds", conditions.seconds]
    report = bench(
        cli, workload.selection, conditions.threads, *options, "--cold-starts", COLD_STARTS
    )
    ours, official = (_read_engine(engine, workload) for engine in report["engines"])

    # Detections that differ only in their order do match. With full-range weights and default
    # options ONNX Runtime's sums may saturate, so the check asks it for exact ones.
    problem = report.get("problem", "")
    if problem and (workload.model.is_detector or workload.model.name.endswith("-full")):
        problem = check.check(workload.model, cli).problem

    races_openvino = openvino and workload.model.is_network and workload.feeds is not None
    peer = (
        openvino_race.race(own_library(cli), workload, conditions) if races_openvino else OpenVino()
    )
    xnnpack_ratio = _race_xnnpack(cli, workload, conditions) if xnnpack else None

    # A title's second part gives the usual length.
    title = workload.model.title.split(",")[0] if workload.feeds is None else workload.model.title
    own_ratio = _race_itself(cli, workload, conditions)
    return Result(
        title,
        workload.model.is_network,
        ours,
        official,
        report["ratio"],
        own_ratio,
        problem,
        peer,
        xnnpack_ratio,
    )
