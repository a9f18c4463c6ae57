"""Operators that move, select or generate elements, and those that run a body."""

from collections.abc import Iterator
from itertools import product

import numpy as np
from numpy import bool_, float32, int32, int64, uint8
from onnx import parser

from .case import Case, Drawn, Shape

IMAGE = (1, 16, 64, 64)
WIDTHS = (uint8, float32, int64)


def indices(shape: Shape, limit: int) -> Drawn:
    return Drawn(shape, int64, 0, limit)


def copies() -> Iterator[Case]:
    permutations = [
        ((256, 256), [1, 0]),
        ((160, 160, 3), [2, 0, 1]),
        ((3, 160, 160), [1, 2, 0]),
        ((64, 16, 64), [1, 0, 2]),
        ((4096, 4, 4), [0, 2, 1]),
        ((128, 128, 2), [1, 0, 2]),
    ]
    for dtype in WIDTHS:
        for shape, perm in permutations:
            yield Case("Transpose", Drawn(shape, dtype), perm=perm)
        for shape, repeats in (((3,), [20000]), ((4096, 1), [1, 8]), ((64, 64), [4, 4])):
            yield Case("Tile", Drawn(shape, dtype), repeats)
        for shape, sizes in (((3,), [20000, 3]), ((20000, 1), [1, 3]), ((256,), [256, 1])):
            yield Case("Expand", Drawn(shape, dtype), sizes)
        for shape, axis in (((8192, 1), 1), ((4096, 3), 1), ((128, 128), 1), ((128, 128), 0)):
            yield Case("Concat", *[Drawn(shape, dtype)] * 4, axis=axis)
            whole = tuple(4 * size if a == axis else size for a, size in enumerate(shape))
            yield Case("Split", Drawn(whole, dtype), axis=axis, num_outputs=4, outputs=4)
        for start, end, step in ((8, 248, 1), (0, 256, 2), (-1, -999, -1), (0, 3, 1)):
            yield Case("Slice", Drawn((512, 256), dtype), [start], [end], [1], [step])

    for mode, pads in product(("constant", "reflect", "edge", "wrap"), (1, 8)):
        yield Case("Pad", Drawn(IMAGE), [0, 0, pads, pads] * 2, mode=mode)
    yield Case("Pad", Drawn((20000, 3)), [0, 0, 0, 1])
    for size in (2, 4):
        yield Case("SpaceToDepth", Drawn(IMAGE), blocksize=size)
        for mode in ("DCR", "CRD"):
            yield Case("DepthToSpace", Drawn(IMAGE), blocksize=size, mode=mode)
    for shape in ((256, 256), (4096, 4, 4)):
        yield Case("Trilu", Drawn(shape))
    for side, step in ((3, 1), (4, 4)):
        blocks = ((64 - side) // step + 1) ** 2
        columns = Drawn((1, 8 * side * side, blocks))
        yield Case("Col2Im", columns, [64, 64], [side, side], strides=[step, step])

    yield Case("ReverseSequence", Drawn((64, 16, 64)), Drawn((16,), int64, 1, 64))
    yield Case("CenterCropPad", Drawn((160, 160, 3)), [128, 200], axes=[0, 1])
    yield Case("Reshape", Drawn(IMAGE), [64, -1])
    yield from (Case(op, Drawn(IMAGE), [0]) for op in ("Squeeze", "Unsqueeze"))
    yield from (
        Case(op, Drawn(IMAGE)) for op in ("Identity", "Flatten", "Dropout", "Shape", "Size")
    )


def selections() -> Iterator[Case]:
    for dtype in WIDTHS:
        yield Case("Gather", Drawn((4096, 64), dtype), indices((1024,), 4096))
        yield Case("Gather", Drawn((4096,), dtype), indices((32768,), 4096))
        yield Case("Gather", Drawn((4096, 3), dtype), indices((16384,), 4096))
        yield Case("Gather", Drawn((256, 256), dtype), indices((128,), 256), axis=1)
        yield Case("Gather", Drawn((16384, 4), dtype), np.array(2), axis=1)
        for axis in (0, 1):
            data, places = Drawn((256, 256), dtype), indices((256, 256), 256)
            yield Case("GatherElements", data, places, axis=axis)
            yield Case("Compress", data, Drawn((256,), bool_), axis=axis)
        yield Case("NonZero", Drawn((256, 256), dtype, 0, 2))
        yield Case("Compress", Drawn((65536,), dtype), Drawn((65536,), bool_))

    table = Drawn((256, 256))
    for axis, reduction in product((0, 1), ("none", "add", "max")):
        places = indices((256, 256), 256)
        yield Case("ScatterElements", table, places, table, axis=axis, reduction=reduction)
    for depth, updates in ((1, (128, 256)), (2, (16384,))):
        places = indices((updates[0], depth), 256)
        yield Case("GatherND", table, places)
        for reduction in ("none", "add"):
            yield Case("ScatterND", table, places, Drawn(updates), reduction=reduction)
    for number, high in product((float32, int64), (16, 100000)):
        yield Case("Unique", Drawn((16384,), number, 0, high), outputs=4)
    yield Case("Unique", Drawn((4096, 3), int64, 0, 8), axis=0)


def generators() -> Iterator[Case]:
    for dtype in (float32, int32, int64):
        yield Case("Range", np.array(0, dtype), Drawn((), dtype, 65000, 65001), np.array(1, dtype))
    yield Case("ConstantOfShape", Drawn((2,), int64, 256, 257))
    yield Case("EyeLike", Drawn((256, 256)))
    for count, depth in ((16384, 4), (64, 1000)):
        yield Case("OneHot", indices((count,), depth), np.array(depth), np.array([0, 1], float32))
    for op in ("RandomNormalLike", "RandomUniformLike"):
        yield Case(op, Drawn((256, 256)))
    yield Case("Multinomial", Drawn((16, 1000)), sample_size=4)
    for op in ("HannWindow", "HammingWindow", "BlackmanWindow"):
        yield Case(op, Drawn((), int64, 4096, 4097))


def bodies() -> Iterator[Case]:
    loop = (
        "{} (int64 i, bool go, float[{}] x) => (bool on, float[{}] y{}) {{ on = Identity(go) {} }}"
    )
    for name, size, more, steps in (
        ("small", 16, "", "y = Add(x, x)"),
        ("large", 16384, "", "y = Neg(x)"),
        ("scanned", 256, ", float[256] z", "y = Neg(x) z = Relu(y)"),
        ("slices", "200,64", ", float[64] z", "y = Identity(x) s = Gather(x, i) z = Relu(s)"),
    ):
        body = parser.parse_graph(loop.format(name, size, size, more, steps))
        shape = tuple(map(int, str(size).split(",")))
        trips = Drawn((), int64, 100, 101)
        yield Case("Loop", trips, np.array(True), Drawn(shape), body=body, outputs=1 + bool(more))

    text = (
        "sums (float[64] s, float[64] x) => (float[64] t, float[64] y) { t = Add(s, x) y = Neg(t) }"
    )
    scan = parser.parse_graph(text)
    yield Case("Scan", Drawn((64,)), Drawn((200, 64)), body=scan, num_scan_inputs=1, outputs=2)
    yield Case("SplitToSequence", Drawn((256, 256)))
    yield Case("SequenceConstruct", *[Drawn((128, 128))] * 4)


def cases() -> Iterator[Case]:
    for family in (copies, selections, generators, bodies):
        yield from family()
