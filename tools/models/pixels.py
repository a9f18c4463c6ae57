"""Networks that turn a picture into a picture: segmentation and super-resolution."""

from itertools import pairwise
from pathlib import Path

import torch
from torch import Tensor, nn
from torchvision.models.segmentation import deeplabv3_mobilenet_v3_large
from torchvision.ops import Conv2dNormActivation

from .cache import Feeds
from .exporting import Call, seeded_image_model


def _two_convolutions(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(
        Conv2dNormActivation(inputs, outputs), Conv2dNormActivation(outputs, outputs)
    )


class UNet(nn.Module):
    """Pooling on the way down; transposed convolutions and concatenated skips on the way up."""

    def __init__(self, widths: tuple[int, ...] = (16, 32, 64, 128, 256)) -> None:
        super().__init__()
        levels = list(pairwise(widths))
        self.stem = _two_convolutions(3, widths[0])
        self.down = nn.ModuleList(_two_convolutions(narrow, wide) for narrow, wide in levels)
        self.enlarge = nn.ModuleList(
            nn.ConvTranspose2d(wide, narrow, 2, stride=2) for narrow, wide in reversed(levels)
        )
        self.up = nn.ModuleList(
            _two_convolutions(wide, narrow) for narrow, wide in reversed(levels)
        )
        self.head = nn.Conv2d(widths[0], 4, 1)

    def forward(self, image: Tensor) -> object:
        features = self.stem(image)
        skips = []
        for block in self.down:
            skips.append(features)
            features = block(nn.functional.max_pool2d(features, 2))

        for enlarge, block in zip(self.enlarge, self.up, strict=True):
            features = block(torch.cat([skips.pop(), enlarge(features)], dim=1))
        return self.head(features)


def unet(path: Path) -> list[Feeds]:
    return seeded_image_model(UNet, path, 256, "classes")


def deeplab(path: Path) -> list[Feeds]:
    def create() -> nn.Module:
        network = deeplabv3_mobilenet_v3_large(weights_backbone=None, num_classes=21)
        return Call(network, lambda image: network(image)["out"])

    return seeded_image_model(create, path, 320, "classes")


def upscaler(path: Path) -> list[Feeds]:
    def create() -> nn.Module:
        layers: list[nn.Module] = [nn.Conv2d(3, 48, 5, padding=2), nn.PReLU(48)]
        for _ in range(4):
            layers += [nn.Conv2d(48, 48, 3, padding=1), nn.PReLU(48)]
        network = nn.Sequential(*layers, nn.Conv2d(48, 27, 3, padding=1), nn.PixelShuffle(3))

        for layer in network:
            if isinstance(layer, nn.Conv2d):
                nn.init.kaiming_normal_(layer.weight, a=0.25)
        return network

    return seeded_image_model(create, path, 128, "enlarged")
