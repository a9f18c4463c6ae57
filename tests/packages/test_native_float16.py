"""`ortolan.native_float16` takes effect only where it is asked for and the CPU has it."""

import numpy as np
import onnx
import pytest
from onnx.reference import ReferenceEvaluator
from package import distance
from support import run

pytestmark = pytest.mark.only("aarch64")

REQUEST = ("--config", "ortolan.native_float16=1")
CAPABLE = ("cortex-a76", "max")

# The nodes, the shape of x, and the shapes of the weights.
GRAPHS = {
    "MatMul": ("y = MatMul(x, a)", (2, 7, 300), {"a": (300, 45)}),
    "Gemm": ("t = Gemm<transB=1>(x, a, b) y = Tanh(t)", (1, 70), {"a": (37, 70), "b": (37,)}),
    "Conv": (
        "t = Conv<pads=[1,1,1,1]>(x, a, b) u = Add(t, x) y = Relu(u)",
        (1, 40, 12, 12),
        {"a": (40, 40, 3, 3), "b": (40,)},
    ),
    "stem": ("y = Conv<strides=[2,2]>(x, a)", (1, 3, 17, 17), {"a": (16, 3, 5, 5)}),
    "ConvTranspose": ("y = ConvTranspose<strides=[2,2]>(x, a)", (1, 9, 5, 5), {"a": (9, 6, 4, 4)}),
    "depthwise": (
        "y = Conv<group=16, pads=[2,2,2,2]>(x, a)",
        (1, 16, 15, 15),
        {"a": (16, 1, 5, 5)},
    ),
    "separable": (
        "t = Conv(x, a) u = Conv<group=48, pads=[1,1,1,1]>(t, b) y = Conv(u, c)",
        (1, 8, 9, 9),
        {"a": (48, 8, 1, 1), "b": (48, 1, 3, 3), "c": (10, 48, 1, 1)},
    ),
}


def make_model(name, dtype):
    """Returns the model and its input, whose values are those of float16 in any type."""
    nodes, shape, weights = GRAPHS[name]
    generator = np.random.default_rng(1)

    def values(shape):
        return generator.uniform(-0.5, 0.5, shape).astype(np.float16).astype(dtype)

    element = {np.float16: "float16", np.float32: "float"}[dtype]
    axes = ",".join(f"d{axis}" for axis in range(len(shape)))
    model = onnx.parser.parse_model(
        f'<ir_version: 10, opset_import: ["": 21]> g ({element}[{axes}] x) => (y) {{ {nodes} }}'
    )
    for key, weight_shape in weights.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(values(weight_shape), key))
    return model, values(shape)


@pytest.fixture
def tool(package, tmp_path):
    def call(cpu, name, dtype, command, *options):
        model, x = make_model(name, dtype)
        onnx.save(model, tmp_path / "model.onnx")
        np.save(tmp_path / "x.npy", x)
        words = [package.tool, command, "model.onnx", "x.npy", *options]
        return run(*package.emulator(cpu), *words, cwd=tmp_path)

    return call


@pytest.fixture
def result(tool, tmp_path):
    def call(cpu, name, dtype, *options):
        tool(cpu, name, dtype, "run", "--output-dir", ".", *options)
        return np.load(tmp_path / "y.npy").astype(np.float32).ravel()

    return call


@pytest.mark.parametrize("name", GRAPHS)
def test_results_change_a_little(result, name):
    model, x = make_model(name, np.float32)
    expected = ReferenceEvaluator(model).run(None, {"x": x})[0].ravel()

    usual = distance(result("cortex-a76", name, np.float16), expected)
    native = distance(result("cortex-a76", name, np.float16, *REQUEST), expected)
    assert usual < 3e-4  # The output's own rounding.
    assert 1.5 * usual < native < 3e-3


@pytest.mark.parametrize("name", ["MatMul", "Conv", "depthwise", "separable"])
def test_the_plan_shows_it_on_capable_cpus_alone(tool, cpu, name):
    plan = tool(cpu, name, np.float16, "inspect", "--plan", *REQUEST)
    assert ("native float16" in plan) == (cpu in CAPABLE)


@pytest.mark.parametrize("name", ["MatMul", "Conv"])
@pytest.mark.parametrize(("core", "dtype"), [("cortex-a53", np.float16), ("max", np.float32)])
def test_other_cpus_and_types_give_the_same_bits(result, name, core, dtype):
    assert np.array_equal(result(core, name, dtype, *REQUEST), result(core, name, dtype))


def test_the_separable_graph_is_fused(tool):
    assert "depth-first" in tool(
        "cortex-a76", "separable", np.float16, "inspect", "--plan", *REQUEST
    )
