"""Products, convolutions, pooling, sampling, normalization, attention and spectra."""

from collections.abc import Iterator
from itertools import product

import numpy as np
from numpy import float16, float32, float64, int8, int32, int64, uint8

from .case import Case, Drawn, Shape, weights

# Pictures of few channels, and maps of many.
IMAGES: list[Shape] = [(1, 1, 256, 256), (1, 3, 128, 128), (1, 64, 32, 32)]


def products() -> Iterator[Case]:
    sizes: list[tuple[Shape, Shape]] = [
        ((128, 128), (128, 128)),
        ((1, 512), (512, 512)),
        ((512, 512), (512, 1)),
        ((8192, 3), (3, 3)),
        ((2048, 4, 4), (2048, 4, 4)),
        ((64, 32, 32), (64, 32, 1)),
    ]
    for (a, b), dtype in product(sizes, (float32, float16, float64, int32, int64)):
        yield Case("MatMul", Drawn(a, dtype), Drawn(b, dtype))
    for a, b in sizes[:4]:
        yield Case("MatMul", Drawn(a), weights(*b))
        yield Case("Gemm", Drawn(a[::-1]), Drawn(b[::-1]), Drawn(b[1:]), transA=1, transB=1)
        yield Case("MatMulInteger", Drawn(a, uint8), Drawn(b, int8))
        yield Case("MatMulInteger", Drawn(a, uint8), weights(*b, dtype=int8))
        scale = (float32(0.1), uint8(3))
        right = (weights(*b, dtype=int8), float32(0.1), int8(0))
        yield Case("QLinearMatMul", Drawn(a, uint8), *scale, *right, *scale)

    for equation, *shapes in (
        ("bij,bjk->bik", (16, 32, 32), (16, 32, 32)),
        ("bij,bj->bi", (64, 32, 32), (64, 32)),
        ("bi,bij->bj", (64, 32), (64, 32, 32)),
        ("i,j->ij", (256,), (256,)),
        ("bi,bj->bij", (64, 32), (64, 32)),
        ("ij,ij->i", (256, 256), (256, 256)),
        ("ij,ij->ij", (256, 256), (256, 256)),
        ("bhqd,bhkd->bhqk", (1, 4, 64, 32), (1, 4, 64, 32)),
        ("bchw,bkc->bkhw", (1, 32, 32, 32), (1, 8, 32)),
        ("ij->i", (256, 256)),
        ("ij->j", (256, 256)),
        ("ij->ji", (256, 256)),
        ("bii->b", (64, 32, 32)),
    ):
        yield Case("Einsum", *map(Drawn, shapes), equation=equation)
    yield from (Case("Det", Drawn(shape)) for shape in ((2048, 3, 3), (256, 8, 8), (64, 64)))


