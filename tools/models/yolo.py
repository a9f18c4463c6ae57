"""A small one-stage detector with the structure of the YOLO family, up to its raw predictions.

It is here for its glue: channel splits and concatenations, chained pooling, upsampling, and a
head that decodes boxes from distributions.
"""

import torch
from torch import Tensor, nn
from torchvision.ops import Conv2dNormActivation

CLASSES = 80
DISTANCE_BINS = 16


def _convolution(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Module:
    layer: nn.Module = Conv2dNormActivation(
        inputs, outputs, kernel, stride, activation_layer=nn.SiLU
    )
    return layer


class SplitBlock(nn.Module):
    """Sends half of the channels through residual blocks, and merges every stage's result."""

    def __init__(self, inputs: int, outputs: int, depth: int = 1) -> None:
        super().__init__()
        self.width = outputs // 2
        self.enter = _convolution(inputs, outputs, 1)
        self.blocks = nn.ModuleList(
            nn.Sequential(*(_convolution(self.width, self.width) for _ in range(2)))
            for _ in range(depth)
        )
        self.merge = _convolution((2 + depth) * self.width, outputs, 1)

    def forward(self, features: Tensor) -> object:
        parts = list(self.enter(features).split(self.width, dim=1))
        for block in self.blocks:
            parts.append(parts[-1] + block(parts[-1]))
        return self.merge(torch.cat(parts, dim=1))


class PoolingPyramid(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.enter = _convolution(width, width // 2, 1)
        self.merge = _convolution(2 * width, width, 1)

    def forward(self, features: Tensor) -> object:
        parts = [self.enter(features)]
        for _ in range(3):
            parts.append(nn.functional.max_pool2d(parts[-1], 5, stride=1, padding=2))
        return self.merge(torch.cat(parts, dim=1))


def _stage(inputs: int, outputs: int, depth: int) -> nn.Module:
    halve = _convolution(inputs, outputs, stride=2)
    return nn.Sequential(halve, SplitBlock(outputs, outputs, depth))


def _head(inputs: int) -> nn.Module:
    predict = nn.Conv2d(80, 4 * DISTANCE_BINS + CLASSES, 1)
    return nn.Sequential(_convolution(inputs, 80), _convolution(80, 80), predict)


def _join(coarse: Tensor, fine: Tensor) -> Tensor:
    return torch.cat([nn.functional.interpolate(coarse, scale_factor=2.0), fine], dim=1)


class Detector(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        stem = _convolution(3, 16, stride=2)
        self.fine = nn.Sequential(stem, _stage(16, 32, 1), _stage(32, 64, 2))
        self.middle = _stage(64, 128, 2)
        self.coarse = nn.Sequential(_stage(128, 256, 1), PoolingPyramid(256))
        self.refine_middle = SplitBlock(384, 128)
        self.refine_fine = SplitBlock(192, 64)
        self.heads = nn.ModuleList(_head(width) for width in (64, 128, 256))

    def forward(self, image: Tensor) -> Tensor:
        fine = self.fine(image)
        middle = self.middle(fine)
        coarse = self.coarse(middle)
        middle = self.refine_middle(_join(coarse, middle))
        fine = self.refine_fine(_join(middle, fine))

        levels = zip(self.heads, (fine, middle, coarse), strict=True)
        raw = torch.cat([head(features).flatten(2) for head, features in levels], dim=2)
        bins, scores = torch.split(raw, [4 * DISTANCE_BINS, CLASSES], dim=1)

        weights = bins.reshape(image.shape[0], 4, DISTANCE_BINS, -1).transpose(2, 3).softmax(dim=3)
        distances = weights @ torch.linspace(-1, 1, DISTANCE_BINS)
        return torch.cat([distances, scores.sigmoid()], dim=1)
