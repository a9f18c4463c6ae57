"""Recipes for the groups of nodes that rewrites look for.

Each detail is now and then slightly wrong, and a rewrite must then leave the group alone.
"""

import math
from typing import Any

import numpy as np
from graph_builder import Builder, Rejected, Tensor
from onnx import TensorProto, helper
from operator_recipes import (
    MOST,
    activate,
    batch_normalization,
    binary,
    commuted,
    convolution,
    image,
    of_rank,
    operand_for,
    pool,
    product,
    recipe,
    reduce,
    size,
    transpose,
)


def usually(g: Builder, right: Any, *wrong: Any) -> Any:
    return g.one_of(*wrong) if g.chance(0.1) else right


def number(g: Builder, value: float) -> Tensor:
    return g.constant(usually(g, value, value * 1.02, -value, [[[[[value]]]]]))


def same(g: Builder, x: Tensor) -> Tensor:
    return usually(g, x, g.pick(lambda other: other.shape == x.shape))


def epilogue(g: Builder, y: Tensor) -> Tensor:
    """What may follow a product or a convolution, in any order."""
    for _ in range(g.between(0, 3)):
        match g.between(0, 5):
            case 0 if y.rank > 1:
                y = batch_normalization(g, y)
            case 1:
                y = commuted(g, "Add", y, g.pick(lambda other, y=y: other.shape == y.shape))
            case 2:
                y = spelled_activation(g, y)
            case 3:
                y = activate(g, y)
            case _:
                y = binary(g, y)
    return y


def zero_pad(g: Builder, x: Tensor) -> Tensor:
    pads = [usually(g, 0, 1) if axis < 2 else g.between(0, 2) for axis in [*range(x.rank)] * 2]
    return g.op(
        "Pad", x, g.ints(pads), g.constant(usually(g, 0, 1)), mode=usually(g, "constant", "edge")
    )


@recipe(6)
def convolution_block(g: Builder) -> Tensor:
    return epilogue(g, convolution(g, image(g)))


@recipe(2)
def padded_convolution(g: Builder) -> Tensor:
    return convolution(g, zero_pad(g, image(g)))


@recipe()
def elementwise_chain(g: Builder) -> Tensor:
    x = of_rank(g, 2)
    x = batch_normalization(g, x) if g.chance() else binary(g, x)
    return epilogue(g, activate(g, x))


@recipe(2)
def rescaled_layer(g: Builder) -> Tensor:
    """Scales and shifts that cancel, or whose result is rounded."""
    x = of_rank(g, 2, 4)
    y = convolution(g, x) if x.rank > 2 and x.array.size > 0 and g.chance() else product(g, x)
    factor = g.constant(g.one_of(49, 3, 1e-4, 3e4, 1e-25, 1e25))
    match g.between(0, 2):
        case 0:
            return g.op(g.one_of("Floor", "Ceil"), g.op("Div", g.op("Mul", y, factor), factor))
        case 1:
            return g.op("Mul", g.op("Div", y, factor), factor)
    return commuted(g, "Mul", commuted(g, "Mul", y, factor), g.one_of(factor, g.weight([])))


@recipe()
def padded_pool(g: Builder) -> Tensor:
    return pool(g, zero_pad(g, image(g)))


@recipe()
def inverted_residual(g: Builder) -> Tensor:
    x = g.pick(lambda tensor: tensor.rank == 4 and tensor.array.size > 0)
    channels, wide = x.shape[1], 2 * size(g)
    y = activate(g, g.op("Conv", x, g.weight([wide, channels, 1, 1], channels**-0.5)))
    depthwise = {"group": wide, "pads": [1] * 4, "strides": [g.one_of(1, 1, 2)] * 2}
    y = activate(g, g.op("Conv", y, g.weight([wide, 1, 3, 3], 0.3), g.weight([wide]), **depthwise))
    if g.chance():
        gate = g.op("Conv", g.op("GlobalAveragePool", y), g.weight([wide, wide, 1, 1], 0.3))
        y = commuted(g, "Mul", y, g.op(g.one_of("Sigmoid", "HardSigmoid"), gate))
    return commuted(g, "Add", x, g.op("Conv", y, g.weight([channels, wide, 1, 1], wide**-0.5)))


