"""Programs written for onnxruntime. Each prints its answers and its seconds as a line of JSON.

usage: programs.py NAME FOLDER, where FOLDER keeps the models that they export.
"""

import json
import os
import pickle
import subprocess
import sys
import sysconfig
import time
from pathlib import Path

import numpy as np

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"
TEXTS = [f"Bird number {n} sings {'again and ' * (n % 9)}again in the garden." for n in range(64)]


def timed(work):
    """Returns the result, and the median seconds of the calls after the first."""
    result, seconds = work(), []
    while sum(seconds) < 1:
        start = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - start)
    return result, float(np.median(seconds))


def exported(kind, name, folder):
    if not folder.exists():
        kind.from_pretrained(name, export=True).save_pretrained(folder)
    return kind.from_pretrained(folder)


def sentence_transformers(folder):
    from sentence_transformers import SentenceTransformer

    if not folder.exists():
        SentenceTransformer(MINILM, backend="onnx").save_pretrained(str(folder))
    model = SentenceTransformer(str(folder), backend="onnx")
    return timed(lambda: model.encode(TEXTS).tolist())


def optimum_features(folder):
    from optimum.onnxruntime import ORTModelForFeatureExtraction
    from transformers import AutoTokenizer

    model = exported(ORTModelForFeatureExtraction, MINILM, folder)
    batch = AutoTokenizer.from_pretrained(MINILM)(TEXTS, padding=True, return_tensors="pt")
    return timed(lambda: model(**batch).last_hidden_state[:, 0].tolist())


def optimum_generate(folder):
    from optimum.onnxruntime import ORTModelForCausalLM
    from transformers import AutoTokenizer

    name = "distilbert/distilgpt2"
    model = exported(ORTModelForCausalLM, name, folder)
    prompt = AutoTokenizer.from_pretrained(name)(TEXTS[5], return_tensors="pt")
    return timed(lambda: model.generate(**prompt, max_new_tokens=24, do_sample=False).tolist())


def optimum_whisper(folder):
    from optimum.onnxruntime import ORTModelForSpeechSeq2Seq
    from transformers import AutoProcessor

    name = "openai/whisper-tiny"
    model = exported(ORTModelForSpeechSeq2Seq, name, folder)
    sound = np.load(folder.parent / "speech.npy")
    features = AutoProcessor.from_pretrained(name)(sound, sampling_rate=16000, return_tensors="pt")
    return timed(lambda: model.generate(features.input_features, max_new_tokens=24).tolist())


def genai(folder):
    import onnxruntime_genai as og

    if not folder.exists():
        # conda's PyTorch must be the first to load a C++ library, since it needs a newer one.
        script = "import torch, runpy\n"
        script += "runpy.run_module('onnxruntime_genai.models.builder', run_name='__main__')"
        builder = [sys.executable, "-c", script, "-m", SMOLLM2]
        options = ["-p", "fp32", "-e", "cpu", "--extra_options", "hf_token=false"]
        scratch = folder.with_suffix(".downloads")
        newer = sysconfig.get_path("purelib", vars={"base": sys.base_prefix})  # Its transformers.
        command = [*builder, "-o", folder, "-c", scratch, *options]
        subprocess.run(command, env=os.environ | {"PYTHONPATH": newer}, check=True)
    model = og.Model(str(folder))

    def generate():
        parameters = og.GeneratorParams(model)
        parameters.set_search_options(max_length=48, do_sample=False)
        generator = og.Generator(model, parameters)
        generator.append_tokens(og.Tokenizer(model).encode("The ortolan is a bird that"))
        while not generator.is_done():
            generator.generate_next_token()
        return generator.get_sequence(0).tolist()

    return timed(generate)


def insightface(folder):
    """Its own models do not come from a package, so it takes a network of their form."""
    from insightface.model_zoo import get_model, model_zoo

    model = get_model(str(folder.parent / "faces.onnx"), providers=["CPUExecutionProvider"])
    model.prepare(ctx_id=-1)
    assert model.session._providers == ["CPUExecutionProvider"]

    model = pickle.loads(pickle.dumps(model))
    assert type(model.session) is model_zoo.PickableInferenceSession
    face = np.random.default_rng(0).integers(0, 256, (112, 112, 3), np.uint8)
    return timed(lambda: model.get_feat(face).tolist())


def fastembed(folder):
    from fastembed import TextEmbedding
    from huggingface_hub import snapshot_download

    if not folder.exists():
        files = ["*.json", "onnx/model.onnx"]
        snapshot_download("Xenova/all-MiniLM-L6-v2", allow_patterns=files, local_dir=folder)
        (folder / "onnx" / "model.onnx").rename(folder / "model.onnx")
    model = TextEmbedding(MINILM, specific_model_path=str(folder), threads=1)
    return timed(lambda: [row.tolist() for row in model.embed(TEXTS * 8, 32, parallel=2)])


def calibration(folder):
    import onnx
    from onnxruntime import quantization
    from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

    class Reader(quantization.CalibrationDataReader):
        def __init__(self):
            self.faces = iter(np.random.default_rng(0).uniform(-1, 1, (16, 1, 3, 112, 112)))

        def get_next(self):
            face = next(self.faces, None)
            return None if face is None else {"face": face.astype(np.float32)}

    def scales():
        target = folder.with_suffix(".onnx")
        quantization.quantize_static(folder.parent / "faces.onnx", target, Reader())
        constants = sorted(onnx.load(target).graph.initializer, key=lambda item: item.name)
        found = [item for item in constants if item.name.endswith("_scale")]
        return [float(onnx.numpy_helper.to_array(item).max()) for item in found]

    # This one calls into the official extension.
    four_bits = MatMulNBitsQuantizer(str(folder.parent / "faces.onnx"))
    four_bits.process()
    assert "MatMulNBits" in [node.op_type for node in four_bits.model.model.graph.node]
    return timed(scales)


if __name__ == "__main__":
    program, models = sys.argv[1:]
    answers, seconds = globals()[program](Path(models, program))
    maps = Path("/proc/self/maps").read_text()
    print(json.dumps({"answers": answers, "seconds": seconds, "maps": maps}))
