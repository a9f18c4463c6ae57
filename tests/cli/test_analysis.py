"""The commands that explain a model: inspect, profile, compare, optimize and info."""

import json
import os
import re
from pathlib import Path

import numpy as np
import onnx
import pytest
from cli_support import (
    BAD_FILE,
    BAD_MODEL,
    LIBRARY,
    MISMATCH,
    convolution_model,
    failure,
    ortolan,
    report,
    save_model,
    tensor,
    values,
)
from onnx import TensorProto, helper

# Each of the 8 x 5 x 5 outputs takes 4 x 3 x 3 multiplications and as many additions.
CONVOLUTION_OPERATIONS = 2 * 8 * 5 * 5 * 4 * 3 * 3


def loop_model():
    """Saves a model that takes the softmax of its input three times."""
    flag = TensorProto.BOOL
    inputs = [tensor("i", [], TensorProto.INT64), tensor("go", [], flag), tensor("a", [500])]
    steps = [
        helper.make_node("Identity", ["go"], ["on"]),
        helper.make_node("Softmax", ["a"], ["b"]),
    ]
    body = helper.make_graph(steps, "body", inputs, [tensor("on", [], flag), tensor("b", [500])])
    loop = helper.make_node("Loop", ["count", "", "x"], ["y"], "repeat", body=body)
    return save_model([loop], [tensor("x", [500])], [tensor("y", [500])], {"count": np.array(3)})


def step_of(steps, operator):
    (step,) = (step for step in steps if step["operator"].endswith(operator))
    return step


def test_inspect_describes_the_file():
    facts = report("inspect", convolution_model())
    assert facts["inputs"] == [{"name": "x", "type": "float32[batch,4,7,7]"}]
    assert facts["opsets"] == {"ai.onnx": 21}
    assert facts["operators"]["Conv"] == 1
    assert facts["parameters"] == 8 * 4 * 3 * 3 + 4 * 8
    assert facts["supported"]
    assert re.search(r"parameters +320\n", ortolan("inspect", "model.onnx").stdout)


def test_inspect_counts_the_operators_inside_control_flow():
    assert report("inspect", loop_model())["operators"] == {"Identity": 1, "Loop": 1, "Softmax": 1}


def test_inspect_lists_everything_unsupported_at_once():
    nodes = [
        helper.make_node("Whisk", ["x"], ["a"], domain="kitchen"),
        helper.make_node("Bake", ["a"], ["y"], domain="kitchen"),
    ]
    facts = report(
        "inspect", save_model(nodes, [tensor("x", [1])], [tensor("y", [1])]), code=BAD_MODEL
    )
    assert facts["operators"] == {"kitchen.Bake": 1, "kitchen.Whisk": 1}
    assert "Whisk" in facts["problem"] and "Bake" in facts["problem"]


def test_the_plan_is_what_really_runs():
    plan = report("inspect", convolution_model(), "--plan", "--shape", "batch=3")["plan"]
    assert "BatchNormalization" not in [step["operator"] for step in plan]

    convolution = step_of(plan, "Conv")
    assert convolution["operations"] == 3 * CONVOLUTION_OPERATIONS
    assert convolution["inputs"][1]["home"] == "constant"
    assert convolution["outputs"][0]["type"].startswith("float32[3,8,5,5]")

    shown = ortolan("inspect", "model.onnx", "--plan").stdout
    assert "x float32[1,4,7,7] input" in shown
    assert re.search(r"y float32\[1,8,5,5\].* output", shown)


def test_the_plan_nests_the_steps_of_a_loop():
    plan = report("inspect", loop_model(), "--plan")["plan"]
    loop, inner = step_of(plan, "Loop"), step_of(plan, "Softmax")
    assert plan.index(loop) < plan.index(inner)
    assert (loop["depth"], inner["depth"], inner["calls"]) == (0, 1, 3)


def test_the_drawing_has_an_edge_for_each_value_that_flows():
    drawing = ortolan("inspect", convolution_model(), "--dot").stdout
    assert re.findall(r"n(\d) -> n(\d)", drawing) == [(str(i), str(i + 1)) for i in range(6)]
    assert 'n2 [shape=box, label="Conv\\nconvolve"]' in drawing
    assert "subgraph cluster" in ortolan("inspect", loop_model(), "--dot").stdout


