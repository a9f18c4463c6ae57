"""Trains the demo's digit classifier, and writes digits.onnx and digit.png beside this file.

The data is "Optical Recognition of Handwritten Digits" by E. Alpaydin and C. Kaynak (UCI Machine
Learning Repository, CC BY 4.0), in the copy that scikit-learn ships: 1,797 pictures of 8 by 8
pixels. digit.png is one of them, held out from training and enlarged.
"""

from pathlib import Path

import numpy as np
import onnx
import torch
from PIL import Image
from sklearn.datasets import load_digits
from torch import Tensor, nn

FOLDER = Path(__file__).parent
SIZE = 16
HELD_OUT = 360
EPOCHS = 25
SHOWN_DIGIT = 7
CREDIT = "Trained on the UCI handwritten digits of E. Alpaydin and C. Kaynak (CC BY 4.0)."


def load_pictures() -> tuple[Tensor, Tensor]:
    """Returns dark ink on white, float32[count, 1, SIZE, SIZE] from 0 to 1, and the digits."""
    data = load_digits()
    ink = torch.tensor(data.images, dtype=torch.float32)[:, None] / 16
    return 1 - nn.functional.interpolate(ink, size=SIZE, mode="bilinear"), torch.tensor(data.target)


def create_network() -> nn.Module:
    def convolution(inputs: int, outputs: int) -> list[nn.Module]:
        return [nn.Conv2d(inputs, outputs, 3, padding=1), nn.BatchNorm2d(outputs), nn.ReLU()]

    return nn.Sequential(
        *convolution(1, 16),
        nn.MaxPool2d(2),
        *convolution(16, 32),
        *convolution(32, 32),
        nn.MaxPool2d(2),
        nn.Flatten(),
        nn.Linear(32 * (SIZE // 4) ** 2, 10),
    )


def distort(pictures: Tensor) -> Tensor:
    """Turns, stretches and shifts each picture a little, as other hands would write it."""
    transforms = torch.eye(2, 3) + 0.08 * torch.randn(len(pictures), 2, 3)
    grid = nn.functional.affine_grid(transforms, list(pictures.shape), align_corners=False)
    return 1 - nn.functional.grid_sample(1 - pictures, grid, align_corners=False)


def train(network: nn.Module, pictures: Tensor, digits: Tensor) -> None:
    optimizer = torch.optim.AdamW(network.parameters(), lr=3e-3)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, EPOCHS)
    for _ in range(EPOCHS):
        for batch in torch.randperm(len(pictures)).chunk(24):
            logits = network(distort(pictures[batch]))
            optimizer.zero_grad()
            torch.autograd.backward(nn.functional.cross_entropy(logits, digits[batch]))
            optimizer.step()
        schedule.step()
    network.eval()


def export(network: nn.Module, example: Tensor) -> None:
    path = FOLDER / "digits.onnx"
    torch.onnx.export(
        nn.Sequential(network, nn.Softmax(dim=1)).eval(),
        (example,),
        path,
        input_names=["picture"],
        output_names=["digit"],
        dynamic_axes={"picture": {0: "batch"}, "digit": {0: "batch"}},
        opset_version=17,
        dynamo=False,
    )

    model = onnx.load(path)
    model.doc_string = f"The probability of each digit, for dark ink on white. {CREDIT}"
    onnx.save(model, path)


def main() -> None:
    torch.manual_seed(0)
    torch.set_num_threads(1)
    pictures, digits = load_pictures()
    network = create_network()
    train(network, pictures[:-HELD_OUT], digits[:-HELD_OUT])

    unseen, answers = pictures[-HELD_OUT:], digits[-HELD_OUT:]
    right = int((network(unseen).argmax(dim=1) == answers).sum())
    print(f"{right} of {HELD_OUT} held-out digits are right")
    export(network, unseen[:1])

    shown = unseen[answers == SHOWN_DIGIT][0, 0].numpy()
    picture = Image.fromarray(np.round(255 * shown).astype(np.uint8))
    picture.resize((64, 64), Image.Resampling.BICUBIC).save(FOLDER / "digit.png")


if __name__ == "__main__":
    main()
