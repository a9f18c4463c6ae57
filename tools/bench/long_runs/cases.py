"""Each case takes an engine's Python package, in a process of its own, and gives its figures."""

import ctypes
import resource
import statistics
import tempfile
import threading
import time
from collections.abc import Callable
from functools import partial
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from ..scaling import resident_megabytes

CASES: dict[str, tuple[str, Callable[[Any], str]]] = {}


def case(title: str) -> Callable[[Callable[[Any], str]], Callable[[Any], str]]:
    def register(measure: Callable[[Any], str]) -> Callable[[Any], str]:
        CASES[measure.__name__] = (title, measure)
        return measure

    return register


def noise(*shape: int, dtype: Any = np.float32) -> Any:
    return np.random.default_rng(0).standard_normal(shape, np.float32).astype(dtype)


def model(text: str, **constants: Any) -> bytes:
    header = '<ir_version: 10, opset_import: ["": 21, "ai.onnx.ml": 3]>'
    made = onnx.parser.parse_model(f"{header} g {text}")
    made.graph.initializer.extend(
        onnx.numpy_helper.from_array(np.asarray(value), name) for name, value in constants.items()
    )
    return bytes(made.SerializeToString())


def load(engine: Any, source: bytes | Path, *, arena: bool = True) -> Any:
    options = engine.SessionOptions()
    options.intra_op_num_threads = 1
    options.enable_cpu_mem_arena = arena
    return engine.InferenceSession(source, options)


def milliseconds(run: Callable[[], object], count: int = 30, rounds: int = 5) -> str:
    """The mean of `count` runs, as the median of some rounds."""
    means = []
    for _ in range(rounds):
        start = time.perf_counter()
        for _ in range(count):
            run()
        means.append((time.perf_counter() - start) / count * 1e3)
    return f"{statistics.median(means):.3g} ms"


class Growth:
    """Of the resident size, from when it is made."""

    def __init__(self) -> None:
        Path("/proc/self/clear_refs").write_text("5")
        self._start = resident_megabytes("VmRSS")

    def now(self) -> str:
        return f"{max(resident_megabytes('VmRSS') - self._start, 0):.0f} MB"

    def peak(self) -> str:
        return f"{resident_megabytes('VmHWM') - self._start:.0f} MB"


def each(count: int, pattern: str, separator: str = " ") -> str:
    return separator.join(pattern.replace("#", str(index)) for index in range(count))


@case("24 key-value caches returned and fed back, at 2,000 tokens")
def caches(engine: Any) -> str:
    text = f"""(float[1,12,1,64] x, {each(24, "float[1,12,n,64] past#", ",")})
        => ({each(24, "float[1,12,m,64] now#", ",")})
        {{ {each(24, "now# = Concat<axis=2>(past#, x)")} }}"""
    session = load(engine, model(text))
    feeds = {f"past{index}": noise(1, 12, 1950, 64) for index in range(24)}
    feeds["x"] = noise(1, 12, 1, 64)

    def step() -> None:
        feeds.update((f"past{index}", now) for index, now in enumerate(session.run(None, feeds)))

    return milliseconds(step, 20)


@case("Three outputs of 1.5 MB; one of 34 MB")
def outputs(engine: Any) -> str:
    def time_of(text: str, size: int) -> str:
        session, feeds = load(engine, model(text)), {"x": noise(size)}
        return milliseconds(lambda: session.run(None, feeds))

    three = "(float[n] x) => (float[n] a, float[n] b, float[n] c) { a=Neg(x) b=Abs(x) c=Relu(x) }"
    one = "(float[n] x) => (float[n] y) { y = Relu(x) }"
    return f"{time_of(three, 375_000)}; {time_of(one, 8_500_000)}"


@case("Ten passes of a Loop over a state of 34 MB")
def loop_state(engine: Any) -> str:
    text = """(float[n] x) => (float[n] y) { y = Loop(ten, yes, x) <body =
        b (int64 i, bool c, float[n] s) => (bool d, float[n] t) { d = Identity(c) t = Neg(s) }> }"""
    session, feeds = load(engine, model(text, ten=10, yes=True)), {"x": noise(8_500_000)}
    return milliseconds(lambda: session.run(None, feeds), 3)


@case("Two rows of `Cast(int8[30000,384]) * scale`; a corner of a constant 2048 x 2048 mask")
def constants(engine: Any) -> str:
    rows = """(int64[2] x) => (float[2,384] y) {
        wide = Cast<to=1>(table) scaled = Mul(wide, scale) y = Gather(scaled, x) }"""
    corner = """(int64[2] x) => (float[a,b] y) {
        ones = ConstantOfShape<value=float[1] {1}>(size) mask = Trilu(ones)
        y = Slice(mask, at, x) }"""
    sources = [
        model(rows, table=noise(30000, 384, dtype=np.int8), scale=np.float32(0.1)),
        model(corner, size=[2048, 2048], at=[0, 0]),
    ]
    feeds = {"x": np.array([16, 16])}
    return "; ".join(milliseconds(partial(load(engine, s).run, None, feeds)) for s in sources)


