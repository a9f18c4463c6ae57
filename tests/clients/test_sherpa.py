import array
import sys

import pytest
from support import Result, assert_switched, catalog_model, python_project, run, switched


def two_utterances() -> bytes:
    """A synthesized sentence twice, with silence around each, at 16 kHz."""
    import numpy as np
    import onnx

    voice = onnx.load_tensor(catalog_model("piper") / "test_data_set_0" / "output_0.pb")
    samples = onnx.numpy_helper.to_array(voice).ravel()
    speech = np.interp(np.arange(0, len(samples), 22050 / 16000), np.arange(len(samples)), samples)
    silence = np.zeros(24000)
    return np.concatenate([silence, speech, silence, speech, silence]).astype(np.float32).tobytes()


@pytest.mark.slow
def test_sherpa_onnx_with_silero_vad(library, tmp_path):
    model = catalog_model("silero-vad") / "model.onnx"
    audio, segments = tmp_path / "audio", tmp_path / "segments"
    audio.write_bytes(two_utterances())

    def detect(project):
        maps = run(sys.executable, project / "detect.py", model, audio, segments)
        return Result(array.array("f", segments.read_bytes()), maps)

    project = python_project("sherpa")
    with switched(project, "sherpa_onnx/lib/libonnxruntime.so", library) as copy:
        ours = detect(copy)
    assert_switched(ours, detect(project), library, tolerance=0)
    assert len(ours.numbers) == 4
