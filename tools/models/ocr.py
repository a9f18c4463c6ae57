"""The PP-OCR text detector and recognizer, as RapidOCR ships them, on rendered text."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from . import samples
from .cache import Array, Feeds
from .exporting import extract_from_wheel

RAPIDOCR = "rapidocr==3.10.0"


def _render(text: str, height: int, width: int, font_size: int) -> Array:
    """Returns dark text on paper: float32[3, height, width], from -1 to 1."""
    page = Image.new("RGB", (width, height), (240, 235, 225))
    font = ImageFont.load_default(font_size)
    ImageDraw.Draw(page).text((8, 6), text, fill=(20, 20, 40), font=font, spacing=font_size)
    pixels: Array = np.asarray(page, np.float32).transpose(2, 0, 1) / 127.5 - 1
    return pixels


def _pages() -> list[Feeds]:
    text = "\n".join(samples.SENTENCES)
    return [{"x": _render(text, *size, 20)[None]} for size in ((480, 640), (256, 352))]


def detector(path: Path) -> list[Feeds]:
    extract_from_wheel(RAPIDOCR, "rapidocr/models/PP-OCRv6_det_small.onnx", path)
    return _pages()


def older_detector(path: Path) -> list[Feeds]:
    member = "rapidocr_onnxruntime/models/ch_PP-OCRv4_det_infer.onnx"
    extract_from_wheel("rapidocr-onnxruntime==1.4.4", member, path)
    return _pages()


def recognizer(path: Path) -> list[Feeds]:
    extract_from_wheel(RAPIDOCR, "rapidocr/models/PP-OCRv6_rec_small.onnx", path)
    return [
        {"x": np.stack([_render(line, 48, width, 30) for line in samples.SENTENCES[:batch]])}
        for batch, width in ((1, 320), (3, 480))
    ]
