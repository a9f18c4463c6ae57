"""Recipes that add one operator with random attributes to a random graph."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from graph_builder import Builder, Rejected, Tensor

Recipe = Callable[[Builder], Any]
RECIPES: list[Recipe] = []

MOST = 2**63 - 1
ACTIVATIONS = (
    "Relu Relu Sigmoid Tanh HardSigmoid HardSwish LeakyRelu Elu Softplus Mish Gelu".split()
)
UNARY = "Abs Neg Exp Erf Sin Cos Floor Ceil Round Sign Softsign Selu Celu Identity Dropout".split()


def recipe(weight: int = 1) -> Callable[[Recipe], Recipe]:
    def register(function: Recipe) -> Recipe:
        RECIPES.extend([function] * weight)
        return function

    return register


def size(g: Builder) -> int:
    """Sizes on both sides of vector widths."""
    if g.is_large:
        return g.one_of(32, 40, 48, 64, 67)
    return g.one_of(1, 2, 3, 4, 4, 5, 6, 8, 8, 12, 16, 17, 24, 32, 35)


def first_input(g: Builder, rank: int) -> Tensor:
    shape = [g.one_of(1, 1, 2, 3), size(g), size(g), size(g), 3][:rank]
    if g.is_large and rank > 3:
        shape = [1, size(g), g.between(14, 40), g.between(14, 40)]
    return g.input([0 if g.chance(0.015) else n for n in shape])


def of_rank(g: Builder, least: int, most: int = 6) -> Tensor:
    return g.pick(lambda tensor: least <= tensor.rank <= most)


def image(g: Builder) -> Tensor:
    """ONNX Runtime has no defined answer for windows over empty images."""
    return g.pick(lambda tensor: 3 <= tensor.rank <= 5 and tensor.array.size > 0)


def operand_for(g: Builder, x: Tensor) -> Tensor:
    """Something that broadcasts with x: an earlier value, an input or a constant."""
    if g.chance(0.4):
        return g.pick(lambda other: _broadcast(other.shape, x.shape))

    kept = g.axis(x.rank) % x.rank if x.rank else 0
    shape = g.one_of(
        [],
        [1] * (x.rank + 1),
        x.shape[-1:],
        x.shape,
        [n if axis == kept else 1 for axis, n in enumerate(x.shape)],
        [n if axis == 0 else 1 for axis, n in enumerate(x.shape[1:])],
        [g.one_of(n, 1) if n != 1 else g.one_of(1, 2) for n in x.shape],
    )
    return g.input(shape) if g.chance(0.15) else g.weight(shape)


def _broadcast(a: tuple[int, ...], b: tuple[int, ...]) -> bool:
    return all(m == n or 1 in (m, n) for m, n in zip(a[::-1], b[::-1], strict=False))


def commuted(g: Builder, op_type: str, a: Tensor, b: Tensor) -> Tensor:
    return g.op(op_type, a, b) if g.chance() else g.op(op_type, b, a)


def some_axes(g: Builder, x: Tensor) -> list[int]:
    axes = g.random.sample(range(x.rank), g.between(1, x.rank))
    return [axis - g.one_of(0, x.rank) for axis in axes]


def reduce(g: Builder, op_type: str, x: Tensor, axes: list[int], keepdims: int = 1) -> Tensor:
    if g.opset >= 18 or op_type == "ReduceSum":
        return g.op(op_type, x, g.ints(axes), keepdims=keepdims)
    return g.op(op_type, x, axes=axes, keepdims=keepdims)


def activate(g: Builder, x: Tensor) -> Tensor:
    if g.chance(0.2):
        low, high = g.one_of((0, 6), (-1, 1), (0.5, -0.5))
        return g.op("Clip", x, g.one_of(g.constant(low), None), g.one_of(g.constant(high), None))
    op_type = g.one_of(*ACTIVATIONS)
    has_alpha = op_type in ("LeakyRelu", "Elu", "HardSigmoid") and g.chance()
    return g.op(op_type, x, **({"alpha": g.one_of(0.3, 1.5, -0.5)} if has_alpha else {}))


@recipe(3)
def unary(g: Builder) -> Tensor:
    return activate(g, g.pick()) if g.chance() else g.op(g.one_of(*UNARY), g.pick())


@recipe(5)
def binary(g: Builder, x: Tensor | None = None) -> Tensor:
    x = x or g.pick()
    op_type = g.one_of("Add", "Add", "Mul", "Mul", "Sub", "Div", "Min", "Max", "Sum", "PRelu")
    other = g.constant(g.one_of(0, 1, -1, 2)) if g.chance(0.15) else operand_for(g, x)
    return g.op(op_type, x, other) if op_type == "PRelu" else commuted(g, op_type, x, other)


@recipe()
def power(g: Builder) -> Tensor:
    x = g.op("Abs", g.pick()) if g.chance() else g.pick()
    if g.chance():
        return g.op("Pow", x, g.constant(g.one_of(0, 0.5, 1, 2, 3, -1, 1.5)))
    return g.op(g.one_of("Sqrt", "Log", "Reciprocal"), g.op("Add", x, g.constant(0.5)))


@recipe(2)
def choose(g: Builder) -> Tensor:
    x = g.pick()
    mask = g.op(g.one_of("Less", "GreaterOrEqual", "Equal"), x, operand_for(g, x))
    if g.chance(0.3):
        mask = g.op("Not", mask)
    if g.chance(0.3):
        mask = g.op(g.one_of("And", "Or", "Xor"), mask, g.pick(dtype=bool))
    return (
        g.op("Where", mask, operand_for(g, x), x)
        if g.chance(0.7)
        else g.op("Cast", mask, to=g.real_code)
    )


@recipe()
def cast_and_back(g: Builder) -> Tensor:
    return g.op("Cast", g.op("Cast", g.pick(), to=g.one_of(1, 6, 7, 9, 11)), to=g.real_code)


@recipe()
def integer_arithmetic(g: Builder) -> Tensor:
    code, dtype = g.one_of((6, np.int32), (7, np.int64))
    x = g.op("Cast", g.op("Mul", g.op("Tanh", g.pick()), g.constant(9)), to=code)
    for _ in range(2):
        op_type = g.one_of("Add", "Sub", "Mul", "Div", "Mod", "Max")
        x = g.op(op_type, x, g.constant(g.one_of(-3, 1, 2, 5), dtype))
    return g.op("Cast", x, to=g.real_code)


@recipe(2)
def reduction(g: Builder) -> Tensor:
    x = g.pick(lambda tensor: tensor.rank > 0 and tensor.array.size > 0)
    kind = g.one_of("Sum", "Mean", "Mean", "Max", "Min", "L1", "L2", "SumSquare", "LogSumExp")
    return reduce(g, f"Reduce{kind}", x, some_axes(g, x), g.one_of(0, 1))


@recipe(2)
def along_axis(g: Builder) -> Any:
    x = g.pick(lambda tensor: tensor.rank > 0 and tensor.array.size > 0)
    axis = g.axis(x.rank)
    match g.one_of("Softmax", "Softmax", "LogSoftmax", "CumSum", "ArgMax", "TopK"):
        case "CumSum":
            return g.op("CumSum", x, g.ints(axis), exclusive=g.one_of(0, 1), reverse=g.one_of(0, 1))
        case "ArgMax":
            best = g.op("ArgMax", x, axis=axis, select_last_index=g.one_of(0, 1))
            return g.op("GatherElements", x, best, axis=axis)
        case "TopK":
            count = g.ints([g.between(1, x.shape[axis])])
            return g.outputs_of("TopK", [x, count], 2, axis=axis, largest=g.one_of(0, 1))
        case op_type:
            return g.op(op_type, x, axis=axis)


@recipe(4)
def transpose(g: Builder, x: Tensor | None = None) -> Tensor:
    x = x or of_rank(g, 2)
    axes = list(range(x.rank))
    shuffled = g.random.sample(axes, x.rank)
    swapped = [*axes[:-2], *axes[:-3:-1]]
    return g.op("Transpose", x, perm=g.one_of(shuffled, shuffled, swapped, [0, *axes[2:], 1]))


@recipe(3)
def reshape(g: Builder) -> Tensor:
    x = of_rank(g, 1, 5)
    axis = g.between(0, x.rank - 1)
    rest = x.shape[axis + 1 :]
    match g.between(0, 4):
        case 0:
            return g.op("Flatten", x, axis=axis)
        case 1:
            return g.op("Unsqueeze", x, g.ints([g.axis(x.rank + 1)]))
        case 2:
            return g.op("Squeeze", x, g.ints([axis]))
        case 3:
            return g.op("Reshape", x, g.ints([0] * axis + [-1, *rest[1:]]))
        case _:
            return g.op("Reshape", x, g.ints([0] * axis + [g.between(1, 4), -1, *rest]))


@recipe(3)
def slice_(g: Builder) -> Tensor:
    x = of_rank(g, 1)
    axes = some_axes(g, x)[:2]
    starts, ends, steps = [], [], []
    for axis in axes:
        n = x.shape[axis]
        step = g.one_of(1, 1, 1, 2, 3, -1, -2)
        low = g.one_of(0, 0, -MOST, g.between(0, n // 2), -g.between(n // 2, n + 1))
        high = g.one_of(MOST if step > 0 else n + 5, n, -1, g.between(n // 2, n))
        starts.append(low if step > 0 else high)
        ends.append(high if step > 0 else low)
        steps.append(step)
    return g.op("Slice", x, g.ints(starts), g.ints(ends), g.ints(axes), g.ints(steps))


@recipe(2)
def split(g: Builder) -> list[Tensor]:
    x = of_rank(g, 1)
    axis = g.axis(x.rank)
    if g.chance():
        return g.outputs_of(
            "Split", [x], 2, axis=axis, **({"num_outputs": 2} if g.opset >= 18 else {})
        )
    cut = g.between(0, x.shape[axis])
    return g.outputs_of("Split", [x, g.ints([cut, x.shape[axis] - cut])], 2, axis=axis)


@recipe(3)
def concat(g: Builder) -> Tensor:
    x = of_rank(g, 1)
    axis = g.axis(x.rank)

    def fits(other: Tensor) -> bool:
        return other.rank == x.rank and all(
            np.delete(other.shape, axis) == np.delete(x.shape, axis)
        )

    return g.op("Concat", x, *(g.pick(fits) for _ in range(g.between(0, 2))), axis=axis)


@recipe(2)
def gather(g: Builder) -> Tensor:
    x = g.pick(lambda tensor: 1 <= tensor.rank <= 5 and tensor.array.size > 0)
    axis = g.axis(x.rank)
    n = x.shape[axis]
    if g.chance(0.7):
        indices = g.numbers.integers(-n, n, g.one_of((), (1,), (3,), (2, 2)))
        return g.op("Gather", x, g.constant(indices, g.one_of(np.int32, np.int64)), axis=axis)

    rows = g.numbers.permutation(x.shape[0])[: g.between(1, 3), None]
    updates = g.op("GatherND", x, g.ints(rows))
    reduction = {"reduction": g.one_of("none", "add", "mul")} if g.opset >= 16 else {}
    return g.op("ScatterND", x, g.ints(rows[::-1]), updates, **reduction)


@recipe()
def repeat(g: Builder) -> Tensor:
    x = of_rank(g, 1, 5)
    if g.chance():
        return g.op("Tile", x, g.ints([g.one_of(1, 1, 2) for _ in x.shape]))
    return g.op("Expand", x, g.ints([g.one_of(1, n if n != 1 else 3) for n in x.shape]))


@recipe()
def pad(g: Builder) -> Tensor:
    x = g.pick(lambda tensor: tensor.rank > 0 and tensor.array.size > 0)
    mode = g.one_of("constant", "constant", "edge", "reflect")
    least = -1 if mode == "constant" else 0
    pads = [g.one_of(0, g.between(least, min(2, n - 1))) if n > 2 else 0 for n in x.shape * 2]
    return g.op("Pad", x, g.ints(pads), g.one_of(None, g.constant(1.5)), mode=mode)


@recipe()
def rearrange(g: Builder) -> Tensor:
    match g.between(0, 2):
        case 0:
            return g.op("DepthToSpace", of_rank(g, 4, 4), blocksize=2, mode=g.one_of("DCR", "CRD"))
        case 1:
            return g.op("SpaceToDepth", of_rank(g, 4, 4), blocksize=2)
        case _:
            return g.op("Trilu", of_rank(g, 2), g.ints(g.between(-2, 2)), upper=g.one_of(0, 1))


@recipe()
def data_dependent_shape(g: Builder) -> Tensor:
    x = g.pick(lambda tensor: tensor.rank > 0 and tensor.array.size > 0)
    found = g.op("NonZero", g.op("Greater", x, g.constant(g.one_of(0, 1, 50))))
    return g.op("GatherND", x, g.op("Transpose", found))


def window(g: Builder, x: Tensor, dilates: bool = True) -> dict[str, Any]:
    """Attributes of a window that fits the image."""
    spatial = x.shape[2:]
    if g.is_large and g.chance(0.6):
        return {"kernel_shape": [3] * len(spatial), "pads": [1] * 2 * len(spatial)}
    side = g.one_of(1, 2, 3, 3, 5)
    kernel = [min(n, g.one_of(side, side, side, 1, 2)) for n in spatial]
    attributes: dict[str, Any] = {"kernel_shape": kernel}
    if g.chance(0.4):
        attributes["strides"] = [g.one_of(1, 2, 2, 3) for _ in spatial]
    if dilates and g.chance(0.2):
        attributes["dilations"] = [
            2 if 2 * k <= n else 1 for k, n in zip(kernel, spatial, strict=True)
        ]
    elif g.chance(0.15) and "strides" not in attributes:
        return attributes | {"auto_pad": g.one_of("SAME_UPPER", "SAME_LOWER", "VALID")}
    same = [k // 2 for k in kernel * 2]
    return attributes | {"pads": g.one_of(same, [g.between(0, k - 1) for k in kernel * 2])}


def convolution(g: Builder, x: Tensor) -> Tensor:
    channels = x.shape[1]
    group = g.one_of(1, 1, channels, math.gcd(channels, 2))
    filters = g.one_of(channels, group * (size(g) if group < 3 else 2))
    attributes = window(g, x)
    kernel = attributes["kernel_shape"]
    scale = 1 / math.sqrt(channels // group * math.prod(kernel))
    bias = g.weight([filters]) if g.chance(0.7) else None

    if g.chance(0.15):
        weights = g.weight([channels, filters // group, *kernel], scale)
        return g.op("ConvTranspose", x, weights, bias, group=group, **attributes)
    shape = [filters, channels // group, *kernel]
    weights = (
        g.weight(shape, scale) if g.chance(0.9) else g.op("Mul", g.input(shape), g.constant(scale))
    )
    return g.op("Conv", x, weights, bias, group=group, **attributes)


@recipe(2)
def pool(g: Builder, x: Tensor | None = None) -> Tensor:
    x = x or image(g)
    match g.between(0, 2):
        case 0:
            return g.op(g.one_of("GlobalAveragePool", "GlobalMaxPool"), x)
        case 1:
            return g.op("MaxPool", x, ceil_mode=g.one_of(0, 0, 1), **window(g, x, dilates=False))
        case _:
            attributes = window(g, x, dilates=False)
            return g.op("AveragePool", x, count_include_pad=g.one_of(0, 1), **attributes)


@recipe()
def resize(g: Builder) -> Tensor:
    x = g.pick(
        lambda tensor: tensor.rank == 4 and min(tensor.shape) > 0 and min(tensor.shape[2:]) > 1
    )
    scales = g.constant([1, 1, g.one_of(1, 2, 2, 0.5), g.one_of(2, 2, 4, 0.5)])
    mode = g.one_of("nearest", "linear", "cubic")
    transform = g.one_of(
        "half_pixel", "asymmetric", *(["align_corners"] if mode != "nearest" else [])
    )
    if any(n % 2 for n in x.shape[2:]) and scales.array.min() < 1:
        raise Rejected
    return g.op("Resize", x, None, scales, mode=mode, coordinate_transformation_mode=transform)


def batch_normalization(g: Builder, x: Tensor) -> Tensor:
    channels = x.shape[1:2]
    variance = g.constant(np.abs(g.normal(channels)) + 0.5)
    return g.op("BatchNormalization", x, *(g.weight(channels) for _ in range(3)), variance)


@recipe(2)
def normalization(g: Builder) -> Tensor:
    x = g.pick(lambda tensor: tensor.rank > 1 and tensor.array.size > 0)
    axis = g.one_of(-1, -1, g.axis(x.rank))
    match g.between(0, 3):
        case 0:
            return batch_normalization(g, x)
        case 1:
            return g.op("InstanceNormalization", x, g.weight(x.shape[1:2]), g.weight(x.shape[1:2]))
        case 2 if g.opset >= 23:
            return g.op("RMSNormalization", x, g.weight(x.shape[axis:]), axis=axis)
        case _ if g.opset >= 17:
            scale, bias = g.weight(x.shape[axis:]), g.weight(x.shape[axis:])
            return g.op("LayerNormalization", x, scale, g.one_of(bias, None), axis=axis)
    raise Rejected


def product(g: Builder, x: Tensor) -> Tensor:
    depth, width = x.shape[-1], g.one_of(size(g), x.shape[-1])
    scale = 1 / math.sqrt(max(depth, 1))
    match g.between(0, 6):
        case 0 if x.rank == 2:
            bias = g.weight(g.one_of([width], [], [x.shape[0], 1], [x.shape[0], width]))
            factors = {"alpha": g.one_of(1.0, 0.5), "beta": g.one_of(1.0, -2.0)}
            return g.op("Gemm", x, g.weight([width, depth], scale), bias, transB=1, **factors)
        case 1 if x.rank >= 2:
            return g.op("MatMul", g.weight([width, x.shape[-2]], scale), x)
        case 2:
            return g.op("MatMul", x, g.one_of(g.weight, g.input)([*x.shape[:-2], depth, width]))
        case 3:
            return g.op("MatMul", x, g.op("Transpose", g.weight([width, depth], scale)))
        case 4:
            return g.op("MatMul", x, g.weight([depth], scale))
    return g.op("MatMul", x, g.weight([depth, width], scale))


@recipe()
def einsum(g: Builder) -> Tensor:
    x = of_rank(g, 3, 3)
    batch, rows, depth = x.shape
    equation, shape = g.one_of(
        ("bik,bjk->bij", [batch, size(g), depth]),
        ("bik,bjk->jib", [g.one_of(batch, 1), rows, depth]),
        ("bik,kj->bij", [depth, size(g)]),
        ("bik,jk->ij", [size(g), depth]),
    )
    return g.op("Einsum", x, g.one_of(g.weight, g.input)(shape), equation=equation)
