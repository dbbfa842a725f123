"""The contact sheet of `scumble compare`."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

from scumble.core.arrays import convert_dtype, flatten_alpha
from scumble.ops.contact_sheet import add_caption, arrange_grid

from .comparison import compute_histograms
from .sample import AnalysisSample, resize_array

CELL_WIDTH, MAX_CELL_HEIGHT, COLUMN_COUNT = 520, 640, 3
CHANNEL_COLORS = [(210, 50, 50), (40, 150, 70), (50, 90, 210), (40, 40, 40)]  # red, green, blue and gray
PLOT_HEIGHT, BIN_COUNT = 150, 64


def fit_to_cell(image: np.ndarray) -> np.ndarray:
    """Return `image` as HxWx3 uint8 over white, at the largest size that fits in a cell."""
    scale = min(CELL_WIDTH / image.shape[1], MAX_CELL_HEIGHT / image.shape[0])
    width, height = (max(round(length * scale), 1) for length in image.shape[1::-1])
    return flatten_alpha(resize_array(image, (width, height)), 255)


def plot_histograms(
    image_histograms: np.ndarray, region_histograms: np.ndarray, colors: Sequence[tuple[int, int, int]]
) -> np.ndarray:
    """Plot two Nx256 arrays in N `colors`: the image's as light lines, and the region's as bold lines."""
    plot = np.full((PLOT_HEIGHT, CELL_WIDTH, 3), 246, np.uint8)
    binned = np.stack([image_histograms, region_histograms]).reshape(2, len(colors), BIN_COUNT, -1).sum(3)
    xs = np.linspace(2, CELL_WIDTH - 3, BIN_COUNT)
    ys = (PLOT_HEIGHT - 4) * (1 - binned / binned.max()) + 2
    for curves, white_fraction, thickness in zip(ys, (0.6, 0), (1, 2), strict=True):
        for curve, color in zip(curves, colors, strict=True):
            points = np.column_stack([xs, curve]).round().astype(np.int32)
            line_color = [level + (255 - level) * white_fraction for level in color]
            cv2.polylines(plot, [points], False, line_color, thickness, cv2.LINE_AA)
    return plot


def draw_comparison_sheet(
    image: np.ndarray,
    mask: np.ndarray | None,
    style: np.ndarray,
    image_sample: AnalysisSample,
    region_sample: AnalysisSample,
    results: dict[str, np.ndarray],
    report: dict[str, Any],
) -> np.ndarray:
    """Return the sheet as HxWx3 uint8.

    `results` maps each label to an image from `fit_to_cell`. `report` comes from `build_report`.
    """
    thumbnail = fit_to_cell(image)
    if mask is not None:
        coverage = resize_array(convert_dtype(mask, "uint8"), thumbnail.shape[1::-1])[..., None] / 255
        thumbnail = (thumbnail * (0.35 + 0.65 * coverage)).astype(np.uint8)
    image_histograms, region_histograms = compute_histograms(image_sample), compute_histograms(region_sample)
    plots = []
    for name, channels in (("RGB", slice(0, 3)), ("Grey", slice(3, 4))):
        plot = plot_histograms(
            image_histograms[channels], region_histograms[channels], CHANNEL_COLORS[channels]
        )
        plots.append(add_caption(plot, f"{name}: picture pale, region strong", CELL_WIDTH))
    image_contrast, region_contrast = report["picture"]["contrast"], report["region"]["contrast"]
    image_caption = f"Picture: contrast {image_contrast:.2f}, in the region {region_contrast:.2f}"
    cells = [
        add_caption(thumbnail, image_caption, CELL_WIDTH),
        add_caption(fit_to_cell(style), "Style", CELL_WIDTH),
        np.vstack(plots),
    ]
    for label, result in results.items():
        metrics = report["results"][label]
        caption = f"{label}: EMD {metrics['emd']:.3f}, contrast {metrics['contrast']:.2f}"
        cells.append(add_caption(result, caption, CELL_WIDTH))
    return arrange_grid(cells, COLUMN_COUNT)