@case("24 branches, each with a NonZero")
def branches(engine: Any) -> str:
    branch = """scaled# = Mul(x, factor#) high# = Greater(scaled#, least) at# = NonZero(high#)
        kept# = Gather(scaled#, at#) sum# = ReduceSum<keepdims=0>(kept#)"""
    text = f"(float[n] x) => (float y) {{ {each(24, branch)} y = Sum({each(24, 'sum#', ',')}) }}"
    factors = {f"factor{index}": np.float32(1 + index / 99) for index in range(24)}
    source, feeds = model(text, least=np.float32(2), **factors), {"x": noise(3_000_000)}

    growth = Growth()
    session = load(engine, source)
    return f"{milliseconds(lambda: session.run(None, feeds), 2)}, {growth.peak()}"


@case("A recommender with 300 features, batches of 1 to 64")
def recommender(engine: Any) -> str:
    feature = "rows# = Gather(table#, ids#) mean# = ReduceMean<keepdims=0>(rows#, axis)"
    text = f"""({each(300, "int64[n,4] ids#", ",")}) => (float[n,64] y) {{ {each(300, feature)}
        all = Concat<axis=1>({each(300, "mean#", ",")}) y = MatMul(all, w) }}"""
    tables = {f"table{index}": noise(100, 16) + index for index in range(300)}
    session = load(engine, model(text, axis=[1], w=noise(4800, 64), **tables))
    batches = cycle(
        [{f"ids{index}": np.ones((n, 4), np.int64) for index in range(300)} for n in range(1, 65)]
    )
    return milliseconds(lambda: session.run(None, next(batches)), 64, 7)


@case("12 callers of a float16 `MatMul(constant, x)` of 32 MB")
def callers(engine: Any) -> str:
    text = "(float16[4096,8] x) => (float16[4096,8] y) { y = MatMul(w, x) }"
    source = model(text, w=noise(4096, 4096, dtype=np.float16))
    feeds = {"x": noise(4096, 8, dtype=np.float16)}
    with tempfile.NamedTemporaryFile() as file:
        file.write(source)
        file.flush()
        growth = Growth()
        session = load(engine, Path(file.name))

    threads = [
        threading.Thread(target=lambda: [session.run(None, feeds) for _ in range(20)])
        for _ in range(12)
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    return growth.now()


def _after_a_spike(engine: Any, *, arena: bool, shrinks: bool, small_runs: int) -> str:
    text = """(float[1,3,h,w] x) => (float[1,16,1,1] y) {
        a = Conv<pads=[1,1,1,1]>(x, first) b = Relu(a) c = Conv<pads=[1,1,1,1]>(b, second)
        y = GlobalAveragePool(c) }"""
    source = model(text, first=noise(16, 3, 3, 3), second=noise(16, 16, 3, 3))
    large, small = noise(1, 3, 2160, 3840), noise(1, 3, 120, 160)
    options = engine.RunOptions()
    if shrinks:
        options.add_run_config_entry("memory.enable_memory_arena_shrinkage", "cpu:0")

    growth = Growth()
    session = load(engine, source, arena=arena)
    for picture in [large, *[small] * small_runs]:
        session.run(None, {"x": picture}, options)
    return growth.now()


@case(
    "After one 4K picture, with `DisableCpuMemArena`; with `memory.enable_memory_arena_shrinkage`"
)
def told_to_shrink(engine: Any) -> str:
    without = _after_a_spike(engine, arena=False, shrinks=False, small_runs=0)
    return f"{without}; {_after_a_spike(engine, arena=True, shrinks=True, small_runs=0)}"


@case("After one 4K picture and 100 small ones, at default options")
def left_alone(engine: Any) -> str:
    return _after_a_spike(engine, arena=True, shrinks=False, small_runs=100)


def _small_model() -> bytes:
    return model("(float[1,700] x) => (float[1,700] y) { y = MatMul(x, w) }", w=noise(700, 700))


@case("A 2 MB model under `mlockall`")
def locked(engine: Any) -> str:
    source, future_pages = _small_model(), 2
    if ctypes.CDLL(None).mlockall(future_pages) != 0:
        return "not permitted"

    growth = Growth()
    session = load(engine, source)
    session.run(None, {"x": noise(1, 700)})
    return growth.now()


@case("Sessions of that model that fit 8 GB of address space, of 200")
def sessions(engine: Any) -> str:
    source = _small_model()
    loaded: list[Any] = []
    resource.setrlimit(resource.RLIMIT_AS, (8 << 30, 8 << 30))
    try:
        loaded.extend(load(engine, source) for _ in range(200))
    except Exception as error:  # Each engine has classes of its own.
        return f"{len(loaded)} ({type(error).__name__})"
    return str(len(loaded))


@case("A Loop that builds 80 KB of text")
def text(engine: Any) -> str:
    graph = """(string[1] x) => (string[1] y) { y = Loop(count, yes, x) <body =
        b (int64 i, bool c, string[1] s) => (bool d, string[1] t) {
            d = Identity(c) t = StringConcat(s, x) }> }"""
    session = load(engine, model(graph, count=10_000, yes=True))
    growth = Growth()
    session.run(None, {"x": np.array(["ortolan "], object)})
    return growth.peak()
