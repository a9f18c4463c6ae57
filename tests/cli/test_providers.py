"""Plug-in providers, as the tool offers them."""

import numpy as np
import pytest
from cli_support import USAGE, convolution_model, failure, ortolan, report, save_model, tensor
from onnx import helper

XNNPACK = ("--provider", "xnnpack")


def test_partitions_show_each_group_and_why_the_rest_was_declined():
    model = convolution_model()
    partitions = report("inspect", model, *XNNPACK, "--partitions")

    (group,) = partitions["groups"]
    assert group["provider"] == "XnnpackExecutionProvider"
    assert [node["op"] for node in group["nodes"]] == ["Conv"]
    assert {node["node"]: node["reason"] for node in partitions["declined"]} == dict.fromkeys(
        ["measure", "share", "negate"], "it does not know the operator"
    )
    assert "group 0 on Xnnpack" in ortolan("inspect", model, *XNNPACK, "--partitions").stdout


@pytest.mark.parametrize("shape", [(1, 4, 9, 7), (3, 4, 6, 11)])
def test_xnnpack_gives_the_results_of_the_cpu(shape):
    random = np.random.default_rng(0)
    constants = {
        "grouped": random.standard_normal((8, 2, 3, 2), np.float32),
        "bias": random.standard_normal(8, np.float32),
        "depthwise": random.standard_normal((8, 1, 3, 3), np.float32),
        "top": np.float32(1.5),
    }
    node = helper.make_node
    nodes = [
        node("Conv", ["x", "grouped", "bias"], ["a"], group=2, pads=[1, 0, 2, 1], strides=[2, 1]),
        node("Clip", ["a", "", "top"], ["b"]),
        node("Conv", ["b", "depthwise"], ["c"], group=8, pads=[2, 1, 2, 1], dilations=[2, 1]),
        node("GlobalAveragePool", ["c"], ["mean"]),
        node("Sigmoid", ["mean"], ["gate"]),
        node("Mul", ["c", "gate"], ["d"]),
        node("Add", ["d", "a"], ["e"]),
        node("HardSwish", ["e"], ["f"]),
        node("MaxPool", ["f"], ["g"], kernel_shape=[2, 3], pads=[1, 0, 0, 1]),
        node("Relu", ["g"], ["y"]),
    ]
    model = save_model(nodes, [tensor("x", ["n", 4, "h", "w"])], [tensor("y", None)], constants)
    np.save("x.npy", random.standard_normal(shape, np.float32))

    only = ("--config", "session.disable_cpu_ep_fallback=1")
    ortolan("run", model, "x.npy", *XNNPACK, *only, "--output-dir", "split")
    ortolan("run", model, "x.npy", "--output-dir", "whole")
    np.testing.assert_allclose(np.load("split/y.npy"), np.load("whole/y.npy"), rtol=1e-4, atol=1e-5)


def test_a_missing_provider_is_named():
    message = failure(USAGE, "run", convolution_model(), "--provider", "nothing")
    assert 'cannot load provider "nothing"' in message
