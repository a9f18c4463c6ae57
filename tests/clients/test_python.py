"""Our Python package, packed as a wheel and installed outside the checkout."""

import importlib
import pickle
import queue
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx.parser
import pytest
from support import CHECKOUT, run
from test_abi import OURS, definitions, members

DIGITS = CHECKOUT / "demo" / "digits.onnx"
PICTURES = np.random.default_rng(1).random((3, 1, 16, 16), np.float32)
SQUARE = "g (float[N] x) => (float[N] y) { y = Mul(x, x) }"


@pytest.fixture(scope="module")
def ortolan(python_package):
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(python_package)
        return importlib.import_module("ortolan")


@pytest.fixture
def load(ortolan):
    def load_text(text, options=None):
        header = '<ir_version: 10, opset_import: ["": 21, "ai.onnx.ml": 3]>'
        model = onnx.parser.parse_model(header + text)
        return ortolan.InferenceSession(model.SerializeToString(), options)

    return load_text


def test_the_slots_are_those_of_the_header(ortolan):
    slots = members(definitions(OURS, "struct")["OrtApi"])
    for name, (position, _, _) in importlib.import_module("ortolan._slots").SLOTS.items():
        assert slots[position] == name


def test_a_real_model_is_described_and_run_as_by_onnxruntime(ortolan):
    import onnxruntime

    ours, official = ortolan.InferenceSession(DIGITS), onnxruntime.InferenceSession(DIGITS)
    assert repr(ours.get_inputs()[0]) == str(official.get_inputs()[0])
    assert ours.get_modelmeta().producer_name == official.get_modelmeta().producer_name

    (found,), (expected,) = (s.run(None, {"picture": PICTURES}) for s in (ours, official))
    np.testing.assert_allclose(found, expected, atol=1e-4, strict=True)


@pytest.mark.parametrize(
    ("spelling", "array"),
    [
        ("int64", np.array([[2**62 + 1, -1]])),
        ("uint64", np.array([[2**64 - 1]], np.uint64)),
        ("float16", np.array([[0.1, 65504]], np.float16)),
        ("bool", np.array([[True, False]])),
        ("string", np.array([["żółw", "", "a\0b"]], object)),
        ("float", np.arange(12, dtype=">f4").reshape(3, 4)[::-1, ::2]),
        ("float", np.empty((0, 2), np.float32)),
    ],
)
def test_arrays_of_any_type_and_layout_pass_through(load, spelling, array):
    session = load(f"g ({spelling}[?,?] x) => ({spelling}[?,?] y) {{ y = Transpose(x) }}")
    (y,) = session.run(None, {"x": array})
    np.testing.assert_array_equal(y, array.T.astype(array.dtype.newbyteorder("=")), strict=True)


def test_scalars_lists_dicts_and_none(load):
    session = load("""g (seq(float[N]) s, float x, optional(float[1]) o, map(string, float) m)
        => (float joined, seq(map(int64, float)) maps, optional(float[1]) same) {
      c = ConcatFromSequence<axis = 0>(s)
      r = ReduceSum<keepdims = 0>(c)
      joined = Add(r, x)
      v = ai.onnx.ml.DictVectorizer<string_vocabulary = ["a", "b"]>(m)
      maps = ai.onnx.ml.ZipMap<classlabels_int64s = [7, 8]>(v)
      same = Identity(o) }""")
    feeds = {"s": [np.ones(2, np.float32), [3]], "x": 0.5, "o": None, "m": {"b": 2}}
    assert session.run(None, feeds) == [5.5, [{7: 0, 8: 2}], None]
    assert session.get_outputs()[1].type == "seq(map(int64,tensor(float)))"


def test_failures_are_exceptions_that_name_the_cause(ortolan, load, tmp_path):
    with pytest.raises(ortolan.errors.NoSuchFile, match="none.onnx"):
        ortolan.InferenceSession(tmp_path / "none.onnx")
    with pytest.raises(ortolan.errors.InvalidArgument, match=r'"x" must be float32\[N\]'):
        load(SQUARE).run(None, {"x": np.ones(2)})
    with pytest.raises(ortolan.errors.InvalidArgument, match='no input named "z"'):
        load(SQUARE).run(None, {"z": [1]})
    with pytest.raises(AttributeError, match="threads"):
        ortolan.SessionOptions().threads = 2


