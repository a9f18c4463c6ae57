"""The speed and the error of each precision, beside ONNX Runtime and OpenVINO at its default."""
