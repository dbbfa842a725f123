"""DETR, which finds a box for each instance of COCO's classes."""

import json
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from safetensors.torch import load_file
from torch import nn
lazy import transformers

from scumble.core.progress import Progress
from scumble.runtime.devices import CPU, move_to_device
from scumble.runtime.load_errors import check_readable

from .encoder_input import compute_grid_size, normalize_image, track_layers
from .models import load_pretrained

CELL_SIDE, CELL_COUNT = 32, 500  # about 880 x 580 pixels
MIN_SCORE = 0.7


class Detection(NamedTuple):
    name: str
    score: float
    box: list[float]  # x0, y0, x1, y1 in fractions of the image's width and height


def rename_backbone_weight(name: str) -> str:
    """Translate a weight's name from timm's ResNet, which needs torchvision, to transformers' own."""
    prefix, separator, path = name.partition("backbone.conv_encoder.model.")
    if not separator:
        return name
    path = re.sub(r"^layer(\d)\.(\d+)", lambda x: f"encoder.stages.{int(x[1]) - 1}.layers.{x[2]}", path)
    path = re.sub(r"^(conv|bn)1", r"embedder.embedder.\1", path)
    path = re.sub(r"(conv|bn)(\d)", lambda x: f"layer.{int(x[2]) - 1}.{x[1]}", path)
    path = path.replace("downsample.0", "shortcut.conv").replace("downsample.1", "shortcut.bn")
    path = path.replace(".conv.", ".convolution.").replace(".bn.", ".normalization.")
    return f"{prefix}{separator}{path}"


class Detector:
    def __init__(self, directory: Path) -> None:
        settings = json.loads((directory / "config.json").read_bytes())
        settings.pop("backbone", None)
        settings["backbone_config"] = transformers.ResNetConfig.from_dict({"out_features": ["stage4"]})
        check_readable(directory / "model.safetensors")
        weights = load_file(directory / "model.safetensors")
        model = load_pretrained(
            transformers.DetrForObjectDetection,
            None,
            config=transformers.DetrConfig(**settings),
            state_dict={rename_backbone_weight(name): tensor for name, tensor in weights.items()},
        )
        self.model = move_to_device(model, CPU)

    @torch.inference_mode()
    def detect_objects(self, image: np.ndarray, progress: Progress) -> list[Detection]:
        """Return the detections in `image` (HxWx3 uint8) that reach `MIN_SCORE`, the most confident first."""
        columns, rows = compute_grid_size(image, CELL_COUNT)
        with track_layers(self.model, nn.Conv2d, progress):
            output = self.model(normalize_image(image, columns * CELL_SIDE, rows * CELL_SIDE, CPU))
        scores, labels = output.logits[0].softmax(1)[:, :-1].max(1)  # the last class is "no object"
        centers, sizes = output.pred_boxes[0].chunk(2, 1)
        boxes = torch.cat([centers - sizes / 2, centers + sizes / 2], 1).clip(0, 1)
        return [
            Detection(self.model.config.id2label[label], score, box)
            for score, label, box in sorted(
                zip(scores.tolist(), labels.tolist(), boxes.tolist(), strict=True), reverse=True
            )
            if score >= MIN_SCORE
        ]
