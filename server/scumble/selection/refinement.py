"""Upsampling of the model's coarse logits to a mask whose edge follows the image's pixels.

Along the edge, the local color statistics of the foreground and the background give a linear discriminant.
Its coefficients vary slowly, so they are fitted on the model's grid and then applied to full-size pixels.
Where the two sides have similar colors, the discriminant is near 0 and the model's edge is kept.
"""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from scumble.core.arrays import find_nonzero_bounds
from scumble_client.geometry import Bounds

GRID_SIDE = 256  # cells per side of the logits
MAX_LOGIT = 12.0  # larger magnitudes are clipped
BAND_RADIUS_CELLS = 3  # color affects the mask within this distance of the edge
WINDOW_SIDE_CELLS = 11  # of the window for local color statistics
COLOR_NOISE = 0.02  # a standard deviation that regularizes the covariance
HALF_CONFIDENCE_DISTANCE = 4.0  # the squared Mahalanobis distance between the sides for a confidence of 0.5
COLOR_GAIN, MAX_COLOR_SCORE = 2.2, 1.2  # above 1, so that texture does not appear as partial coverage
MODEL_GAIN = 1.4
LOW_CONFIDENCE_GAIN = 8  # steepens the model score where color is uninformative, to keep the edge sharp
SATURATED_SCORE = 2  # a model score of this magnitude gives coverage 0 or 1 for any color score
TILE_SIDE_CELLS = 16
CHANNEL_SUM_MATRIX = np.ones((1, 4), np.float32)
UPPER_ROWS, UPPER_COLUMNS = [0, 0, 0, 1, 1, 2], [0, 1, 2, 1, 2, 2]  # the upper triangle of a 3x3 matrix


class Discriminant(NamedTuple):
    """A mask that can be rendered at any size.

    A pixel's color score is the dot product of the weights with its (R, G, B, 255). Its coverage is 0.5 plus
    the color score and the model score, clipped to [0, 1].
    """

    weights: np.ndarray  # GRID_SIDE x GRID_SIDE x 4 float32
    model_score: np.ndarray  # GRID_SIDE x GRID_SIDE float32


def compute_color_moments(image: np.ndarray) -> np.ndarray:
    """Return GRID_SIDE x GRID_SIDE x 10 float32 moments of `image` (HxWx3 uint8), scaled to [-0.5, 0.5].

    Each cell holds a constant 1, the 3 channel means and the 6 mean products of two channels.
    """
    channels = cv2.split(image.astype(np.float32) / 255 - 0.5)
    products = [channels[i] * channels[j] for i, j in zip(UPPER_ROWS, UPPER_COLUMNS, strict=True)]
    means = [
        cv2.resize(term, (GRID_SIDE, GRID_SIDE), interpolation=cv2.INTER_AREA)
        for term in (*channels, *products)
    ]
    return np.dstack([np.ones_like(means[0]), *means])


def remove_small_components(logits: np.ndarray, clicks: np.ndarray, excludes: np.ndarray) -> np.ndarray:
    """Return a copy of `logits` without islands and holes of under 16 cells and under 1% of the mask.

    An island that contains one of `clicks` is kept, and so is a hole that contains one of `excludes`. Both
    are Nx2 cell indices, as (x, y).
    """
    logits = logits.copy()
    min_area = min(0.01 * np.count_nonzero(logits > 0), 16)
    for sign, points in ((1, clicks), (-1, excludes)):
        _, labels, statistics, _ = cv2.connectedComponentsWithStats((sign * logits > 0).view(np.uint8))
        is_removed = statistics[:, cv2.CC_STAT_AREA] < min_area
        is_removed[[0, *labels[points[:, 1], points[:, 0]]]] = False
        logits[is_removed[np.asarray(labels, np.int32)]] = -sign * MAX_LOGIT
    return logits


def solve_symmetric_3x3(upper_triangles: np.ndarray, right_sides: np.ndarray) -> np.ndarray:
    """Return the 3xN solutions of N symmetric systems, given as 6xN `upper_triangles` and 3xN `right_sides`.

    This is vectorized Gaussian elimination, because LAPACK is slow on many small systems.
    """
    rr, rg, rb, gg, gb, bb = upper_triangles
    red, green, blue = right_sides
    green_factor, blue_factor = rg / rr, rb / rr
    gg, gb, bb = gg - green_factor * rg, gb - green_factor * rb, bb - blue_factor * rb
    green, blue = green - green_factor * red, blue - blue_factor * red
    z = (blue - gb / gg * green) / (bb - gb / gg * gb)
    y = (green - gb * z) / gg
    return np.stack([red / rr - green_factor * y - blue_factor * z, y, z])


def average_local_moments(moments: np.ndarray, mask: np.ndarray, cell_indices: np.ndarray) -> np.ndarray:
    """Return 9xN means of `moments` (HxWx10) inside `mask` (HxW uint8), in a window around N flat indices."""
    # Erosion removes a thin structure entirely, so the cells on the mask's edge keep a small weight.
    weight = cv2.erode(mask, np.ones((3, 3), np.uint8)) + np.float32(0.03) * mask + np.float32(1e-5)
    sums = cv2.blur(moments * weight[..., None], (WINDOW_SIDE_CELLS,) * 2).reshape(-1, 10)
    sums = np.ascontiguousarray(sums.take(cell_indices, 0).T)
    return sums[1:] / sums[0]


