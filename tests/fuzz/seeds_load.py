"""Small models: each operator of the backend suite, the patterns that rewrites look for, and what
neither has. Each also comes in forms that reach other code: folded, unranked, or inside a body."""

import copy
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import onnx
from onnx import ModelProto, helper, parser

sys.path.append(str(Path(__file__).parents[1] / "conformance"))
from cases import SUITE  # noqa: E402
from test_random_graphs import random_graph  # noqa: E402

MOST_BYTES = 3000
RANDOM_GRAPHS = 150

HEADER = """<ir_version: 10, opset_import: ["" : {}, "com.microsoft" : 1, "my" : 1]>"""
BYTES = "<float s = {0.5}, uint8 z = {3}, int8[2,2] w = {1,2,3,4}, float[2] c = {1,2}>"

# An opset, and a graph with its functions.
WRITTEN = [
    (
        21,
        """g (float[2] x, bool c) => (y) { t = my.A<k = 0.5>(x, c)  y = my.B:v(t) }
        <domain: "my", opset_import: ["" : 21]> A <k, j: int = 0> (x, c) => (y) {
            y = If(c) <then_branch = t () => (r) { r = my.B:v<k: float = @k>(x, x) },
                       else_branch = e () => (r) { r = Softmax<axis: int = @j>(x) }> }
        <domain: "my", overload: "v", opset_import: ["" : 13]> B <k> (x, m) => (y) {
            t = Elu<alpha: float = @k>(x)  y = Clip(t, "", m) }""",
    ),
    (
        13,
        """g (int64 n, float[1,2] x) => (y) {
            y = Loop(n, "", x) <body = b (int64 i, bool c, v) => (c, w) {
                w = Concat<axis = 0>(v, x) }> }""",
    ),
    (
        1,
        """g (float[1,2,2,2] x, float k) => (y) <float[2] c = {1,2}> {
            a = Add<broadcast = 1, axis = 1>(x, c)  b = PRelu(a, c)
            d = Upsample<height_scale = 2.0, width_scale = 1.0>(b)  e = Tile(d, k, k)
            f = Reshape<shape = [1,2,0,-1]>(e)  h = Pad<paddings = [0,0,1,1,0,0,1,1]>(f)
            i = LpPool<kernel_shape = [2,2], p = 2.0>(h)  y = Cast<to = "INT32">(i) }""",
    ),
    (
        10,
        """g (float[1,2,3] x, int64[2] i) => (y, h) <float[3] s = {1,1,2}, float[2] v = {0,1}> {
            r = Resize(x, s)  m = Softmax<axis = 2>(r)  y = Clip<min = 0.0>(m)
            d = Constant<value = int64 {3}>()  h = OneHot(i, d, v) }""",
    ),
    (
        18,
        """g (float[1,4,3] x) => (y) <float[2] c = {1,2}> {
            y = GroupNormalization<num_groups = 2>(x, c, c) }""",
    ),
    *(
        (21, f"g (uint8[1,2,2] q, float[1,2,2] x) => (y) {BYTES} {{ {nodes} }}")
        for nodes in (
            "y = com.microsoft.QLinearAveragePool<kernel_shape=[1], channels_last=1>(q,s,z,s,z)",
            "y = com.microsoft.QLinearGlobalAveragePool<channels_last = 1>(q, s, z, s, z)",
            "y = com.microsoft.QLinearSoftmax<axis = 1, opset = 11>(q, s, z, s, z)",
            "y = com.microsoft.QLinearConcat<axis = 1>(s, z, q, s, z, q, s, z)",
            "t = com.microsoft.QLinearSigmoid(q, s, z, s, z)  y = ortolan.LookUp(t, q)",
            "y = com.microsoft.DynamicQuantizeMatMul(x, w, c)",
            "y = com.microsoft.QAttention<num_heads = 1>(q, w, c, s, s)",
            "d = com.microsoft.DequantizeLinear(q, s, z)  e = com.microsoft.Gelu(d)"
            " y = com.microsoft.QuantizeLinear(e, s, z)",
            "d = DequantizeLinear<axis = 0>(w, c)  i = Cast<to = 7>(q)  y = Gather(d, i)",
            "d = DequantizeLinear(w, s)  p = MatMul(x, d)  y = com.microsoft.QuickGelu(p)",
            "a = Add(x, x)  y = SimplifiedLayerNormalization(a, c)",
        )
    ),
]


