"""Models of the catalog, passed through ONNX Runtime's own quantizer.

Weights have 7 bits (`reduce_range`) unless a builder's name ends in "full". Only then are ONNX
Runtime's fast kernels right on a CPU without VNNI.
"""

import logging
import shutil
from pathlib import Path

import onnx
from onnxruntime.quantization import (
    QuantFormat,
    QuantType,
    quant_pre_process,
    quantize_dynamic,
    quantize_static,
)
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

from . import cache, catalog, samples
from .cache import Feeds

CALIBRATION_PICTURES = 4
PROMPT_DATA_SET = 1


class _Calibration:
    """What the quantizer asks for sample inputs."""

    def __init__(self, all_feeds: list[Feeds]) -> None:
        self._remaining = iter(all_feeds)

    def get_next(self) -> Feeds | None:
        return next(self._remaining, None)


def _original(name: str) -> tuple[Path, list[Feeds]]:
    """Returns the file and the sets of inputs of a model of the catalog."""
    logging.disable(logging.WARNING)  # The quantizer logs a line for every node.
    folder = cache.fetch(catalog.select([name])[0])
    all_feeds = [cache.read_tensors(data_set, "input") for data_set in cache.data_sets(folder)]
    return folder / "model.onnx", all_feeds


def _dynamic(name: str, path: Path, *, reduce_range: bool = True) -> list[Feeds]:
    source, all_feeds = _original(name)
    quantize_dynamic(source, path, per_channel=True, reduce_range=reduce_range)
    return all_feeds


def _static_classifier(
    name: str,
    path: Path,
    *,
    reduce_range: bool = True,
    signed: bool = False,
    as_operators: bool = False,
) -> list[Feeds]:
    """Activations are unsigned unless asked, since ONNX Runtime is fastest on those on x86."""
    source, all_feeds = _original(name)
    pictures = samples.normalize(samples.photographs(CALIBRATION_PICTURES, 224, seed=7))
    quant_pre_process(source, path, skip_symbolic_shape=True)
    quantize_static(
        path,
        path,
        _Calibration([{"image": picture[None]} for picture in pictures]),
        quant_format=QuantFormat.QOperator if as_operators else QuantFormat.QDQ,
        activation_type=QuantType.QInt8 if signed else QuantType.QUInt8,
        per_channel=True,
        reduce_range=reduce_range,
    )
    return all_feeds


def _int4(name: str, path: Path) -> list[Feeds]:
    source, all_feeds = _original(name)
    quantizer = MatMulNBitsQuantizer(
        onnx.load(source),
        block_size=32,
        is_symmetric=True,
        accuracy_level=4,
        op_types_to_quantize=("MatMul", "Gather"),
    )
    quantizer.process()
    onnx.save(quantizer.model.model, path)
    shutil.copy(source.with_name("tokens.txt"), path.parent)
    return all_feeds


def minilm(path: Path) -> list[Feeds]:
    return _dynamic("minilm", path)


def minilm_full(path: Path) -> list[Feeds]:
    return _dynamic("minilm", path, reduce_range=False)


def lstm(path: Path) -> list[Feeds]:
    return _dynamic("lstm", path)


def mobilenet_v2(path: Path) -> list[Feeds]:
    return _static_classifier("mobilenetv2", path)


def mobilenet_v2_full(path: Path) -> list[Feeds]:
    return _static_classifier("mobilenetv2", path, reduce_range=False)


def mobilenet_v3_operators(path: Path) -> list[Feeds]:
    return _static_classifier("mobilenetv3", path, as_operators=True)


def squeezenet_signed(path: Path) -> list[Feeds]:
    return _static_classifier("squeezenet", path, signed=True)


def resnet50(path: Path) -> list[Feeds]:
    return _static_classifier("resnet50", path)


def resnet50_full(path: Path) -> list[Feeds]:
    return _static_classifier("resnet50", path, reduce_range=False)


def smollm2(path: Path) -> list[Feeds]:
    return _int4("smollm2", path)


def smollm2_prompt(path: Path) -> list[Feeds]:
    """The same model, with the prompt as the data set that benchmarks time."""
    source, all_feeds = _original("smollm2-int4")
    path.hardlink_to(source)
    return [all_feeds[PROMPT_DATA_SET]]
