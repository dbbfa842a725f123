"""Add composites to a dataset for `train_regions`: real skies behind cut-out subjects and drawn branches.

python -m training.sky_composites DATASET

Labeled photos rarely mark the gaps in a crown as sky, and rarely have sky below an object.
"""

from pathlib import Path

import cv2
import numpy as np
import typer

from scumble.core.image import Image
from scumble.io.images import read_image, write_image

from .train_regions import get_image_path

SIDE = 448
NAME_PREFIX = "composite_"
MIN_SKY_HEIGHT = 0.45  # the fraction of a photo's rows that must be all sky
FOLIAGE_COLORS = [(50, 80, 30), (100, 130, 40), (190, 110, 40), (235, 215, 215), (25, 30, 20)]
BRANCH_DEPTH = 7


def read_square(path: Path) -> np.ndarray:
    """Return the image at `path` as SIDE x SIDE x 3 uint8."""
    return cv2.resize(read_image(path, "image").srgb, (SIDE, SIDE), interpolation=cv2.INTER_AREA)


def crop_sky(mask_path: Path) -> np.ndarray | None:
    """Return the photo's top rows as SIDE x SIDE x 3 uint8, or None if too few of them are all sky."""
    row_count = np.logical_and.accumulate(read_square(mask_path).mean((1, 2)) > 245).sum()
    if row_count < MIN_SKY_HEIGHT * SIDE:
        return None
    return cv2.resize(read_square(get_image_path(mask_path))[:row_count], (SIDE, SIDE))


def draw_branches(generator: np.random.Generator) -> np.ndarray:
    """Return SIDE x SIDE x 4 uint8, with premultiplied alpha: trees that grow in from the edges."""
    canvas = np.zeros((2 * SIDE, 2 * SIDE, 4), np.uint8)
    bark, foliage = generator.uniform(0.2, 1.5) * np.array([60, 50, 40]), generator.choice(FOLIAGE_COLORS)
    leaf_count, leaf_radius = generator.integers(0, 5), int(generator.integers(2, 8))

    def draw_branch(start: np.ndarray, angle: float, depth: int) -> None:
        end = start + generator.uniform(0.6, 1.3) * (30 + 16 * depth) * np.array(
            [np.cos(angle), np.sin(angle)]
        )
        cv2.line(
            canvas, start.astype(int).tolist(), end.astype(int).tolist(), (*bark, 255), 1 + depth**2 // 4
        )
        for _ in range(leaf_count if depth < 4 else 0):
            center, color = (
                generator.normal(end, 14).astype(int).tolist(),
                foliage * generator.uniform(0.6, 1.08),
            )
            cv2.ellipse(
                canvas,
                center,
                (leaf_radius + 2, leaf_radius),
                generator.uniform(0, 180),
                0,
                360,
                (*color, 255),
                -1,
            )
        for _ in range(2 if depth else 0):
            draw_branch(end, generator.normal(angle, 0.45), depth - 1)

    for angle in generator.uniform(-np.pi - 0.4, 0.4, generator.integers(2, 6)):
        draw_branch(SIDE * (1 - 1.1 * np.array([np.cos(angle), np.sin(angle)])), angle, BRANCH_DEPTH)
    return cv2.resize(canvas, (SIDE, SIDE), interpolation=cv2.INTER_AREA)


def cut_out_subject(mask_path: Path, generator: np.random.Generator) -> np.ndarray:
    """Return SIDE x SIDE x 4 uint8, with premultiplied alpha. Some subjects become silhouettes."""
    alpha = read_square(mask_path)[..., :1]
    color = read_square(get_image_path(mask_path)) * generator.choice([0.05, 0.8, 1]) * (alpha / 255)
    return np.dstack([color.astype(np.uint8), alpha])


def main(dataset_directory: Path, count: int = 90, seed: int = 0) -> None:
    generator = np.random.default_rng(seed)
    sky_paths = sorted((dataset_directory / "sky").glob("*.png"))
    crops = (crop_sky(path) for path in sky_paths if not path.name.startswith(NAME_PREFIX))
    skies = [crop for crop in crops if crop is not None]
    subject_paths = sorted((dataset_directory / "subject").glob("*.png"))
    for index in range(count):
        if index % 2:
            overlay = draw_branches(generator)
        else:
            overlay = cut_out_subject(subject_paths[generator.integers(len(subject_paths))], generator)
        sky_mask = 255 - overlay[..., 3]
        image = overlay[..., :3] + skies[generator.integers(len(skies))] * (sky_mask[..., None] / 255)
        mask_path = dataset_directory / "sky" / f"{NAME_PREFIX}{index}.png"
        write_image(mask_path, Image(sky_mask))
        write_image(get_image_path(mask_path), Image(image.clip(0, 255).astype(np.uint8)))


if __name__ == "__main__":
    typer.run(main)
