"""What `ortolan run` shows and saves, and how any command fails."""

import json
import os
import pty
import subprocess
from pathlib import Path

import numpy as np
import pytest
from cli_support import (
    BAD_FILE,
    BAD_LIBRARY,
    BAD_MODEL,
    DEMO,
    DEMO_PICTURE,
    RUN_FAILED,
    TOOL,
    USAGE,
    echo,
    failure,
    ortolan,
    report,
    save_model,
    tensor,
    values,
)
from onnx import TensorProto, helper

COMMANDS = [
    "run",
    "inspect",
    "bench",
    "profile",
    "test",
    "compare",
    "optimize",
    "info",
    "perf-test",
]


def test_the_demo_reads_its_seven():
    (best, *others) = report("run", DEMO, DEMO_PICTURE, "--top", 3)["outputs"][0]["top"][0]
    assert best["index"] == 7
    assert best["score"] > 0.9 > sum(other["score"] for other in others)


def test_the_summary_gives_the_range_and_counts_nans():
    np.save("x.npy", np.array([*range(20), np.nan], np.float32))
    shown = ortolan("run", echo(tensor("x", [21])), "x.npy").stdout
    assert "0 1 2 3 4 5 ...  (min 0, max 19, mean 9.5, 1 NaN)" in shown


@pytest.mark.parametrize(
    ("name", "labels"),
    [
        ("labels.txt", "\ufeffcat\r\ndog\r\neel\r\n"),
        ("labels.json", '["cat", "dog", "eel"]'),
        ("labels.json", '{"2": "eel", "0": "cat", "1": "dog"}'),
    ],
)
def test_each_row_gets_its_best_labels(name, labels):
    Path(name).write_bytes(labels.encode())
    arguments = ["run", echo(tensor("x", [2, 3])), "[[0, 2, 1], [5, 5, 9]]", "--labels", name]
    rows = report(*arguments, "--top", 2, "--softmax")["outputs"][0]["top"]
    assert [[choice["label"] for choice in row] for row in rows] == [["dog", "eel"], ["eel", "cat"]]
    assert rows[0][0]["score"] == pytest.approx(np.exp(2) / np.exp([0, 2, 1]).sum())
    assert "row 1  class 2  9.0000  eel" in ortolan(*arguments).stdout


def test_labels_of_the_wrong_number_are_refused():
    Path("labels.txt").write_text("background\ncat\ndog\neel\n")
    message = failure(BAD_FILE, "run", echo(tensor("x", [1, 3])), "--labels", "labels.txt")
    assert '4 labels: "x_out" is float32[1,3]' in message


def test_outputs_are_saved_inside_the_folder_under_distinct_names():
    model = echo(
        tensor("../a", [], TensorProto.INT64),
        tensor(".._a", [1], TensorProto.BFLOAT16),
        tensor("words", [1], TensorProto.STRING),
    )
    ortolan("run", model, "7", "[1.5]", '["hello"]', "--output-dir", "out/deep")

    folder = Path("out/deep")
    assert sorted(os.listdir(folder)) == ["_.._a_out.npy", "_.._a_out_1.npy", "words_out.json"]
    assert np.load(folder / "_.._a_out.npy").tolist() == 7
    assert np.load(folder / "_.._a_out_1.npy").tolist() == [1.5]
    assert json.loads((folder / "words_out.json").read_text()) == ["hello"]


def test_a_failed_save_leaves_no_draft_behind():
    Path("out/x_out.npy").mkdir(parents=True)
    assert "cannot write" in failure(BAD_FILE, "run", echo(tensor("x", [1])), "--output-dir", "out")
    assert os.listdir("out") == ["x_out.npy"]


def test_only_the_chosen_outputs_are_kept():
    model = echo(tensor("a", [1]), tensor("b", [1]))
    assert values(model, "[1]", "[2]", "--output", "b_out") == [2]
    assert 'it gives "a_out", "b_out"' in failure(USAGE, "run", model, "--output", "c")


def test_a_folder_runs_in_numeric_order_and_past_a_bad_file():
    Path("inputs").mkdir()
    for number in (10, 2, 1):
        np.save(f"inputs/{number}.npy", np.float32([number]))
    Path("inputs/3.npy").write_text("not an array")

    arguments = ["run", echo(tensor("x", [1])), "inputs", "--json"]
    done = ortolan(*arguments, code=BAD_FILE)
    results = [json.loads(line)["outputs"][0]["values"] for line in done.stdout.splitlines()]
    assert results == [[1], [2], [10]]
    assert "inputs/3.npy" in done.stderr

    ortolan(*arguments, "--output-dir", "out", code=BAD_FILE)
    assert np.load("out/10.npy/x_out.npy").tolist() == [10]


def test_a_failing_node_is_shown_among_its_neighbours_with_its_source():
    lookup = helper.make_node("Gather", ["table", "index"], ["row"], "lookup")
    stack = 'File "net.py", line 12, in forward\n    return self.table[ids]'
    lookup.metadata_props.add(key="pkg.torch.onnx.stack_trace", value=stack)
    nodes = [
        helper.make_node("Abs", ["ids"], ["index"]),
        lookup,
        helper.make_node("Neg", ["row"], ["y"]),
    ]
    inputs = [tensor("ids", [1], TensorProto.INT64)]
    model = save_model(nodes, inputs, [tensor("y", [1, 3])], {"table": np.ones((2, 3), np.float32)})

    message = failure(RUN_FAILED, "run", model, "[99]")
    assert "99" in message
    assert "0  index = Abs(ids)\n-->     1  row = Gather(table, index)\n" in message
    assert "return self.table[ids]" in message


@pytest.mark.parametrize("command", ["run", "inspect", "bench", "profile", "compare"])
@pytest.mark.parametrize("length", [None, 0, 1000])
def test_a_missing_empty_or_cut_off_model_is_named(command, length):
    if length is not None:
        Path("broken.onnx").write_bytes(DEMO.read_bytes()[:length])
    assert "broken.onnx" in failure(BAD_MODEL, command, "broken.onnx")


def test_a_failure_is_json_too_when_that_is_asked_for():
    answer = report("run", DEMO, "--library", "absent.so", code=BAD_LIBRARY)
    assert answer["exit_code"] == BAD_LIBRARY
    assert "absent.so" in answer["error"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "a command is needed"),
        (["walk"], "walk"),
        (["run"], "model is required"),
        (["run", DEMO, "--threads", "-1"], "--threads"),
        (["run", DEMO, "--optimization", "most"], "none, basic, extended or all"),
        (["run", DEMO, "--shape", "picture=1,1,8,8"], "float32[batch,1,16,16]"),
        (["run", DEMO, "--config", "key"], "KEY=VALUE"),
        (["bench", DEMO, "--interleave"], "--sweep"),
    ],
)
def test_wrong_usage_is_explained(arguments, message):
    assert message in failure(USAGE, *arguments)


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help_with_an_example(command):
    assert f"ortolan {command}" in ortolan(command, "--help").stdout.split("Example")[1]


def test_colour_appears_only_on_a_terminal():
    def on_terminal(**environment):
        reader, writer = pty.openpty()
        subprocess.run([TOOL, "run", DEMO], stdout=writer, env=environment, check=True)
        shown = os.read(reader, 1 << 16).decode()
        os.close(reader)
        os.close(writer)
        return shown

    assert "\033[" in on_terminal(TERM="xterm")
    assert "\033[" not in on_terminal(TERM="xterm", NO_COLOR="1")
    assert "\033[" not in ortolan("run", DEMO).stdout