def fit_discriminant(logits: np.ndarray, moments: np.ndarray) -> Discriminant:
    """Fit to `logits` (GRID_SIDE x GRID_SIDE), with `moments` from `compute_color_moments`."""
    mask = (logits > 0).view(np.uint8)
    band = cv2.morphologyEx(mask, cv2.MORPH_GRADIENT, np.ones((2 * BAND_RADIUS_CELLS + 1,) * 2, np.uint8))
    is_near_edge = cv2.dilate(band, np.ones((3, 3), np.uint8)).view(bool)
    weights = np.zeros((GRID_SIDE, GRID_SIDE, 4), np.float32)
    confidence = np.zeros((GRID_SIDE, GRID_SIDE), np.float32)
    if bounds := find_nonzero_bounds(is_near_edge):
        crop = bounds.expand(WINDOW_SIDE_CELLS // 2).intersect(Bounds.from_size(GRID_SIDE, GRID_SIDE)).slices
        cell_indices = np.flatnonzero(is_near_edge[crop])
        foreground = average_local_moments(moments[crop], mask[crop], cell_indices)
        background = average_local_moments(moments[crop], 1 - mask[crop], cell_indices)
        midpoint = (foreground + background) / 2
        foreground_products = foreground[UPPER_ROWS] * foreground[UPPER_COLUMNS]
        background_products = background[UPPER_ROWS] * background[UPPER_COLUMNS]
        covariance = midpoint[3:] - (foreground_products + background_products) / 2
        covariance[[0, 3, 5]] += COLOR_NOISE**2  # the diagonal
        mean_difference = (foreground - background)[:3]
        direction = solve_symmetric_3x3(covariance, mean_difference)
        distance = (direction * mean_difference).sum(0)
        slope = COLOR_GAIN * direction / (distance + HALF_CONFIDENCE_DISTANCE)
        weights[is_near_edge] = np.vstack([slope, -(slope * (midpoint[:3] + 0.5)).sum(0)]).T / 255
        confidence[is_near_edge] = distance / (distance + HALF_CONFIDENCE_DISTANCE)
    normalized = logits.clip(-MAX_LOGIT, MAX_LOGIT) / MAX_LOGIT
    band_score = normalized * (1 + LOW_CONFIDENCE_GAIN * (1 - confidence) ** 2) * MODEL_GAIN
    model_score = np.where(band, band_score, np.sign(normalized) * SATURATED_SCORE)
    return Discriminant(weights, model_score.astype(np.float32))


def find_edge_tiles(model_score: np.ndarray, width: int, height: int) -> list[Bounds]:
    """Return the non-empty tiles of a `width` x `height` image in which color can affect the coverage."""
    tiles_per_side = GRID_SIDE // TILE_SIDE_CELLS
    saturated = np.dstack([model_score >= SATURATED_SCORE, model_score <= -SATURATED_SCORE]).view(np.uint8)
    eroded = cv2.erode(saturated, np.ones((5, 5), np.uint8))
    is_saturated = np.maximum(eroded[..., 0], eroded[..., 1]).view(bool)
    is_edge_tile = ~is_saturated.reshape(tiles_per_side, TILE_SIDE_CELLS, tiles_per_side, -1).all((1, 3))
    xs, ys = (
        [length * index // tiles_per_side for index in range(tiles_per_side + 1)]
        for length in (width, height)
    )
    tiles = (
        Bounds(xs[column], ys[row], xs[column + 1], ys[row + 1])
        for row, column in np.argwhere(is_edge_tile).tolist()
    )
    return [tile for tile in tiles if tile.area]


def render_mask(
    discriminant: Discriminant, width: int, height: int, read_tile: Callable[[Bounds], np.ndarray]
) -> np.ndarray:
    """Return the `height` x `width` uint8 mask.

    `read_tile` returns the image's pixels within its bounds as HxWx3 uint8, and is called only for tiles on
    the edge.
    """
    weights, model_score = discriminant
    mask = cv2.resize(
        (model_score > 0) * np.uint8(255), (width, height), interpolation=cv2.INTER_NEAREST_EXACT
    )
    model_coverage = model_score + 0.5
    scale_x, scale_y = GRID_SIDE / width, GRID_SIDE / height
    for tile in find_edge_tiles(model_score, width, height):
        tile_to_grid = np.array(
            [[scale_x, 0, (tile.left + 0.5) * scale_x - 0.5], [0, scale_y, (tile.top + 0.5) * scale_y - 0.5]]
        )
        flags, size = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, (tile.width, tile.height)
        tile_weights, tile_coverage = (
            cv2.warpAffine(grid, tile_to_grid, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
            for grid in (weights, model_coverage)
        )
        terms = tile_weights * cv2.cvtColor(read_tile(tile), cv2.COLOR_RGB2RGBA)
        color_score = cv2.transform(terms, CHANNEL_SUM_MATRIX).clip(-MAX_COLOR_SCORE, MAX_COLOR_SCORE)
        mask[tile.slices] = cv2.addWeighted(tile_coverage, 255, color_score, 255, 0, dtype=cv2.CV_8U)
    return mask
