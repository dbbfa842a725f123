"""Compare the masking methods by distance to the style, on Segment Anything's masks of the rated photos.

python -m benchmarks.methods DATASET
"""

import io
import json
import tempfile
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import numpy as np
import typer
from scipy.stats import mannwhitneyu

from devtools.benchmarking import print_table_header
from devtools.ratings import RATED_IMAGE_COUNT, DatasetArgument, load_rated_photo
from scumble import InputError, Pick, Selector
from scumble.cli import app
from scumble.core.image import Image
from scumble.io.images import write_image

MASKS_PER_PHOTO = 4
MIN_AREA_FRACTION, MAX_AREA_FRACTION = 0.02, 0.6
METHODS = ("style-then-mask", "mask-then-style", "partial")


def sample_masks(image: np.ndarray, selector: Selector, rng: np.random.Generator) -> list[np.ndarray]:
    """Return up to `MASKS_PER_PHOTO` HxW uint8 masks from random clicks, with pairwise IoU below 0.5."""
    masks: list[np.ndarray] = []
    for point in rng.integers(image.shape[1::-1], size=(40, 2)).tolist():
        try:
            mask = selector.select(image, [Pick([point])]).mask
        except InputError:
            continue
        inside = mask > 127
        is_new = all((inside & (other > 127)).sum() < 0.5 * (inside | (other > 127)).sum() for other in masks)
        if is_new and MIN_AREA_FRACTION <= inside.mean() <= MAX_AREA_FRACTION:
            masks.append(mask)
        if len(masks) == MASKS_PER_PHOTO:
            break
    return masks


def compare_methods(image: np.ndarray, mask: np.ndarray, style_path: Path, directory: Path) -> dict[str, Any]:
    """Run `scumble compare --json` with its files in `directory`, and return its report."""
    image_path, mask_path = directory / "photo.png", directory / "mask.png"
    write_image(image_path, Image(image))
    write_image(mask_path, Image(mask))
    flags = ["--mask", mask_path, "--style", style_path, "-o", directory / "sheet.jpg", "--json"]
    with redirect_stdout(io.StringIO()) as output:
        app(["compare", str(image_path), *map(str, flags)], standalone_mode=False)
    return json.loads(output.getvalue())


def main(dataset: DatasetArgument, count: int = 100) -> None:
    selector, rng = Selector(), np.random.default_rng(0)
    reports: list[dict[str, Any]] = []
    photo_count = 0
    with tempfile.TemporaryDirectory() as directory:
        for index in rng.permutation(RATED_IMAGE_COUNT).tolist():
            image = load_rated_photo(dataset, index)
            photo_count += 1
            for mask in sample_masks(image, selector, rng):
                style_path = dataset / f"styles/style_{len(reports) % RATED_IMAGE_COUNT + 1}.jpg"
                reports.append(compare_methods(image, mask, style_path, Path(directory)))
            if len(reports) >= count:
                break
    print(f"{len(reports)} masks of {photo_count} photos")
    print_table_header(
        ["Distance", *METHODS, *(f"partial is closer than {other} in" for other in METHODS[:2])]
    )
    for metric in ("sliced_emd", "emd"):
        table = np.array([[report["results"][method][metric] for method in METHODS] for report in reports])
        wins = table[:, 2:] < table[:, :2]
        print(f"| {metric} |", *(f"{x:.3f} |" for x in table.mean(0)), *(f"{x:.0%} |" for x in wins.mean(0)))
    gaps, gains = np.array([report["contrast_rule"]["gap"] for report in reports]), table[:, 0] - table[:, 2]
    is_large = gains > np.median(gains)
    auc = mannwhitneyu(gaps[is_large], gaps[~is_large]).statistic / (is_large.sum() * (~is_large).sum())
    print(f"The contrast gap predicts an above-median gain from partial with AUC {auc:.2f}.")


if __name__ == "__main__":
    typer.run(main)
