"""Runs an operator of onnxruntime-extensions on each package that is named, in turn."""

import importlib
import sys

import numpy as np
import onnx
from onnxruntime_extensions import get_library_path

MODEL = onnx.parser.parse_model("""<ir_version: 10, opset_import: ["": 21, "ai.onnx.contrib": 1]>
    g (string[1] x) => (string[1] y) { y = ai.onnx.contrib.StringUpper(x) }""")

for name in sys.argv[1:]:
    engine = importlib.import_module(name)
    options = engine.SessionOptions()
    options.register_custom_ops_library(get_library_path())
    try:
        session = engine.InferenceSession(MODEL.SerializeToString(), options)
        print(*session.run(None, {"x": np.array(["bird"], object)})[0])
    except Exception as error:
        print(error)
