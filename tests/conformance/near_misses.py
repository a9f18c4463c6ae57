"""Builds the group of nodes that a rewrite looks for, most often with one detail changed."""

import contextlib
from collections.abc import Sequence
from typing import Any

import numpy as np
import operator_recipes as operators
import pattern_recipes as patterns
from graph_builder import Builder, Graph, Rejected, Tensor
from oracles import engine

# For each rewrite, the recipes that spell its pattern.
RECIPES: dict[str, Sequence[operators.Recipe]] = {
    "unflatten-softmax": [patterns.flattened_softmax],
    "concat-parts": [patterns.joined_branches],
    "drop-identities": [patterns.identity, patterns.identity, operators.cast_and_back],
    "constant-reshape": [patterns.shape_arithmetic, patterns.channel_shuffle],
    "merge-transposes": [patterns.two_transposes],
    "pad-into-conv": [patterns.padded_convolution],
    "affine-into-conv": [patterns.convolution_block, patterns.rescaled_layer],
    "unsigned-activations": [patterns.quantized_layer, patterns.quantized_glue],
    "dequantize-later": [patterns.quantized_glue],
    "integer-products": [patterns.quantized_layer],
    "scale-integer-products": [patterns.dynamically_quantized_layer],
    "bias-integer-products": [patterns.dynamically_quantized_layer],
    "requantize": [patterns.quantized_layer, patterns.quantized_glue],
    "quantized-weights": [patterns.quantized_weights],
    "gather-quantized-rows": [patterns.quantized_rows],
    "dequantize-once": [patterns.quantized_layer, patterns.quantized_weights],
    "unbundle": [patterns.bundled_encoder, patterns.bundled_encoder, patterns.linear_block],
    "recognize-activations": [patterns.spelled_activation],
    "recognize-layer-normalization": [patterns.spelled_normalization],
    "recognize-group-normalization": [patterns.spelled_group_normalization],
    "append-in-loop": [patterns.appending_loop],
    "einsum-as-matmul": [operators.einsum],
    "transpose-without-reshapes": [patterns.transpose_between_reshapes],
    "attention": [patterns.attention],
    "pointwise-before-resize": [patterns.enlarged_branches],
    "linear": [patterns.linear_block, patterns.gated_feed_forward],
    "affine-into-linear": [patterns.linear_block, patterns.rescaled_layer],
    "residual": [patterns.inverted_residual, patterns.linear_block],
    "activation": [patterns.convolution_block, patterns.linear_block],
    "separable-conv": [patterns.inverted_residual],
    "unread-rows": [patterns.padded_encoder, patterns.bundled_encoder],
    "add-into-normalization": [patterns.spelled_normalization],
    "activation-into-normalization": [patterns.spelled_group_normalization],
    "chain-batch-normalization": [patterns.elementwise_chain],
    "chain-elementwise": [patterns.elementwise_chain],
}

# Operators that take the same inputs, and that a careless matcher could take for each other.
SIBLINGS = [
    ["Add", "Sub", "Mul", "Div"],
    ["Softmax", "LogSoftmax"],
    ["ReduceMean", "ReduceMax", "ReduceL2"],
    ["Sigmoid", "Tanh", "Erf", "Relu", "Neg", "Sqrt", "Reciprocal"],
]


def unoptimized(model: Any) -> Any:
    return engine(model, optimizes=False)


class NearMiss(Builder):
    """A builder that changes one thing about each of the nodes at some random positions."""

    def __init__(self, seed: int) -> None:
        super().__init__(seed, unoptimized)
        span = self.one_of(2, 5, 12, 30)
        self._marked = {self.between(0, span) for _ in range(self.one_of(0, 1, 1, 2))}

    def op(self, op_type: str, *inputs: Tensor | None, **attributes: Any) -> Tensor:
        if len(self.results) in self._marked:
            with contextlib.suppress(Rejected):
                return self._changed(op_type, list(inputs), dict(attributes))
        return super().op(op_type, *inputs, **attributes)

    def _changed(self, op_type: str, inputs: list[Any], attributes: dict[str, Any]) -> Tensor:
        constants = [i for i, tensor in enumerate(inputs) if tensor in self._constants]
        numeric = [
            name for name, value in attributes.items() if np.asarray(value).dtype.kind in "if"
        ]
        siblings = [other for group in SIBLINGS if op_type in group for other in group]

        if constants and self.chance(0.6):
            index = self.random.choice(constants)
            inputs[index] = self._other_operand(inputs[index].array)
        elif numeric and self.chance(0.7):
            name = self.random.choice(numeric)
            attributes[name] = self._other_values(np.array(attributes[name])).tolist()
        elif siblings and self.chance():
            op_type = self.random.choice(siblings)
        else:
            inputs[:2] = inputs[1::-1]
        return super().op(op_type, *inputs, **attributes)

    def _other_operand(self, array: np.ndarray) -> Tensor:
        match self.between(0, 5):
            case 0 if array.dtype != self.real or array.size > 1:
                return self.input_of(array)
            case 1:
                return self.constant(array[(None,) * self.between(1, 3)], array.dtype)
            case 2:
                return self.constant(np.stack([array, array]), array.dtype)
            case 3 if array.ndim > 0:
                return self.constant(array[..., None], array.dtype)
        return self.constant(self._other_values(array.copy()), array.dtype)

    def _other_values(self, array: np.ndarray) -> np.ndarray:
        if array.size == 0:
            raise Rejected
        position = self.between(0, array.size - 1)
        with np.errstate(all="ignore"):
            if array.dtype.kind != "f":
                old = int(array.flat[position])
                array.flat[position] = np.int64(self.one_of(0, 1, -1, old - 1, -old, old | 1))
            elif self.chance():
                array.flat[position] = self.one_of(0, 1, -1, 1e9, np.inf)
            else:
                array *= self.one_of(0, -1, 1.02, 1e-6, 1e6, 1e-30, 1e30)
        return array


def near_miss(rewrite: str, seed: int) -> tuple[Builder, Graph] | None:
    """Nothing if no attempt gives a graph whose results are stable enough to compare."""
    for attempt in range(20):
        g = NearMiss(seed * 20 + attempt)
        operators.first_input(g, g.one_of(2, 3, 3, 4, 4))
        # A changed node may leave a shape that the rest of the recipe cannot index.
        with contextlib.suppress(Rejected, IndexError):
            g.random.choice(RECIPES[rewrite])(g)
            return g, g.finish()
    return None