@recipe(5)
def linear_block(g: Builder) -> Tensor:
    x = transpose(g) if g.chance(0.2) else of_rank(g, 1)
    y = product(g, x)
    if g.chance(0.7):
        y = commuted(g, "Add", y, g.weight(y.shape[-1:]))
    return epilogue(g, y)


def linear(g: Builder, x: Tensor, width: int, has_bias: bool = True) -> Tensor:
    y = g.op("MatMul", x, g.weight([x.shape[-1], width], max(x.shape[-1], 1) ** -0.5))
    return commuted(g, "Add", y, g.weight([width])) if has_bias else y


@recipe()
def gated_feed_forward(g: Builder) -> Tensor:
    x, width, has_bias = of_rank(g, 2), size(g), g.chance()
    gate = spelled_activation(g, linear(g, x, width, has_bias))
    return linear(g, commuted(g, "Mul", gate, linear(g, same(g, x), width, has_bias)), size(g))


@recipe(2)
def spelled_activation(g: Builder, x: Tensor | None = None) -> Tensor:
    x = x or g.pick()
    match g.one_of("erf", "tanh", "swish", "quotient", "hard_swish", "mish"):
        case "swish":
            scaled = commuted(g, "Mul", x, number(g, 1.702)) if g.chance(0.3) else x
            return commuted(g, "Mul", same(g, x), g.op("Sigmoid", scaled))
        case "quotient":
            growth = g.op("Exp", g.op(usually(g, "Neg", "Abs"), x))
            return g.op("Div", same(g, x), commuted(g, "Add", growth, number(g, 1)))
        case "mish":
            return commuted(g, "Mul", same(g, x), g.op("Tanh", g.op("Softplus", x)))
        case "hard_swish" if g.chance():
            return commuted(
                g, "Mul", same(g, x), g.op("HardSigmoid", x, alpha=usually(g, 1 / 6, 0.2))
            )
        case "hard_swish":
            ramp = g.op(
                "Clip", g.op("Add", x, number(g, 3)), g.constant(0), g.constant(usually(g, 6, 5))
            )
            return g.op("Div", commuted(g, "Mul", same(g, x), ramp), number(g, 6))
        case "erf":
            curve = g.op("Erf", g.op(usually(g, "Div", "Mul"), x, number(g, math.sqrt(2))))
        case _:
            cube = commuted(g, "Mul", g.op("Pow", x, number(g, 3)), number(g, 0.044715))
            inner = commuted(g, "Add", same(g, x), cube)
            curve = g.op("Tanh", commuted(g, "Mul", inner, number(g, math.sqrt(2 / math.pi))))

    factors = [commuted(g, "Add", curve, number(g, 1)), same(g, x), number(g, 0.5)]
    g.random.shuffle(factors)
    return g.op("Mul", g.op("Mul", *factors[:2]), factors[2])


@recipe(3)
def spelled_normalization(g: Builder) -> Tensor:
    x = g.pick(lambda tensor: tensor.rank > 1 and tensor.array.size > 0)
    if g.chance():
        x = commuted(g, "Add", x, g.input(x.shape) if g.chance() else operand_for(g, x))
    axes = g.one_of([-1], [-1], [x.rank - 1], [-2, -1], [1])
    if g.chance(0.6):
        x = g.op("Sub", same(g, x), reduce(g, "ReduceMean", x, axes, usually(g, 1, 0)))

    squares = g.op("Pow", x, g.constant(usually(g, 2, 4))) if g.chance() else g.op("Mul", x, x)
    variance = reduce(g, usually(g, "ReduceMean", "ReduceSum"), squares, usually(g, axes, [0]))
    deviation = g.op("Sqrt", commuted(g, "Add", variance, number(g, g.one_of(1e-5, 0.1))))
    if g.chance():
        y = g.op("Div", same(g, x), deviation)
    else:
        y = commuted(g, "Mul", same(g, x), g.op("Reciprocal", deviation))

    for op_type in ("Mul", "Add")[: g.between(0, 2)]:
        y = commuted(g, op_type, y, g.weight(y.shape[-1:]) if g.chance(0.7) else operand_for(g, y))
    return y


