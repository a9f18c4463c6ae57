"""Models and tensors beyond 32-bit sizes. These take about 7 GB of memory."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

ROOT = Path(__file__).parents[2]
TOOL = Path(os.environ.get("ORTOLAN_BUILD", ROOT / "build" / "host")) / "bin" / "ortolan"

WIDTH = 4096
LAYERS = 48
LAYER_BYTES = 4 * WIDTH * WIDTH


def run(*arguments):
    """Returns the outputs' summaries, and the peak resident bytes of the process."""
    command = [TOOL, "run", "--json", *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        text = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return json.loads(text)["outputs"], usage.ru_maxrss * 1024


def write_rotation(path, offset, name):
    """Writes a matrix that moves each element one place on, as a file with holes."""
    with open(path, "ab") as file:
        file.truncate(offset + LAYER_BYTES)
    matrix = np.memmap(path, np.float32, "r+", offset, (WIDTH, WIDTH))
    matrix[np.arange(WIDTH), (np.arange(WIDTH) + 1) % WIDTH] = 1
    del matrix

    tensor = TensorProto(name=name, data_type=TensorProto.FLOAT, dims=[WIDTH, WIDTH])
    tensor.data_location = TensorProto.EXTERNAL
    tensor.external_data.add(key="location", value=path.name)
    tensor.external_data.add(key="offset", value=str(offset))
    return tensor


@pytest.mark.parametrize("layers_per_file", [LAYERS, 1])
def test_a_3_gb_model_loads_within_1_15_times_its_weights(tmp_path, layers_per_file):
    nodes, weights = [], []
    for layer in range(LAYERS):
        file, place = divmod(layer, layers_per_file)
        weights.append(write_rotation(tmp_path / f"{file}.bin", place * LAYER_BYTES, f"w{layer}"))
        nodes.append(helper.make_node("MatMul", [f"x{layer}", f"w{layer}"], [f"x{layer + 1}"]))
    ends = [helper.make_tensor_value_info(f"x{n}", TensorProto.FLOAT, [WIDTH]) for n in (0, LAYERS)]
    graph = helper.make_graph(nodes, "rotations", ends[:1], ends[1:], weights)
    (tmp_path / "model.onnx").write_bytes(helper.make_model(graph).SerializeToString())

    row = np.arange(WIDTH, dtype=np.float32)
    np.save(tmp_path / "row.npy", row)
    _, peak = run(tmp_path / "model.onnx", tmp_path / "row.npy", "--output-dir", tmp_path)

    np.testing.assert_array_equal(np.load(tmp_path / f"x{LAYERS}.npy"), np.roll(row, LAYERS))
    assert peak < 1.15 * LAYERS * LAYER_BYTES


def test_a_tensor_may_have_more_than_2_to_the_31_elements(tmp_path):
    model = onnx.parser.parse_model("""
        <ir_version: 10, opset_import: ["" : 21]>
        g (uint8[3] tail) => (uint8[3] end, uint8 most)
        <int64[1] count = {2147483648}, int64[1] far = {9999999999}, uint8 one = {1}> {
            ones = Expand(one, count)
            joined = Concat<axis = 0>(ones, tail)
            raised = Add(joined, one)
            end = Slice(raised, count, far)
            most = ReduceMax<keepdims = 0>(raised)
        }""")
    onnx.save(model, tmp_path / "model.onnx")

    outputs, _ = run(tmp_path / "model.onnx", "[5, 9, 7]")
    assert [output["values"] for output in outputs] == [[6, 10, 8], 10]
