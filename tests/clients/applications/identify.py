"""Prints the engine in use, and what Magika takes files for, as JSON."""

import json
import sys

import onnxruntime
from magika import Magika

results = Magika().identify_paths(sys.argv[1:])
labels, scores = [item.output.label for item in results], [item.score for item in results]
print(json.dumps([onnxruntime.get_build_info(), labels, scores]))
