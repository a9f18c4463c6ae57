"""Runs the tool as a user does, and builds the small models that its tests give it."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

ROOT = Path(__file__).parents[2]
BUILD = Path(os.environ.get("ORTOLAN_BUILD", ROOT / "build" / "host")).absolute()
TOOL = BUILD / "bin" / "ortolan"
LIBRARY = BUILD / "lib" / "libonnxruntime.so"
DEMO = ROOT / "demo" / "digits.onnx"
DEMO_PICTURE = ROOT / "demo" / "digit.png"

MISMATCH, USAGE, BAD_FILE, BAD_MODEL, RUN_FAILED, BAD_LIBRARY = range(1, 7)


def ortolan(*arguments, code=0):
    """Runs the tool, checks its exit code, and returns the finished process."""
    done = subprocess.run([TOOL, *map(str, arguments)], capture_output=True, encoding="utf-8")
    assert done.returncode == code, done.stdout + done.stderr
    return done


def report(*arguments, code=0):
    return json.loads(ortolan(*arguments, "--json", code=code).stdout)


def failure(code, *arguments):
    """Returns the message of a command that must fail with `code`."""
    return ortolan(*arguments, code=code).stderr


def values(*arguments):
    """Returns the first output of `ortolan run`."""
    return report("run", *arguments)["outputs"][0]["values"]


def tensor(name, shape, element=TensorProto.FLOAT):
    return helper.make_tensor_value_info(name, element, shape)


def save_model(nodes, inputs, outputs, constants=None, path="model.onnx", opset=21, metadata=None):
    initializers = [
        numpy_helper.from_array(array, name) for name, array in (constants or {}).items()
    ]
    graph = helper.make_graph(nodes, "graph", inputs, outputs, initializers)
    domains = {node.domain for node in nodes} - {""}
    opsets = [helper.make_opsetid("", opset), *(helper.make_opsetid(name, 1) for name in domains)]
    model = helper.make_model(graph, opset_imports=opsets, producer_name="tests")
    helper.set_model_props(model, metadata or {})
    onnx.save(model, path)
    return path


def echo(*inputs, **options):
    """Saves a model that hands back its inputs, and so shows how the tool has read them."""
    nodes = [helper.make_node("Identity", [value.name], [f"{value.name}_out"]) for value in inputs]
    outputs = [helper.make_value_info(f"{value.name}_out", value.type) for value in inputs]
    return save_model(nodes, inputs, outputs, **options)


def convolution_model():
    """Saves a chain in which the engine folds "normalize" into "convolve"."""
    random = np.random.default_rng(0)
    statistics = ("scale", "shift", "mean", "variance")
    constants = {name: random.uniform(0.5, 2, 8).astype(np.float32) for name in statistics}
    constants["weights"] = random.standard_normal((8, 4, 3, 3), np.float32)
    nodes = [
        helper.make_node("Abs", ["x"], ["size"], "measure"),
        helper.make_node("Conv", ["size", "weights"], ["sums"], "convolve"),
        helper.make_node("BatchNormalization", ["sums", *statistics], ["normal"], "normalize"),
        helper.make_node("Softmax", ["normal"], ["shares"], "share"),
        helper.make_node("Neg", ["shares"], ["y"], "negate"),
    ]
    inputs, outputs = [tensor("x", ["batch", 4, 7, 7])], [tensor("y", ["batch", 8, 5, 5])]
    return save_model(nodes, inputs, outputs, constants)


def save_data_set(folder, inputs, outputs, number=0):
    """Writes arrays, or ready messages, in the layout of ONNX's test data."""
    data_set = Path(folder) / f"test_data_set_{number}"
    data_set.mkdir(parents=True)
    for role, items in (("input", inputs), ("output", outputs)):
        for index, item in enumerate(items):
            message = numpy_helper.from_array(item) if isinstance(item, np.ndarray) else item
            (data_set / f"{role}_{index}.pb").write_bytes(message.SerializeToString())
    return data_set
