"""The model cache, in the layout of the standard ONNX test folders.

<cache>/models/<name>/model.onnx
                      data.json                    the tolerance, which `ortolan test` reads
                      test_data_set_N/input_M.pb   set 0 is the one that benchmarks time
                                      output_M.pb  from the official ONNX Runtime
"""

import importlib
import json
import os
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray
from onnx import numpy_helper

from .catalog import Model, select

Array = NDArray[Any]
Feeds = dict[str, Array]


def root() -> Path:
    """Returns the folder that holds everything that Ortolan's tools cache."""
    if chosen := os.environ.get("ORTOLAN_CACHE"):
        return Path(chosen)
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "ortolan"


def folder_of(name: str) -> Path:
    """Returns where a model lies once it is cached."""
    return root() / "models" / name


def data_sets(folder: Path) -> list[Path]:
    """Returns a cached model's sets of inputs and outputs, in order."""
    return sorted(folder.glob("test_data_set_*"))


def read_tensors(data_set: Path, kind: str) -> Feeds:
    """Returns the tensors of one kind, "input" or "output", in a data set, by name and in order."""
    count = len(list(data_set.glob(f"{kind}_*.pb")))
    tensors = [onnx.load_tensor(data_set / f"{kind}_{index}.pb") for index in range(count)]
    return {tensor.name: numpy_helper.to_array(tensor).copy() for tensor in tensors}


def official_session(path: Path) -> onnxruntime.InferenceSession:
    """Loads a model in the official ONNX Runtime, with its warnings silenced."""
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    options.intra_op_num_threads = 1
    options.add_session_config_entry("session.x64quantprecision", "1")  # No saturating sums.
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])


def fetch(model: Model, *, again: bool = False) -> Path:
    """Returns the model's folder, building it first if it is not cached."""
    folder = folder_of(model.name)
    if folder.exists() and not again:
        return folder

    print(f"exporting {model.name} ({model.weights.value} weights)", file=sys.stderr, flush=True)
    module, function = model.builder.split(".")
    build = getattr(importlib.import_module(f"{__package__}.{module}"), function)

    # Built aside and then renamed, so that an interrupted export leaves nothing half written.
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=root()) as scratch:
        draft = Path(scratch) / model.name
        draft.mkdir()
        _write_data_sets(draft, build(draft / "model.onnx"))
        tolerance = (
            _quantized_tolerance(model, draft) if model.original else model.weights.tolerance
        )
        (draft / "data.json").write_text(json.dumps({"relative_l2": tolerance}))

        shutil.rmtree(folder, ignore_errors=True)
        draft.rename(folder)
    return folder


def tolerance_of(folder: Path) -> float:
    """Returns the relative L2 error that a cached model's outputs are allowed."""
    return float(json.loads((folder / "data.json").read_text())["relative_l2"])


def relative_l2(actual: Array, expected: Array) -> float:
    difference = actual.astype(np.float64) - expected
    return float(np.linalg.norm(difference) / np.linalg.norm(expected.astype(np.float64)))


def float_outputs(model: Model, folder: Path) -> list[list[Array]]:
    """Returns what a quantized model's original makes of each of the folder's sets of inputs."""
    session = official_session(fetch(select([model.original])[0]) / "model.onnx")
    return [session.run(None, read_tensors(data_set, "input")) for data_set in data_sets(folder)]


def _quantized_tolerance(model: Model, folder: Path) -> float:
    """End to end, two engines may differ by as much as quantization moves the outputs."""
    return max(
        relative_l2(stored, exact)
        for data_set, outputs in zip(data_sets(folder), float_outputs(model, folder), strict=True)
        for stored, exact in zip(read_tensors(data_set, "output").values(), outputs, strict=True)
    )


def _write_data_sets(folder: Path, all_feeds: list[Feeds]) -> None:
    session = official_session(folder / "model.onnx")
    input_names = [value.name for value in session.get_inputs()]
    output_names = [value.name for value in session.get_outputs()]

    for number, feeds in enumerate(all_feeds):
        outputs = session.run(None, feeds)
        _require_information(outputs)

        data_set = folder / f"test_data_set_{number}"
        data_set.mkdir()
        for index, name in enumerate(input_names):
            (data_set / f"input_{index}.pb").write_bytes(_serialize(name, feeds[name]))
        for index, name in enumerate(output_names):
            (data_set / f"output_{index}.pb").write_bytes(_serialize(name, outputs[index]))


def _serialize(name: str, value: Array | list[dict[Any, float]]) -> bytes:
    if not isinstance(value, list):
        return bytes(numpy_helper.from_array(value, name).SerializeToString())

    # ZipMap's output: for each row, a map from the classes to their scores.
    sequence = onnx.SequenceProto(name=name, elem_type=onnx.SequenceProto.MAP)
    for row in value:
        scores = numpy_helper.from_list([np.array(score, np.float32) for score in row.values()])
        entry = sequence.map_values.add(values=scores)
        if all(isinstance(key, str) for key in row):
            entry.key_type = onnx.TensorProto.STRING
            entry.string_keys.extend(key.encode() for key in row)
        else:
            entry.key_type = onnx.TensorProto.INT64
            entry.keys.extend(row)
    return bytes(sequence.SerializeToString())


def _require_information(outputs: list[Any]) -> None:
    """Refuses outputs that any engine would match: constant, vanished or overflowed ones."""
    for output in outputs:
        is_real = isinstance(output, np.ndarray) and output.dtype.kind == "f"
        if is_real and output.size > 1:
            spread = np.std(output.astype(np.float64))
            if not 1e-6 < spread < 1e6:
                raise ValueError(f"an output of shape {output.shape} has a deviation of {spread}")