@recipe()
def spelled_group_normalization(g: Builder) -> Tensor:
    x, groups = image(g), g.one_of(1, 2, 4)
    grouped = g.op("Reshape", x, g.ints([usually(g, 0, 1), groups, -1]))
    scale = usually(g, g.constant(np.ones(groups)), g.weight([groups]))
    y = g.op("InstanceNormalization", grouped, scale, g.constant(np.zeros(groups)))
    y = g.op("Reshape", y, g.op("Shape", x))

    per_channel = [x.shape[1], *[1] * (x.rank - 2)]
    for op_type in ("Mul", "Add")[: g.between(0, 2)]:
        y = commuted(g, op_type, y, usually(g, g.weight(per_channel), operand_for(g, y)))
    return spelled_activation(g, y) if g.chance() else y


@recipe(3)
def joined_branches(g: Builder) -> Tensor:
    """Splits, computes and joins again and again, so that parts may be made in their places."""
    x = of_rank(g, 2, 4)
    axis = usually(g, 1, 0, -1) if x.rank == 4 else g.axis(x.rank)
    parts = [x]
    if g.chance():
        cut = g.between(0, x.shape[axis])
        parts = g.outputs_of("Split", [x, g.ints([cut, x.shape[axis] - cut])], 2, axis=axis)

    for _ in range(g.between(1, 3)):
        source = g.op("Concat", *parts, axis=axis) if g.chance() else g.one_of(*parts)
        if source.rank == 4 and axis == 1 and source.array.size > 0 and g.chance(0.7):
            weights = g.weight([size(g), source.shape[1], 3, 3], 0.1)
            source = g.op("Conv", source, weights, pads=[1] * 4)
        parts = [*parts, activate(g, source) if g.chance(0.8) else source]
    return g.op("Concat", *usually(g, parts, parts[::-1], [*parts, parts[0]]), axis=axis)


def dimension(g: Builder, x: Tensor, axis: int) -> Tensor:
    """One size of x as a list, in the ways that exporters spell it."""
    shape = g.op("Shape", x)
    if g.chance():
        return g.op("Unsqueeze", g.op("Gather", shape, g.ints(axis)), g.ints([0]))
    return g.op("Slice", shape, g.ints([axis]), g.ints([axis + 1 or MOST]))


@recipe(3)
def shape_arithmetic(g: Builder) -> Tensor:
    x = of_rank(g, 2)
    first, last = dimension(g, x, 0), dimension(g, x, -1)
    match g.between(0, 4):
        case 0:
            return g.op(
                "Reshape",
                x,
                g.op("Concat", *g.one_of((first, g.ints([-1])), (g.ints([-1]), last)), axis=0),
            )
        case 1:
            end = g.op(
                g.one_of("Div", "Sub", "Mul", "Min", "Mod"), last, g.ints([g.one_of(1, 2, -2)])
            )
            return g.op("Slice", x, g.ints([0]), end, g.ints([-1]))
        case 2:
            limit = g.op("Squeeze", g.op("Sub", last, g.ints([usually(g, 0, 1, 7)])))
            steps = g.op("Cast", g.op("Range", g.ints(0), limit, g.ints(1)), to=g.real_code)
            return commuted(g, "Add", x, steps)
        case 3:
            return g.op("Expand", operand_for(g, x), g.op("Shape", x))
    return commuted(g, g.one_of("Add", "Mul"), x, g.op("ConstantOfShape", g.op("Shape", x)))


@recipe()
def channel_shuffle(g: Builder) -> Tensor:
    x = of_rank(g, 4, 4)
    groups = g.op("Reshape", x, g.ints([x.shape[0], 2, -1, *x.shape[2:]]))
    return g.op("Reshape", g.op("Transpose", groups, perm=[0, 2, 1, 3, 4]), g.op("Shape", x))


