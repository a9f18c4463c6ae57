"""An unpacked tarball, and the ways to run programs as the machines that it is for."""

import math
import platform
import random
from array import array
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnxruntime
from support import CHECKOUT, Model, run, run_model

# From the oldest to the newest, with the kernels that each must get.
CPUS = {
    "aarch64": {"cortex-a53": "neon", "cortex-a72": "neon", "cortex-a76": "neondot", "max": "neoni8mm"},
    "x86_64": {"qemu64": "portable", "Haswell": "avx2"},
}


def shell_function(*words) -> str:
    """What a function of tools/setup.sh prints."""
    return run("bash", "-c", 'source tools/setup.sh && "$@"', "-", *words, cwd=CHECKOUT).strip()


@dataclass(frozen=True)
class Package:
    arch: str
    tarball: Path
    root: Path
    toolchain: Path
    scratch: Path

    @property
    def library(self) -> Path:
        return self.root / "lib" / "libonnxruntime.so"

    @property
    def tool(self) -> Path:
        return self.root / "bin" / "ortolan"

    @property
    def glibc(self) -> Path:
        return self.toolchain / f"{self.arch}-conda-linux-gnu" / "sysroot"

    @property
    def is_native(self) -> bool:
        return self.arch == platform.machine()

    def binary(self, name: str) -> Path:
        return self.toolchain / "bin" / f"{self.arch}-conda-linux-gnu-{name}"

    def compile(self, name: str, *flags) -> Path:
        """Builds one of this folder's C files with nothing but the package's headers."""
        result = self.scratch / name
        if not result.exists():
            source = Path(__file__).with_name(f"{name}.c")
            options = ["-std=c99", "-Wall", "-Werror", "-I", self.root / "include", *flags]
            run(self.binary("gcc"), *options, source, "-o", result, "-ldl", "-pthread")
        return result

    def emulator(self, cpu: str | None = None, *options) -> list:
        """QEMU as `cpu`, by default the oldest, over glibc 2.28 and nothing else."""
        cpu = cpu or next(iter(CPUS[self.arch]))
        # The loader would otherwise find this machine's libraries through its cache.
        settings = ["-E", f"LD_LIBRARY_PATH={self.glibc}/lib64", "-E", "CLIENT_IS_EMULATED=1"]
        return [f"qemu-{self.arch}", "-cpu", cpu, "-L", self.glibc, *settings, *options]

    def launcher(self) -> list:
        """Nothing where this machine can run the package."""
        return [] if self.is_native else self.emulator()

    def play(self, scenario: str, model: Model, launcher: list, env=None) -> array:
        command = [*launcher, self.compile("client"), scenario, self.library]
        return run_model(command, model, env).numbers


def official_result(model: Model) -> np.ndarray:
    """ONNX Runtime's result for the input that run_model feeds."""
    generator = random.Random(1)
    numbers = [generator.random() for _ in range(math.prod(model.shape))]
    session = onnxruntime.InferenceSession(model.path)
    feeds = {session.get_inputs()[0].name: np.array(numbers, np.float32).reshape(model.shape)}
    return session.run(None, feeds)[0].ravel()


def distance(found, expected: np.ndarray) -> float:
    assert len(set(expected)) > 1
    return np.linalg.norm(np.array(found) - expected) / np.linalg.norm(expected)
