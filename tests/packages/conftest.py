"""Tests of the tarballs that `./build.sh --package --arch ARCH` has left in dist/.

`pytest tests/packages` checks both, and `--arch aarch64 -m "not slow"` is the quick subset.
"""

import re
import tarfile
from pathlib import Path

import pytest
from package import CPUS, Package, shell_function
from support import CHECKOUT, Model


def pytest_addoption(parser):
    parser.addoption("--arch", action="append", choices=list(CPUS), help="by default, each")


def pytest_generate_tests(metafunc):
    """A test may narrow the architectures with a mark, and ask for each `cpu`."""
    if "package" not in metafunc.fixturenames:
        return

    only = metafunc.definition.get_closest_marker("only")
    chosen = metafunc.config.getoption("--arch") or list(CPUS)
    arches = [arch for arch in chosen if only is None or arch in only.args]
    if "cpu" in metafunc.fixturenames:
        pairs = [(arch, cpu) for arch in arches for cpu in CPUS[arch]]
        metafunc.parametrize(("package", "cpu"), pairs, indirect=["package"], scope="session")
    else:
        metafunc.parametrize("package", arches, indirect=True, scope="session")


@pytest.fixture(scope="session")
def package(request, tmp_path_factory) -> Package:
    arch = request.param
    version = re.search(
        r"project\(Ortolan VERSION (\S+)", (CHECKOUT / "CMakeLists.txt").read_text()
    )
    tarball = CHECKOUT / "dist" / f"ortolan-{version[1]}-linux-{arch}.tar.gz"
    folder = tmp_path_factory.mktemp("any folder")
    with tarfile.open(tarball) as archive:
        archive.extractall(folder)

    (root,) = folder.iterdir()
    toolchain = Path(shell_function("release_toolchain", arch))
    return Package(arch, tarball, root, toolchain, tmp_path_factory.mktemp(arch))


@pytest.fixture(scope="session")
def digits() -> Model:
    """The demo's network, on a batch that is worth a second thread."""
    return Model(CHECKOUT / "demo" / "digits.onnx", (8, 1, 16, 16))
