"""What the builders share: PyTorch's two exporters, seeded weights and downloads."""

import subprocess
import sys
import tempfile
import warnings
import zipfile
from collections.abc import Callable
from pathlib import Path

import onnx
import torch
from onnxruntime.transformers.float16 import convert_float_to_float16
from torch import Tensor, nn

from . import cache, catalog, samples
from .cache import Feeds

# For each input or output with free dimensions, their names by axis.
FreeAxes = dict[str, dict[int, str]]


class Call(nn.Module):
    """A function of tensors as a module, to give a network the signature that it is exported by."""

    def __init__(self, network: nn.Module, function: Callable[..., object]) -> None:
        super().__init__()
        self.network = network
        self.function = function

    def forward(self, *inputs: Tensor) -> object:
        return self.function(*inputs)


def trace(network: nn.Module, path: Path, feeds: Feeds, outputs: list[str], free: FreeAxes) -> None:
    """Exports through TorchScript at opset 17, as most published models were."""
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            network.eval(),
            tuple(torch.from_numpy(value) for value in feeds.values()),
            path,
            input_names=list(feeds),
            output_names=outputs,
            dynamic_axes=free,
            opset_version=17,
            dynamo=False,
        )


def capture(network: nn.Module, path: Path, feeds: Feeds, output: str, shapes: object) -> None:
    """Exports through torch.export, with its default opset and its weights in a second file."""
    torch.onnx.export(
        network.eval(),
        tuple(torch.from_numpy(value) for value in feeds.values()),
        path,
        input_names=list(feeds),
        output_names=[output],
        dynamic_shapes=(shapes,) if shapes else None,
        dynamo=True,
        verbose=False,
    )


def settle_batch_norm(network: nn.Module, size: int) -> None:
    """Gives BatchNorm layers varied scales and the statistics of real pictures.

    With its initial statistics a deep random network's signal fades, and every engine then agrees
    on outputs that are only the last layer's bias.
    """
    layers = [layer for layer in network.modules() if isinstance(layer, nn.BatchNorm2d)]
    if not layers:
        return

    network.eval()
    for layer in layers:
        nn.init.uniform_(layer.weight, 0.6, 1.2)
        nn.init.normal_(layer.bias, 0.1, 0.1)
        layer.momentum = 1.0
        layer.train()

    with torch.no_grad():
        network(torch.from_numpy(samples.normalize(samples.photographs(8, size, seed=100))))
    network.eval()


def image_model(network: nn.Module, path: Path, size: int, output: str) -> list[Feeds]:
    """Exports a network of one square picture with a free batch, and returns its inputs."""
    all_feeds = [
        {"image": samples.normalize(samples.photographs(batch, size, seed=batch))}
        for batch in (1, 2)
    ]
    free = {"image": {0: "batch"}, output: {0: "batch"}}
    trace(network, path, all_feeds[0], [output], free)
    return all_feeds


def seeded_image_model(
    create: Callable[[], nn.Module], path: Path, size: int = 224, output: str = "logits"
) -> list[Feeds]:
    """As `image_model`, for a network that `create` makes with random weights."""
    torch.manual_seed(0)
    network = create()
    settle_batch_norm(network, size)
    return image_model(network, path, size, output)


def to_float16(name: str, path: Path) -> list[Feeds]:
    """Converts a model of the catalog to float16 inside, and returns that model's inputs."""
    folder = cache.fetch(catalog.select([name])[0])
    onnx.save(convert_float_to_float16(str(folder / "model.onnx"), keep_io_types=True), path)
    return [cache.read_tensors(data_set, "input") for data_set in cache.data_sets(folder)]


def extract_from_wheel(requirement: str, member: str, path: Path) -> None:
    """Copies one file out of the Python package in which its makers publish it."""
    with tempfile.TemporaryDirectory() as folder:
        download = ["download", "--quiet", "--no-deps", "--only-binary=:all:", "--dest", folder]
        download.append("--ignore-requires-python")
        subprocess.run([sys.executable, "-m", "pip", *download, requirement], check=True)
        with zipfile.ZipFile(next(Path(folder).glob("*.whl"))) as wheel:
            path.write_bytes(wheel.read(member))
