"""Small sound files of every kind that the command-line tool reads."""

import io
import struct
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper, parser
from PIL import Image

# A file, and the options to read it with.
Seeds = Iterator[tuple[bytes, int]]

ARRAYS: list[Any] = [
    *(np.arange(6).reshape(2, 3).astype(kind) for kind in "f2 >f4 f8 i1 >u2 i8 ? c8".split()),
    np.asfortranarray(np.arange(12, dtype=np.int32).reshape(2, 3, 2)),
    np.asfortranarray([["a", "\u00e9\U0001f426"], ["", "d"]]),
    np.array([b"ab", b"c"]),
    np.zeros((0, 2)),
    np.float32(1),
]


def npy_of(array: Any) -> bytes:
    buffer = io.BytesIO()
    np.save(buffer, array)
    return buffer.getvalue()


def npy() -> Seeds:
    for choice, array in enumerate(ARRAYS):
        yield npy_of(array), 2 * choice


def npz() -> Seeds:
    for method in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as archive:
            for name, array in zip("xy", ARRAYS, strict=False):
                archive.writestr(zipfile.ZipInfo(f"{name}.npy"), npy_of(array), method)
        yield buffer.getvalue(), 0


def proto() -> Seeds:
    for element in range(1, 27):
        values = ["a", "b", "c"] if element == onnx.TensorProto.STRING else [1, 0, 1]
        yield helper.make_tensor("x", element, [3], values).SerializeToString(), 0

    one = np.ones((), np.float32)
    yield numpy_helper.from_array(np.ones((2, 2), np.int16)).SerializeToString(), 0
    yield numpy_helper.from_list([[one], [one, one]]).SerializeToString(), 1
    yield numpy_helper.from_dict({1: one, 2: one}).SerializeToString(), 2
    words = numpy_helper.from_list([np.array("b", object)])
    yield helper.make_map("m", onnx.TensorProto.STRING, [b"a"], words).SerializeToString(), 2
    yield numpy_helper.from_optional([one]).SerializeToString(), 3


def json() -> Seeds:
    yield b"[[1.5, NaN], [-Infinity, 1e-3]]", 0
    yield b'[true, "7", -9223372036854775808]', 6
    yield b'["\\u00e9\\"", ""]', 7
    yield "[1, 2]".encode("utf-16"), 21
    yield b'{"1": 0.5, "2": 3}', 64
    yield b'[{"a": 1}, {}]', 128 + 32
    yield b"null", 192


def csv() -> Seeds:
    yield b"# title\r\n,a,b,\r\n0,1.5,2,\r\n1,NaN,true,\r\n", 16
    yield 'sep=;\na;b\n"1.234,5";\u22121\u00a0000\n'.encode(), 0
    yield "0\t1\n1,000\t2\n".encode("utf-16"), 64 + 5
    yield b'a|b\n"x""\ny"|z\n', 128
    yield b"  1 2\n\n3   4", 192


def wav() -> Seeds:
    for coding, bits in ((1, 8), (1, 16), (1, 24), (3, 32), (3, 64), (0xFFFE, 32)):
        form = struct.pack("<HHIIHH8xH", coding, 2, 8000, 0, 0, bits, 1)
        chunks = [(b"fmt ", form), (b"LIST", b"ab"), (b"data", bytes(range(48)))]
        body = b"".join(name + struct.pack("<I", len(data)) + data for name, data in chunks)
        yield b"RIFF" + struct.pack("<I", 4 + len(body)) + b"WAVE" + body, bits


def picture() -> Seeds:
    image = Image.fromarray(np.arange(9 * 6 * 3, dtype=np.uint8).reshape(9, 6, 3))
    kinds = {"PNG": "1 L P RGB RGBA", "JPEG": "L RGB CMYK", "BMP": "1 P RGB RGBA"}
    for kind, modes in kinds.items():
        for choice, mode in enumerate(modes.split()):
            exif = Image.Exif()
            exif[0x112] = 2 * choice
            buffer = io.BytesIO()
            image.convert(mode).save(buffer, kind, exif=exif, progressive=mode == "L")
            yield buffer.getvalue(), choice


def model() -> Seeds:
    message = parser.parse_model("""
        <ir_version: 10, opset_import: ["" : 21], producer_name: "p", metadata_props: ["k" : "v"]>
        g (float[N,2] x, seq(map(int64, float)) s, optional(bool) c) => (y) <float[1] w = {1}> {
            a = Constant<value = float[1] {2}>()
            [n] y = If(c) <then_branch = t () => (r) { r = my.F(x, w) },
                           else_branch = e () => (a) {}>
        }
        <domain: "my"> F (x) => (y) { y = Neg(x) }""")
    message.graph.node[1].metadata_props.add(key="stack_trace", value="net.py")
    yield message.SerializeToString(), 0


def write(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)

    # In the order of readers.cc.
    for reader, seeds in enumerate((npy, npz, proto, json, csv, wav, picture, model)):
        for number, (file, choice) in enumerate(seeds()):
            (folder / f"{seeds.__name__}_{number}").write_bytes(bytes([reader, choice]) + file)
