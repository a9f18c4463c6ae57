"""Writes where speech starts and how long it lasts. Usage: detect.py MODEL INPUT OUTPUT"""

import array
import sys
from pathlib import Path

import sherpa_onnx

model, input_file, output_file = sys.argv[1:]
samples = array.array("f", Path(input_file).read_bytes()).tolist()

config = sherpa_onnx.VadModelConfig()
config.silero_vad.model = model
detector = sherpa_onnx.VoiceActivityDetector(config, buffer_size_in_seconds=60)
window = config.silero_vad.window_size
for start in range(0, len(samples), window):
    detector.accept_waveform(samples[start : start + window])
detector.flush()

segments = array.array("f")
while not detector.empty():
    segments.extend([detector.front.start, len(detector.front.samples)])
    detector.pop()

Path(output_file).write_bytes(segments.tobytes())
print(Path("/proc/self/maps").read_text())
