"""The backend test suite of the onnx package, at the tolerance that it prescribes."""

from pathlib import Path

import numpy as np
import onnx
import pytest
from cases import LEVELS, SUITE, DataSet, failures, listing, read_inputs, run_cases, write_case

PARTS = ("node", "simple", "pytorch-converted", "pytorch-operator")
RTOL = 1e-3
ATOL = 1e-7
CASE_COUNT = 1905
LEAST_PASSING = 1880
ACCEPTED_REASONS = {"random-stream", "image-decoder", "gradient", "wrong-stored-output"}


def known_failures() -> dict[str, str]:
    lines = Path(__file__).with_name("known_failures.txt").read_text().splitlines()
    rows = [line.split() for line in lines if line and not line.startswith("#")]
    return {name: reason for name, reason in rows}


def test_known_failures_are_few_and_have_accepted_reasons():
    assert set(known_failures().values()) <= ACCEPTED_REASONS
    assert CASE_COUNT - len(known_failures()) >= LEAST_PASSING


@pytest.mark.parametrize("level", LEVELS)
def test_exactly_the_known_failures_fail(level):
    folders = [SUITE / part for part in PARTS]
    # In one process an emulator translates the code once, and a sanitizer sees leaks.
    flags = ["--in-process", f"--optimization={level}", f"--rtol={RTOL}", f"--atol={ATOL}"]
    problems = run_cases(folders, *flags)
    assert len(problems) == CASE_COUNT, "these tests need onnx 1.22"

    failed = failures(problems)
    known = known_failures()
    unexpected = {name: problem for name, problem in failed.items() if name not in known}
    assert not unexpected, listing(unexpected)

    passing = [name for name in known if name not in failed and known[name] != "random-stream"]
    assert not passing, "these pass, and must leave known_failures.txt"


def inverse_transform(signal: np.ndarray, *_) -> np.ndarray:
    result = np.fft.ifft(signal[..., 0] + 1j * signal[..., 1], axis=1)
    return np.stack([result.real, result.imag], axis=-1)


def resized_with_corners_aligned(image: np.ndarray, scales: np.ndarray, kernel) -> np.ndarray:
    for axis in (2, 3):
        size = image.shape[axis]
        positions = np.linspace(0, size - 1, int(size * scales[axis]))
        taps = np.arange(-2, size + 2)
        weights = kernel(np.abs(positions[:, None] - taps))
        padded = np.take(image, taps, axis, mode="clip")
        image = np.moveaxis(np.tensordot(weights, padded, (1, axis)), 0, axis)
    return image


def linear_kernel(distance: np.ndarray) -> np.ndarray:
    return np.maximum(1 - distance, 0)


def cubic_kernel(distance: np.ndarray) -> np.ndarray:
    near = np.polyval([1.25, -2.25, 0, 1], distance)
    far = np.polyval([-0.75, 3.75, -6, 3], distance)
    return np.select([distance <= 1, distance < 2], [near, far])


@pytest.mark.parametrize(
    "name", [name for name, reason in known_failures().items() if reason == "wrong-stored-output"]
)
def test_we_agree_with_float64_where_a_stored_output_does_not(name, tmp_path):
    model = onnx.load(SUITE / "node" / name / "model.onnx")
    files = SUITE / "node" / name / "test_data_set_0"
    inputs = read_inputs(files, model.graph.input)
    wide = [value.astype(np.float64) for value in inputs]
    if "dft" in name:
        exact = inverse_transform(*wide)
    else:
        exact = resized_with_corners_aligned(
            *wide, cubic_kernel if "cubic" in name else linear_kernel
        )

    stored = onnx.numpy_helper.to_array(onnx.load_tensor(files / "output_0.pb"))
    assert not np.allclose(stored, exact, RTOL, ATOL)

    write_case(tmp_path / name, model, [DataSet(inputs, [exact.astype(np.float32)])], RTOL, ATOL)
    assert run_cases([tmp_path]) == {name: ""}
