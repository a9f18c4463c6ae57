"""Object detectors, with their proposals and non-maximum suppression inside the graph."""

from pathlib import Path

import torch
from torch import Tensor, nn
from torchvision.models import detection, vgg16
from torchvision.models.detection.anchor_utils import DefaultBoxGenerator
from torchvision.models.detection.ssd import SSD, SSDFeatureExtractorVGG

from . import samples
from .cache import Feeds
from .classifiers import pretrained_resnet
from .exporting import Call, seeded_image_model, trace
from .yolo import Detector


def _export_detections(network: nn.Module, path: Path, size: int, parts: list[str]) -> list[Feeds]:
    def detect(image: Tensor) -> object:
        found = network([image])[0]
        return tuple(found[part] for part in parts)

    all_feeds = [{"image": samples.photographs(1, size, seed=seed)[0]} for seed in (0, 1)]
    free = {part: {0: "detections"} for part in parts}
    free["image"] = {1: "height", 2: "width"}
    trace(Call(network, detect), path, all_feeds[0], parts, free)
    return all_feeds


def mask_rcnn(path: Path) -> list[Feeds]:
    """A pretrained ResNet-50 under seeded heads, with 100 proposals and 20 detections."""
    torch.manual_seed(0)
    network = detection.maskrcnn_resnet50_fpn(
        weights_backbone=None,
        min_size=320,
        max_size=320,
        rpn_post_nms_top_n_test=100,
        box_detections_per_img=20,
        box_score_thresh=0.0,
    )
    network.backbone.body.load_state_dict(pretrained_resnet(50).state_dict(), strict=False)
    return _export_detections(network, path, 320, ["boxes", "labels", "scores", "masks"])


def ssd(path: Path) -> list[Feeds]:
    torch.manual_seed(0)
    anchors = DefaultBoxGenerator([[2], [2, 3], [2, 3], [2, 3], [2, 3], [2], [2]])
    backbone = SSDFeatureExtractorVGG(vgg16().features, highres=True)
    network = SSD(backbone, anchors, (512, 512), num_classes=21, detections_per_img=50)
    return _export_detections(network, path, 512, ["boxes", "labels", "scores"])


def yolo(path: Path) -> list[Feeds]:
    return seeded_image_model(Detector, path, 416, "predictions")


def detr(path: Path) -> list[Feeds]:
    from transformers import AutoModelForObjectDetection

    network = AutoModelForObjectDetection.from_pretrained("facebook/detr-resnet-50")

    def detect(image: Tensor) -> object:
        result = network(image)
        return result.logits, result.pred_boxes

    feeds = {"image": samples.normalize(samples.photographs(1, 320, 416))}
    trace(Call(network, detect), path, feeds, ["logits", "boxes"], {})
    return [feeds]
