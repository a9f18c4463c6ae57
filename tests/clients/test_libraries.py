"""Libraries that are written for onnxruntime, in an environment with the switch off and then on."""

import json
import os
import re
import socket
import subprocess
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np
import onnx
import pytest
from support import CHECKOUT, HERE, cached_project, run

pytestmark = pytest.mark.slow

PROGRAMS = HERE / "libraries"
ANNOUNCING = os.environ | {"ORTOLAN_ANNOUNCE": "1"}


def write_face_network(path):
    """Convolutions from 112 x 112 pixels to 512 features, which insightface takes for ArcFace."""
    layers = "".join(
        f"c{n} = Conv<strides=[2,2], pads=[1,1,1,1]>(r{n}, w{n}) r{n + 1} = Relu(c{n}) "
        for n in range(4)
    )
    model = onnx.parser.parse_model(f"""<ir_version: 10, opset_import: ["": 21]>
        g (float[N,3,112,112] face) => (float[N,512] features) {{
          r0 = Identity(face) {layers} flat = Flatten(r4) features = MatMul(flat, last) }}""")
    shapes = {f"w{n}": (64, 64 if n else 3, 3, 3) for n in range(4)} | {"last": (3136, 512)}
    generator = np.random.default_rng(0)
    for name, shape in shapes.items():
        weights = generator.normal(0, 0.05, shape).astype(np.float32)
        model.graph.initializer.append(onnx.numpy_helper.from_array(weights, name))
    onnx.save(model, path)


@pytest.fixture(scope="module")
def folder(library):
    def create(folder):
        base = run(
            "bash", "-c", "source tools/setup.sh && python_with_pytorch", cwd=CHECKOUT
        ).strip()
        run(base, "-m", "venv", "--system-site-packages", folder / "venv")
        run(folder / "venv/bin/python", "-m", "pip", "install", "-r", folder / "requirements.txt")

        write_face_network(folder / "faces.onnx")
        speak = "import sys, numpy, tools.models.speech as s\n"
        speak += "numpy.save(sys.argv[1], s.spoken_sentence())"
        run(base, "-c", speak, folder / "speech.npy", cwd=CHECKOUT)

    made = cached_project("libraries/environment", create)
    install = [made / "venv/bin/python", "-m", "pip", "install", "--no-deps", "--force-reinstall"]
    run(*install, CHECKOUT / "python", env={"ORTOLAN_LIBRARY": library})
    return made


@pytest.fixture
def python(folder):
    run(folder / "venv/bin/python", "-m", "ortolan", "--switch", "off")
    return folder / "venv/bin/python"


def switch_on(python):
    run(python, "-m", "ortolan", "--switch", "on")


@pytest.mark.parametrize(
    "name",
    "sentence_transformers optimum_features optimum_generate optimum_whisper genai insightface "
    "fastembed calibration".split(),
)
def test_a_program_gives_the_same_answers(python, folder, name):
    def outcome():
        command = [python, PROGRAMS / "programs.py", name, folder]
        done = subprocess.run(command, env=ANNOUNCING, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        served = set(re.findall(r"Ortolan \S+ serves process (\d+)", done.stderr))
        return json.loads(done.stdout.splitlines()[-1]), served

    official, served = outcome()
    assert not served and "stand_in" not in official["maps"]

    switch_on(python)
    ours, served = outcome()
    print(f"{name}: {ours['seconds']:.3g} s, and {official['seconds']:.3g} s on ONNX Runtime")
    assert len(served) >= (3 if name == "fastembed" else 1)
    assert "/site-packages/onnxruntime/capi/libonnxruntime.so" not in ours["maps"]
    assert ("onnxruntime_pybind11_state" in ours["maps"]) == (name == "calibration")
    assert len(np.unique(official["answers"])) > 5
    np.testing.assert_allclose(ours["answers"], official["answers"], rtol=1e-4, atol=1e-4)


@contextmanager
def serving(command):
    """Starts a server on a socket of this test, and gives a function that asks it."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        number, (host, port) = listener.fileno(), listener.getsockname()
        server = subprocess.Popen(
            [str(word).format(number) for word in command],
            cwd=PROGRAMS,
            env=os.environ | {"MODEL": str(CHECKOUT / "demo" / "digits.onnx")},
            pass_fds=[number],
        )
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            yield lambda _: json.load(opener.open(f"http://{host}:{port}", timeout=60))
        finally:
            server.terminate()
            server.wait()


@pytest.mark.parametrize(
    "words",
    [
        "uvicorn server:asgi --fd {} --workers 2",
        "gunicorn server:wsgi --bind fd://{} --workers 2",
        "gunicorn server:wsgi --bind fd://{} --workers 2 --preload",
    ],
)
def test_every_worker_of_a_server_runs_on_ortolan(python, words):
    import onnxruntime

    switch_on(python)
    answers = {}
    deadline = time.monotonic() + 120
    with serving([python, "-B", "-m", *words.split()]) as ask, ThreadPoolExecutor(8) as pool:
        while len(answers) < 2 and time.monotonic() < deadline:
            answers |= {process: rest for process, *rest in pool.map(ask, range(16))}

    session = onnxruntime.InferenceSession(CHECKOUT / "demo" / "digits.onnx")
    (expected,) = session.run(None, {"picture": np.ones((1, 1, 16, 16), np.float32)})
    assert len(answers) == 2
    for engine, scores in answers.values():
        assert engine.startswith("Ortolan")
        np.testing.assert_allclose(scores, expected, atol=1e-4)


def test_extensions_run_unless_the_official_engine_had_them_first(python):
    assert run(python, PROGRAMS / "two_engines.py", "ortolan", "ortolan") == "BIRD\nBIRD\n"

    first, second = run(python, PROGRAMS / "two_engines.py", "onnxruntime", "ortolan").splitlines()
    assert first == "BIRD"
    assert "bound to another engine in this process" in second
