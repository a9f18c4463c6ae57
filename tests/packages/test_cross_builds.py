"""Plain CMake, with a user's own toolchain file, on a machine that has another protobuf."""

import dataclasses
import filecmp
import os
import shutil

import pytest
from package import distance, official_result
from support import CACHE, CHECKOUT, run

pytestmark = pytest.mark.only("aarch64")


@pytest.fixture
def configure(package, tmp_path):
    """Configures with a toolchain file that names the compilers, and nothing else."""
    toolchain = tmp_path / "toolchain.cmake"
    toolchain.write_text(
        f"set(CMAKE_C_COMPILER {package.binary('gcc')})\n"
        f"set(CMAKE_CXX_COMPILER {package.binary('g++')})\n"
    )
    options = ["-G", "Ninja", "--toolchain", toolchain, "-DORTOLAN_BUILD_TESTS=OFF"]
    return lambda build, env=None: run("cmake", "-S", CHECKOUT, "-B", build, *options, env=env)


def test_an_installed_protobuf_changes_nothing(configure, tmp_path):
    installed = tmp_path / "usr"
    (installed / "bin").mkdir(parents=True)
    (installed / "bin/protoc").write_text("#!/bin/sh\nexit 1\n")
    (installed / "bin/protoc").chmod(0o755)
    (installed / "include/google/protobuf/stubs").mkdir(parents=True)
    for header in ("stubs/common.h", "port_def.inc", "message_lite.h"):
        (installed / "include/google/protobuf" / header).write_text("#error another protobuf\n")

    # In a new cache the messages are generated again.
    cache = tmp_path / "cache"
    cache.mkdir()
    (cache / "sources").symlink_to(CACHE / "sources")
    env = {
        "ORTOLAN_CACHE": cache,
        "PATH": f"{installed}/bin:{os.environ['PATH']}",
        "CMAKE_PREFIX_PATH": installed,
        "CPLUS_INCLUDE_PATH": installed / "include",
    }
    configure(tmp_path / "build", env)

    (messages,) = cache.glob("generated/*/onnx/onnx-ml.pb.cc")
    assert filecmp.cmp(messages, CACHE / messages.relative_to(cache), shallow=False)
    run("ninja", "-C", tmp_path / "build", f"{messages}^", env=env)


def test_cpuinfo_gets_its_arm_sources(package, configure, tmp_path):
    configure(tmp_path / "build")
    run("ninja", "-C", tmp_path / "build", "cpuinfo")
    symbols = run(package.binary("nm"), "--defined-only", *tmp_path.glob("build/*cpuinfo.a"))
    assert "cpuinfo_arm_linux_init" in symbols and "cpuinfo_x86" not in symbols


@pytest.mark.slow
def test_the_library_is_correct(package, configure, digits):
    # Beside the package's own build, the compiler cache has nearly every object.
    build = CHECKOUT / "build" / "own-toolchain"
    shutil.rmtree(build, ignore_errors=True)
    configure(build)
    run("cmake", "--build", build, "--parallel", os.cpu_count())

    package.compile("client")
    found = dataclasses.replace(package, root=build).play("plain", digits, package.emulator("max"))
    assert distance(found, official_result(digits)) <= 1e-4
    assert "neoni8mm" in run(*package.emulator("max"), build / "bin/ortolan", "info")
