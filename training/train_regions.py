"""Train the heads that find the subject and the sky.

python -m training.train_regions DATASET runs/regions

DATASET has `images/NAME.jpg`, and masks in `subject/NAME.png` and `sky/NAME.png`. A head trains on the images
that have its mask. A black mask teaches it that the region is absent.
"""

import random
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Annotated, NamedTuple

import cv2
import torch
import torch.nn.functional as F
import typer
from safetensors.torch import load_file, save_file
from torch import Tensor

from scumble.core.progress import ignore_progress
from scumble.io.images import read_image
from scumble.selection.download import PATCH_MODEL, locate_model
from scumble.selection.patch_encoder import PatchEncoder
from scumble.selection.region_head import CELLS_PER_PATCH, HEADS_PATH, REGION_NAMES, RegionHead

PATCH_COUNTS = (500, 600, 700)
BATCH_SIZE = 4
FEATURE_DROPOUT = 0.2
VALIDATION_STRIDE = 20  # every 20th image is held out


class Example(NamedTuple):
    patches: Tensor  # RxCxFEATURE_COUNT float16
    class_token: Tensor  # FEATURE_COUNT float16
    coverage: Tensor  # 2R x 2C in [0, 1]


@cache
def load_encoder() -> PatchEncoder:
    return PatchEncoder(locate_model(PATCH_MODEL, ignore_progress))


def get_image_path(mask_path: Path) -> Path:
    return mask_path.parents[1] / "images" / f"{mask_path.stem}.jpg"


def load_example(mask_path: Path, feature_directory: Path) -> Example:
    """Return the example for `mask_path`. Its image's features are cached in `feature_directory`."""
    feature_path = feature_directory / f"{mask_path.stem}.pt"
    if not feature_path.exists():
        image = read_image(get_image_path(mask_path), "image").srgb
        features = load_encoder().encode(image, random.choice(PATCH_COUNTS))
        torch.save([tensor.half() for tensor in features], feature_path)
    patches, class_token = torch.load(feature_path)
    size = patches.shape[1] * CELLS_PER_PATCH, patches.shape[0] * CELLS_PER_PATCH
    mask = cv2.resize(read_image(mask_path, "mask").srgb[..., 0], size, interpolation=cv2.INTER_AREA)
    return Example(patches, class_token, torch.from_numpy(mask) / 255)


def compute_loss(head: RegionHead, example: Example) -> Tensor:
    """Return cross-entropy plus a soft IoU loss, which gives a small region as much weight as a large one."""
    keep = F.dropout(torch.ones(len(example.class_token)), FEATURE_DROPOUT)
    logits, coverage = head(example.patches * keep, example.class_token.float()), example.coverage
    intersection = (logits.sigmoid() * coverage).sum()
    union = (logits.sigmoid() + coverage).sum() - intersection
    iou_loss = 1 - intersection / union if coverage.mean() > 0.005 else 0
    return F.binary_cross_entropy_with_logits(logits, coverage) + 0.3 * iou_loss


def train_head(examples: Sequence[Example], step_count: int) -> RegionHead:
    head = RegionHead()
    optimizer = torch.optim.AdamW(head.parameters(), weight_decay=0.1, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 2e-3, total_steps=step_count, pct_start=0.1)
    for _ in range(step_count):
        optimizer.zero_grad()
        for example in random.sample(examples, BATCH_SIZE):
            compute_loss(head, example).backward()
        torch.nn.utils.clip_grad_norm_(head.parameters(), 1)
        optimizer.step()
        schedule.step()
    return head.eval()


@torch.inference_mode()
def measure_iou(head: RegionHead, example: Example) -> float:
    """Return the IoU of the prediction and the mask, which is 1 if both are empty."""
    predicted = head(example.patches.float(), example.class_token.float()) > 0
    expected = example.coverage > 0.5
    return float(((predicted & expected).sum() + 1) / ((predicted | expected).sum() + 1))


def main(
    dataset_directory: Annotated[Path, typer.Argument(help="With images/, subject/ and sky/.")],
    run_directory: Annotated[Path, typer.Argument(help="For cached features and the weights.")],
    regions: Annotated[list[str] | None, typer.Option("--region", help="Retrain only this head.")] = None,
    steps: int = 1500,
    seed: int = 0,
) -> None:
    feature_directory, output_path = run_directory / "features", run_directory / HEADS_PATH.name
    feature_directory.mkdir(parents=True, exist_ok=True)
    for name in regions or REGION_NAMES:
        random.seed(seed)
        torch.manual_seed(seed)
        mask_paths = sorted((dataset_directory / name).glob("*.png"))
        examples = [load_example(path, feature_directory) for path in mask_paths]
        validation = examples[::VALIDATION_STRIDE]
        del examples[::VALIDATION_STRIDE]
        head = train_head(examples, steps)
        mean_iou = sum(measure_iou(head, example) for example in validation) / len(validation)
        print(f"{name}: trained on {len(examples)} images; IoU {mean_iou:.3f} on {len(validation)} others")
        weights = load_file(output_path) if output_path.exists() else {}
        weights |= {f"{name}.{key}": tensor.half() for key, tensor in head.state_dict().items()}
        save_file(weights, output_path)


if __name__ == "__main__":
    typer.run(main)
