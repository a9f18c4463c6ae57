"""`python -m ortolan`, in an environment that has the official package too."""

import os
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
from support import run

WHICH = "import onnxruntime; print(onnxruntime.get_build_info())"


@pytest.fixture
def python(python_package, tmp_path):
    """A new environment, which sees this one's packages and then ours."""
    run(sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv")
    (site,) = tmp_path.glob("venv/lib/python*/site-packages")
    (site / "others.pth").write_text(f"{sysconfig.get_path('purelib')}\n{python_package}\n")
    return tmp_path / "venv" / "bin" / "python"


def is_ours(python, *command, **options):
    return run(python, *(command or ["-c", WHICH]), **options).startswith("Ortolan")


def test_the_switch_serves_every_process_and_leaves_no_trace(python):
    def files():
        return {path: path.read_bytes() for path in python.parents[1].rglob("*") if path.is_file()}

    def switch(word):
        return run(python, "-m", "ortolan", "--switch", word).split(":")[0]

    before = files()
    assert switch("status") == "off" and not is_ours(python)
    assert switch("on") == switch("on") == switch("status") == "on" and is_ours(python)
    assert switch("off") == switch("off") == "off" and not is_ours(python)
    assert files() == before


def test_the_switch_imports_nothing_until_onnxruntime_is_wanted(python):
    modules = ["-c", "import sys; print(sorted(sys.modules))"]
    before = run(python, *modules)
    run(python, "-m", "ortolan", "--switch", "on")
    assert run(python, *modules) == before


def test_the_switch_wins_over_a_package_that_is_installed_later(python):
    run(python, "-m", "ortolan", "--switch", "on")
    (site,) = python.parents[1].glob("lib/python*/site-packages")
    (site / "onnxruntime").mkdir()
    (site / "onnxruntime" / "__init__.py").write_text("raise SystemExit('the official engine')")
    (site / "onnxruntime" / "tool.py").write_text(WHICH)
    assert is_ours(python, "-m", "onnxruntime.tool")


def test_a_wrong_word_gets_the_usage(python):
    done = subprocess.run(
        [python, "-m", "ortolan", "--switch", "of"], capture_output=True, text=True
    )
    assert done.returncode == 1 and "on|off|status" in done.stderr


def test_a_script_passes_the_engine_on_to_its_children(python, tmp_path):
    (tmp_path / "parent.py").write_text(f"""
import multiprocessing, subprocess, sys
def child():
    {WHICH}
if __name__ == "__main__":
    print(sys.path[0], flush=True)
    subprocess.run([sys.executable, "-c", {WHICH!r}])
    for method in ("spawn", "forkserver"):
        process = multiprocessing.get_context(method).Process(target=child)
        process.start()
        process.join()
""")
    folder, *engines = run(python, "-m", "ortolan", tmp_path / "parent.py").splitlines()
    assert Path(folder) == tmp_path
    assert [engine.split()[0] for engine in engines] == ["Ortolan"] * 3


def test_the_official_tools_are_there_if_their_package_is(python, python_package, tmp_path):
    (tmp_path / "tools.py").write_text("""
import importlib.util, onnxruntime, ortolan
if importlib.util.find_spec("onnxruntime.quantization"):
    from onnxruntime.quantization import calibrate
    from onnxruntime.transformers import io_binding_helper
    assert calibrate.onnxruntime.InferenceSession is io_binding_helper.InferenceSession
    print("with tools")
assert onnxruntime.InferenceSession is ortolan.InferenceSession
""")
    (tmp_path / "torch.py").write_text("Tensor = device = dtype = None")
    assert run(python, "-m", "ortolan", tmp_path / "tools.py") == "with tools\n"

    # Only NumPy is left of the other packages.
    (path_file,) = python.parents[1].glob("lib/python*/site-packages/others.pth")
    path_file.write_text(f"{python_package}\n")
    for part in Path(sysconfig.get_path("purelib")).glob("numpy*"):
        os.symlink(part, path_file.with_name(part.name))
    assert run(python, "-m", "ortolan", tmp_path / "tools.py") == ""


def test_every_public_name_of_the_official_package_is_there(python, tmp_path):
    (tmp_path / "names.py").write_text("""
import inspect, onnxruntime
from onnxruntime.capi import onnxruntime_pybind11_state as inner
def public(holder):
    return [n for n in dir(holder) if n[0] != "_" and not inspect.ismodule(getattr(holder, n))]
print(*public(onnxruntime))
classes = [item for item in vars(inner).values() if isinstance(item, type)]
print(*(item.__name__ for item in classes if issubclass(item, Exception)))
for name in "InferenceSession SessionOptions RunOptions OrtValue IOBinding OrtDevice".split():
    print(*(f"{name}.{member}" for member in public(getattr(onnxruntime, name))))
""")
    official = set(run(python, tmp_path / "names.py").split())
    ours = set(run(python, "-m", "ortolan", tmp_path / "names.py").split())
    assert len(official) > 150
    assert official - ours == {"import_capi_exception"}
