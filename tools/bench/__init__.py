"""Times the model set in Ortolan, the official ONNX Runtime and OpenVINO, side by side."""

# Importing it switches the peers' telemetry off, before any of them is loaded.
from .. import models as models
