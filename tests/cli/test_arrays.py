"""Inputs from NumPy's files, protobuf and JSON, and generated ones."""

import json
from pathlib import Path

import numpy as np
import pytest
from cli_support import BAD_FILE, USAGE, echo, failure, ortolan, report, tensor, values
from onnx import TensorProto, helper, numpy_helper

CUBE = np.arange(24, dtype=np.float32).reshape(2, 3, 4) / 8


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("dtype", ["<f4", ">f4", "<f8", ">f8", "<f2"])
def test_arrays_read_alike_in_any_order_and_width(dtype, order):
    np.save("x.npy", CUBE.astype(dtype, order=order))
    assert values(echo(tensor("x", [2, 3, 4])), "x.npy") == CUBE.tolist()


@pytest.mark.parametrize("dtype", ["<U7", ">U7"])
def test_arrays_of_text_keep_every_character(dtype):
    words = np.array([["żółw", ""], ["🐦", "ortolan"]], dtype, order="F")
    np.save("x.npy", words)
    assert values(echo(tensor("x", [2, 2], TensorProto.STRING)), "x.npy") == words.tolist()


def test_narrowing_rounds_as_numpy_does():
    ties = np.array([2049, 2051, 2.0**-25, 3 * 2.0**-25, 65519.9, -0.0, np.inf])
    numbers = np.concatenate([ties, np.random.default_rng(0).standard_normal(500) * 1e-3])
    np.save("x.npy", numbers)
    ortolan("run", echo(tensor("x", ["n"], TensorProto.FLOAT16)), "x.npy", "--output-dir", ".")
    assert np.load("x_out.npy").tobytes() == numbers.astype(np.float16).tobytes()


@pytest.mark.parametrize(
    ("array", "element", "message"),
    [
        (np.array([1, 300]), TensorProto.UINT8, "300 does not fit in uint8"),
        (np.array([1, -1]), TensorProto.UINT64, "-1 does not fit in uint64"),
        (np.array([1, 1e300]), TensorProto.FLOAT, "1e+300 does not fit in float32"),
        (np.array([1, 2]), TensorProto.FLOAT, "takes float32, and this is int64; add --cast"),
        (np.array(["a", "b"]), TensorProto.FLOAT, "takes float32, and this is string"),
        (np.array([{}, {}]), TensorProto.FLOAT, "pickled Python objects"),
        (np.zeros(2, "f4,i4"), TensorProto.FLOAT, "records"),
        (np.zeros(3), TensorProto.FLOAT, "takes float32[2], and this has the shape [3]"),
    ],
)
def test_an_array_that_does_not_suit_the_input_is_refused(array, element, message):
    np.save("x.npy", array)
    assert message in failure(BAD_FILE, "run", echo(tensor("x", [2], element)), "x.npy")


def test_cast_converts_only_what_fits():
    model = echo(tensor("x", [2], TensorProto.INT64))
    np.save("whole.npy", [1.0, -2.0])
    np.save("half.npy", [1.0, 2.5])
    assert values(model, "whole.npy", "--cast") == [1, -2]
    assert "2.5 does not fit in int64" in failure(BAD_FILE, "run", model, "half.npy", "--cast")


def test_one_example_may_lack_its_batch_axis():
    np.save("x.npy", CUBE[0])
    assert values(echo(tensor("x", ["batch", 3, 4])), "x.npy") == CUBE[:1].tolist()


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_archives_feed_inputs_by_name_or_in_order(save):
    model = echo(tensor("a", [3, 4]), tensor("b", [3, 4]))
    save("named.npz", b=CUBE[0], a=CUBE[1])
    save("unnamed.npz", CUBE[0], CUBE[1])
    assert values(model, "named.npz") == CUBE[1].tolist()
    assert values(model, "unnamed.npz") == CUBE[0].tolist()


def test_an_archive_with_a_changed_byte_fails_its_checksum():
    np.savez("x.npz", x=CUBE)
    Path("x.npz").write_bytes(Path("x.npz").read_bytes().replace(CUBE.tobytes(), (-CUBE).tobytes()))
    assert "checksum" in failure(BAD_FILE, "run", echo(tensor("x", [2, 3, 4])), "x.npz")


@pytest.mark.parametrize("name", ["x.npy", "x.npz", "x.pb"])
def test_a_file_that_is_cut_off_anywhere_is_refused(name):
    np.save("x.npy", CUBE)
    np.savez_compressed("x.npz", x=CUBE)
    Path("x.pb").write_bytes(numpy_helper.from_array(CUBE).SerializeToString())
    model = echo(tensor("x", [2, 3, 4]))
    assert values(model, name) == CUBE.tolist()

    whole = Path(name).read_bytes()
    for length in range(0, len(whole) - 2, 13):
        Path(name).write_bytes(whole[:length])
        assert name in failure(BAD_FILE, "run", model, name)


def test_json_keeps_all_64_bits():
    model = echo(tensor("a", [2], TensorProto.INT64), tensor("b", [], TensorProto.UINT64))
    given = {"a": [2**63 - 1, -(2**63)], "b": 2**64 - 1}
    Path("x.json").write_text(json.dumps(given), encoding="utf-8-sig")
    outputs = report("run", model, "x.json")["outputs"]
    assert [output["values"] for output in outputs] == list(given.values())


def test_values_may_be_given_on_the_command_line():
    model = echo(tensor("a", [2, 2]), tensor("b", [1], TensorProto.STRING))
    outputs = report("run", model, "[[0.1, 2], [NaN, -4e3]]", 'b="x=NaN"')["outputs"]
    assert [output["values"] for output in outputs] == [[[0.1, 2], ["NaN", -4000]], ["x=NaN"]]


def test_json_fills_sequences():
    sequence = helper.make_tensor_sequence_value_info("x", TensorProto.INT32, None)
    assert values(echo(sequence), "[[1], [2, 3]]") == [[1], [2, 3]]


@pytest.mark.parametrize(
    ("argument", "message"),
    [
        ("[[1, 2], [3]]", "ragged: the entry at [1]"),
        ("[[1, 2], [3, null]]", '"null" is not a number'),
        ("[[1, 2], [3, 4]", "not valid JSON"),
        ("y=[1]", 'no input "y"; it takes "x"'),
        ("absent.npy", "absent.npy: No such file"),
        ("model.onnx", "unknown kind of file"),
    ],
)
def test_a_faulty_source_is_named_with_its_fault(argument, message):
    assert message in failure(BAD_FILE, "run", echo(tensor("x", [2, 2])), argument)


def test_generated_inputs_follow_the_shapes_that_are_known():
    model = echo(tensor("ids", ["batch", "length"]), tensor("mask", ["batch", "length"]))

    def mask(*arguments):
        return report("run", model, *arguments)["outputs"][1]["values"]

    assert mask() == [[1]]
    assert mask("--shape", "length=3") == [[1, 1, 1]]
    assert mask("--shape", "ids=2x1") == [[1], [1]]
    assert mask("[[5, 6]]") == [[1, 1]]
    assert "float32[batch,length]" in failure(USAGE, "run", model, "--shape", "width=3")


def test_generated_inputs_repeat_for_a_seed():
    model = echo(tensor("x", [50]))
    assert values(model) == values(model) != values(model, "--seed", 1)
    assert -1 <= min(values(model)) < -0.5 < 0.5 < max(values(model)) < 1