def written() -> Iterator[ModelProto]:
    for opset, text in WRITTEN:
        yield parser.parse_model(HEADER.format(opset) + text)

    model = parser.parse_model(HEADER.format(21) + "g (float[2,2] x) => (y) { y = Add(x, w) }")
    values = helper.make_tensor("w", onnx.TensorProto.FLOAT, [2], [1, 2])
    for shape, indices in (([2], [0, 3]), ([2, 2], [0, 1, 1, 0])):
        places = helper.make_tensor("i", onnx.TensorProto.INT64, shape, indices)
        sparse = copy.deepcopy(model)
        sparse.graph.sparse_initializer.append(helper.make_sparse_tensor(values, places, [2, 2]))
        yield sparse

    external = model.graph.initializer.add(name="w", data_type=1, dims=[2], data_location=1)
    for key, value in (("location", "./w"), ("offset", "8"), ("length", "8")):
        external.external_data.add(key=key, value=value)
    yield model


def from_suite() -> Iterator[ModelProto]:
    """The smallest case for each set of operators and attributes, and the same with constants."""
    seen = set()
    for file in sorted(SUITE.glob("*/*/model.onnx"), key=lambda f: (f.stat().st_size, f)):
        if file.stat().st_size > MOST_BYTES or "_expanded" in file.parent.name:
            continue
        model = onnx.load(file)
        nodes = [
            (n.op_type, len(n.input), *(a.name for a in n.attribute)) for n in model.graph.node
        ]
        kind = (model.opset_import[0].version, *nodes)
        if kind not in seen:
            seen.add(kind)
            yield model
            yield with_constants(model, file.parent / "test_data_set_0")


def with_constants(original: ModelProto, data_set: Path) -> ModelProto:
    """Inputs become constants from the last one on, as long as the model stays small."""
    model = copy.deepcopy(original)
    for index, port in reversed(list(enumerate(original.graph.input))):
        file = data_set / f"input_{index}.pb"
        if port.type.HasField("tensor_type") and file.exists() and file.stat().st_size < 400:
            model.graph.initializer.append(onnx.load_tensor(file))
            model.graph.initializer[-1].name = port.name
            del model.graph.input[index]
    return model


def without_ranks(model: ModelProto) -> None:
    for port in model.graph.input:
        if port.type.HasField("tensor_type"):
            port.type.tensor_type.ClearField("shape")


def inside_a_body(model: ModelProto) -> None:
    """There, shapes that do not fit are no reason to refuse the model."""
    graph = model.graph
    body = helper.make_graph(graph.node, "", [], [onnx.ValueInfoProto(name="go"), *graph.output])
    for name in ("trip", "go"):
        body.input.add(name=name)

    results = [f"all{index}" for index in range(len(graph.output))]
    graph.ClearField("node")
    graph.ClearField("output")
    graph.node.append(helper.make_node("Loop", ["", ""], results, body=body))
    graph.output.extend(onnx.ValueInfoProto(name=name) for name in results)


def write(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    patterns = [random_graph(seed, Counter()).model for seed in range(RANDOM_GRAPHS)]

    for number, model in enumerate([*written(), *patterns, *from_suite()]):
        if model.ByteSize() > MOST_BYTES:
            continue
        (folder / f"{number}.onnx").write_bytes(model.SerializeToString())

        if len(model.graph.node) > 1 or number % 3 == 0:
            for change in (without_ranks, inside_a_body):
                changed = copy.deepcopy(model)
                change(changed)
                (folder / f"{number}_{change.__name__}.onnx").write_bytes(
                    changed.SerializeToString()
                )
