"""The list of models: what each is, where its weights come from, and which function builds it."""

from dataclasses import dataclass
from enum import Enum


class Weights(Enum):
    """Where a model's weights come from, which decides how closely two engines must agree."""

    PRETRAINED = "pretrained"
    FITTED = "fitted"
    SEEDED = "seeded"
    FLOAT16 = "float16"
    QUANTIZED = "quantized"

    @property
    def tolerance(self) -> float:
        """The relative L2 error allowed in each output. Random networks amplify rounding."""
        return {Weights.SEEDED: 1e-3, Weights.FLOAT16: 1e-2}.get(self, 1e-4)


@dataclass(frozen=True)
class Model:
    """One entry of the catalog.

    `builder` is "module.function" within this package. It is a string because importing the
    builders imports PyTorch, which takes seconds and is needless once a model is cached.
    A detector's outputs are boxes, labels, scores and perhaps masks, in no particular order.
    A quantized model names its float `original`. Trees, and models that run in microseconds, are
    not counted as networks: their large ratios would hide those that most users see.
    """

    name: str
    title: str
    weights: Weights
    builder: str
    is_detector: bool = False
    original: str = ""
    is_network: bool = True


PRETRAINED, FITTED, SEEDED, FLOAT16, QUANTIZED = Weights

HEADLINE = (
    Model("mobilenetv2", "MobileNetV2", SEEDED, "classifiers.mobilenet_v2"),
    Model("resnet18", "ResNet-18", PRETRAINED, "classifiers.resnet18"),
    Model("resnet50", "ResNet-50", PRETRAINED, "classifiers.resnet50"),
    Model("maskrcnn", "Mask R-CNN, 320", SEEDED, "detectors.mask_rcnn", is_detector=True),
    Model("minilm", "MiniLM-L6, 128 tokens", PRETRAINED, "language.minilm"),
    Model("bert-base", "BERT-base, 128 tokens", PRETRAINED, "language.bert_base"),
    Model("lstm", "LSTM, 100 steps", SEEDED, "small.lstm"),
    Model("mlp", "MLP 32-64-64-4", SEEDED, "small.mlp", is_network=False),
    Model("forest", "Random forest, 1,000 rows", FITTED, "classical.forest", is_network=False),
)

FAMILIES = (
    Model("mobilenetv3", "MobileNetV3-Large", SEEDED, "classifiers.mobilenet_v3"),
    Model("efficientnet", "EfficientNet-B0", SEEDED, "classifiers.efficientnet"),
    Model("shufflenet", "ShuffleNetV2", SEEDED, "classifiers.shufflenet"),
    Model("squeezenet", "SqueezeNet 1.1", SEEDED, "classifiers.squeezenet"),
    Model("densenet", "DenseNet-121", SEEDED, "classifiers.densenet"),
    Model("googlenet", "GoogLeNet", SEEDED, "classifiers.googlenet"),
    Model("convnext", "ConvNeXt-Atto", SEEDED, "classifiers.convnext"),
    Model("mobilevit", "MobileViT-XS", SEEDED, "classifiers.mobilevit"),
    Model("swin", "Swin-Tiny", SEEDED, "classifiers.swin"),
    Model("vit-base", "ViT-base", PRETRAINED, "classifiers.vit_base"),
    Model("unet", "U-Net, 256", SEEDED, "pixels.unet"),
    Model("deeplab", "DeepLabV3 on MobileNetV3, 320", SEEDED, "pixels.deeplab"),
    Model("upscaler", "Super-resolution, 128 to 384", SEEDED, "pixels.upscaler"),
    Model("yolo", "YOLO-style detector, 416", SEEDED, "detectors.yolo"),
    Model("ssd", "SSD, 512", SEEDED, "detectors.ssd", is_detector=True),
    Model("detr", "DETR", PRETRAINED, "detectors.detr"),
    Model("ocr-detector", "PP-OCR detector", PRETRAINED, "ocr.detector"),
    Model("ocr-recognizer", "PP-OCR recognizer", PRETRAINED, "ocr.recognizer"),
    Model("whisper-encoder", "Whisper-tiny encoder", PRETRAINED, "speech.whisper_encoder"),
    Model("whisper-decoder", "Whisper-tiny decoder", PRETRAINED, "speech.whisper_decoder"),
    Model("wav2vec2", "wav2vec 2.0 base", PRETRAINED, "speech.wav2vec2"),
    Model("silero-vad", "Silero VAD", PRETRAINED, "speech.silero_vad", is_network=False),
    Model("piper", "Piper voice", PRETRAINED, "speech.piper"),
    Model("gpt2", "GPT-2, one token", PRETRAINED, "language.gpt2"),
    Model("smollm2", "SmolLM2-135M, one token", PRETRAINED, "decoder.smollm2"),
    Model("t5-small", "T5-small", PRETRAINED, "language.t5_small"),
    Model("gru", "GRU, 100 steps", SEEDED, "small.gru"),
    Model(
        "boosted-trees",
        "Boosted trees, 1,000 rows",
        FITTED,
        "classical.boosted_trees",
        is_network=False,
    ),
)

