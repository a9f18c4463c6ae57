"""Builds a graph node by node, and runs each node in ONNX Runtime as it is added.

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
from onnx import helper, numpy_helper
from oracles import Refused, Runner, official_runtime

RTOL = 1e-3
ATOL = 1e-4

# About 25 times the rounding error of a float32 kernel.
NOISE = 5e-6
MOST_ELEMENTS = 60_000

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


class Builder:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.numbers = np.random.default_rng(seed)
        self.opset = self.random.choice([13, 14, 17, 18, 20, 21, 23])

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
        self.inputs.append(self._leaf("input", self.normal(shape)))
        return self.inputs[-1]

    def constant(self, value: Any, dtype: Any = np.float32) -> Tensor:
        self._constants.append(self._leaf("constant", np.asarray(value, dtype)))
        return self._constants[-1]

    def ints(self, value: Any) -> Tensor:
        return self.constant(value, np.int64)

    def weight(self, shape: Sequence[int], scale: float = 1) -> Tensor:
        """New weights, or often ones of this shape that another node already reads."""
        like = [
            c for c in self._constants if c.shape == tuple(shape) and c.array.dtype == np.float32
        ]
        if like and self.chance():
            return self.random.choice(like)
        return self.constant(self.normal(shape, scale))

    def pick(
        self, fits: Callable[[Tensor], bool] = lambda _: True, dtype: Any = np.float32
    ) -> Tensor:
        """An earlier value, most often the latest, so that chains grow long."""
        pool = [
            t for t in [*self.inputs, *self.results] if getattr(t.array, "dtype", None) == dtype
        ]
        pool = [tensor for tensor in pool if fits(tensor)]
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
        node = helper.make_node(op_type, [t.name if t else "" for t in inputs], names, **attributes)
        read = list(dict.fromkeys(tensor for tensor in [*inputs, *captured] if tensor))
        ports = [_port(tensor.name, tensor.array) for tensor in read]
        try:
            runner = official_runtime(
                self._model([node], ports, [onnx.ValueInfoProto(name=n) for n in names])
            )
        except Refused as error:
            raise Rejected from error

        step = (node, [tensor.name for tensor in read], runner)
        self._evaluate(*step, self._values)
        self._steps.append(step)
        self.results += [Tensor(name, self._values[name][0]) for name in names]
        return self.results[-count:]

    def finish(self) -> tuple[onnx.ModelProto, list[DataSet]]:
        read = {name for _, names, _ in self._steps for name in names}
        outputs = [t for t in self.results if t.name not in read or self.chance(0.08)]

        # Equal sizes share a symbol, which is what lets the engine prove facts about them.
        sizes = sorted({size for tensor in self.inputs for size in tensor.shape})
        share = self.one_of(0, 0.4, 1)
        free = [size for size in sizes if self.chance(share)]
        ports = [
            _port(tensor.name, tensor.array, [f"n{s}" if s in free else s for s in tensor.shape])
            for tensor in self.inputs
        ]

        nodes = [node for node, _, _ in self._steps]
        model = self._model(nodes, ports, [_port(tensor.name, tensor.array) for tensor in outputs])
        model.graph.initializer.extend(
            numpy_helper.from_array(c.array, c.name) for c in self._constants if c.name in read
        )

        data_sets = [DataSet([t.array for t in self.inputs], [t.array for t in outputs])]
        for size in free:
            resized = self._replay({size: self.one_of(1, size + 1, 2 * size)}, outputs)
            data_sets += [resized] if resized else []
        again = self._replay({}, outputs)
        return model, data_sets + ([again] if again else [])

    def _leaf(self, kind: str, array: np.ndarray) -> Tensor:
        name = f"{kind}{len(self._values)}"
        self._values[name] = (array, array, array)
        return Tensor(name, array)

    def _model(self, nodes: Any, inputs: Any, outputs: Any) -> onnx.ModelProto:
        graph = helper.make_graph(nodes, "random", inputs, outputs)
        return helper.make_model(
            graph, opset_imports=[helper.make_opsetid("", self.opset)], ir_version=10
        )

    def _replay(self, resized: dict[int, int], outputs: list[Tensor]) -> DataSet | None:
        """New inputs with some sizes changed, if the graph takes them."""
        values = dict(self._values)
        for tensor in self.inputs:
            array = self.normal([resized.get(size, size) for size in tensor.shape])
            values[tensor.name] = (array, array, array)
        try:
            for step in self._steps:
                self._evaluate(*step, values)
        except Rejected:
            return None
        return DataSet(
            [values[t.name][0] for t in self.inputs], [values[t.name][0] for t in outputs]
        )

    def _evaluate(
        self, node: onnx.NodeProto, read: list[str], runner: Runner, values: dict[str, Triple]
    ) -> None:
        try:
            runs = [runner([values[name][which] for name in read]) for which in range(3)]
        except Refused as error:
            raise Rejected from error

        _require_valid(node, [values[name][0] for name in read], runs[0][0])
        triples = list(zip(*runs, strict=True))
        for value, *shadows in triples:
            if isinstance(value, np.ndarray):
                _require_stable(value, shadows)
        for name, triple in zip(node.output, triples, strict=True):
            values[name] = triple if node.op_type in EXACT else self._with_noise(triple)

    def _with_noise(self, triple: Triple) -> Triple:
        value, above, below = triple
        if getattr(value, "dtype", None) != np.float32 or value.size == 0:
            return triple

        # A sum errs in proportion to its terms, which may be far larger than itself.
        magnitude = np.where(np.abs(value) < 1e3, np.abs(value), 0)
        noise = self.normal(value.shape, NOISE) * (magnitude + magnitude.mean())
        return value, np.asarray(above + noise, np.float32), np.asarray(below - noise, np.float32)


def _require_valid(node: onnx.NodeProto, inputs: list[Any], output: Any) -> None:
    """Rejects what ONNX Runtime allows beyond the standard."""
    if node.op_type == "ReduceMean" and inputs[0].size == 0 and output.size > 0:
        raise Rejected  # The standard leaves the mean of nothing undefined.
    if node.op_type == "PRelu" and output.shape != inputs[0].shape:
        raise Rejected
    if node.op_type in ("Concat", "ConcatFromSequence"):
        parts = inputs if node.op_type == "Concat" else inputs[0]
        axis = helper.get_node_attr_value(node, "axis")
        if len({tuple(np.delete(part.shape, axis)) for part in parts}) > 1:
            raise Rejected


def _require_stable(value: np.ndarray, shadows: list[np.ndarray]) -> None:
    if value.size > MOST_ELEMENTS or any(shadow.shape != value.shape for shadow in shadows):
        raise Rejected
    if value.dtype.kind == "f":
        is_stable = all(np.allclose(shadow, value, 3 * RTOL, 3 * ATOL) for shadow in shadows)
    else:
        is_stable = all(np.array_equal(shadow, value) for shadow in shadows)
    if not is_stable or not np.isfinite(value).all():
        raise Rejected


def _port(name: str, value: Any, shape: Sequence[int | str] | None = None) -> onnx.ValueInfoProto:
    if isinstance(value, list):
        return helper.make_tensor_sequence_value_info(name, onnx.TensorProto.FLOAT, None)
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(value.dtype), shape)
