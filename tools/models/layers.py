"""Cuts a quantized model apart, so that each of its layers can be compared on its own.

Two right engines may round one value differently, and the layers after it amplify that until the
outputs differ by as much as quantization itself moves them. In the cut model, every place where a
value is rounded is an output, and whatever read it there reads an input instead.
"""

from pathlib import Path

import numpy as np
import onnx
from onnx import helper

from . import cache
from .cache import Feeds

ROUND_THEIR_INPUT = ("DynamicQuantizeLinear", "MatMulNBits")
ROUND_THEIR_OUTPUT = ("QuantizeLinear", "QLinear", "QGemm")


def _rounded_names(graph: onnx.GraphProto) -> list[str]:
    names = [node.input[0] for node in graph.node if node.op_type in ROUND_THEIR_INPUT]
    names += [node.output[0] for node in graph.node if node.op_type.startswith(ROUND_THEIR_OUTPUT)]
    computed = {name for node in graph.node for name in node.output}
    return [name for name in dict.fromkeys(names) if name in computed]


def is_recurrent(path: Path) -> bool:
    return any(node.op_type == "DynamicQuantizeLSTM" for node in onnx.load(path).graph.node)


def cut(source: Path, feeds: Feeds, target: Path) -> Feeds:
    """Writes the cut model, and returns its inputs as ONNX Runtime computes them from `feeds`."""
    model = onnx.load(source)
    graph = model.graph
    names = _rounded_names(graph)
    known = {output.name for output in graph.output}
    graph.output.extend(onnx.ValueInfoProto(name=name) for name in names if name not in known)
    onnx.save(model, target)
    values = cache.official_session(target).run(names, feeds) if names else []

    fed = {name: f"fed_{index}" for index, name in enumerate(names)}
    for node in graph.node:
        node.input[:] = [fed.get(name, name) for name in node.input]
    for name, value in zip(names, values, strict=True):
        element = helper.np_dtype_to_tensor_dtype(np.dtype(value.dtype))
        graph.input.append(helper.make_tensor_value_info(fed[name], element, value.shape))

    # Plain names, since the tool names a file after each output.
    outputs = [output.name for output in graph.output]
    for index, (output, name) in enumerate(zip(graph.output, outputs, strict=True)):
        output.name = f"layer_{index}"
        graph.node.append(helper.make_node("Identity", [name], [output.name]))
    onnx.save(model, target)
    return feeds | dict(zip(fed.values(), values, strict=True))
