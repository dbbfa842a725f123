"""Separating the sky from whatever is in front of it, pixel by pixel.

SAM outlines a tree's crown as a whole, and a coarse map cannot resolve its gaps. So the map is only a prior,
and each pixel's color is compared with the colors of the certain sky and of the certain foreground nearby.
Below the horizon, where water may reflect the sky, color is no evidence of sky.
"""

import cv2
import numpy as np

from .refinement import (
    GRID_SIDE,
    SATURATED_SCORE,
    UPPER_COLUMNS,
    UPPER_ROWS,
    Discriminant,
    compute_color_moments,
    solve_symmetric_3x3,
)
from .snapping import compute_probability

WORKING_SIDE = 2 * GRID_SIDE
COLOR_BIN_COUNTS = (32, 12, 12)  # along the principal axes of the image's colors
MIN_COLOR_BIN_WIDTH = 3  # in 8-bit levels
SPATIAL_BIN_COUNT = 12  # per side
CERTAIN_SKY_LOGIT, CERTAIN_FOREGROUND_LOGIT = 1.5, -6.5
# The densities of a color that was not observed. A foreground has more unexpected colors than a sky has.
SKY_DENSITY_FLOOR, FOREGROUND_DENSITY_FLOOR = 1e-4, 2e-3
COLOR_GAIN, MAX_COLOR_LOGIT = 1.3, 7.0
ITERATION_COUNT = 2
SKY_MARGIN, HORIZON_DECAY_ROWS = 7, 20  # in pixels at WORKING_SIDE
WINDOW_SIDE_CELLS = 3
COLOR_NOISE = 0.012  # a standard deviation that regularizes the covariance
COVERAGE_GAIN = 1.6  # above 1, so that the sky's own texture does not appear as partial coverage


def resize_grid(grid: np.ndarray, side: int) -> np.ndarray:
    method = cv2.INTER_AREA if min(grid.shape[:2]) > side else cv2.INTER_LINEAR
    return cv2.resize(grid, (side, side), interpolation=method)


def compute_bin_distances(count: int) -> np.ndarray:
    indices = np.arange(count, dtype=np.float32)
    return np.abs(indices[:, None] - indices)


def quantize_colors(image: np.ndarray) -> np.ndarray:
    """Return the HxW flat indices of the color bins of `image` (HxWx3 uint8)."""
    colors = image.reshape(-1, 3).astype(np.float32)
    axes = np.linalg.eigh(np.cov(colors[::7].T)).eigenvectors[:, ::-1].astype(np.float32)
    projected = axes.T @ colors.T
    lowest, highest = np.percentile(projected[:, ::7], (0.1, 99.9), axis=1, keepdims=True)
    widths = np.maximum((highest - lowest) / np.array(COLOR_BIN_COUNTS)[:, None], MIN_COLOR_BIN_WIDTH)
    bins = ((projected - lowest) / widths).astype(int)
    return np.ravel_multi_index(tuple(bins), COLOR_BIN_COUNTS, mode="clip").reshape(image.shape[:2])


