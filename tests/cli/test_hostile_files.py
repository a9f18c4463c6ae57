"""Whatever a file holds, its names stay text, and the tool says what is wrong with it."""

import io
import json
import os
import pty
import re
import struct
import subprocess
import zipfile
from pathlib import Path

import numpy as np
import onnx
import pytest
from cli_support import (
    BAD_FILE,
    BAD_MODEL,
    RUN_FAILED,
    TOOL,
    echo,
    failure,
    ortolan,
    report,
    save_data_set,
    save_model,
    tensor,
)
from onnx import TensorProto, helper
from PIL import Image

# A colour, a window title, a line of its own, the one-character "escape [", a change of direction,
# what ends a DOT label, and an entity. Saving turns the tildes into bytes that are not UTF-8.
ODD = '\x1b[35m\x1b]0;t\x07\r\nforged\x9b\u202e\\"]&lt;~~~'
CONTROLS = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e]")


def odd_model(operator="Gather", index=0):
    nodes = [
        helper.make_node("Neg", [f"x{ODD}"], [f"t{ODD}"], f"first{ODD}"),
        helper.make_node(operator, [f"t{ODD}", "index"], [f"y{ODD}"], f"second{ODD}"),
    ]
    nodes[1].metadata_props.add(key="stack_trace", value=ODD.replace("\n", ""))
    inputs, outputs = [tensor(f"x{ODD}", [f"n{ODD}", 2])], [tensor(f"y{ODD}", [2])]
    path = Path(save_model(nodes, inputs, outputs, {"index": np.array(index)}, metadata={ODD: ODD}))
    path.write_bytes(path.read_bytes().replace(b"~~~", b"\xff\xc0\x9b"))
    return path


def assert_plain(text):
    assert not CONTROLS.search(text)
    assert "\nforged" not in text
    assert "forged" in text


COMMANDS = [
    ["run"],
    ["inspect"],
    ["inspect", "--plan"],
    ["inspect", "--dot"],
    ["profile", "--seconds", "0"],
    ["bench", "--seconds", "0"],
]


@pytest.mark.parametrize("command", COMMANDS, ids=" ".join)
def test_names_are_escaped_in_text_and_in_json(command):
    assert_plain(ortolan(*command, odd_model()).stdout)

    document = ortolan(*command, odd_model(), "--json").stdout
    assert_plain(document)
    json.loads(document)


def test_json_gives_a_name_back():
    name = report("run", odd_model())["outputs"][0]["name"]
    assert name == "y" + ODD.replace("~", "\ufffd")


def test_names_are_escaped_in_errors():
    assert_plain(failure(BAD_MODEL, "run", odd_model(operator=f"Unknown{ODD}")))
    assert_plain(failure(BAD_MODEL, "run", odd_model(operator="Neg")))
    assert_plain(failure(RUN_FAILED, "run", odd_model(index=5)))
    assert_plain(failure(BAD_FILE, "run", odd_model(), "[1,2,3]"))

    save_data_set(".", [np.zeros((1, 2), np.float32)], [np.ones(2, np.float32)])
    odd_model()
    assert_plain(ortolan("test", ".", code=1).stdout)