def convolutions() -> Iterator[Case]:
    def conv(image: Shape, outputs: int, kernel: Shape, group: int = 1, stride: int = 1) -> Case:
        return Case(
            "Conv",
            Drawn(image),
            weights(outputs, image[1] // group, *kernel),
            group=group,
            pads=[side // 2 for side in kernel] * 2,
            strides=[stride] * len(kernel),
        )

    for image, side in product(IMAGES, (1, 3, 5)):
        yield from (conv(image, outputs, (side, side)) for outputs in (1, 3, 32))
    for image, side in product(IMAGES[1:], (3, 7, 13)):
        yield conv(image, image[1], (side, side), image[1])
    yield from (conv(IMAGES[2], 64, (3, 3), group) for group in (2, 8, 16, 32))
    yield from (conv(IMAGES[2], 64, kernel) for kernel in ((1, 7), (7, 1)))
    yield from (conv(IMAGES[1], 32, (side, side), stride=2) for side in (3, 7))
    for channels, taps in product((1, 16, 128), (3, 31)):
        yield conv((1, channels, 32768 // channels), channels, (taps,))
    yield conv((1, 128, 256), 128, (31,), 128)
    yield from (conv((1, 16, 8, 16, 16), 16, kernel) for kernel in ((3, 3, 3), (3, 1, 1)))
    yield Case("Conv", Drawn(IMAGES[2]), Drawn((64, 64, 3, 3)))
    yield Case("ConvInteger", Drawn(IMAGES[2], uint8), weights(64, 64, 3, 3, dtype=uint8))

    for image, (side, step) in product(IMAGES, ((2, 2), (4, 2), (3, 1))):
        filters = weights(image[1], min(image[1], 16), side, side)
        yield Case("ConvTranspose", Drawn(image), filters, strides=[step, step])
    yield Case("ConvTranspose", Drawn((1, 64, 128)), weights(64, 32, 16), strides=[8])


def sampling() -> Iterator[Case]:
    for image in IMAGES:
        x = Drawn(image)
        for op, (side, step) in product(
            ("MaxPool", "AveragePool", "LpPool"), ((2, 2), (3, 1), (9, 1))
        ):
            yield Case(op, x, kernel_shape=[side, side], strides=[step, step])
        yield Case("MaxPool", x, kernel_shape=[2, 2], strides=[2, 2], outputs=2)
        yield Case("MaxPool", Drawn(image, uint8), kernel_shape=[3, 3], strides=[2, 2])
        yield from (Case(op, x) for op in ("GlobalAveragePool", "GlobalMaxPool"))

        for mode, scale in product(("nearest", "linear", "cubic"), (2, 0.3)):
            yield Case("Resize", x, None, np.array([1, 1, scale, scale], float32), mode=mode)
        yield Case(
            "Resize", x, None, np.array([1, 1, 0.3, 0.3], float32), mode="linear", antialias=1
        )
        for mode in ("nearest", "linear", "cubic"):
            yield Case("GridSample", x, Drawn((1, *image[2:], 2), low=-1, high=1), mode=mode)
        boxes = np.tile(np.array([2, 3, 25, 28], float32), (32, 1))
        yield Case("RoiAlign", x, boxes, [0] * 32, output_height=7, output_width=7)

    yield Case("MaxPool", Drawn((1, 32, 2048)), kernel_shape=[4], strides=[4])
    yield Case("AveragePool", Drawn((1, 8, 16, 24, 24)), kernel_shape=[2] * 3, strides=[2] * 3)
    yield Case(
        "Resize",
        Drawn((1, 128, 128, 3), uint8),
        None,
        np.array([1, 2, 2, 1], float32),
        mode="linear",
    )
    yield Case("AffineGrid", Drawn((1, 2, 3)), [1, 1, 128, 128])
    yield Case(
        "NonMaxSuppression",
        Drawn((1, 2000, 4)),
        Drawn((1, 4, 2000)),
        [100],
        np.array([0.5], float32),
    )


def normalizations() -> Iterator[Case]:
    for shape in (*IMAGES, (4096, 16), (64, 64, 8)):
        each = Drawn(shape[1:2], low=0.5, is_constant=True)
        yield Case("BatchNormalization", Drawn(shape), each, each, each, each)
        if len(shape) > 2:
            yield Case("InstanceNormalization", Drawn(shape), each, each)
    for op, shape, dtype in product(
        ("LayerNormalization", "RMSNormalization"), ((128, 512), (8192, 8)), (float32, float64)
    ):
        yield Case(op, Drawn(shape, dtype), weights(shape[1], dtype=dtype))
    yield Case("GroupNormalization", Drawn(IMAGES[2]), weights(64), weights(64), num_groups=8)
    yield Case("LRN", Drawn(IMAGES[2]), size=5)
    yield Case("MeanVarianceNormalization", Drawn(IMAGES[2]))
    for op in ("SoftmaxCrossEntropyLoss", "NegativeLogLikelihoodLoss"):
        yield Case(op, Drawn((256, 256)), Drawn((256,), int64, 0, 256))


def sequences() -> Iterator[Case]:
    for queries, keys, size in ((128, 128, 64), (1, 8000, 64), (512, 16, 32), (16, 16, 8)):
        cache = Drawn((1, 4, keys, size))
        yield Case("Attention", Drawn((1, 4, queries, size)), cache, cache)
    angles = Drawn((1, 128, 32))
    yield Case("RotaryEmbedding", Drawn((1, 8, 128, 64)), angles, angles)

    for (op, gates), (batch, size) in product(
        (("RNN", 1), ("GRU", 3), ("LSTM", 4)), ((1, 8), (1, 128), (16, 64))
    ):
        matrix = weights(1, gates * size, size)
        yield Case(op, Drawn((50, batch, size)), matrix, matrix, hidden_size=size)
    yield from (Case("DFT", Drawn((16, size, 1))) for size in (400, 1024))
    yield Case("STFT", Drawn((1, 16000, 1)), np.array(160), weights(512))


def cases() -> Iterator[Case]:
    for family in (products, convolutions, sampling, normalizations, sequences):
        yield from family()
