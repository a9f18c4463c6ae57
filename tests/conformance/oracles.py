"""The implementations that say what a model should give."""

import os
import warnings
from collections.abc import Callable, Sequence

import numpy as np
import onnx
from cases import Value, build_folder
from onnx.reference import ReferenceEvaluator

from tools.binding import import_ortolan

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime  # noqa: E402

Runner = Callable[[Sequence[Value]], list[Value]]
Oracle = Callable[[onnx.ModelProto], Runner]


class Refused(Exception):
    """An oracle cannot run a model, for want of an operator or because the model is invalid."""


def official_runtime(model: onnx.ModelProto) -> Runner:
    """ONNX Runtime, on one thread and without its rewrites."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    return _runner(model, lambda: onnxruntime.InferenceSession(model.SerializeToString(), options))


def reference_evaluator(model: onnx.ModelProto) -> Runner:
    """The NumPy implementation that comes with the ONNX standard."""
    return _runner(model, lambda: ReferenceEvaluator(model))


def engine(model: onnx.ModelProto, optimizes: bool) -> Runner:
    """Ortolan in this process: with every rewrite and shortcut, or with none."""
    ortolan = import_ortolan(build_folder() / "lib/libonnxruntime.so")
    options = ortolan.SessionOptions()
    options.intra_op_num_threads = 2 if optimizes else 1
    options.add_session_config_entry("ortolan.precision", "default" if optimizes else "strict")
    if not optimizes:
        options.graph_optimization_level = ortolan.GraphOptimizationLevel.ORT_DISABLE_ALL
    return _runner(model, lambda: ortolan.InferenceSession(model.SerializeToString(), options))


def _runner(model: onnx.ModelProto, load: Callable[[], Value]) -> Runner:
    names = [port.name for port in model.graph.input]
    try:
        session = load()
    except Exception as error:
        raise Refused(error) from error

    def run(inputs: Sequence[Value]) -> list[Value]:
        try:
            with warnings.catch_warnings(action="ignore"):
                outputs = session.run(None, dict(zip(names, inputs, strict=False)))
        except Exception as error:
            raise Refused(error) from error
        return [np.asarray(value) if np.isscalar(value) else value for value in outputs]

    return run
