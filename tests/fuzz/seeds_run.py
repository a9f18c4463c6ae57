"""The seeds of fuzz_run: valid models of nearly every operator, as sketches (see sketch.h)."""

import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnx
import onnx.parser
from onnx import helper, numpy_helper

sys.path.append(str(Path(__file__).parents[1] / "conformance"))

from cases import Value  # noqa: E402
from seeds import all_seeds, read_graphs  # noqa: E402
from test_random_graphs import random_graph  # noqa: E402

FORMS_PER_OPERATOR = 8
RANDOM_GRAPHS = 120
MOST_ELEMENTS = 6000
MOST_LISTED = 64

# A graph, its opset, and the values of its inputs.
Example = tuple[onnx.GraphProto, int, dict[str, Value]]


def write(folder: Path) -> None:
    for number, example in enumerate([*_standard(), *_written(), *_random()]):
        graph, _, values = example
        if all(_sample(value).size <= MOST_ELEMENTS for value in values.values()):
            name = f"{number}_{graph.node[0].op_type}"
            (folder / name).write_bytes(_sketch(example, number).SerializeToString())


def _standard() -> Iterator[Example]:
    """Of each operator, the nodes that differ in their operands or in the words of attributes."""
    for seeds in all_seeds().values():
        forms = {}
        for seed in seeds:
            words = [(item.name, item.s) for item in seed.node.attribute]
            form = (seed.schema.since_version, len(seed.inputs), len(seed.node.output), *words)
            forms.setdefault(form, seed)

        step = -(-len(forms) // FORMS_PER_OPERATOR)
        for seed in list(forms.values())[::step]:
            ports = [helper.make_value_info(name, port[0]) for name, port in seed.inputs.items()]
            values = {name: port[1] for name, port in seed.inputs.items()}
            graph = helper.make_graph([seed.node], "", ports, [])
            yield graph, 23 if seed.node.domain else seed.schema.since_version, values


def _written() -> Iterator[Example]:
    for version, graph, inputs in read_graphs(Path(__file__).with_name("seeds_run.txt")):
        yield graph, version, {name: value for name, (_, value) in inputs.items()}


def _random() -> Iterator[Example]:
    """These hold the patterns that rewrites turn into fused kernels."""
    for seed in range(RANDOM_GRAPHS):
        built = random_graph(seed, Counter())
        model = built.model
        names = [port.name for port in model.graph.input]
        values = dict(zip(names, built.data_sets[0].inputs, strict=False))
        values |= {item.name: numpy_helper.to_array(item) for item in model.graph.initializer}
        yield model.graph, model.opset_import[0].version, values


def _sketch(example: Example, number: int) -> onnx.ModelProto:
    graph, version, values = example
    containers = [port for port in graph.input if not port.type.HasField("tensor_type")]
    sketch = helper.make_graph(graph.node, "", containers, [])
    _shorten_tensors(sketch)
    sketch.initializer.extend(_listed(name, _sample(value)) for name, value in values.items())

    # Which attributes an ai.onnx.ml node may have depends on its opset.
    opsets = [helper.make_opsetid("", version)]
    if any(item.name == "classes_strings" for node in graph.node for item in node.attribute):
        opsets.append(helper.make_opsetid("ai.onnx.ml", 1))
    return onnx.ModelProto(ir_version=10, model_version=number, opset_import=opsets, graph=sketch)


def _shorten_tensors(graph: onnx.GraphProto) -> None:
    attributes = [item for node in graph.node for item in node.attribute]
    for tensor in [*graph.initializer, *(item.t for item in attributes if item.HasField("t"))]:
        tensor.CopyFrom(_listed(tensor.name, numpy_helper.to_array(tensor)))
    for item in attributes:
        if item.HasField("g"):
            _shorten_tensors(item.g)


def _sample(value: Value) -> np.ndarray:
    """The tensor that stands for a value."""
    while isinstance(value, list):
        value = value[0] if value else None
    return np.ones(2, np.float32) if value is None else np.asarray(value)


def _listed(name: str, array: np.ndarray) -> onnx.TensorProto:
    data_type = helper.np_dtype_to_tensor_dtype(array.dtype)
    tensor = onnx.TensorProto(name=name, data_type=data_type, dims=array.shape)
    elements = array.flatten()[:MOST_LISTED]

    if data_type == onnx.TensorProto.STRING:
        tensor.string_data.extend(s if isinstance(s, bytes) else s.encode() for s in elements)
    elif array.dtype.kind in "biu":
        tensor.int64_data.extend(elements.astype(np.int64).tolist())
    else:
        tensor.double_data.extend(elements.real.astype(np.float64).tolist())
    return tensor
