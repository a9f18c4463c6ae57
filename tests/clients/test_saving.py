"""Saved models are standard ONNX: they pass the checker, and ONNX Runtime gets the same results."""

import subprocess
from pathlib import Path

import pytest
from support import catalog_model


def results(model: Path, data_set: Path):
    import onnx
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    options.intra_op_num_threads = 1
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    onnxruntime.set_seed(1)
    session = onnxruntime.InferenceSession(model, options)

    feeds = {}
    for index, port in enumerate(session.get_inputs()):
        message, convert = {
            "tensor": (onnx.TensorProto(), onnx.numpy_helper.to_array),
            "seq": (onnx.SequenceProto(), onnx.numpy_helper.to_list),
            "optional": (onnx.OptionalProto(), onnx.numpy_helper.to_optional),
        }[port.type.split("(")[0]]
        message.ParseFromString((data_set / f"input_{index}.pb").read_bytes())
        feeds[port.name] = convert(message)
    return session.run(None, feeds)


def assert_same(found, expected):
    import numpy as np

    if isinstance(expected, list):
        for pair in zip(found, expected, strict=True):
            assert_same(*pair)
    elif isinstance(expected, np.ndarray) and expected.dtype.kind == "f":
        scale = np.abs(expected[np.isfinite(expected)]).max(initial=0)
        tolerance = 1e-2 if expected.dtype == np.float16 else 1e-4
        np.testing.assert_allclose(found, expected, rtol=0, atol=tolerance * scale, strict=True)
    else:
        np.testing.assert_equal(found, expected)


def check_saved(tool: Path, case: Path, saved: Path, expected):
    import onnx

    command = [tool, "optimize", case / "model.onnx", saved]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr

    onnx.checker.check_model(saved)
    assert_same(results(saved, case / "test_data_set_0"), expected)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["resnet18", "minilm", "silero-vad", "ocr-recognizer", "table"])
def test_a_real_model(build, name, tmp_path):
    case = catalog_model(name)
    expected = results(case / "model.onnx", case / "test_data_set_0")
    check_saved(build / "bin" / "ortolan", case, tmp_path / "saved.onnx", expected)


@pytest.mark.slow
def test_every_case_of_the_standard_suite_that_onnx_runtime_runs(build, tmp_path):
    import onnx

    failures, checked = {}, 0
    for model in sorted(Path(onnx.__file__).parent.glob("backend/test/data/*/*/model.onnx")):
        case = model.parent
        try:
            expected = results(model, case / "test_data_set_0")
        except Exception:
            continue

        checked += 1
        try:
            check_saved(build / "bin" / "ortolan", case, tmp_path / "saved.onnx", expected)
        except Exception as error:
            failures[case.name] = " ".join(str(error).split())[:200]

    assert checked > 1000
    assert "has a form of opset 8 that later ones lack" in failures.pop("test_scan_sum")
    assert not failures, "\n".join(f"{name}: {reason}" for name, reason in failures.items())
