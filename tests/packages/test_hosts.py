"""The library inside other people's processes, and on sparse systems."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest
from package import CPUS, distance, official_result, shell_function
from support import CHECKOUT, node_project, run


@pytest.fixture(scope="module")
def is_right(digits):
    expected = official_result(digits)
    return lambda found: distance(found, expected) <= 1e-4


@pytest.mark.parametrize("scenario", ["reload", "exit", "fork", "idle"])
def test_what_hosts_do(package, scenario, digits, is_right):
    assert is_right(package.play(scenario, digits, package.launcher()))


@pytest.mark.only("aarch64")
@pytest.mark.parametrize("page", [4096, 16384, 65536])
def test_pages_of_any_size(package, page, digits, is_right):
    for binary in (package.library, package.tool):
        segments = run(package.binary("readelf"), "--wide", "--segments", binary)
        alignments = re.findall(r"^ +LOAD .* (0x\w+)$", segments, re.MULTILINE)
        assert alignments and all(int(alignment, 16) % page == 0 for alignment in alignments)

    # With large pages, QEMU 7.2 cannot start any program over glibc 2.28.
    root = Path("/usr/aarch64-linux-gnu")
    if not (root / "lib/libc.so.6").exists():
        shell_function("install_packages", "libc6-arm64-cross")
    emulator = ["qemu-aarch64", "-cpu", "cortex-a76", "-L", root, "-p", page]
    assert is_right(package.play("plain", digits, emulator))


def test_without_proc_and_sys(package, cpu, digits, is_right):
    shim = package.compile("without_proc", "-shared", "-fPIC")
    emulator = package.emulator(cpu, "-E", f"LD_PRELOAD={shim}")
    assert is_right(package.play("plain", digits, emulator))

    command = [str(word) for word in (*emulator, package.tool, "info", "--json")]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "hidden: /sys" in done.stderr and "hidden: /proc" in done.stderr
    assert json.loads(done.stdout)["kernels"] == CPUS[package.arch][cpu]


def test_the_thread_count_follows_the_affinity_mask(package):
    pinned = ["taskset", "--cpu-list", min(os.sched_getaffinity(0)), *package.launcher()]
    report = json.loads(run(*pinned, package.tool, "info", "--json"))
    assert report["threads"] == 1 and "affinity" in report["threads_reason"]


def with_cxx_library(package) -> list:
    """The launcher, for neighbours that need the compiler's C++ library."""
    if package.is_native:
        return []
    runtime = Path(run(package.binary("g++"), "-print-file-name=libstdc++.so.6").strip()).parent
    return package.emulator(None, "-E", f"LD_LIBRARY_PATH={package.glibc}/lib64:{runtime}")


def test_beside_the_official_library(package, digits, is_right):
    machine = {"x86_64": "x64", "aarch64": "arm64"}[package.arch]
    files = node_project("node") / "node_modules" / "onnxruntime-node"
    env = {"NEIGHBOUR": next(files.glob(f"bin/*/linux/{machine}/libonnxruntime.so.1"))}
    launcher = with_cxx_library(package)
    if not package.is_native:  # ONNX Runtime crashes on the /sys of another architecture.
        launcher += ["-E", f"LD_PRELOAD={package.compile('without_proc', '-shared', '-fPIC')}"]
    assert is_right(package.play("beside-engine", digits, launcher, env))


def test_beside_another_protobuf(package, digits, is_right, tmp_path):
    env = {"NEIGHBOUR": tmp_path / "libprotobuf.so"}
    source = CHECKOUT / "tests/clients/consumer/namesakes.cc"
    run(package.binary("g++"), "-shared", "-fPIC", source, "-o", env["NEIGHBOUR"])
    assert is_right(package.play("beside-library", digits, with_cxx_library(package), env))
