"""Our Python package, packed as a wheel and installed outside the checkout."""

import base64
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

DIGITS = CHECKOUT / "demo" / "digits.onnx"
PICTURES = np.random.default_rng(1).random((3, 1, 16, 16), np.float32)
SQUARE = "g (float[N] x) => (float[N] y) { y = Mul(x, x) }"

# A session that multiplies by 5, as release 21b128e pickled it.
FIRST_PICKLE = (
    "fCQE50ssI20001t4{vgGZ){<1E^}pbb7^mGl#CEbZf0e2Wo~0-Q)P2=X>V?nlaxbJ2nsq#3J?kbcnSe`5&?N415I^oIs"
    "g&@XDST{0T2Nq1ONb_Ktcg`S`Z2WcoGW=2?zla1quTa0Zw8N3ITZ%3knGc0TKlY0}=sFLIer`5EYb+4{vgGZ){<1E^ly"
    "jX>V?Gl#C8jWpi_BZ*EU;bZKvHbCi>mDS?!Ilqif8X>N3KVP9`>Uv716Uvy}4WnpA<luH1N7-w=}aA;p|aCB*HX?kIFX"
    ">V>{Y-M(3Y?NpOj21_7VQ^?qaCB*HX?kIFX>V>!Wp-t3l#`T8V}+Dbl#Cc}aCB*HX?kU3Uu|z>Wo%z&X>4V1VRUGei~y"
    "935M^#*Vr*q!aB^>EX>4h3XOxMI6L4~GW@&6?UuJ1+WnXY|WoBu3l#CQ_Zf<yTb#8QNZDn6@a&Km7Y-L}Rj1p{bXJ2z="
    "c4cyDba`KFWp-t3luG~q|No2yY;R|2WR#2rW@&PBbd-z~X>N37a$j$7Uv716Uvy}4WnpA<luH1N4rO>{V|8?CZ*E_0Z)"
    "9bZXatN6MR;Xnb#!TOZcT4wWt5YYO8|wGQk0AjWq4&{b#!TOZeMS5WMy)cXatN7MR;Xnb#!TOZclP#Wpb30luH1Glv0$"
    "86lHE<Vr*q!V{mm}ZDnm=VRB_|VU&oB5@l{-Vr*q!ZDnm=aA9<GWpZwmh>Q?rZee0<WnXP&ZC`R_b#rBuh>RI^b7fy-W"
    "prh7ZE0?4b98BAUt@1=aCLNLl!=TNb#rB3aAk5|b7gaLX>V>{bZByAVPtcZh>R0#Z)ab2WpZL~b7^#WUu<P|Wo(p70E`"
    "D;V{dL|X=jvul#C8vb7^{Ib6;Y4Uv6P-Wt4rCj1*sUX?kUIUt)P*WMyt|bYXO9Z*G)*l#C5uX>MtBX<=+>dS!BRlzo(p"
    "3SVq#Vsc?}X=QViU6gfVhLlp2E&"
)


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


def test_a_subclass_comes_back_from_a_pickle_as_itself(ortolan, monkeypatch):
    labelled = type("Labelled", (ortolan.InferenceSession,), {"__module__": __name__})
    monkeypatch.setitem(globals(), "Labelled", labelled)
    session = labelled(DIGITS)
    session.labels = "0123456789"

    copy = pickle.loads(pickle.dumps(session))
    assert (type(copy), copy.labels, copy._model_path) == (labelled, session.labels, str(DIGITS))
    np.testing.assert_array_equal(*(s.run(None, {"picture": PICTURES}) for s in (session, copy)))


def test_a_session_that_the_first_release_pickled_still_opens(ortolan):
    session = pickle.loads(base64.b85decode(FIRST_PICKLE))
    assert session.get_session_options().logid == "first"
    assert session.run(None, {"x": [3]}) == [15]


def test_a_missing_input_is_a_value_error_too(ortolan, load):
    for kind in (ValueError, ortolan.errors.InvalidArgument):
        with pytest.raises(kind, match='"x" is missing'):
            load(SQUARE).run(None, {})


@pytest.mark.parametrize("labels", ['strings = ["b", "é", "a"]', "int64s = [9, -1, 4]"])
def test_the_maps_of_a_classifier_are_those_of_onnxruntime(ortolan, labels):
    import onnxruntime

    key = labels.split("s =")[0]
    model = onnx.parser.parse_model(f"""<ir_version: 10, opset_import: ["": 21, "ai.onnx.ml": 3]>
        g (float[N,3] x) => (seq(map({key}, float)) y) {{
          y = ai.onnx.ml.ZipMap<classlabels_{labels}>(x) }}""").SerializeToString()
    for rows in (0, 1, 48):
        feeds = {"x": PICTURES.reshape(-1, 3)[:rows]}
        ours, official = (
            e.InferenceSession(model).run(None, feeds) for e in (ortolan, onnxruntime)
        )
        assert repr(ours) == repr(official)


