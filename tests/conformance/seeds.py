"""Single nodes with valid inputs, from which the sweep derives a model for each schema and type."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
import onnx.parser
from cases import SUITE, Value, read_inputs
from onnx import helper, numpy_helper
from onnx.defs import OpSchema

Inputs = dict[str, tuple[onnx.TypeProto, Value]]


@dataclass
class Seed:
    node: onnx.NodeProto
    schema: OpSchema
    inputs: Inputs
    first_opset: int = 0  # A written seed serves from its own opset on, before any of the suite.

    def size(self) -> int:
        """The number of input elements. Empty tensors exercise little, and count as large."""
        arrays = [value for _, value in self.inputs.values() if isinstance(value, np.ndarray)]
        return sum(array.size or 10**6 for array in arrays)


def formal(parameters: list[OpSchema.FormalParameter], index: int) -> OpSchema.FormalParameter:
    """The last parameter may be variadic."""
    return parameters[min(index, len(parameters) - 1)]


def all_seeds() -> dict[str, list[Seed]]:
    """Seeds by operator: the written ones, then those of the suite from small to large."""
    suite = [seed for case in sorted((SUITE / "node").iterdir()) if (seed := _from_suite(case))]
    seeds = defaultdict(list)
    for seed in [*_written(), *sorted(suite, key=Seed.size)]:
        seeds[seed.node.op_type].append(seed)
    return seeds


def _from_suite(case: Path) -> Seed | None:
    model = onnx.load(case / "model.onnx")
    if len(model.graph.node) != 1 or "_expanded" in case.name:
        return None

    node = model.graph.node[0]
    version = next(opset.version for opset in model.opset_import if opset.domain == node.domain)
    values = read_inputs(case / "test_data_set_0", model.graph.input)
    inputs = {port.name: (port.type, v) for port, v in zip(model.graph.input, values, strict=True)}
    return Seed(node, onnx.defs.get_schema(node.op_type, version, node.domain), inputs)


def read_graphs(path: Path) -> Iterator[tuple[int, onnx.GraphProto, Inputs]]:
    """The opset, the graph and the inputs of each entry in a file like seeds.txt."""
    for entry in path.read_text().split("\n\n")[1:]:
        version, text = entry.split(maxsplit=1)
        graph = onnx.parser.parse_graph(f"seed {text}")
        given = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
        inputs = {
            port.name: (port.type, given[port.name] if port.name in given else _ramp(port.type))
            for port in graph.input
        }
        yield int(version), graph, inputs


def _written() -> Iterator[Seed]:
    for version, graph, inputs in read_graphs(Path(__file__).with_name("seeds.txt")):
        node = graph.node[0]
        yield Seed(node, onnx.defs.get_schema(node.op_type, version, node.domain), inputs, version)


def _ramp(type_: onnx.TypeProto) -> Value:
    if type_.HasField("optional_type"):
        return _ramp(type_.optional_type.elem_type)
    if type_.HasField("map_type"):
        return _ramp(type_.map_type.value_type)
    if type_.HasField("sequence_type"):
        return [_ramp(type_.sequence_type.elem_type)] * 2

    shape = [dim.dim_value for dim in type_.tensor_type.shape.dim]
    ramp = np.arange(np.prod(shape, dtype=int)).reshape(shape) % 5 + 1
    return np.asarray(ramp, helper.tensor_dtype_to_np_dtype(type_.tensor_type.elem_type))
