"""What is timed: a cached model, and its first data set at the chosen batch size."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx

from ..models import cache
from ..models.cache import Feeds
from ..models.catalog import Model

BATCH_NAMES = ("batch", "batch_size")
LENGTH_NAMES = ("length", "sequence_length", "steps")

# More than any engine is likely to keep plans for, in an order with no trend.
CHANGING_LENGTHS = [16 + (37 * step) % 113 for step in range(48)]


@dataclass(frozen=True)
class Conditions:
    threads: int
    batch: int
    changing_length: bool
    seconds: float

    def describe(self) -> str:
        text = f"{self.threads} thread{'s' * (self.threads > 1)}, batch {self.batch}"
        if self.changing_length:
            span = f"{min(CHANGING_LENGTHS)} to {max(CHANGING_LENGTHS)}"
            text += f", a new length from {span} on every call"
        return text


@dataclass(frozen=True)
class Workload:
    """`arguments` select the inputs in `ortolan bench`. `feeds` are the same, unless they vary."""

    model: Model
    folder: Path
    arguments: list[str]
    feeds: Feeds | None

    @property
    def selection(self) -> list[object]:
        return [self.folder, *self.arguments]


def _free_axes(folder: Path, names: tuple[str, ...]) -> dict[str, tuple[int, str]]:
    """For each input that has a dimension with one of these names: its axis and its name."""
    graph = onnx.load(folder / "model.onnx", load_external_data=False).graph
    return {
        value.name: (axis, dimension.dim_param)
        for value in graph.input
        for axis, dimension in enumerate(value.type.tensor_type.shape.dim)
        if dimension.dim_param in names
    }


def prepare(model: Model, conditions: Conditions, scratch: Path) -> Workload | None:
    """Returns None for a model that lacks the free dimension that the conditions change."""
    folder = cache.fetch(model)
    feeds = cache.read_tensors(cache.data_sets(folder)[0], "input")
    if conditions.batch == 1 and not conditions.changing_length:
        return Workload(model, folder, [], feeds)

    batch_axes = _free_axes(folder, BATCH_NAMES)
    if not batch_axes:
        return None

    if conditions.changing_length:
        length_axes = _free_axes(folder, LENGTH_NAMES)
        if len(length_axes) < len(feeds):
            return None
        (_, batch), (_, length) = next(iter(batch_axes.values())), next(iter(length_axes.values()))
        sweep = f"{length}={','.join(map(str, CHANGING_LENGTHS))}"
        arguments = ["--shape", f"{batch}={conditions.batch}", "--sweep", sweep, "--interleave"]
        return Workload(model, folder, arguments, None)

    arguments = []
    for number, (name, (axis, _)) in enumerate(batch_axes.items()):
        feeds[name] = np.repeat(feeds[name], conditions.batch, axis)
        np.save(scratch / f"{number}.npy", feeds[name])
        arguments.append(f"{name}={scratch / f'{number}.npy'}")
    return Workload(model, folder, arguments, feeds)
