"""Each package gives right results on old CPUs and new, over glibc 2.28."""

import json
import sys

import numpy as np
import pytest
from onnxruntime.quantization import QuantType, quantize_static
from package import CPUS, distance, official_result
from support import CHECKOUT, Model, catalog_model, run


@pytest.fixture(scope="module")
def quantized_digits(digits, tmp_path_factory):
    class Calibration:
        feeds = [{"picture": np.random.default_rng(1).random(digits.shape, np.float32)}]

        def get_next(self):
            return self.feeds.pop() if self.feeds else None

    path = tmp_path_factory.mktemp("int8") / "digits.onnx"
    options = {"activation_type": QuantType.QUInt8, "per_channel": True, "reduce_range": True}
    quantize_static(digits.path, path, Calibration(), **options)
    return Model(path, digits.shape)


def assert_as_close_as_the_official(found, quantized, original):
    """As docs/quantization.md explains, two engines' roundings drift apart."""
    exact = official_result(original)
    assert distance(found, exact) <= 1.1 * distance(official_result(quantized), exact)


def test_the_kernels_follow_the_cpu(package, cpu):
    report = json.loads(run(*package.emulator(cpu), package.tool, "info", "--json"))
    assert report["kernels"] == CPUS[package.arch][cpu]
    assert report["features"] and report["kernels_reason"] and report["threads_reason"]


def test_a_small_network(package, cpu, digits, quantized_digits):
    found = package.play("plain", digits, package.emulator(cpu))
    assert distance(found, official_result(digits)) <= 1e-4

    found = package.play("plain", quantized_digits, package.emulator(cpu))
    assert_as_close_as_the_official(found, quantized_digits, digits)


@pytest.mark.slow
def test_mobilenetv2(package, cpu):
    original, quantized = (
        Model(catalog_model(name) / "model.onnx", (1, 3, 224, 224))
        for name in ("mobilenetv2", "mobilenetv2-int8")
    )
    found = package.play("plain", original, package.emulator(cpu))
    assert distance(found, official_result(original)) <= 1e-4

    found = package.play("plain", quantized, package.emulator(cpu))
    assert_as_close_as_the_official(found, quantized, original)


@pytest.mark.slow
def test_the_backend_suite(package):
    suite = CHECKOUT / "tests" / "conformance" / "test_backend_suite.py"
    emulator = " ".join(map(str, package.emulator()))
    env = {"ORTOLAN_BUILD": package.root, "ORTOLAN_EMULATOR": emulator}
    run(sys.executable, "-m", "pytest", "-q", suite, env=env)
