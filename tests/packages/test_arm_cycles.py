"""The inner loops of the aarch64 package meet their targets, by a script that can tell."""

import importlib.util
import sys

import pytest
from package import shell_function
from support import CHECKOUT, run

SCRIPT = CHECKOUT / "tools" / "arm_cycles.py"

# Twenty sums are enough to hide the latency of a multiply-add on any core.
INDEPENDENT = [f"fmla v{index % 20}.4s, v30.4s, v31.s[0]" for index in range(80)]


@pytest.fixture(scope="module")
def script():
    shell_function("require_commands", "llvm-mca-19:llvm-19")
    specification = importlib.util.spec_from_file_location("arm_cycles", SCRIPT)
    module = importlib.util.module_from_spec(specification)
    specification.loader.exec_module(module)
    return module


def faults_of(script, *loops):
    return script.judge(script.KERNELS[0], [[*loop, "cbnz x0, 0x0"] for loop in loops])[1]


@pytest.mark.only("aarch64")
def test_the_loops_meet_their_targets_as_the_docs_say(script, package):
    table = run(sys.executable, SCRIPT, CHECKOUT / "build" / package.arch)
    assert table.count("\n") == 2 + len(script.KERNELS)
    assert table in (CHECKOUT / "docs" / "arm.md").read_text()


def test_a_loop_of_independent_sums_passes(script):
    assert faults_of(script, INDEPENDENT) == []


def test_a_copy_of_the_loop_that_stalls_fails_on_every_core(script):
    faults = faults_of(script, INDEPENDENT, INDEPENDENT[:1] * 80)
    for core, fault in zip(("cortex-a53", "cortex-a72", "neoverse-n1"), faults, strict=True):
        assert core in fault


def test_a_spill_fails(script):
    (fault,) = faults_of(script, [*INDEPENDENT, "ldr q29, [sp, #0x10]"])
    assert "uses the stack" in fault
