"""Elementwise operators, casts and reductions."""

from collections.abc import Iterator
from itertools import product

import numpy as np
from numpy import bool_, float16, float32, float64, int8, int16, int32, int64, uint8, uint16
from numpy.typing import DTypeLike
from onnx import helper

from .case import Case, Drawn, Shape

MATRIX = (256, 256)

BROADCASTS: list[tuple[Shape, Shape]] = [
    (MATRIX, MATRIX),
    (MATRIX, ()),
    ((20000, 3), (3,)),
    ((20000, 3), (20000, 1)),
    ((256, 1), (1, 256)),
    ((4, 16, 32, 32), (16, 1, 1)),
]

# Shapes with the axis to work along: long rows, short rows, columns, and a tiny inner axis.
LINES: list[tuple[Shape, int]] = [
    ((128, 512), 1),
    ((16384, 4), 1),
    ((512, 128), 0),
    ((4, 16384), 0),
    ((16, 2048, 2), 1),
    ((2048, 10, 3), 1),
]


def unary() -> Iterator[Case]:
    common = "Abs Ceil Cos Erf Exp Floor IsInf IsNaN Neg Relu Round Sigmoid Sign Sin Tanh"
    rare = "Asinh Atan Celu Cosh Elu Gelu HardSigmoid HardSwish LeakyRelu Mish Selu Shrink Sinh "
    rare += "Softplus Softsign Tan ThresholdedRelu"
    for op, dtype in product(common.split(), (float32, float16, float64)):
        if (op, dtype) != ("Erf", float64):
            yield Case(op, Drawn(MATRIX, dtype))
    for op, dtype in product(("Log", "Reciprocal", "Sqrt"), (float32, float16, float64)):
        yield Case(op, Drawn(MATRIX, dtype, 0.1))
    yield from (Case(op, Drawn(MATRIX)) for op in rare.split())
    yield from (Case(op, Drawn(MATRIX, low=-1, high=1)) for op in ("Acos", "Asin", "Atanh"))
    yield Case("Acosh", Drawn(MATRIX, low=1))
    yield Case("Not", Drawn(MATRIX, bool_))

    for op, integer in product(("Abs", "Neg", "Sign", "BitwiseNot"), (int8, int32, int64)):
        yield Case(op, Drawn(MATRIX, integer))
    for number in (float32, float64, uint8, int32, int64):
        yield Case("Clip", Drawn(MATRIX, number), np.array(0, number), np.array(1, number))


def binary() -> Iterator[Case]:
    dtype: DTypeLike
    for op, dtype, (a, b) in product(
        ("Add", "Div", "Max", "Less", "Equal"), (float32, float64, int32, int64), BROADCASTS
    ):
        yield Case(op, Drawn(a, dtype), Drawn(b, dtype, 1))
    for op, dtype in product(
        ("Sub", "Mul", "Min", "Greater", "GreaterOrEqual", "LessOrEqual"),
        (float32, float16, float64, int32, int64),
    ):
        yield Case(op, Drawn(MATRIX, dtype), Drawn(MATRIX, dtype))

    for other in (MATRIX, ()):
        for real in (float32, float64):
            yield Case("Mod", Drawn(MATRIX, real, -50, 50), Drawn(other, real, 1), fmod=1)
            yield Case("Pow", Drawn(MATRIX, real, 0.1), Drawn(other, real))
        for integer in (uint8, int32, int64):
            yield Case("Mod", Drawn(MATRIX, integer), Drawn(other, integer, 1))
            for op in ("BitwiseAnd", "BitwiseOr", "BitwiseXor"):
                yield Case(op, Drawn(MATRIX, integer), Drawn(other, integer))
        yield Case("BitShift", Drawn(MATRIX, uint8), Drawn(other, uint8, 0, 7), direction="RIGHT")
        for op in ("And", "Or", "Xor"):
            yield Case(op, Drawn(MATRIX, bool_), Drawn(other, bool_))

    for base, power in product((float32, float64), (2, 3, 0.5, -1)):
        yield Case("Pow", Drawn(MATRIX, base, 0.1), np.array(power, base))
    for chosen, (a, b) in product((float32, int64), BROADCASTS):
        yield Case("Where", Drawn(a, bool_), Drawn(a, chosen), Drawn(b, chosen))
    yield from (Case("PRelu", Drawn(a), Drawn(b)) for a, b in BROADCASTS if a != (256, 1))
    yield from (Case(op, *[Drawn(MATRIX)] * n) for op, n in product(("Sum", "Mean"), (3, 10)))


def casts() -> Iterator[Case]:
    types: list[DTypeLike] = [bool_, uint8, int8, int32, int64, float16, float32, float64]
    for source, target in product(types, types):
        if source != target:
            code = helper.np_dtype_to_tensor_dtype(np.dtype(target))
            yield Case("Cast", Drawn(MATRIX, source, 0), to=code)

    layouts = [(MATRIX, None), (MATRIX, 0), (MATRIX, 1), ((20000, 3), 1), ((64, 512, 2), 1)]
    for integer, (shape, axis) in product((uint8, int8, int16, uint16), layouts):
        each = () if axis is None else (shape[axis],)
        scale, zero = np.full(each, 0.1, float32), np.ones(each, integer)
        yield Case("QuantizeLinear", Drawn(shape), scale, zero, axis=axis or 0)
        yield Case("DequantizeLinear", Drawn(shape, integer), scale, zero, axis=axis or 0)
    yield Case("DynamicQuantizeLinear", Drawn(MATRIX), outputs=3)


def reductions() -> Iterator[Case]:
    for (shape, axis), dtype in product(LINES, (float32, float64, int32, int64)):
        x = Drawn(shape, dtype)
        yield from (Case(op, x, [axis]) for op in ("ReduceSum", "ReduceMean", "ReduceMax"))
        yield Case("ArgMax", x, axis=axis)
        yield Case("CumSum", x, np.array(axis))

    for shape, axis in LINES:
        rare = "ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMin ReduceProd ReduceSumSquare"
        yield from (Case(op, Drawn(shape, low=0.9, high=1.1), [axis]) for op in rare.split())
        yield Case("ReduceMax", Drawn(shape, uint8), [axis])
        yield Case("ReduceMean", Drawn(shape, float16), [axis])
        yield Case("Softmax", Drawn(shape, float64), axis=axis)
        for op in ("Softmax", "LogSoftmax", "Hardmax", "LpNormalization", "ArgMin"):
            yield Case(op, Drawn(shape), axis=axis)
        for count in (1, 3):
            yield Case("TopK", Drawn(shape), [count], axis=axis, outputs=2)

    for axes in ([0, 2], [0, 2, 3], [1, 3], [0, 1, 2, 3]):
        yield Case("ReduceSum", Drawn((8, 16, 24, 24)), axes)
    for number, count in product((float32, int64), (50, 20000)):
        yield Case("TopK", Drawn((1, 20000), number), [count], outputs=2)


def cases() -> Iterator[Case]:
    for family in (unary, binary, casts, reductions):
        yield from family()
