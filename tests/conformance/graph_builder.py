"""Builds a graph node by node, and runs each node in an oracle as it is added.

So every graph is valid, recipes can look at concrete shapes, and the expected outputs are known.
Each value also has two shadows, computed with a little noise of opposite signs. A node is rejected
if its shadows stray, since rounding alone could then make two correct engines disagree: near a tie
of ArgMax, say, or after dividing by a difference of nearly equal numbers.
"""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import onnx
from cases import DataSet
from climates import CLIMATES, LARGE_ONES, WHOLE, allowance, is_close, usual_magnitude
from onnx import helper, numpy_helper
from oracles import Oracle, Refused, Runner

# Operators whose results carry no rounding error of their own.
EXACT = {
    *("Abs Ceil Clip Concat DepthToSpace Expand Flatten Floor Gather GatherElements".split()),
    *("GatherND Identity Max MaxPool Min Neg Pad ReduceMax ReduceMin Relu Reshape Round".split()),
    *("Sign Slice SpaceToDepth Split Squeeze Tile TopK Transpose Trilu Unsqueeze Where".split()),
    *("Cast Compress ConstantOfShape Dropout GlobalMaxPool SequenceAt ConcatFromSequence".split()),
}

# A value and its shadows.
Triple = tuple[Any, Any, Any]


class Rejected(Exception):
    """A recipe does not fit the graph so far, or its result is not fit for a comparison."""


@dataclass(eq=False)
class Tensor:
    name: str
    array: Any = field(repr=False)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.array.shape)

    @property
    def rank(self) -> int:
        return len(self.shape)


@dataclass
class Graph:
    model: onnx.ModelProto
    data_sets: list[DataSet]
    refused: list[list[Any]]  # Inputs that fit the model's ports, and that a node fails on.
    rtol: float
    atol: float


