"""What the client tests share: the cache, subprocesses, and the protocol of the small programs.

Each program takes MODEL SHAPE INPUT OUTPUT as its last arguments. It feeds the float32 numbers in
the file INPUT to the model's one input, writes the first output to the file OUTPUT in the same
form, and prints /proc/self/maps, which shows the library that did the work.
"""

import array
import hashlib
import math
import os
import random
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest

from tools.binding import CACHE

HERE = Path(__file__).resolve().parent
CHECKOUT = HERE.parents[1]


# The quick variant needs no export, and so no PyTorch.
on_both_models = pytest.mark.parametrize(
    "model", ["digits", pytest.param("resnet18", marks=pytest.mark.slow)], indirect=True
)


@dataclass(frozen=True)
class Model:
    path: Path
    shape: tuple[int, ...]


@dataclass(frozen=True)
class Result:
    numbers: Sequence[float]
    maps: str


def run(*command, cwd=None, env=None) -> str:
    """Returns what the command prints, and fails the test with all of it if the command fails."""
    done = subprocess.run(
        [str(word) for word in command],
        cwd=cwd,
        env=os.environ | {key: str(value) for key, value in (env or {}).items()},
        capture_output=True,
        text=True,
        errors="replace",
    )
    assert done.returncode == 0, f"{command} gave {done.returncode}:\n{done.stdout}{done.stderr}"
    return done.stdout


def cached_project(name: str, build: Callable[[Path], object]) -> Path:
    """Returns a cached copy of the folder `name`, built once for each version of its files."""
    digest = hashlib.sha256()
    for file in sorted(
        path
        for path in (HERE / name).rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    ):
        digest.update(file.read_bytes())

    folder = CACHE / "clients" / f"{name}-{digest.hexdigest()[:12]}"
    if not (folder / "built").exists():
        shutil.copytree(HERE / name, folder, dirs_exist_ok=True)
        build(folder)
        (folder / "built").touch()
    return folder


def node_project(name: str) -> Path:
    # The install script of onnxruntime-node only downloads GPU libraries.
    install = ("npm", "install", "--ignore-scripts", "--no-audit", "--no-fund")
    return cached_project(name, lambda folder: run(*install, cwd=folder))


def python_project(name: str) -> Path:
    install = (sys.executable, "-m", "pip", "install", "--target", ".", "-r", "requirements.txt")
    return cached_project(name, lambda folder: run(*install, cwd=folder))


def catalog_model(name: str) -> Path:
    folder = CACHE / "models" / name
    if not folder.exists():
        fetch = f'source tools/setup.sh && "$(python_with_pytorch)" -m tools.models fetch {name}'
        run("bash", "-c", fetch, cwd=CHECKOUT)
    return folder


@contextmanager
def switched(project: Path, pattern: str, library: Path) -> Iterator[Path]:
    """A copy of an installed client in which `library` has replaced the files that match."""
    with tempfile.TemporaryDirectory(dir=project.parent) as scratch:
        copy = Path(scratch) / project.name
        shutil.copytree(project, copy, symlinks=True, copy_function=os.link)
        for file in list(copy.glob(pattern)):
            file.unlink()
            file.symlink_to(library)
        yield copy


def run_model(command: Sequence, model: Model, env=None) -> Result:
    generator = random.Random(1)
    numbers = array.array("f", (generator.random() for _ in range(math.prod(model.shape))))
    with tempfile.TemporaryDirectory() as scratch:
        input_file, output_file = Path(scratch, "input"), Path(scratch, "output")
        input_file.write_bytes(numbers.tobytes())
        shape = ",".join(map(str, model.shape))
        maps = run(*command, model.path, shape, input_file, output_file, env=env)
        return Result(array.array("f", output_file.read_bytes()), maps)


def engines_in(maps: str) -> set[str]:
    paths = {line.split()[-1] for line in maps.splitlines() if line.strip()}
    return {path for path in paths if Path(path).name.startswith("libonnxruntime.so")}


def assert_agree(ours: Result, official: Result, tolerance: float):
    assert len(ours.numbers) == len(official.numbers)
    assert len(set(official.numbers)) > 1
    assert math.dist(ours.numbers, official.numbers) <= tolerance * math.hypot(*official.numbers)


def assert_switched(ours: Result, official: Result, library: Path, tolerance: float = 1e-4):
    """Checks that only the first run used `library`, and that the two runs agree."""
    assert engines_in(ours.maps) == {str(library)}
    assert engines_in(official.maps) and str(library) not in engines_in(official.maps)
    assert_agree(ours, official, tolerance)