# Grouped and long filters, sound, video, restoration, geometry, and models that ship on PyPI.
SPECIALISTS = (
    Model("resnext", "ResNeXt-50", SEEDED, "classifiers.resnext"),
    Model("regnet", "RegNetY-400MF", SEEDED, "classifiers.regnet"),
    Model("inception", "Inception v3", SEEDED, "classifiers.inception"),
    Model("r2plus1d", "R(2+1)D-18, 8 frames", SEEDED, "specialists.r2plus1d"),
    Model("r3d", "R3D-18, 8 frames", SEEDED, "specialists.r3d"),
    Model("vocoder", "HiFi-GAN vocoder", SEEDED, "specialists.vocoder"),
    Model("conformer", "Conformer, 3 seconds", SEEDED, "specialists.conformer"),
    Model("basic-pitch", "Basic Pitch", PRETRAINED, "specialists.basic_pitch"),
    Model("magika", "Magika", PRETRAINED, "specialists.magika"),
    Model("esrgan", "ESRGAN blocks, 96 to 192", SEEDED, "specialists.esrgan"),
    Model("swin2sr", "Swin2SR, 64 to 128", SEEDED, "specialists.swin2sr"),
    Model("raft", "RAFT small", SEEDED, "specialists.raft"),
    Model("segformer", "SegFormer-B0, 256", SEEDED, "specialists.segformer"),
    Model("ssdlite", "SSDLite, 320", SEEDED, "specialists.ssdlite"),
    Model("ocr4-detector", "PP-OCRv4 detector", PRETRAINED, "ocr.older_detector"),
)

# Batches of eight texts of 45 to 128 tokens.
PADDED = (
    Model("sentiment", "DistilBERT classifier", PRETRAINED, "language.sentiment"),
    Model("reranker", "MiniLM-L6 reranker", PRETRAINED, "language.reranker"),
    Model("embedder", "MiniLM-L6 with mean pooling", PRETRAINED, "language.embedder"),
)

# Other spellings of the same networks, and pipelines that matter for coverage more than speed.
VARIANTS = (
    Model("resnet18-dynamo", "ResNet-18, torch.export", PRETRAINED, "classifiers.resnet18_dynamo"),
    Model("minilm-dynamo", "MiniLM-L6, torch.export", PRETRAINED, "language.minilm_dynamo"),
    Model("resnet18-float16", "ResNet-18, float16", FLOAT16, "classifiers.resnet18_float16"),
    Model("minilm-float16", "MiniLM-L6, float16", FLOAT16, "language.minilm_float16"),
    Model("svm", "Scaler and SVM with ZipMap", FITTED, "classical.svm", is_network=False),
    Model("table", "Strings, numbers and a forest", FITTED, "classical.table", is_network=False),
    Model("tfidf", "TF-IDF and logistic regression", FITTED, "classical.tfidf", is_network=False),
)


def _quantized(original: str, suffix: str, title: str, builder: str) -> Model:
    name = f"{original}-{suffix}"
    return Model(name, title, QUANTIZED, f"quantized.{builder}", original=original)


INTEGER = (
    _quantized("minilm", "int8", "MiniLM-L6, dynamic int8", "minilm"),
    _quantized("mobilenetv2", "int8", "MobileNetV2, QDQ", "mobilenet_v2"),
    _quantized("resnet50", "int8", "ResNet-50, QDQ", "resnet50"),
    _quantized("smollm2", "int4", "SmolLM2-135M, int4, one token", "smollm2"),
    _quantized("smollm2", "prompt", "SmolLM2-135M, int4, 128 tokens", "smollm2_prompt"),
    _quantized("minilm", "full", "MiniLM-L6, full-range int8", "minilm_full"),
    _quantized("mobilenetv2", "full", "MobileNetV2, full-range QDQ", "mobilenet_v2_full"),
    _quantized("resnet50", "full", "ResNet-50, full-range QDQ", "resnet50_full"),
    _quantized("mobilenetv3", "int8", "MobileNetV3, QOperator", "mobilenet_v3_operators"),
    _quantized("squeezenet", "int8", "SqueezeNet 1.1, signed QDQ", "squeezenet_signed"),
    _quantized("lstm", "int8", "LSTM, dynamic int8", "lstm"),
)

GROUPS = {
    "headline": HEADLINE,
    "families": FAMILIES,
    "specialists": SPECIALISTS,
    "padded": PADDED,
    "variants": VARIANTS,
    "quantized": INTEGER,
    "all": HEADLINE + FAMILIES + SPECIALISTS + PADDED + VARIANTS + INTEGER,
}


def select(names: list[str]) -> list[Model]:
    """Returns the models that the names of models and groups stand for, in order, once each."""
    known = {model.name: (model,) for model in GROUPS["all"]} | GROUPS
    unknown = [name for name in names if name not in known]
    if unknown:
        raise SystemExit(f"unknown model {', '.join(unknown)}; choose from {', '.join(known)}")
    return list(dict.fromkeys(model for name in names for model in known[name]))
