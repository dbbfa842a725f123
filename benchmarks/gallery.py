"""Render the README's image, the gallery, and the faces of docs/advice.md, from scikit-image's photos.

python -m benchmarks.gallery docs/images
"""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import typer
from skimage import data

from devtools.benchmarking import create_ellipse_mask
from devtools.composites import enlarge_with_grain
from scumble import Pick, Selector, Stylizer
from scumble.core.image import Image
from scumble.io.styles import StyleSource, load_style_pixels
from scumble.ops.contact_sheet import add_caption, add_style_inset, arrange_grid

PHOTO_SIZE = 1104, 736  # at this size, the default stroke scale resamples nothing
CELL_WIDTH, CELL_HEIGHT = 520, 346
CUP_BOX = 135, 25, 890, 720  # with its saucer

type Cell = tuple[np.ndarray, str]  # an image and its caption


def resize_to_cell(image: np.ndarray) -> np.ndarray:
    return cv2.resize(image, (CELL_WIDTH, CELL_HEIGHT), interpolation=cv2.INTER_AREA)


def crop_to_cell(image: np.ndarray, x_fraction: float = 0.5, y_fraction: float = 0.5) -> np.ndarray:
    """Return an unscaled crop. The fractions position it, from 0 (left or top) to 1 (right or bottom)."""
    left = round((image.shape[1] - CELL_WIDTH) * x_fraction)
    top = round((image.shape[0] - CELL_HEIGHT) * y_fraction)
    return image[top : top + CELL_HEIGHT, left : left + CELL_WIDTH]


def main(output_directory: Path) -> None:
    stylizer = Stylizer()
    coffee, cat, rocket = (
        enlarge_with_grain(load(), *PHOTO_SIZE) for load in (data.coffee, data.chelsea, data.rocket)
    )
    astronaut = enlarge_with_grain(data.astronaut()[:342], *PHOTO_SIZE)

    def stylize_image(image: np.ndarray, style: StyleSource, **options: Any) -> np.ndarray:
        return stylizer.stylize(image, style, **options).image

    def save_sheet(name: str, cells: Iterable[Cell], column_count: int = 3) -> None:
        sheet = arrange_grid([add_caption(image, text, CELL_WIDTH) for image, text in cells], column_count)
        cv2.imwrite(str(output_directory / f"{name}.jpg"), sheet[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 88])

    def render_pairs(cases: list[tuple[np.ndarray, StyleSource, str, str]]) -> Iterator[Cell]:
        """Yield an overview and a crop for each (image, style, style name, colors)."""
        for image, style, name, colors in cases:
            result = stylize_image(image, style, colors=colors)
            overview = add_style_inset(resize_to_cell(result), Image(load_style_pixels(style)))
            yield overview, f"{name}, colors={colors}"
            yield crop_to_cell(result, 0.45, 0.3), "100%"

    def render_sweep(image: np.ndarray, style: str, option: str, values: Iterable[float]) -> Iterator[Cell]:
        for value in values:
            yield crop_to_cell(stylize_image(image, style, **{option: value})), f"{option}={value}"

    def render_faces() -> Iterator[Cell]:
        for protect_faces in (False, True):
            for style in ("impasto", "cubist", "swirls"):
                result = stylize_image(astronaut, style, protect_faces=protect_faces)
                yield crop_to_cell(result, 0.4, 0.2), f"{style}, protect_faces={protect_faces}"

    cup_mask = Selector().select(coffee, [Pick(box=CUP_BOX)]).mask
    panels = [
        (coffee, "photo"),
        (stylize_image(coffee, "impasto"), "impasto"),
        (stylize_image(coffee, "mosaic", mask=cup_mask), "mosaic, on the cup"),
    ]
    save_sheet("before-after", [(resize_to_cell(image), caption) for image, caption in panels])

    built_in = [
        (coffee, "impasto", "content"),
        (cat, "mosaic", "content"),
        (astronaut, "palette-knife", "content"),
        (rocket, "swirls", "style"),
        (coffee, "stained-glass", "content"),
        (cat, "pointillism", "style"),
        (astronaut, "ink", "style"),
        (coffee, "pencil", "style"),
    ]
    save_sheet("gallery-styles", render_pairs([(x, name, name, colors) for x, name, colors in built_in]), 2)
    unseen = [(coffee, data.gravel(), "gravel", "content"), (cat, data.grass(), "grass", "content")]
    save_sheet("gallery-unseen", render_pairs(unseen), 2)
    save_sheet("gallery-strength", render_sweep(cat, "cubist", "strength", (0, 0.2, 0.4, 0.6, 0.8, 1)))
    save_sheet("gallery-size", render_sweep(coffee, "mosaic", "style_size", (150, 300, 500, 800, 1200, 2000)))
    save_sheet("faces", render_faces())

    large_image = enlarge_with_grain(data.coffee(), 6000, 4000)
    mask = create_ellipse_mask(large_image, 0.7)
    result = stylize_image(large_image, "impasto", mask=mask, blend_edge=0.7, colors="style")
    crops = ((crop_to_cell(result, *position), "100%") for position in ((0.36, 0.7), (0.62, 0.52)))
    save_sheet("gallery-large", [(resize_to_cell(result), "24 MP, blend_edge=0.7"), *crops])


if __name__ == "__main__":
    typer.run(main)