def estimate_color_density(color_bins: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return, for each pixel, the share of the nearby `weights` that lies on a similar color.

    All three arrays are WORKING_SIDE x WORKING_SIDE. The result is in [0, 1].
    """
    shape, color_count = (SPATIAL_BIN_COUNT, SPATIAL_BIN_COUNT, *COLOR_BIN_COUNTS), np.prod(COLOR_BIN_COUNTS)
    positions = (np.arange(WORKING_SIDE, dtype=np.float32) + 0.5) * SPATIAL_BIN_COUNT / WORKING_SIDE

    def get_indices(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return (rows[:, None] * SPATIAL_BIN_COUNT + columns) * color_count + color_bins

    nearest = positions.astype(int)
    counts = np.bincount(get_indices(nearest, nearest).ravel(), weights.ravel(), np.prod(shape))
    histogram = counts.astype(np.float32).reshape(shape)
    # The spatial kernel has a long tail, so that a gap deep inside a crown still sees the open sky.
    spatial_kernel = (1 + compute_bin_distances(SPATIAL_BIN_COUNT) ** 2) ** -1.5
    totals = spatial_kernel @ histogram.sum((2, 3, 4)) @ spatial_kernel + 1e-6
    color_kernels = [np.exp(-(compute_bin_distances(count) ** 2)) for count in COLOR_BIN_COUNTS]
    for kernel in (spatial_kernel, spatial_kernel, *color_kernels):
        histogram = np.tensordot(histogram, kernel, (0, 0))  # this also rotates the axes by one
    densities = (histogram / totals[..., None, None, None]).ravel()
    fractions, lower = np.modf((positions - 0.5).clip(0, SPATIAL_BIN_COUNT - 1.001))
    neighbors = (lower.astype(int), 1 - fractions), (lower.astype(int) + 1, fractions)
    terms = [
        densities[get_indices(rows, columns)] * np.outer(row_weights, column_weights)
        for rows, row_weights in neighbors
        for columns, column_weights in neighbors
    ]
    return np.sum(terms, 0)


def classify_pixels(image: np.ndarray, prior_logits: np.ndarray) -> np.ndarray:
    """Return each pixel's probability of being sky. `image` (uint8) and the result have WORKING_SIDE."""
    color_bins, prior = quantize_colors(image), resize_grid(prior_logits, WORKING_SIDE)
    # The map's edge is imprecise, so the first estimate of the sky's colors keeps away from it.
    is_sky = cv2.erode(
        (prior > CERTAIN_SKY_LOGIT).view(np.uint8), np.ones((SKY_MARGIN, SKY_MARGIN), np.uint8)
    )
    horizon_row = np.flatnonzero((prior > 0).any(1)).max(initial=0)
    row_weights = np.exp(-(np.arange(WORKING_SIDE)[:, None] - horizon_row).clip(0) / HORIZON_DECAY_ROWS)
    logits = prior
    for _ in range(ITERATION_COUNT):
        foreground_weights = (logits < CERTAIN_FOREGROUND_LOGIT) * row_weights
        sky_density = estimate_color_density(color_bins, is_sky) + SKY_DENSITY_FLOOR
        foreground_density = estimate_color_density(color_bins, foreground_weights) + FOREGROUND_DENSITY_FLOOR
        color_logits = COLOR_GAIN * np.log(sky_density / foreground_density)
        logits = prior + color_logits.clip(-MAX_COLOR_LOGIT, MAX_COLOR_LOGIT * row_weights)
        is_sky = (logits > CERTAIN_SKY_LOGIT) & (prior > 0)
    return compute_probability(2 * logits)


def fit_sky_discriminant(image: np.ndarray, prior_logits: np.ndarray) -> Discriminant:
    """Return the sky's mask in `image` (HxWx3 uint8), given logits of any size that span the image.

    It is a guided filter: in each window, a linear function of color is fitted to the classified pixels.
    """
    image = resize_grid(image, WORKING_SIDE)
    coverage = classify_pixels(image, prior_logits).astype(np.float32)[..., None]
    products = np.dstack([coverage, coverage * (image / np.float32(255) - 0.5)])
    moments = np.dstack([compute_color_moments(image)[..., 1:], resize_grid(products, GRID_SIDE)])
    window_means: np.ndarray = cv2.blur(moments, (WINDOW_SIDE_CELLS,) * 2)
    means = np.ascontiguousarray(window_means.reshape(GRID_SIDE**2, -1).T)
    mean_color, mean_coverage = means[:3], means[9]
    covariance = means[3:9] - mean_color[UPPER_ROWS] * mean_color[UPPER_COLUMNS]
    covariance[[0, 3, 5]] += COLOR_NOISE**2  # the diagonal
    slope = solve_symmetric_3x3(covariance, means[10:] - mean_color * mean_coverage)
    offset = mean_coverage - 0.5 - (slope * (mean_color + 0.5)).sum(0)
    weights = (COVERAGE_GAIN / 255 * np.vstack([slope, offset]).T).reshape(GRID_SIDE, GRID_SIDE, 4)
    balance = (2 * mean_coverage - 1).reshape(GRID_SIDE, GRID_SIDE)
    is_uniform = cv2.erode((np.abs(balance) > 0.96).view(np.uint8), np.ones((3, 3), np.uint8))
    model_score = is_uniform * np.sign(balance) * SATURATED_SCORE
    return Discriminant(np.ascontiguousarray(weights, np.float32), model_score.astype(np.float32))
