"""Unmodified Python programs, on our package in place of onnxruntime."""

import json
import sys

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont
from support import CHECKOUT, python_project, run

pytestmark = pytest.mark.slow


@pytest.fixture
def same_answers(python_package):
    """Runs a script on both engines, and returns the answers on which they agree."""

    def compare(script, *arguments):
        command = [python_project("applications") / script, *arguments]
        official = json.loads(run(sys.executable, *command))
        ours = json.loads(
            run(sys.executable, "-m", "ortolan", *command, env={"PYTHONPATH": python_package})
        )

        assert ours[0].startswith("Ortolan") and not official[0].startswith("Ortolan")
        assert ours[1] == official[1]
        assert ours[2] == pytest.approx(official[2], abs=1e-3)
        return ours[1]

    return compare


def test_rapidocr(same_answers, tmp_path):
    lines = ["A small bird sings", "in the garden at 6:45"]
    picture = Image.new("RGB", (640, 200), "white")
    ImageDraw.Draw(picture).text(
        (30, 30), "\n".join(lines), "black", ImageFont.load_default(44), spacing=24
    )
    picture.save(tmp_path / "text.png")
    assert same_answers("read_text.py", tmp_path / "text.png") == lines


def test_magika(same_answers):
    files = [
        "demo/train.py",
        "demo/digit.png",
        "onnxruntime/capi/session/run.cc",
        "docs/architecture.md",
    ]
    labels = same_answers("identify.py", *(CHECKOUT / file for file in files))
    assert labels == ["python", "png", "cpp", "markdown"]


def test_scoring_on_two_dask_workers(python_package, tmp_path):
    import onnxruntime

    model = CHECKOUT / "demo" / "digits.onnx"
    rows = np.random.default_rng(1).random((1000, 1, 16, 16), np.float32)
    np.save(tmp_path / "rows.npy", rows)

    example = CHECKOUT / "python" / "examples" / "score_on_dask.py"
    env = {"PYTHONPATH": f"{python_package}:{python_project('applications')}"}
    run(sys.executable, example, model, "rows.npy", "scores.npy", cwd=tmp_path, env=env)

    (expected,) = onnxruntime.InferenceSession(model).run(None, {"picture": rows})
    np.testing.assert_allclose(np.load(tmp_path / "scores.npy"), expected, atol=1e-4)


def test_the_package_installs_from_a_git_url(library, tmp_path):
    address = f"git+{CHECKOUT.as_uri()}#subdirectory=python"
    install = [sys.executable, "-m", "pip", "install", "--no-deps", "--target", tmp_path]
    run(*install, address, env={"ORTOLAN_LIBRARY": library})
    assert "Ortolan" in run(
        sys.executable, "-c", "import ortolan; print(ortolan.get_build_info())", cwd=tmp_path
    )