def test_results_outlive_a_closed_session(load):
    with load(SQUARE) as session:
        (y,) = session.run(["y"], {"x": [3]})
    assert y == [9]
    with pytest.raises(ValueError, match="closed"):
        session.run(None, {"x": [3]})


def test_threads_share_a_session(load):
    session = load(SQUARE)
    with ThreadPoolExecutor(4) as pool:
        sums = pool.map(lambda n: session.run(None, {"x": [2] * n})[0].sum(), range(200))
        assert list(sums) == [4 * n for n in range(200)]


def test_a_run_releases_the_gil_and_can_be_cancelled(ortolan, load):
    session = load("""g (bool t, float x) => (float y) {
      y = Loop("", t, x) <body = b (int64 i, bool c, float v) => (bool d, float w) {
        d = Identity(c)
        w = Neg(v) }> }""")
    options = ortolan.RunOptions()
    threading.Timer(0.05, setattr, [options, "terminate", True]).start()
    with pytest.raises(ortolan.errors.Fail, match="cancelled"):
        session.run(None, {"t": True, "x": 1}, options)


def test_an_asynchronous_run_calls_back(load):
    calls = queue.Queue()
    load(SQUARE).run_async(None, {"x": [3]}, lambda *arguments: calls.put(arguments), "mine")
    assert calls.get() == ([9], "mine", "")


def test_a_binding_works_in_the_callers_arrays(ortolan, load):
    session, state = load(SQUARE), np.array([2, 3], np.float32)
    binding = session.io_binding()
    binding.bind_ortvalue_input("x", ortolan.OrtValue.ortvalue_from_numpy(state))
    binding.bind_output("y", "cpu", 0, np.float32, state.shape, state.ctypes.data)
    for _ in range(2):
        session.run_with_iobinding(binding)
    assert state.tolist() == binding.copy_outputs_to_cpu()[0].tolist() == [16, 81]
    assert binding.get_outputs()[0].data_ptr() == state.ctypes.data


def test_a_precision_reaches_the_engine_and_wins_over_the_environment(ortolan, monkeypatch):
    options = ortolan.SessionOptions()
    monkeypatch.setenv("ORTOLAN_PRECISION", "quick")
    with pytest.raises(Exception, match="ORTOLAN_PRECISION"):
        ortolan.InferenceSession(DIGITS, options)

    options.precision = "fast"
    ortolan.InferenceSession(DIGITS, options)
    assert options.get_session_config_entry("ortolan.precision") == options.precision == "fast"
    with pytest.raises(ValueError, match="strict, default, fast, fastest"):
        options.precision = "quick"


def test_a_pickled_session_keeps_its_options(ortolan, load):
    options = ortolan.SessionOptions()
    options.add_free_dimension_override_by_name("N", 1)
    options.add_initializer("w", ortolan.OrtValue.ortvalue_from_numpy(np.float32([5])))
    session = load("g (float[N] x) => (float[N] y) <float[1] w = {1}> { y = Mul(x, w) }", options)

    copy = pickle.loads(pickle.dumps(session))
    assert copy.get_inputs()[0].shape == [1]
    assert copy.run(None, {"x": [3]}) == [15]


def test_a_script_for_onnxruntime_runs_unchanged(python_package, tmp_path):
    (tmp_path / "script.py").write_text("""
import sys
import onnxruntime as ort
from onnxruntime.capi.onnxruntime_pybind11_state import NoSuchFile
try:
    ort.InferenceSession(sys.argv[1], providers=ort.get_available_providers())
except NoSuchFile:
    print(ort.get_build_info())
""")
    command = [sys.executable, "-m", "ortolan", "script.py", "none.onnx"]
    assert run(*command, cwd=tmp_path, env={"PYTHONPATH": python_package}).startswith("Ortolan")