def test_a_terminal_gets_only_the_tools_own_colours(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("NO_COLOR", raising=False)
    screen, device = pty.openpty()
    subprocess.run([TOOL, "run", odd_model()], stdout=device, check=True)
    shown = os.read(screen, 1 << 16).decode().replace("\r\n", "\n")
    os.close(screen)
    os.close(device)

    assert "\x1b[2m" in shown
    assert_plain(re.sub("\x1b\\[[012]m", "", shown))


def test_every_line_of_a_drawing_is_a_vertex_or_an_edge():
    lines = ortolan("inspect", odd_model(), "--dot").stdout.splitlines()
    label = r'"([^"\\&]|\\["\\n]|&amp;)*"'
    statement = re.compile(rf"  n\d+ (\[shape=\w+, label={label}\]|-> n\d+);")
    assert len(lines) == 10
    assert all(statement.fullmatch(line) for line in lines[2:-1])


def test_a_trace_is_json():
    ortolan("profile", odd_model(), "--seconds", "0", "--trace", "trace.json")
    events = json.loads(Path("trace.json").read_text())["traceEvents"]
    assert events[0]["args"]["node"].startswith("first\x1b[35m")


def test_outputs_are_saved_inside_their_folder_whatever_their_names():
    names = ["../up", str(Path("absolute").absolute()), "..", ODD, "a" * 999, "a" * 998 + "b"]
    nodes = [helper.make_node("Neg", ["x"], [name]) for name in names]
    model = save_model(nodes, [tensor("x", [1])], [tensor(name, [1]) for name in names])
    files = [output["file"] for output in report("run", model, "--output-dir", "out")["outputs"]]

    assert sorted(os.listdir()) == ["model.onnx", "out"]
    assert sorted(map(str, Path("out").iterdir())) == sorted(files)
    assert len(set(files)) == len(names)
    assert not any(CONTROLS.search(file) or "\n" in file for file in files)


def test_a_models_external_data_does_not_choose_where_its_simplified_form_goes():
    nodes = [helper.make_node("Add", ["x", "w"], ["y"])]
    save_model(nodes, [tensor("x", [1])], [tensor("y", [999])], {"w": np.ones(999, np.float32)})
    onnx.save(onnx.load("model.onnx"), "model.onnx", save_as_external_data=True, location="chosen")
    Path("out").mkdir()

    ortolan("optimize", "model.onnx", "out/simple.onnx")
    assert os.listdir("out") == ["simple.onnx"]


@pytest.mark.parametrize("command", ["run", "inspect", "compare", "optimize"])
@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        (b"", "the file is empty"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
        (b"<!DOCTYPE html>", "HTML page"),
        (b"PK\3\4\0\0archive/data.pkl", "zip archive"),
        (b"\x08\x0a\x3a\x7f", "truncated"),
    ],
)
def test_every_command_says_what_a_file_is_instead_of_a_model(command, contents, cause):
    Path("model.onnx").write_bytes(contents)
    destination = ["out.onnx"] if command == "optimize" else []
    assert cause in failure(BAD_MODEL, command, "model.onnx", *destination)


def test_inspect_leaves_impossible_weights_for_the_engine_to_name():
    model = onnx.load(echo(tensor("x", [1])))
    model.graph.initializer.add(name="w", data_type=TensorProto.FLOAT, dims=[-1])
    onnx.save(model, "model.onnx")
    assert 'tensor "w"' in report("inspect", "model.onnx", code=BAD_MODEL)["problem"]


@pytest.mark.parametrize(("size", "cause"), [(9000, "cannot hold 9000x9000"), (60000, "the tool")])
def test_a_small_picture_that_claims_many_pixels_is_refused(size, cause):
    Image.new("L", (8, 8)).save("x.bmp")
    file = bytearray(Path("x.bmp").read_bytes())
    struct.pack_into("<ii", file, 18, size, size)
    Path("x.bmp").write_bytes(file)
    assert cause in failure(BAD_FILE, "run", echo(tensor("x", [1, 1, 8, 8])), "x.bmp")


def test_an_archive_that_lists_one_member_many_times_is_refused():
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("x.npy", bytes(1 << 20))
    file = buffer.getvalue()
    entry, end = file.index(b"PK\1\2"), file.index(b"PK\5\6")
    Path("x.npz").write_bytes(file[:entry] + 100 * file[entry:end] + file[end:])
    assert "a size is impossible" in failure(BAD_FILE, "run", echo(tensor("x", [1])), "x.npz")


def test_an_array_of_too_high_a_rank_is_refused():
    header = b"{'descr': '<f4', 'fortran_order': True, 'shape': (" + 65 * b"1," + b")}"
    Path("x.npy").write_bytes(b"\x93NUMPY\1\0" + struct.pack("<H", len(header)) + header + bytes(4))
    assert "rank 65" in failure(BAD_FILE, "run", echo(tensor("x", [1])), "x.npy")
