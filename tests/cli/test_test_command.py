"""`ortolan test` judges every other suite, so above all it must fail when it should."""

import json
from pathlib import Path

import numpy as np
import pytest
from cli_support import (
    BAD_FILE,
    MISMATCH,
    echo,
    failure,
    ortolan,
    report,
    save_data_set,
    save_model,
    tensor,
    values,
)
from onnx import TensorProto, helper, numpy_helper


def echo_case(given, expected, folder="case", **settings):
    """Saves a case whose model gives `given` where its data expects `expected`."""
    save_data_set(folder, [given], [expected])
    element = helper.np_dtype_to_tensor_dtype(given.dtype)
    echo(tensor("x", given.shape, element), path=f"{folder}/model.onnx")
    if settings:
        Path(folder, "data.json").write_text(json.dumps(settings))
    return folder


def problem_of(*arguments):
    return report("test", *arguments, code=MISMATCH)["cases"][0]["problem"]


def test_cases_are_found_at_any_depth_and_counted():
    one = np.float32([1])
    echo_case(one, one, "suite/a/good")
    echo_case(one, 2 * one, "suite/bad")
    Path("suite/a/circle").symlink_to("..")

    lines = ortolan("test", "suite", code=MISMATCH).stdout.splitlines()
    assert lines == [
        "PASS good",
        'FAIL bad: output "x_out": 1 of 1 value wrong; at [0] expected 2, found 1',
        "1 passed, 1 failed",
    ]
    assert ortolan("test", "suite/a/good", "--quiet").stdout == "1 passed, 0 failed\n"


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (np.float32([1000.9, 9e-8]), np.float32([1000, 0])),
        (np.float32([np.nan, np.inf, -0.0]), np.float32([np.nan, np.inf, 0])),
        (np.zeros((0, 3), np.float32), np.zeros((0, 3), np.float32)),
    ],
)
def test_values_within_tolerance_pass(given, expected):
    assert report("test", echo_case(given, expected))["passed"] == 1


@pytest.mark.parametrize(
    ("given", "expected", "message"),
    [
        (np.float32([1001.1]), np.float32([1000]), "expected 1000, found 1001.1"),
        (np.float32([2e-7]), np.float32([0]), "expected 0, found 2e-07"),
        (np.float32([np.nan]), np.float32([1]), "expected 1, found nan"),
        (np.float32([1]), np.float32([np.nan]), "expected nan, found 1"),
        (np.float32([-np.inf]), np.float32([np.inf]), "expected inf, found -inf"),
        (np.int64([2**62 + 1]), np.int64([2**62]), f"found {2**62 + 1}"),
        (np.float32([[0, 0], [1, 0]]), np.zeros((2, 2), np.float32), "at [1,0]"),
        (np.complex64([0, 1j]), np.complex64([0, 2j]), "at [1] expected 2, found 1"),
        (np.array(["a"], object), np.array(["b"], object), 'expected "b", found "a"'),
        (np.float32([1]), np.float64([1]), "expected float64[1], found float32[1]"),
        (np.float32([1]), np.float32([[1]]), "expected float32[1,1], found float32[1]"),
    ],
)
def test_any_other_difference_fails(given, expected, message):
    assert message in problem_of(echo_case(given, expected))


def test_options_override_the_folders_tolerance():
    case = echo_case(np.float32([1.05]), np.float32([1]), rtol=0.1)
    ortolan("test", case)
    ortolan("test", case, "--rtol", 0.01, code=MISMATCH)
    ortolan("test", case, "--rtol", 0, "--atol", 0.06, "--in-process")


def test_relative_l2_judges_the_whole_output():
    case = echo_case(np.float32([3, 4, 0.05]), np.float32([3, 4, 0]), relative_l2=0.02)
    assert report("test", case)["cases"][0]["relative_l2"] == pytest.approx(0.01)
    assert "0.01 is above 0.005" in problem_of(case, "--relative-l2", 0.005)

    case = echo_case(np.float32([3, np.nan]), np.float32([3, 4]), "nan", relative_l2=1)
    assert "found nan" in problem_of(case)


def test_every_data_set_counts():
    one = np.float32([1])
    save_data_set(echo_case(one, one), [one], [-one], number=1)
    assert problem_of("case").startswith("test_data_set_1: ")


def test_a_case_that_checks_nothing_does_not_pass():
    Path("empty").mkdir()
    assert "no test case" in failure(BAD_FILE, "test", "empty")

    echo(tensor("x", [1]), path="empty/model.onnx")
    assert "no test_data_set_0" in problem_of("empty")

    save_data_set("empty", [np.float32([1])], [])
    assert "no output_0.pb" in problem_of("empty")


