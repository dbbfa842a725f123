"""Thumbnails, and grids of captioned images."""

from collections.abc import Iterable
from dataclasses import replace

import cv2
import numpy as np

from scumble.core.arrays import flatten_alpha
from scumble.core.image import Image

CELL_SIDE, INSET_SIDE, CAPTION_HEIGHT, GAP = 384, 96, 34, 8  # pixels
COLUMN_COUNT = 4


def create_thumbnail(image: Image, side: int) -> np.ndarray:
    """Return the central square of `image` as `side` x `side` x 3 uint8 sRGB, on white."""
    height, width = image.pixels.shape[:2]
    crop_side = min(height, width)
    square = image.pixels[(height - crop_side) // 2 :, (width - crop_side) // 2 :][:crop_side, :crop_side]
    resized = cv2.resize(square, (side, side), interpolation=cv2.INTER_AREA)
    return flatten_alpha(replace(image, pixels=resized).srgb, 255)


def add_style_inset(cell: np.ndarray, style: Image) -> np.ndarray:
    """Draw a thumbnail of `style` in the bottom left corner of the HxWx3 uint8 `cell`, and return `cell`."""
    inset = np.pad(create_thumbnail(style, INSET_SIDE), ((3, 0), (0, 3), (0, 0)), constant_values=255)
    cell[-len(inset) :, : len(inset)] = inset
    return cell


def add_caption(image: np.ndarray, caption: str, width: int) -> np.ndarray:
    """Return a cell for `arrange_grid`: the HxWx3 uint8 `image`, at most `width` wide, above `caption`."""
    cell = np.pad(
        image, ((0, CAPTION_HEIGHT), (0, width + GAP - image.shape[1]), (0, 0)), constant_values=255
    )
    cv2.putText(
        cell, caption, (2, len(image) + 21), cv2.FONT_HERSHEY_SIMPLEX, 0.6, (30, 30, 30), 1, cv2.LINE_AA
    )
    return cell


def arrange_grid(cells: list[np.ndarray], column_count: int) -> np.ndarray:
    """Join HxWx3 uint8 `cells` of equal width in row-major order, padding with white."""
    cells, rows = cells + [np.full_like(cells[0][:1], 255)] * (-len(cells) % column_count), []
    for row in (cells[start : start + column_count] for start in range(0, len(cells), column_count)):
        height = max(map(len, row))
        rows.append(
            np.hstack([np.pad(x, ((0, height - len(x)), (0, 0), (0, 0)), constant_values=255) for x in row])
        )
    return np.vstack(rows)


def draw_contact_sheet(entries: Iterable[tuple[str, Image, Image]]) -> np.ndarray:
    """Return a grid of results with their styles inset. Each entry is (caption, style, result)."""
    cells = [
        add_caption(add_style_inset(create_thumbnail(result, CELL_SIDE), style), name, CELL_SIDE)
        for name, style, result in entries
    ]
    return arrange_grid(cells, COLUMN_COUNT)
