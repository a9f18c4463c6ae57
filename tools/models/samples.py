"""Inputs that make a network do real work: photographs and prose."""

import numpy as np
from PIL import Image
from sklearn.datasets import load_sample_images

from .cache import Array

IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_DEVIATION = (0.229, 0.224, 0.225)

SENTENCES = (
    "The ortolan is a small bunting that winters in Africa and nests on the ground.",
    "A matrix product spends most of its time in a loop of a dozen instructions.",
    "Rain is expected over the northern hills on Tuesday, clearing by the evening.",
    "She put the kettle on, found two cups, and asked what had happened at the harbour.",
    "Prices rose by three percent last year, while wages hardly moved at all.",
    "Turn left after the bridge and follow the river until you reach the old mill.",
    "No, thank you.",
    "The committee will publish its report once every member has read the evidence.",
)


def normalize(pixels: Array) -> Array:
    """Applies ImageNet's mean and deviation to float32[..., 3, height, width] in 0 to 1."""
    mean = np.array(IMAGENET_MEAN, np.float32)[:, None, None]
    deviation = np.array(IMAGENET_DEVIATION, np.float32)[:, None, None]
    normalized: Array = (pixels - mean) / deviation
    return normalized


def photographs(count: int, height: int, width: int | None = None, *, seed: int = 0) -> Array:
    """Returns crops of scikit-learn's two photographs: float32[count, 3, height, width], 0 to 1."""
    random = np.random.default_rng(seed)
    sources = [Image.fromarray(pixels) for pixels in load_sample_images().images]

    crops = []
    for index in range(count):
        source = sources[(index + seed) % len(sources)]
        side = int(random.integers(source.height // 2, source.height))
        left = int(random.integers(source.width - side))
        top = int(random.integers(source.height - side))
        crop = source.resize((width or height, height), box=(left, top, left + side, top + side))
        crops.append(np.asarray(crop, np.float32).transpose(2, 0, 1) / 255)
    return np.stack(crops)


def passages(count: int) -> list[str]:
    """Returns texts whose first has some 250 tokens and whose others are ever shorter."""
    doubled = SENTENCES * 2
    return [" ".join(doubled[index:][: max(1, len(doubled) >> index)]) for index in range(count)]
