"""Networks for sound, video, restoration and geometry, whose layers classifiers do not have."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
import transformers
from torch import Tensor, nn
from torchvision import models
from torchvision.models.optical_flow import raft_small

from . import samples
from .cache import Array, Feeds
from .exporting import Call, capture, extract_from_wheel, seeded_image_model, trace


def _noise(*shape: int) -> Array:
    return np.random.default_rng(0).standard_normal(shape, np.float32)


def _keep_signal(network: nn.Module) -> nn.Module:
    """Gives convolutions weights under which a signal neither fades nor explodes."""
    for layer in network.modules():
        if isinstance(layer, nn.Conv1d | nn.Conv2d | nn.ConvTranspose1d):
            nn.init.kaiming_normal_(layer.weight, nonlinearity="linear")
    return network


def _video(create: Callable[[], nn.Module]) -> tuple[nn.Module, Feeds]:
    torch.manual_seed(0)
    frames = samples.normalize(samples.photographs(8, 80))
    return create(), {"clip": np.ascontiguousarray(frames.transpose(1, 0, 2, 3)[None])}


def r2plus1d(path: Path) -> list[Feeds]:
    network, feeds = _video(models.video.r2plus1d_18)
    trace(network, path, feeds, ["logits"], {})
    return [feeds]


def r3d(path: Path) -> list[Feeds]:
    network, feeds = _video(models.video.r3d_18)
    capture(network, path, feeds, "logits", None)
    return [feeds]


def vocoder(path: Path) -> list[Feeds]:
    torch.manual_seed(0)
    settings = transformers.SpeechT5HifiGanConfig(upsample_initial_channel=256)
    network = _keep_signal(transformers.SpeechT5HifiGan(settings))

    all_feeds = [{"spectrogram": 0.1 * _noise(1, frames, 80)} for frames in (64, 9)]
    trace(network, path, all_feeds[0], ["audio"], {"spectrogram": {1: "frames"}})
    return all_feeds


def conformer(path: Path) -> list[Feeds]:
    torch.manual_seed(0)
    settings = transformers.Wav2Vec2ConformerConfig(
        hidden_size=256,
        num_hidden_layers=6,
        num_attention_heads=4,
        intermediate_size=1024,
        conv_dim=(128,) * 7,
    )
    network = transformers.Wav2Vec2ConformerModel(settings)

    feeds = {"audio": _noise(1, 48000)}
    trace(Call(network, lambda audio: network(audio)[0]), path, feeds, ["states"], {})
    return [feeds]


def basic_pitch(path: Path) -> list[Feeds]:
    extract_from_wheel("basic-pitch==0.4.0", "basic_pitch/saved_models/icassp_2022/nmp.onnx", path)
    seconds = np.arange(43844) / 22050
    chord = sum(np.sin(2 * np.pi * pitch * seconds) for pitch in (262, 330, 392))
    audio = (0.2 * chord + 0.02 * _noise(seconds.size)).astype(np.float32)
    return [{"serving_default_input_2:0": audio[None, :, None]}]


def magika(path: Path) -> list[Feeds]:
    extract_from_wheel("magika==0.6.2", "magika/models/standard_v3_3/model.onnx", path)
    text = np.frombuffer(" ".join(samples.SENTENCES).encode(), np.uint8)
    return [{"bytes": np.resize(text, (1, 2048)).astype(np.int32)}]


class DenseBlock(nn.Module):
    """Each convolution reads the input and all earlier results, as in ESRGAN."""

    def __init__(self, width: int = 64, growth: int = 32) -> None:
        super().__init__()
        self.layers = nn.ModuleList(
            nn.Conv2d(width + index * growth, growth, 3, padding=1) for index in range(4)
        )
        self.merge = nn.Conv2d(width + 4 * growth, width, 3, padding=1)

    def forward(self, image: Tensor) -> object:
        parts = [image]
        for layer in self.layers:
            parts.append(nn.functional.leaky_relu(layer(torch.cat(parts, 1)), 0.2))
        return image + 0.2 * self.merge(torch.cat(parts, 1))


def esrgan(path: Path) -> list[Feeds]:
    torch.manual_seed(0)
    network = nn.Sequential(
        nn.Conv2d(3, 64, 3, padding=1),
        *(DenseBlock() for _ in range(4)),
        nn.Upsample(scale_factor=2),
        nn.Conv2d(64, 64, 3, padding=1),
        nn.LeakyReLU(0.2),
        nn.Conv2d(64, 3, 3, padding=1),
    )
    all_feeds = [{"image": samples.photographs(1, *size)} for size in ((96, 96), (41, 67))]
    capture(_keep_signal(network), path, all_feeds[1], "enlarged", {2: "height", 3: "width"})
    return all_feeds


def swin2sr(path: Path) -> list[Feeds]:
    def create() -> nn.Module:
        settings = transformers.Swin2SRConfig(
            embed_dim=60, depths=[2, 2], num_heads=[6, 6], upsampler="pixelshuffledirect"
        )
        network = transformers.Swin2SRForImageSuperResolution(settings)
        return Call(network, lambda image: network(image).reconstruction)

    return seeded_image_model(create, path, 64, "enlarged")


def raft(path: Path) -> list[Feeds]:
    torch.manual_seed(0)
    network = raft_small()
    scene = samples.photographs(1, 168, 264) * 2 - 1
    feeds = {"first": scene[..., 8:, 8:].copy(), "second": scene[..., 5:-3, 2:-6].copy()}
    flow = Call(network, lambda first, second: network(first, second, num_flow_updates=4)[-1])
    trace(flow, path, feeds, ["flow"], {})
    return [feeds]


def segformer(path: Path) -> list[Feeds]:
    def create() -> nn.Module:
        settings = transformers.SegformerConfig(num_labels=19)
        network = transformers.SegformerForSemanticSegmentation(settings)
        return Call(network, lambda image: network(image).logits)

    return seeded_image_model(create, path, 256, "classes")


def ssdlite(path: Path) -> list[Feeds]:
    """The boxes and scores of every anchor, without suppression."""

    def create() -> nn.Module:
        network = _keep_signal(
            models.detection.ssdlite320_mobilenet_v3_large(weights_backbone=None)
        )

        def predict(image: Tensor) -> object:
            heads = network.head(list(network.backbone(image).values()))
            return torch.cat(list(heads.values()), dim=2)

        return Call(network, predict)

    return seeded_image_model(create, path, 320, "anchors")
