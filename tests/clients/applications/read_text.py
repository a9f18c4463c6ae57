"""Prints the engine in use, and what RapidOCR reads in a picture, as JSON."""

import json
import sys

import onnxruntime
from rapidocr import RapidOCR

result = RapidOCR()(sys.argv[1])
print(json.dumps([onnxruntime.get_build_info(), result.txts, result.scores]))