class Builder:
    def __init__(self, seed: int, oracle: Oracle) -> None:
        self.random = random.Random(seed)
        self.numbers = np.random.default_rng(seed)
        self.opset = self.random.choice([13, 14, 17, 18, 20, 21, 23])
        self.climate = self.random.choice(CLIMATES)
        self.is_large = self.climate in LARGE_ONES
        self.real = self.climate.real
        self.real_code = helper.np_dtype_to_tensor_dtype(np.dtype(self.real))
        self._oracle = oracle

        self.inputs: list[Tensor] = []
        self.results: list[Tensor] = []
        self._constants: list[Tensor] = []
        self._steps: list[tuple[onnx.NodeProto, list[str], Runner]] = []
        self._values: dict[str, Triple] = {}

    def chance(self, probability: float = 0.5) -> bool:
        return self.random.random() < probability

    def one_of(self, *choices: Any) -> Any:
        return self.random.choice(choices)

    def between(self, low: int, high: int) -> int:
        if high < low:
            raise Rejected
        return self.random.randint(low, high)

    def axis(self, rank: int) -> int:
        return self.between(-rank, rank - 1)

    def normal(self, shape: Sequence[int], scale: float = 1) -> np.ndarray:
        return np.asarray(self.numbers.standard_normal(shape) * scale, np.float32)

    def input(self, shape: Sequence[int]) -> Tensor:
        return self.input_of(self._drawn(shape))

    def input_of(self, array: np.ndarray) -> Tensor:
        self.inputs.append(self._leaf("input", array))
        return self.inputs[-1]

    def constant(self, value: Any, dtype: Any = None) -> Tensor:
        with np.errstate(all="ignore"):
            self._constants.append(self._leaf("constant", np.asarray(value, dtype or self.real)))
        return self._constants[-1]

    def ints(self, value: Any) -> Tensor:
        return self.constant(value, np.int64)

    def weight(self, shape: Sequence[int], scale: float = 1) -> Tensor:
        """New weights, or often ones of this shape that another node already reads."""
        like = [
            c for c in self._constants if c.shape == tuple(shape) and c.array.dtype == self.real
        ]
        if like and self.chance():
            return self.random.choice(like)
        return self.constant(self.climate.weights(self.numbers, self.normal(shape, scale)))

    def pick(self, fits: Callable[[Tensor], bool] = lambda _: True, dtype: Any = None) -> Tensor:
        """An earlier value, most often the latest, so that chains grow long."""
        pool = [t for t in [*self.inputs, *self.results] if isinstance(t.array, np.ndarray)]
        pool = [t for t in pool if t.array.dtype == (dtype or self.real) and fits(t)]
        if not pool:
            raise Rejected
        return pool[-1] if self.chance(0.65) else self.random.choice(pool)

    def op(self, op_type: str, *inputs: Tensor | None, **attributes: Any) -> Tensor:
        return self.outputs_of(op_type, inputs, 1, **attributes)[0]

    def outputs_of(
        self,
        op_type: str,
        inputs: Sequence[Tensor | None],
        count: int,
        captured: Sequence[Tensor] = (),
        **attributes: Any,
    ) -> list[Tensor]:
        names = [f"{op_type.lower()}{len(self._values) + index}" for index in range(count)]
        if [] in attributes.values():
            raise Rejected  # An empty list has no type.
        node = helper.make_node(op_type, [t.name if t else "" for t in inputs], names, **attributes)
        read = list(dict.fromkeys(tensor for tensor in [*inputs, *captured] if tensor))
        ports = [_port(tensor.name, tensor.array) for tensor in read]
        try:
            runner = self._oracle(
                self._model([node], ports, [onnx.ValueInfoProto(name=n) for n in names])
            )
        except Refused as error:
            raise Rejected from error

        step = (node, [tensor.name for tensor in read], runner)
        try:
            self._evaluate(*step, self._values)
        except Refused as error:
            raise Rejected from error
        self._steps.append(step)
        self.results += [Tensor(name, self._values[name][0]) for name in names]
        return self.results[-count:]

    def finish(self) -> Graph:
        read = {name for _, names, _ in self._steps for name in names}
        outputs = [t for t in self.results if t.name not in read or self.chance(0.08)]

        # Equal sizes share a symbol, which is what lets the engine prove facts about them.
        sizes = sorted({size for tensor in self.inputs for size in tensor.shape})
        share = self.one_of(0, 0.4, 1)
        free = [size for size in sizes if self.chance(share)]
        ports = [_port(t.name, t.array, self._declared(t.shape, free)) for t in self.inputs]

        nodes = [node for node, _, _ in self._steps]
        model = self._model(nodes, ports, [_port(tensor.name, tensor.array) for tensor in outputs])
        model.graph.initializer.extend(
            numpy_helper.from_array(c.array, c.name) for c in self._constants if c.name in read
        )

        data_sets = [DataSet([t.array for t in self.inputs], [t.array for t in outputs])]
        refused = []
        for resized in [*({n: self.one_of(0, 1, 1, n + 1, n + 1, 2 * n)} for n in free), {}]:
            inputs = [self._redrawn(tensor, resized) for tensor in self.inputs]
            try:
                data_sets.append(DataSet(inputs, self._replay(inputs, outputs)))
            except Refused:
                refused.append(inputs)
            except Rejected:
                pass

        arrays = [v for each in data_sets for v in each.outputs if isinstance(v, np.ndarray)]
        atol = max((allowance(self.climate, array) for array in arrays), default=self.climate.atol)
        return Graph(model, data_sets, refused, self.climate.rtol, atol)

    def _declared(self, shape: Sequence[int], free: list[int]) -> list[int | str | None] | None:
        if self.chance(0.04):
            return None
        is_named = self.chance(0.85)
        return [(f"n{size}" if is_named else None) if size in free else size for size in shape]

    def _drawn(self, shape: Sequence[int]) -> np.ndarray:
        return np.asarray(self.climate.inputs(self.numbers, self.normal(shape)), self.real)

    def _redrawn(self, tensor: Tensor, resized: dict[int, int]) -> np.ndarray:
        shape = [resized.get(size, size) for size in tensor.shape]
        if tensor.array.dtype == self.real:
            return self._drawn(shape)
        return np.resize(tensor.array, shape)

    def _leaf(self, kind: str, array: np.ndarray) -> Tensor:
        name = f"{kind}{len(self._values)}"
        self._values[name] = (array, array, array)
        return Tensor(name, array)

    def _model(self, nodes: Any, inputs: Any, outputs: Any) -> onnx.ModelProto:
        graph = helper.make_graph(nodes, "random", inputs, outputs)
        versions = {"": self.opset} | {node.domain: 1 for node in nodes if node.domain}
        imports = [helper.make_opsetid(*each) for each in versions.items()]
        return helper.make_model(graph, opset_imports=imports, ir_version=10)

    def _replay(self, inputs: list[np.ndarray], outputs: list[Tensor]) -> list[Any]:
        values = dict(self._values)
        for tensor, array in zip(self.inputs, inputs, strict=True):
            values[tensor.name] = (array, array, array)
        for step in self._steps:
            self._evaluate(*step, values)
        return [values[tensor.name][0] for tensor in outputs]

    def _evaluate(
        self, node: onnx.NodeProto, read: list[str], runner: Runner, values: dict[str, Triple]
    ) -> None:
        operands = [values[name][0] for name in read]
        results = runner(operands)
        try:
            shadows = [runner([values[name][which] for name in read]) for which in (1, 2)]
        except Refused as error:
            raise Rejected from error

        # Which partial result overflows first depends on the order of a sum.
        if is_finite(operands) and not is_finite(results):
            raise Rejected
        if node.op_type.endswith("Normalization") and _squares_overflow(operands[0]):
            raise Rejected
        if node.op_type == "Reshape" and _infers_from_nothing(operands[-1], results[0]):
            raise Rejected

        triples = list(zip(results, *shadows, strict=True))
        for triple in triples:
            self._require_stable(*triple)
        for name, triple in zip(node.output, triples, strict=True):
            values[name] = triple if node.op_type in EXACT else self._with_noise(triple)

    def _require_stable(self, value: Any, *shadows: Any) -> None:
        if not isinstance(value, np.ndarray):
            return
        if value.size > self.climate.most_elements:
            raise Rejected
        if not all(is_close(self.climate, shadow, value, slack=3) for shadow in shadows):
            raise Rejected

    def _with_noise(self, triple: Triple) -> Triple:
        value, above, below = triple
        if getattr(value, "dtype", None) not in (np.float32, self.real) or value.size == 0:
            return triple

        # A sum errs in proportion to its terms, which may be far larger than itself.
        magnitude = np.where(np.isfinite(value), np.abs(value, dtype=np.float64), 0)
        if self.climate is WHOLE and np.all((value == np.round(value)) & (magnitude < 1e6)):
            return triple
        noise = self.normal(value.shape, self.climate.noise) * (magnitude + usual_magnitude(value))
        return value, _shifted(above, noise), _shifted(below, -noise)


def is_finite(value: Any) -> bool:
    if isinstance(value, list):
        return all(map(is_finite, value))
    return value.dtype.kind != "f" or bool(np.isfinite(value).all())


def _squares_overflow(value: np.ndarray) -> bool:
    return bool(np.any(np.isfinite(value) & (np.abs(value, dtype=np.float64) > 1e17)))


def _infers_from_nothing(target: np.ndarray, result: np.ndarray) -> bool:
    """Any size would do for a -1 beside a 0."""
    return -1 in target and 0 in np.array(result.shape)[target != -1]


def _shifted(value: np.ndarray, noise: np.ndarray) -> np.ndarray:
    largest = np.finfo(value.dtype).max
    moved = np.clip(value + noise, -largest, largest)
    return np.asarray(np.where(np.isfinite(value), moved, value), value.dtype)


def _port(name: str, value: Any, shape: Any = None) -> onnx.ValueInfoProto:
    if isinstance(value, list):
        element = helper.np_dtype_to_tensor_dtype(value[0].dtype) if value else 1
        return helper.make_tensor_sequence_value_info(name, element, None)
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(value.dtype), shape)