def test_profile_times_every_step_and_traces_every_call():
    arguments = ["profile", loop_model(), "--seconds", 0]
    profile = report(*arguments, "--trace", "trace.json")
    assert all(step["seconds"] > 0 for step in profile["steps"])

    events = json.loads(Path("trace.json").read_text())["traceEvents"]
    (loop,) = (event for event in events if event["name"].startswith("Loop"))
    inside = [event for event in events if event["name"].startswith("Softmax")]
    assert len(inside) == 3
    assert all(loop["ts"] <= event["ts"] <= loop["ts"] + loop["dur"] for event in inside)
    assert re.search(r"Softmax.* 3 .*%", ortolan(*arguments).stdout)


def test_profile_estimates_a_run_on_more_cores():
    weights = onnx.numpy_helper.from_array(np.full((512, 512), 0.5, np.float32), "w")
    model = onnx.parser.parse_model(
        '<ir_version: 10, opset_import: ["": 21]> g (float[512,512] x) => (y) { y = MatMul(x, w) }'
    )
    model.graph.initializer.append(weights)
    onnx.save(model, "product.onnx")

    one, many = report("profile", "product.onnx", "--cores", "1,8", "--seconds", 0)["estimates"]
    assert (one["cores"], many["cores"]) == (1, 8)
    assert many["tasks"] >= max(8, 2 * one["tasks"])
    assert 0 <= many["serial_share"] <= 1
    assert "are estimates" in ortolan("profile", loop_model(), "--cores", 4, "--seconds", 0).stdout


def test_inspect_gives_the_memory_that_a_limit_must_allow():
    found = report("inspect", convolution_model())
    assert found["total_bytes"] >= found["weight_bytes"] + found["arena_bytes"]
    assert found["weight_bytes"] >= 4 * found["parameters"]

    limit = f"ortolan.memory_limit={found['weight_bytes'] // 2}"
    assert "memory_limit" in failure(BAD_MODEL, "run", convolution_model(), "--config", limit)


def test_compare_accepts_rounding():
    assert report("compare", convolution_model())["relative_l2"] < 1e-5
    assert report("compare", "model.onnx", "--vs", LIBRARY, "--tolerance", 0)["agree"]


def test_compare_finds_a_difference_that_only_a_fusion_causes():
    arguments = ["compare", convolution_model(), "--tolerance", 0]
    assert report(*arguments, code=MISMATCH)["first_node"]["name"] == "normalize"
    assert "-->     2  normal = BatchNormalization(" in ortolan(*arguments, code=MISMATCH).stdout


def test_compare_finds_the_first_of_several_differences_beside_external_weights():
    nodes = [
        helper.make_node("Add", ["x", "offsets"], ["sum"]),
        helper.make_node("RandomUniformLike", ["sum"], ["early"], "first"),
        helper.make_node("RandomUniformLike", ["sum"], ["late"], "second"),
        helper.make_node("Add", ["late", "early"], ["y"]),
    ]
    constants = {"offsets": np.ones(1000, np.float32)}
    model = onnx.load(save_model(nodes, [tensor("x", [1000])], [tensor("y", [1000])], constants))
    Path("folder").mkdir()
    onnx.save(model, "folder/model.onnx", save_as_external_data=True, location="weights")
    assert report("compare", "folder/model.onnx", code=MISMATCH)["first_node"]["name"] == "first"


def test_optimize_writes_a_smaller_standard_model_with_the_same_results():
    sizes = report("optimize", convolution_model(), "small.onnx")
    assert sizes["after"]["nodes"] < sizes["before"]["nodes"]
    assert sorted(os.listdir()) == ["model.onnx", "small.onnx"]

    onnx.checker.check_model("small.onnx", full_check=True)
    np.testing.assert_allclose(values("small.onnx"), values("model.onnx"), rtol=1e-4)
    assert "no folder" in failure(BAD_FILE, "optimize", "model.onnx", "absent/small.onnx")


def test_info_shows_the_effect_of_a_cap_on_the_kernels(monkeypatch):
    monkeypatch.setenv("ORTOLAN_ISA", "portable")
    facts = report("info")
    assert facts["kernels"] == "portable"
    assert "ORTOLAN_ISA=portable" in facts["kernels_reason"]
    assert Path(facts["library"]).samefile(LIBRARY)


@pytest.fixture
def one_processor():
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(allowed)})
    yield
    os.sched_setaffinity(0, allowed)


def test_info_shows_the_effect_of_the_affinity_mask(one_processor):
    assert re.search(r"threads +1: \w+", ortolan("info").stdout)