@recipe()
def identity(g: Builder) -> Tensor:
    x = of_rank(g, 1)
    op_type, operands = g.one_of(
        (g.one_of("Add", "Sub"), [g.constant(0)]),
        (g.one_of("Mul", "Div", "Pow"), [g.constant(np.ones(g.one_of([], x.shape[-1:])))]),
        (g.one_of("Tile", "Expand"), [g.ints([1] * x.rank)]),
        (g.one_of("Reshape", "Expand"), [g.ints(x.shape)]),
        ("Slice", [g.ints([0]), g.ints([g.one_of(MOST, x.shape[0])])]),
        ("Pad", [g.ints([0, 0] * x.rank)]),
    )
    return g.op("Neg", g.op(op_type, x, *operands))


@recipe()
def flattened_softmax(g: Builder) -> Tensor:
    x = of_rank(g, 2)
    rows = g.op("Flatten", x, axis=usually(g, -1, 1, 0))
    weights = g.op(g.one_of("Softmax", "LogSoftmax"), rows, axis=usually(g, 1, 0))
    return g.op("Reshape", weights, g.op("Shape", same(g, x)), **usually(g, {"allowzero": 1}, {}))


@recipe()
def two_transposes(g: Builder) -> Tensor:
    return g.op("Neg", transpose(g, transpose(g)))


@recipe()
def transpose_between_reshapes(g: Builder) -> Tensor:
    x = transpose(g, of_rank(g, 4, 5))
    *front, rows, columns = x.shape
    flat = g.op("Reshape", x, g.ints([-1, *usually(g, [rows, columns], [columns, rows])]))
    return g.op("Reshape", g.op("Transpose", flat, perm=[0, 2, 1]), g.ints([*front, columns, rows]))


def rotary(g: Builder, x: Tensor) -> Tensor:
    half = x.shape[-1] // 2
    front = g.op("Slice", x, g.ints([0]), g.ints([half]), g.ints([-1]))
    back = g.op("Slice", x, g.ints([half]), g.ints([MOST]), g.ints([-1]))
    turned = g.op("Concat", g.op(usually(g, "Neg", "Abs"), back), front, axis=-1)
    angles = g.normal([1, 1, x.shape[2], half])
    angles = np.concatenate([angles, usually(g, angles, -angles)], axis=-1)
    cosine, sine = g.constant(np.cos(angles)), g.constant(np.sin(angles))
    return g.op("Add", g.op("Mul", x, cosine), g.op("Mul", turned, sine))


@recipe(4)
def attention(g: Builder) -> Tensor:
    x = g.pick(lambda tensor: tensor.rank == 3 and tensor.array.size > 0)
    heads, depth, repeats = g.one_of(1, 2, 3), g.one_of(2, 8, 16), g.one_of(1, 1, 2)
    has_bias, rotates, past = g.chance(), g.chance(0.25), g.one_of(None, None, 0, 7)

    def project(count: int, turns: bool) -> Tensor:
        rows = linear(g, same(g, x), count * depth, has_bias)
        y = g.op(
            "Transpose", g.op("Reshape", rows, g.ints([0, 0, count, depth])), perm=[0, 2, 1, 3]
        )
        return rotary(g, y) if turns else y

    def cached(y: Tensor) -> Tensor:
        if past is not None:
            y = g.op("Concat", g.input([x.shape[0], heads, past, depth]), y, axis=2)
        if repeats == 1:
            return y
        axis = usually(g, 2, 1)
        counts = [repeats if other == axis else 1 for other in range(5)]
        spread = g.op("Expand", g.op("Unsqueeze", y, g.ints([axis])), g.ints(counts))
        return g.op("Reshape", spread, g.ints([0, heads * repeats, -1, depth]))

    query = project(heads * repeats, rotates)
    key, value = cached(project(heads, rotates)), cached(project(heads, False))
    scores = scaled_scores(g, query, key)
    if g.chance(0.15):
        scores = commuted(g, "Mul", g.op("Tanh", scores), number(g, 5))
    for _ in range(g.one_of(1, 1, 2)):
        scores = masked(g, scores)

    weights = g.op("Softmax", scores, axis=usually(g, -1, 2, 1))
    if g.chance(0.2):
        weights = g.op("Where", g.op("IsNaN", weights), g.constant(0), weights)
    mixed = g.op("Transpose", g.op("MatMul", weights, value), perm=[0, 2, 1, 3])
    return g.op("Reshape", mixed, g.ints([0, 0, -1]))


