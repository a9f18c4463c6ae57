"""What `ortolan bench` reports. How fast anything is, is no matter for a test."""

import re
import subprocess
from pathlib import Path

import numpy as np
from cli_support import (
    BAD_FILE,
    DEMO,
    LIBRARY,
    MISMATCH,
    TOOL,
    USAGE,
    echo,
    failure,
    ortolan,
    report,
    save_data_set,
    save_model,
    tensor,
)
from onnx import helper

BRIEFLY = ("--seconds", 0.01)


def test_the_figures_are_consistent():
    (result,) = report("bench", DEMO, *BRIEFLY)["results"]
    (engine,) = result["engines"]
    assert 0 < engine["min"] <= engine["median"] <= engine["p90"] <= engine["p99"]

    cold = engine["cold_start"]
    assert abs(cold["library"] + cold["model"] + cold["first_run"] - cold["seconds"]) < 1e-6
    assert cold["peak_memory_bytes"] > DEMO.stat().st_size


def test_sweeps_cover_each_thread_count_and_size():
    arguments = ["bench", DEMO, *BRIEFLY, "--threads", "1,2", "--sweep", "batch=1,3"]
    found = [(each["threads"], each["inputs"][0]["type"]) for each in report(*arguments)["results"]]
    assert found == [
        (threads, f"float32[{batch},1,16,16]") for threads in (1, 2) for batch in (1, 3)
    ]

    interleaved = report(*arguments, "--interleave")["results"]
    assert [result["engines"][0]["runs"] % 2 for result in interleaved] == [0, 0]


def test_a_second_library_is_timed_and_checked():
    shown = ortolan("bench", DEMO, *BRIEFLY, "--vs", LIBRARY).stdout
    assert len(re.findall(r"^Ortolan \d", shown, re.MULTILINE)) == 2
    assert re.search(r"ratio \d+\.\d\d", shown)
    assert "outputs agree: relative L2 error 0\n" in shown


def test_outputs_that_differ_fail_the_benchmark():
    node = helper.make_node("RandomUniformLike", ["x"], ["y"])
    model = save_model([node], [tensor("x", [100])], [tensor("y", [100])])
    (result,) = report("bench", model, *BRIEFLY, "--vs", LIBRARY, code=MISMATCH)["results"]
    assert result["problem"].startswith('output "y": relative L2 error')


def test_a_test_folder_supplies_the_model_and_its_inputs():
    save_data_set("case", [np.zeros(7, np.float32)], [])
    echo(tensor("x", ["n"]), path="case/model.onnx")
    assert report("bench", "case", *BRIEFLY)["results"][0]["inputs"][0]["type"] == "float32[7]"


def test_the_flags_of_perf_test_give_its_summary_and_result_file():
    flags = "-e cpu -m times -r 5 -x 1 -y 1 -o 99 -I -f batch:2".split()
    shown = ortolan("bench", *flags, DEMO, "runs.csv").stdout
    assert "Total inference requests: 5\n" in shown
    assert re.search(r"^Average inference time cost: [\d.e-]+ ms$", shown, re.MULTILINE)
    assert re.search(r"^P99 Latency: [\d.e-]+ s$", shown, re.MULTILINE)
    assert [line.split(",")[-1] for line in Path("runs.csv").read_text().split()] == list("01234")

    assert "-I generates" in failure(BAD_FILE, "bench", "-r", 1, DEMO)
    assert "cuda" in failure(USAGE, "bench", "-e", "cuda", DEMO)


def test_a_link_named_after_perf_test_stands_in_for_it():
    Path("onnxruntime_perf_test").symlink_to(TOOL)
    shown = subprocess.check_output(["./onnxruntime_perf_test", "-I", "-r", "3", DEMO], text=True)
    assert "Runs:3\n" in shown
