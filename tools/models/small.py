"""Recurrent networks and a tiny perceptron, where overhead counts for more than arithmetic."""

from pathlib import Path

import numpy as np
import torch
from torch import nn

from .cache import Feeds
from .exporting import Call, trace


def _noise(name: str, *shapes: tuple[int, ...]) -> list[Feeds]:
    random = np.random.default_rng(0)
    return [{name: random.standard_normal(shape, np.float32)} for shape in shapes]


def _recurrent(network: nn.RNNBase, path: Path) -> list[Feeds]:
    width = network.input_size
    all_feeds = _noise("frames", (100, 1, width), (17, 3, width))
    free = {name: {0: "steps", 1: "batch"} for name in ("frames", "states")}
    trace(Call(network, lambda frames: network(frames)[0]), path, all_feeds[0], ["states"], free)
    return all_feeds


def lstm(path: Path) -> list[Feeds]:
    torch.manual_seed(0)
    return _recurrent(nn.LSTM(80, 256, num_layers=2, bidirectional=True), path)


def gru(path: Path) -> list[Feeds]:
    torch.manual_seed(0)
    return _recurrent(nn.GRU(64, 128, num_layers=3), path)


def mlp(path: Path) -> list[Feeds]:
    torch.manual_seed(0)
    layers = (nn.Linear(32, 64), nn.ReLU(), nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, 4))
    all_feeds = _noise("features", (1, 32), (50, 32))
    free = {name: {0: "batch"} for name in ("features", "scores")}
    trace(nn.Sequential(*layers), path, all_feeds[0], ["scores"], free)
    return all_feeds