def test_strings_come_from_arrays_of_any_kind(load):
    session = load("g (string[N] x) => (string[N] y) { y = Identity(x) }")
    for x in (["é", "bc"], np.array(["é", "x", "bc"])[::2], np.array(["é".encode(), b"bc"])):
        assert session.run(None, {"x": x})[0].tolist() == ["é", "bc"]


def test_runs_leave_no_references_behind(load):
    session, x = load(SQUARE), np.ones(2, np.float32)
    before = sys.getrefcount(x), sys.getrefcount(x.dtype)
    for _ in range(100):
        session.run(None, {"x": x})
        with pytest.raises(TypeError, match="a name must be a str"):
            session.run(None, {"x": x, 5: x})
    assert (sys.getrefcount(x), sys.getrefcount(x.dtype)) == before


def test_a_value_shares_its_memory_through_numpy_and_dlpack(ortolan):
    array = np.arange(6, dtype=np.int16).reshape(2, 3)
    value = ortolan.OrtValue.from_dlpack(array)
    for view in (np.asarray(value), np.from_dlpack(value)):
        assert np.shares_memory(view, array) and view.tolist() == array.tolist()
    assert not np.shares_memory(np.array(value), array)

    bfloat16 = 16
    bits = ortolan.OrtValue.ortvalue_from_numpy_with_onnx_type(array, bfloat16)
    assert (bits.data_type(), bits.shape()) == ("tensor(bfloat16)", [2, 3])


def test_a_seed_repeats_the_draws_of_later_sessions(ortolan, load, monkeypatch):
    def draws():
        text = """g () => (float[4] a, float[4] b) {
          a = RandomUniform<shape = [4]>()  b = RandomUniform<shape = [4]>() }"""
        return np.array(load(text).run(None, {})).tolist()

    assert draws() != draws()
    monkeypatch.setitem(ortolan.process.default_entries, "ortolan.seed", "")  # To be undone.
    ortolan.set_seed(7)
    first = draws()
    assert first == draws() and first[0] != first[1]
    ortolan.set_seed(8)
    assert first != draws()


def test_a_callback_gets_the_log(ortolan, load):
    messages = []
    ortolan.set_default_logger_callback(lambda *fields: messages.append(fields), 1)
    try:
        load(SQUARE)
    finally:
        ortolan.set_default_logger_callback(None)
        ortolan.set_default_logger_severity(2)
    assert [(fields[0], fields[-1]) for fields in messages] == [(1, "loaded a model from memory")]


def test_what_is_refused_says_why(ortolan):
    refused = importlib.import_module("ortolan._refused").NAMES
    for use in (
        lambda: refused["ModelCompiler"](None),
        lambda: refused["SparseTensor"].dense_shape,
    ):
        with pytest.raises(ortolan.errors.NotImplemented, match="Ortolan"):
            use()
    with pytest.raises(ortolan.errors.NotImplemented, match='not on "cuda"'):
        ortolan.OrtDevice.make("cuda", 0)


def test_sessions_can_share_their_threads(python_package):
    script = f"""
import os, ortolan
ortolan.set_global_thread_pool_sizes(3)
options = ortolan.SessionOptions()
options.use_per_session_threads = False
before = os.listdir("/proc/self/task")
sessions = [ortolan.InferenceSession({str(DIGITS)!r}, options) for _ in range(4)]
print(os.listdir("/proc/self/task") == before)
"""
    assert run(sys.executable, "-c", script, env={"PYTHONPATH": python_package}) == "True\n"


def test_a_program_ends_cleanly_while_daemon_threads_run(python_package):
    script = f"""
import threading, time, numpy, ortolan
session = ortolan.InferenceSession({str(DIGITS)!r})
def work(picture):
    while True:
        session.run(None, {{"picture": picture}})
picture = numpy.ones((8, 1, 16, 16), numpy.float32)
for feed in (picture, picture.tolist(), picture[::-1]):
    threading.Thread(target=work, args=[feed], daemon=True).start()
time.sleep(0.1)
print("done")
"""
    assert run(sys.executable, "-c", script, env={"PYTHONPATH": python_package}) == "done\n"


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