@pytest.mark.parametrize(
    "name",
    [
        "FLOAT16",
        "BFLOAT16",
        "FLOAT8E4M3FN",
        "FLOAT8E4M3FNUZ",
        "FLOAT8E5M2",
        "FLOAT8E5M2FNUZ",
        "FLOAT8E8M0",
        "FLOAT4E2M1",
        "INT4",
        "UINT4",
        "INT2",
        "UINT2",
    ],
)
def test_every_bit_pattern_of_a_narrow_type_has_its_value(name):
    element = getattr(TensorProto, name)
    dtype = helper.tensor_dtype_to_np_dtype(element)
    bits = next(bits for bits in (16, 8, 4, 2) if f"T{bits}" in name)
    patterns = np.arange(2**bits).astype(f"u{dtype.itemsize}").view(dtype)
    data_set = save_data_set(".", [patterns], [])

    model = echo(tensor("x", ["n"], element), opset=25)
    ortolan("run", model, data_set, "--output-dir", "out")
    np.testing.assert_array_equal(np.load("out/x_out.npy"), patterns.astype(np.float32))


@pytest.mark.parametrize(
    ("element", "items"),
    [
        (TensorProto.FLOAT, [1.5, -2, 3]),
        (TensorProto.DOUBLE, [0.1, -2, 3]),
        (TensorProto.FLOAT16, [1.5, -2, 3]),
        (TensorProto.INT8, [-128, 0, 127]),
        (TensorProto.INT4, [-8, 0, 7]),
        (TensorProto.INT64, [-(2**63), 0, 2**63 - 1]),
        (TensorProto.UINT32, [0, 1, 2**32 - 1]),
        (TensorProto.BOOL, [True, False, True]),
    ],
)
def test_tensors_may_use_the_typed_fields(element, items):
    data_set = save_data_set(".", [helper.make_tensor("x", element, [3], items)], [])
    assert values(echo(tensor("x", [3], element)), data_set) == items


def test_sequences_and_optionals_are_compared_item_by_item():
    items = [np.float32([1]), np.float32([2, 3])]
    sequence_type = helper.make_sequence_type_proto(helper.make_tensor_type_proto(1, None))
    optional = helper.make_value_info("x", helper.make_optional_type_proto(sequence_type))
    given = numpy_helper.from_optional(items)

    for folder, expected in (("same", items), ("other", [items[0], -items[1]]), ("none", None)):
        save_data_set(folder, [given], [numpy_helper.from_optional(expected)])
        echo(optional, path=f"{folder}/model.onnx")

    ortolan("test", "same")
    assert "item 1: 2 of 2 values wrong" in problem_of("other")
    assert "expected nothing, found sequence of 2" in problem_of("none")


def test_maps_are_compared_by_key_and_value():
    node = helper.make_node("ZipMap", ["x"], ["y"], domain="ai.onnx.ml", classlabels_int64s=[3, 5])
    map_type = helper.make_map_type_proto(TensorProto.INT64, helper.make_tensor_type_proto(1, []))
    output = helper.make_value_info("y", helper.make_sequence_type_proto(map_type))

    for folder, row in (("same", {3: 1, 5: 2}), ("key", {3: 1, 6: 2}), ("value", {3: 1, 5: 4})):
        expected = numpy_helper.from_list([{key: np.float32(item) for key, item in row.items()}])
        save_data_set(folder, [np.float32([[1, 2]])], [expected])
        save_model([node], [tensor("x", [1, 2])], [output], path=f"{folder}/model.onnx")

    ortolan("test", "same")
    assert "item 0: keys: " in problem_of("key")
    assert "item 0: values: " in problem_of("value")
    assert values("same") == [{"3": 1, "5": 2}]


def test_a_case_that_never_ends_fails_alone():
    inputs = [
        tensor("i", [], TensorProto.INT64),
        tensor("go", [], TensorProto.BOOL),
        tensor("a", [1]),
    ]
    steps = [helper.make_node("Identity", ["go"], ["on"]), helper.make_node("Neg", ["a"], ["b"])]
    body = helper.make_graph(
        steps, "body", inputs, [tensor("on", [], TensorProto.BOOL), tensor("b", [1])]
    )
    loop = helper.make_node("Loop", ["count", "", "x"], ["y"], body=body)

    one = np.float32([1])
    save_data_set("endless", [one], [one])
    constants = {"count": np.array(2**62)}
    save_model([loop], [tensor("x", [1])], [tensor("y", [1])], constants, "endless/model.onnx")

    cases = report("test", "endless", echo_case(one, one), "--timeout", 2, code=MISMATCH)["cases"]
    assert [case.get("problem") for case in cases] == ["still running after 2 s", None]
