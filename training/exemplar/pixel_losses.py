"""Losses on Nx3xHxW RGB images. Each returns one value per sample."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from scumble.models.builtin.ycbcr import compute_luma

from .color import find_black_and_white, standardize_luma
from .filters import apply_low_pass, blur_image

SMOOTH_DEVIATION = 0.08  # of the content's deviation: below it, an area counts as smooth
EXTREME_TOLERANCE, LINE_TOLERANCE, FRINGE_TOLERANCE = 0.025, 0.04, 0.02
HISTOGRAM_SAMPLE_COUNT = 4096


class LocalStatistics(NamedTuple):
    """Each is Nx1xHxW, over windows of standardized luma."""

    correlation: Tensor
    output_deviation: Tensor
    content_deviation: Tensor


def average_pixels(values: Tensor, weight: Tensor | None = None) -> Tensor:
    if weight is None:
        return values.mean((1, 2, 3))
    return average_pixels(values * weight) / (average_pixels(weight) + 1e-4)


def compute_local_statistics(output: Tensor, content: Tensor, factor: int, window: int) -> LocalStatistics:
    """Compare luma at 1/`factor` size.

    The blocks are not aligned to the network's cells, or it would learn to hide strokes within them.
    """
    x, y = (standardize_luma(F.avg_pool2d(image[..., 1:, 1:], factor)) for image in (output, content))
    mean_x, mean_y, xx, yy, xy = F.avg_pool2d(torch.cat([x, y, x * x, y * y, x * y], 1), window, 2).chunk(
        5, 1
    )
    deviation_x, deviation_y = ((v.clamp_min(0) + 1e-4).sqrt() for v in (xx - mean_x**2, yy - mean_y**2))
    return LocalStatistics((xy - mean_x * mean_y) / (deviation_x * deviation_y), deviation_x, deviation_y)


def compute_structure(statistics: LocalStatistics) -> Tensor:
    """Return the mean correlation, weighted by the content's local contrast."""
    return average_pixels(statistics.correlation, statistics.content_deviation)


def compute_calm_loss(statistics: LocalStatistics) -> Tensor:
    """Return the output's contrast where the content is smooth."""
    return average_pixels(
        statistics.output_deviation * torch.exp(-statistics.content_deviation / SMOOTH_DEVIATION)
    )


def compute_outline_loss(output: Tensor, content: Tensor) -> Tensor:
    """Return 1 minus the correlation at half size, along edges that remain strong at 1/8 size."""
    correlation = compute_local_statistics(output, content, 2, 7).correlation
    coarse = F.avg_pool2d(apply_low_pass(content, 8), 4)
    energy = (coarse - apply_low_pass(coarse, 4)).square().mean(1, keepdim=True)
    weight = F.interpolate(energy, correlation.shape[2:], mode="bilinear")
    return average_pixels(1 - correlation, 100 * weight)


def compute_extremes_loss(output: Tensor, content: Tensor) -> Tensor:
    """Return the change in black and in white pixels, each averaged by itself so that thin lines count."""
    change = (compute_luma(output - content).abs() - EXTREME_TOLERANCE).relu()
    masks = find_black_and_white(content)
    return torch.stack([average_pixels(change * mask) / (average_pixels(mask) + 0.02) for mask in masks]).sum(
        0
    )


def compute_line_loss(output: Tensor, content: Tensor) -> Tensor:
    """Return the change in the luma of thin marks that contrast with their surroundings."""
    luma = compute_luma(content)
    is_line = (((luma - blur_image(luma, 11)).abs() - 0.2) * 10).clamp(0, 1)
    change = ((compute_luma(output) - luma).abs() - LINE_TOLERANCE).relu()
    return average_pixels(change * is_line) / (average_pixels(is_line) + 0.003)


def compute_fringe_loss(output: Tensor, content: Tensor) -> Tensor:
    """Return how much brighter than both sides the output is, within 8 pixels of an edge."""
    output, content = blur_image(F.avg_pool2d(output, 2), 3), F.avg_pool2d(content, 2)
    highest, lowest = (sign * F.max_pool2d(sign * content, 9, 1, 4) for sign in (1, -1))
    is_edge = ((highest - lowest).amax(1, keepdim=True) * 10 - 1).clamp(0, 1)
    excess = (output - highest - FRINGE_TOLERANCE).relu()
    return average_pixels(excess * is_edge) / (average_pixels(is_edge) + 0.02)


def compute_histogram_distance(output: Tensor, target: Tensor) -> Tensor:
    """Return the sliced Wasserstein distance between the colors. It keeps paper white and ink black."""
    directions = F.normalize(torch.randn(12, 3, device=output.device), dim=1)

    def sort_projections(image: Tensor) -> Tensor:
        indices = torch.randint(image[0, 0].numel(), (HISTOGRAM_SAMPLE_COUNT,), device=image.device)
        return (directions @ image.flatten(2).index_select(2, indices)).sort().values

    return (sort_projections(output) - sort_projections(target)).abs().mean((1, 2))


def compute_grid_loss(image: Tensor, period: int, block_side: int) -> Tensor:
    """Return the amplitude of patterns that repeat every `period` pixels, over `block_side`² periods."""
    phases = F.avg_pool2d(F.pixel_unshuffle(image, period), block_side, ceil_mode=True).unflatten(1, (3, -1))
    return (phases.var(2) + 1e-8).sqrt().mean((1, 2, 3))
