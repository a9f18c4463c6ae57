"""`--precision`, and what the commands say of it."""

import numpy as np
import pytest
from cli_support import MISMATCH, USAGE, failure, ortolan, report, save_model, tensor, values
from onnx import helper

SIZE = 256


def three_layers():
    """The middle layer's inputs share a large offset, which its weights cancel."""
    generator = np.random.default_rng(1)
    constants = {
        name: generator.normal(0, SIZE**-0.5, (SIZE, SIZE)).astype(np.float32) for name in "abc"
    }
    constants["b"] -= constants["b"].mean(0)
    constants["offset"] = np.full(SIZE, 30, np.float32)
    nodes = [
        helper.make_node("Gemm", ["x", "a", "offset"], ["p"], "first"),
        helper.make_node("Gemm", ["p", "b"], ["q"], "middle, by name"),
        helper.make_node("Gemm", ["q", "c"], ["y"]),
    ]
    return save_model(nodes, [tensor("x", [8, SIZE])], [tensor("y", [8, SIZE])], constants)


@pytest.fixture
def narrow():
    if report("info")["fastest_arithmetic"] != "int8":
        pytest.skip("this CPU has no narrow products")


@pytest.mark.usefixtures("narrow")
def test_compare_names_the_layer_that_adds_the_most_and_that_layer_can_stay_float32():
    arguments = ["compare", three_layers(), "--precision", "fastest"]
    found = report(*arguments, code=MISMATCH)
    assert found["outputs"][0]["relative_l2"] > 5e-2
    assert found["gain"] > 0
    assert found["narrow_layers"] == 3
    assert [layer["name"] for layer in found["layers"]][0] == "middle, by name"
    assert "ortolan.float32_layers" in ortolan(*arguments, code=MISMATCH).stdout

    mended = report(*arguments, "--config", "ortolan.float32_layers=middle, by name")
    assert {layer["name"] for layer in mended["layers"]} == {"first", "y"}


@pytest.mark.usefixtures("narrow")
def test_the_plan_and_the_profile_show_each_steps_arithmetic(monkeypatch):
    assert "int8" in ortolan("inspect", three_layers(), "--plan", "--precision", "fastest").stdout
    assert report("info", "--precision", "fast")["arithmetic"] == "int16"

    monkeypatch.setenv("ORTOLAN_PRECISION", "fastest")
    assert report("info")["arithmetic"] == "int8"
    profile = report("profile", "model.onnx", "--seconds", 0)
    assert {step["arithmetic"] for step in profile["steps"]} == {"int8"}
    peaks = {step["peak_operations_per_second"] for step in profile["steps"]}
    assert len(peaks) == 1 and profile["peak_operations_per_second"] not in peaks


def test_a_cpu_with_nothing_to_gain_gives_the_same_bits(monkeypatch):
    monkeypatch.setenv("ORTOLAN_ISA", "portable")
    assert report("info", "--precision", "fastest")["arithmetic"] == "float32"
    assert np.array_equal(values(three_layers(), "--precision", "fastest"), values("model.onnx"))
    assert report("compare", "model.onnx", "--precision", "fast")["narrow_layers"] == 0


def test_another_name_is_an_error_that_lists_the_choices(monkeypatch):
    assert "fastest" in failure(USAGE, "run", three_layers(), "--precision", "quick")
    monkeypatch.setenv("ORTOLAN_PRECISION", "quick")
    assert '"strict", "default", "fast" or "fastest"' in failure(USAGE, "info")
