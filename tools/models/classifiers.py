"""Image classifiers. Each builder writes its model to `path` and returns sets of inputs."""

from functools import partial
from pathlib import Path

import timm
import torch
from torch import nn
from torchvision import models

from . import samples
from .cache import Feeds
from .exporting import Call, capture, image_model, seeded_image_model, settle_batch_norm, to_float16


def pretrained_resnet(depth: int) -> nn.Module:
    return timm.create_model(f"resnet{depth}.a1_in1k", pretrained=True).eval()


def resnet18(path: Path) -> list[Feeds]:
    return image_model(pretrained_resnet(18), path, 224, "logits")


def resnet50(path: Path) -> list[Feeds]:
    return image_model(pretrained_resnet(50), path, 224, "logits")


def resnet18_dynamo(path: Path) -> list[Feeds]:
    all_feeds = [{"image": samples.normalize(samples.photographs(batch, 224))} for batch in (1, 2)]
    capture(pretrained_resnet(18), path, all_feeds[1], "logits", {0: "batch"})
    return all_feeds


def resnet18_float16(path: Path) -> list[Feeds]:
    return to_float16("resnet18", path)


def mobilenet_v2(path: Path) -> list[Feeds]:
    return seeded_image_model(models.mobilenet_v2, path)


def mobilenet_v3(path: Path) -> list[Feeds]:
    return seeded_image_model(models.mobilenet_v3_large, path)


def efficientnet(path: Path) -> list[Feeds]:
    return seeded_image_model(models.efficientnet_b0, path)


def shufflenet(path: Path) -> list[Feeds]:
    return seeded_image_model(models.shufflenet_v2_x1_0, path)


def squeezenet(path: Path) -> list[Feeds]:
    return seeded_image_model(models.squeezenet1_1, path)


def densenet(path: Path) -> list[Feeds]:
    return seeded_image_model(models.densenet121, path)


def googlenet(path: Path) -> list[Feeds]:
    return seeded_image_model(partial(models.googlenet, aux_logits=False, init_weights=False), path)


def resnext(path: Path) -> list[Feeds]:
    return seeded_image_model(models.resnext50_32x4d, path)


def regnet(path: Path) -> list[Feeds]:
    torch.manual_seed(0)
    network = models.regnet_y_400mf()
    settle_batch_norm(network, 224)
    all_feeds = [{"image": samples.normalize(samples.photographs(batch, 224))} for batch in (1, 2)]
    capture(network, path, all_feeds[1], "logits", {0: "batch"})
    return all_feeds


def inception(path: Path) -> list[Feeds]:
    create = partial(models.inception_v3, aux_logits=False, init_weights=False)
    return seeded_image_model(create, path, 299)


def convnext(path: Path) -> list[Feeds]:
    # The usual layer scale of 1e-6 would hide every block from the output.
    return seeded_image_model(partial(timm.create_model, "convnext_atto", ls_init_value=0.5), path)


def mobilevit(path: Path) -> list[Feeds]:
    return seeded_image_model(partial(timm.create_model, "mobilevit_xs"), path, 256)


def swin(path: Path) -> list[Feeds]:
    return seeded_image_model(partial(timm.create_model, "swin_tiny_patch4_window7_224"), path)


def vit_base(path: Path) -> list[Feeds]:
    from transformers import AutoModelForImageClassification

    network = AutoModelForImageClassification.from_pretrained("google/vit-base-patch16-224")

    def classify(image: torch.Tensor) -> object:
        return network(image).logits

    return image_model(Call(network, classify), path, 224, "logits")
