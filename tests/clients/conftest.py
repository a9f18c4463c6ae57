"""Fixtures for running public clients of ONNX Runtime on Ortolan's library.

`pytest tests/clients` runs them all, and `-m "not slow"` those that need only Node and Go.
The build is taken from $ORTOLAN_BUILD, by default build/host.
"""

import os
import platform
import sys
from pathlib import Path

import pytest
from support import CHECKOUT, Model, catalog_model, node_project, run

GO_CLIENT = "github.com/yalue/onnxruntime_go"


@pytest.fixture(scope="session")
def build() -> Path:
    return (CHECKOUT / os.environ.get("ORTOLAN_BUILD", "build/host")).resolve()


@pytest.fixture(scope="session")
def library(build) -> Path:
    return (build / "lib" / "libonnxruntime.so").resolve(strict=True)


@pytest.fixture(scope="session")
def official_library() -> Path:
    machine = {"x86_64": "x64", "aarch64": "arm64"}[platform.machine()]
    package = node_project("node") / "node_modules" / "onnxruntime-node"
    return next(package.glob(f"bin/*/linux/{machine}/libonnxruntime.so.1"))


@pytest.fixture(scope="session")
def go_module() -> Path:
    """The source of the Go client, which also carries the official C header."""
    project = Path(__file__).parent / "go"
    run("go", "mod", "download", GO_CLIENT, cwd=project)
    return Path(run("go", "list", "-m", "-f", "{{.Dir}}", GO_CLIENT, cwd=project).strip())


@pytest.fixture
def model(request) -> Model:
    """A pretrained ResNet-18, or the demo's small network for a test that asks for "digits"."""
    if getattr(request, "param", None) == "digits":
        return Model(CHECKOUT / "demo" / "digits.onnx", (3, 1, 16, 16))
    return Model(catalog_model("resnet18") / "model.onnx", (1, 3, 224, 224))


@pytest.fixture(scope="session")
def python_package(library, tmp_path_factory) -> Path:
    """A folder into which our wheel has been installed."""
    folder = tmp_path_factory.mktemp("python")
    pip = [sys.executable, "-m", "pip"]
    run(
        *pip,
        "wheel",
        "--no-deps",
        CHECKOUT / "python",
        cwd=folder,
        env={"ORTOLAN_LIBRARY": library},
    )
    run(*pip, "install", "--no-deps", "--target", "site", *folder.glob("*.whl"), cwd=folder)
    return folder / "site"