@recipe()
def enlarged_branches(g: Builder) -> Tensor:
    """A decoder's pointwise convolution over images of which some were enlarged."""
    batch, height, width = g.between(1, 2), 4 * g.between(1, 2), 4 * g.between(1, 3)

    def branch() -> Tensor:
        factor, channels = g.one_of(1, 2, 2, 4), g.one_of(3, 24, 40)
        x = g.input([batch, channels, height // factor, width // factor])
        if factor == 1:
            return x
        scales = g.constant([1, 1, factor, factor], np.float32)
        target = g.one_of([scales], [None, g.ints([batch, channels, height, width])])
        return g.op("Resize", x, None, *target, mode=g.one_of("nearest", "linear", "cubic"))

    parts = [branch() for _ in range(g.between(1, 3))]
    x = g.op("Concat", *parts, axis=1) if len(parts) > 1 else parts[0]
    filters = g.weight([size(g), x.shape[1], 1, 1], 0.2)
    bias = g.one_of(None, g.weight(filters.shape[:1]))
    return activate(g, g.op("Conv", x, filters, bias, strides=usually(g, [1, 1], [2, 1])))


@recipe(2)
def padded_encoder(g: Builder) -> Tensor:
    """Layers under a mask of padding, of which only some tokens are read in the end."""
    batch, length, heads, depth = g.between(1, 3), g.between(2, 12), g.one_of(1, 2), 4
    x = g.input([batch, length, heads * depth])
    keep = real_tokens(g, batch, length)
    if g.chance(0.3):
        x = linear(g, x, heads * depth)
        keep = g.op("Expand", keep, g.op("Gather", g.op("Shape", x), g.ints([0, 1])))
    lowest = g.constant(g.one_of(-1e4, np.finfo(g.real).min, usually(g, -np.inf, -8)))
    mask = g.op("Unsqueeze", keep, g.ints(usually(g, [1, 2], [1, 3])))

    def cut(y: Tensor) -> Tensor:
        sizes = usually(g, [0, 0, heads, depth], [length, batch, heads, depth])
        return g.op("Reshape", linear(g, y, heads * depth), g.ints(sizes))

    for _ in range(g.between(1, 2)):
        query, key, value = (g.op("Transpose", cut(x), perm=[0, 2, 1, 3]) for _ in range(3))
        scores = scaled_scores(g, query, key)
        if g.chance():
            scores = g.op("Where", mask, scores, lowest)
        else:
            scores = g.op("Add", scores, g.op("Where", mask, g.constant(0), lowest))
        mixed = g.op("MatMul", g.op("Softmax", scores), value)
        joined = g.op("Reshape", g.op("Transpose", mixed, perm=[0, 2, 1, 3]), g.ints([0, 0, -1]))
        x = activate(g, g.op("Add", linear(g, joined, heads * depth), x))
    return read_some_tokens(g, x, g.op("Unsqueeze", keep, g.ints([2])))


def bundled_encoder(g: Builder) -> Tensor:
    """The same in the operators that ONNX Runtime's optimizer writes."""
    batch, length, heads = g.between(1, 3), g.between(2, 12), g.one_of(1, 2)
    width = 4 * heads
    x = g.input([batch, length, width])
    keep = real_tokens(g, batch, length)
    mask = g.op("Cast", keep, to=TensorProto.INT32)
    ends = g.input_of(keep.array.sum(1, np.int32))
    padding = g.one_of(mask, ends, usually(g, ends, g.op("Concat", ends, ends, axis=0), None))

    def bundled(op: str, *inputs: Tensor | None, **attributes: Any) -> Tensor:
        return g.op(op, *inputs, domain="com.microsoft", **attributes)

    for _ in range(g.between(1, 2)):
        options = {
            "num_heads": heads,
            "unidirectional": usually(g, 0, 1),
            "mask_filter_value": g.one_of(-1e4, usually(g, -3e38, -8.0)),
        }
        if g.chance(0.7):
            weights = g.weight([width, 3 * width], width**-0.5)
            y = bundled("Attention", x, weights, g.weight([3 * width]), padding, **options)
        else:
            parts = [linear(g, x, width) for _ in range(3)]
            y = bundled("MultiHeadAttention", *parts, None, padding, **options)
        y = bundled(g.one_of("BiasGelu", "FastGelu"), linear(g, y, width, False), g.weight([width]))
        x = bundled("SkipLayerNormalization", y, x, g.weight([width]), epsilon=1e-5)
    return read_some_tokens(g, x, g.op("Unsqueeze", keep, g.ints([2])))


def real_tokens(g: Builder, batch: int, length: int) -> Tensor:
    is_real = np.arange(length) < g.numbers.integers(usually(g, 1, 0), length + 1, [batch, 1])
    return g.input_of(usually(g, is_real, is_real[:, ::-1], np.roll(is_real, 2, 1)).copy())


def read_some_tokens(g: Builder, x: Tensor, keep: Tensor) -> Tensor:
    match g.between(0, 4):
        case 0:
            return g.op("Gather", x, g.ints(g.one_of(0, -1, [1, 0], [0, -1])), axis=1)
        case 1:
            start, end = g.one_of((0, 1), (-1, MOST), (1, -1))
            return g.op("Slice", x, g.ints([start]), g.ints([end]), g.ints([usually(g, 1, 0, 2)]))
        case 2:
            return commuted(g, "Mul", x, g.op("Cast", keep, to=g.real_code))
        case 3:
            return g.op("Where", keep, *usually(g, [x, g.constant(-9)], [g.constant(0), x]))
    return linear(g, x, size(g))


def scaled_scores(g: Builder, query: Tensor, key: Tensor) -> Tensor:
    key = g.op("Transpose", key, perm=[0, 1, 3, 2])
    scale = g.constant(query.shape[-1] ** -0.25)
    if g.chance():
        return g.op("MatMul", g.op("Mul", query, scale), g.op("Mul", key, scale))
    scores = g.op("MatMul", query, key)
    if g.chance(0.2):
        return commuted(g, "Mul", scores, g.weight([g.one_of(2, scores.shape[1]), 1, 1]))
    return g.op(g.one_of("Mul", "Div"), scores, usually(g, scale, g.weight(scores.shape[-1:])))


def masked(g: Builder, scores: Tensor) -> Tensor:
    if scores.rank != 4:
        raise Rejected
    batch, _, rows, columns = scores.shape
    causal = np.tril(np.ones([rows, columns], bool), columns - rows + usually(g, 0, 1, -1))
    lowest = g.one_of(-1e4, np.finfo(g.real).min, -np.inf)
    match g.between(0, 4):
        case 0:
            return g.op(
                "Where", g.constant(causal, bool), scores, g.constant(usually(g, lowest, 0))
            )
        case 1 if causal[0, 0]:
            return commuted(g, "Add", scores, g.constant(np.where(causal, 0, lowest)))
        case 2:
            return g.op("Add", scores, g.input(g.one_of([batch, 1, 1, columns], [rows, columns])))
        case 3:
            return commuted(g, "Add", scores, reshaped_mask(g, batch, rows, columns))
    return scores


def reshaped_mask(g: Builder, batch: int, rows: int, columns: int) -> Tensor:
    """A mask whose shape is made in the graph. It may have more batches or heads than scores do."""
    sizes = [g.one_of(1, batch, batch + 1), g.one_of(1, 1, 2), g.one_of(1, rows), columns]
    flat = g.input([sizes[0] * sizes[1], *sizes[2:]])
    if sizes[1] == 1 and g.chance():
        return g.op("Unsqueeze", flat, g.ints([1]))
    return g.op("Reshape", flat, g.ints([-1, *sizes[1:]]))


def fake_quantized(g: Builder, x: Tensor) -> tuple[Tensor, float]:
    dtype = g.one_of(np.uint8, np.int8)
    largest = np.abs(x.array).max(initial=0.1, where=np.isfinite(x.array))
    scale = float(largest) / g.one_of(11.3, 29.7, 150.1)
    zero = g.constant(g.one_of(0, 3, 120), dtype)
    codes = g.op("QuantizeLinear", x, g.constant(scale), zero)
    return g.op("DequantizeLinear", codes, g.constant(usually(g, scale, scale * 2)), zero), scale


@recipe(2)
def quantized_layer(g: Builder) -> Tensor:
    source = g.pick(lambda tensor: tensor.rank >= 2 and 0 < tensor.array.size < 600)
    x, scale = fake_quantized(g, source)
    filters = size(g)
    scales = (np.abs(g.normal(g.one_of([], [filters]))) + 0.5) / 300

    def weights(shape: list[int], axis: int) -> Tensor:
        codes = g.constant(g.numbers.integers(-127, 128, shape), np.int8)
        zeros = g.constant(np.zeros(scales.shape), np.int8)
        return g.op("DequantizeLinear", codes, g.constant(scales), zeros, axis=axis)

    match g.between(0, 3):
        case 0 | 1 if x.rank == 4:
            most = usually(g, 500, 2**31 - 1)
            codes = g.constant(g.numbers.integers(most - 1000, most, filters), np.int32)
            bias = g.op(
                "DequantizeLinear", codes, g.constant(scales * usually(g, scale, 0.1)), axis=0
            )
            side = g.one_of(1, 3)
            y = g.op(
                "Conv", x, weights([filters, x.shape[1], side, side], 0), bias, pads=[side // 2] * 4
            )
        case 2:
            y = g.op(g.one_of("Add", "Mul"), x, fake_quantized(g, operand_for(g, x))[0])
        case 3 if x.rank == 4:
            y = pool(g, x)
        case _:
            y = g.op("MatMul", x, weights([x.shape[-1], filters], 1))
    return fake_quantized(g, activate(g, y) if g.chance(0.3) else y)[0]


@recipe(2)
def quantized_glue(g: Builder) -> Tensor:
    x, _ = fake_quantized(
        g, g.pick(lambda tensor: tensor.rank >= 2 and 0 < tensor.array.size < 600)
    )
    for _ in range(g.between(1, 2)):
        match g.between(0, 4):
            case 0:
                x = transpose(g, x)
            case 1:
                x = g.op("Concat", x, fake_quantized(g, same(g, x))[0], axis=g.axis(x.rank))
            case 2:
                x = spelled_activation(g, x)
            case 3 if x.rank > 2:
                x = zero_pad(g, x) if g.chance() else pool(g, x)
            case _:
                x = activate(g, x)
    return fake_quantized(g, x)[0]


def dequantized_matrix(g: Builder, rows: int) -> Tensor:
    shape = [rows, size(g)]
    axis, block = g.one_of(0, 1), g.one_of(None, 16 if g.opset >= 21 else None)
    scale_shape = g.one_of([], [shape[axis]])
    if block:
        scale_shape = [-(-n // block) if other == axis else n for other, n in enumerate(shape)]

    return g.op(
        "DequantizeLinear",
        g.constant(g.numbers.integers(-127, 128, shape), np.int8),
        g.constant(g.normal(scale_shape, 0.003)),
        g.one_of(None, g.constant(g.numbers.integers(-9, 9, scale_shape), np.int8)),
        axis=axis,
        block_size=block,
    )


@recipe()
def quantized_weights(g: Builder) -> Tensor:
    x = g.pick(lambda tensor: tensor.rank >= 1 and tensor.array.size > 0)
    return epilogue(g, g.op("MatMul", x, dequantized_matrix(g, x.shape[-1])))


@recipe()
def quantized_rows(g: Builder) -> Tensor:
    x = g.pick(lambda tensor: tensor.rank >= 1 and tensor.array.size > 0)
    rows = g.op("ArgMax", x, axis=-1)
    return g.op("Gather", dequantized_matrix(g, x.shape[-1]), rows, axis=usually(g, 0, 1))


@recipe()
def dynamically_quantized_layer(g: Builder) -> Tensor:
    x = g.pick(lambda tensor: tensor.rank >= 2 and 0 < tensor.array.size < 300)
    codes, scale, zero = g.outputs_of("DynamicQuantizeLinear", [x], 3)

    # Full-range weights would saturate in ONNX Runtime on some processors.
    weights = g.constant(g.numbers.integers(-63, 64, [x.shape[-1], size(g)]), np.int8)
    sums = g.op("MatMulInteger", codes, weights, zero, g.constant(usually(g, 0, 1), np.int8))
    y = g.op("Mul", g.op("Cast", sums, to=g.real_code), g.op("Mul", scale, g.constant(0.005)))
    return epilogue(g, commuted(g, "Add", y, g.weight(y.shape[-1:])) if g.chance() else y)


@recipe()
def control_flow(g: Builder) -> Tensor:
    x = g.pick(lambda tensor: tensor.array.size > 0)
    other = g.pick(lambda tensor: tensor.shape == x.shape)
    if g.chance():
        return loop(g, x, other, g.one_of("Add", "Sub"))

    def branch(op_type: str) -> Any:
        name = f"inner{len(g.results)}{op_type}"
        result = helper.make_tensor_value_info(name, g.real_code, None)
        node = helper.make_node(op_type, [x.name, other.name], [name])
        return helper.make_graph([node], name, [], [result])

    is_positive = g.op("Greater", g.op("ReduceMax", x, keepdims=0), g.constant(1))
    condition = g.one_of(is_positive, g.constant(g.chance(), bool))
    branches = {"then_branch": branch("Add"), "else_branch": branch("Mul")}
    return g.outputs_of("If", [condition], 1, [x, other], **branches)[0]


def loop(g: Builder, start: Tensor, other: Tensor, op_type: str, **attributes: Any) -> Tensor:
    """Applies the operator to a state and to `other`, up to three times."""
    kinds = {"i": TensorProto.INT64, "go": TensorProto.BOOL, "on": TensorProto.BOOL}
    prefix = f"inner{len(g.results)}"
    step, go, on = (helper.make_tensor_value_info(prefix + n, k, []) for n, k in kinds.items())
    before, after = (helper.make_tensor_value_info(prefix + n, g.real_code, None) for n in "xy")
    nodes = [
        helper.make_node(op_type, [before.name, other.name], [after.name], **attributes),
        helper.make_node("Identity", [go.name], [on.name]),
    ]
    body = helper.make_graph(nodes, prefix, [step, go, before], [on, after])
    inputs = [g.ints(g.between(0, 3)), g.constant(True, bool), start]
    return g.outputs_of("Loop", inputs, 1, [other], body=body)[0]


@recipe()
def appending_loop(g: Builder) -> Tensor:
    x = of_rank(g, 1)
    return loop(g, x, same(g, x), "Concat", axis=g.axis(x.rank))


@recipe()
def through_sequence(g: Builder) -> Tensor:
    x = g.pick(lambda tensor: tensor.rank > 0 and tensor.array.size > 0)
    axis = g.axis(x.rank)
    length = g.one_of(None, g.ints(2), g.ints([1, x.shape[axis] - 1]))
    items = g.op("SplitToSequence", x, length, axis=axis, keepdims=1 if length else g.one_of(0, 1))
    if len(items.array) > 8:
        raise Rejected
    if g.chance():
        return g.op("ConcatFromSequence", items, axis=0)
    return g.op("SequenceAt", items, g.ints(g.axis(len(items.array))))
