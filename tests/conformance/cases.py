"""Writes ONNX test folders, and runs them through `ortolan test`."""

import json
import os
import shlex
import subprocess
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import onnx
from onnx import numpy_helper

ROOT = Path(__file__).resolve().parents[2]
SUITE = Path(onnx.__file__).parent / "backend/test/data"
LEVELS = ("all", "none")

# An array, a list of arrays, or None for an empty optional.
Value = Any


@dataclass
class DataSet:
    inputs: Sequence[Value]
    outputs: Sequence[Value]


def build_folder() -> Path:
    return ROOT / os.environ.get("ORTOLAN_BUILD", "build/host")


def run_cases(folders: Iterable[Path], *flags: str) -> dict[str, str]:
    """Maps the name of each case under the folders to its problem, which is empty if it passed."""
    emulator = shlex.split(os.environ.get("ORTOLAN_EMULATOR", ""))
    command = [*emulator, build_folder() / "bin/ortolan", "test", "--json", "--timeout", "120"]
    result = subprocess.run([*command, *flags, *folders], capture_output=True, check=False)
    if result.returncode not in (0, 1) or b"Sanitizer" in result.stderr:
        raise RuntimeError(f"ortolan exited with {result.returncode}: {result.stderr.decode()}")

    report = json.loads(result.stdout.decode(errors="replace"))
    return {case["name"]: case.get("problem", "") for case in report["cases"]}


def failures(problems: dict[str, str]) -> dict[str, str]:
    return {name: problem for name, problem in problems.items() if problem}


def listing(problems: dict[str, str]) -> str:
    return "\n".join(f"{name}: {problem}" for name, problem in problems.items())


def write_case(
    folder: Path, model: onnx.ModelProto, data_sets: Sequence[DataSet], rtol: float, atol: float
) -> None:
    folder.mkdir(exist_ok=True)
    onnx.save(model, folder / "model.onnx")
    (folder / "data.json").write_text(json.dumps({"rtol": rtol, "atol": atol}))

    for number, data_set in enumerate(data_sets):
        files = folder / f"test_data_set_{number}"
        files.mkdir(exist_ok=True)
        _write_values(files, "input", model.graph.input, data_set.inputs)
        _write_values(files, "output", model.graph.output, data_set.outputs)


def _write_values(
    folder: Path, role: str, ports: Sequence[onnx.ValueInfoProto], values: Sequence[Value]
) -> None:
    for index, (port, value) in enumerate(zip(ports, values, strict=False)):
        if port.type.HasField("optional_type"):
            message = numpy_helper.from_optional(value, port.name)
        elif isinstance(value, list):
            message = numpy_helper.from_list(value, port.name, onnx.SequenceProto.TENSOR)
        else:
            message = numpy_helper.from_array(value, port.name)
        (folder / f"{role}_{index}.pb").write_bytes(message.SerializeToString())


def read_inputs(data_set: Path, ports: Sequence[onnx.ValueInfoProto]) -> list[Value]:
    values: list[Value] = []
    for index, port in enumerate(ports):
        data = (data_set / f"input_{index}.pb").read_bytes()
        if port.type.HasField("optional_type"):
            values.append(numpy_helper.to_optional(onnx.OptionalProto.FromString(data)))
        elif port.type.HasField("sequence_type"):
            values.append(numpy_helper.to_list(onnx.SequenceProto.FromString(data)))
        else:
            values.append(numpy_helper.to_array(onnx.TensorProto.FromString(data)))
    return values
