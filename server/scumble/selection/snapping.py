"""Snapping a coarse map of a region to the union of the SAM masks that fit it."""

from collections.abc import Callable, Iterator

import cv2
import numpy as np

from scumble.core.arrays import find_nonzero_bounds
from scumble_client.picks import Pick

from .automatic import compute_stability
from .predictor import Candidates
from .refinement import GRID_SIDE, MAX_LOGIT

type Predict = Callable[[Pick], Candidates]  # its coordinates are cells of the grid

MAX_BOX_COUNT, MAX_CLICK_COUNT = 4, 12
MIN_CLICK_DEPTH_CELLS = 2.5  # a thinner remainder is only the coarse map's imprecision
MIN_MEAN_GAIN = 0.25  # over the cells that a mask adds
MIN_STABILITY = 0.6
MIN_GAIN_FRACTION = 0.004  # of the region's area
NEUTRAL_LOGIT_RANGE = 4.0  # a cell this far below 0 has no cost, so a whole object wins over its part
CERTAIN_LOGIT = 2.5
MIN_OMISSION_CELLS = 9  # the diameter; a thinner gap, such as one between two legs, is left to SAM


def compute_probability(logits: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(logits / 2)


def list_components(mask: np.ndarray) -> list[np.ndarray]:
    """Return a bool mask for each connected component of `mask` (HxW bool), in descending order of area."""
    _, labels, statistics, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
    return [labels == 1 + index for index in np.argsort(-statistics[1:, cv2.CC_STAT_AREA])]


def find_deepest_cell(mask: np.ndarray) -> tuple[tuple[int, int], float]:
    """Return the (x, y) in `mask` (HxW bool) that is farthest from its edge, and that distance in cells."""
    distances = cv2.distanceTransform(np.pad(mask, 1).view(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1]
    _, depth, _, (x, y) = cv2.minMaxLoc(distances)
    return (x, y), depth


def list_stable_masks(candidates: Candidates) -> Iterator[np.ndarray]:
    return (logits for logits in candidates.logits if compute_stability(logits) >= MIN_STABILITY)


def choose_union(masks: list[np.ndarray], coarse_logits: np.ndarray) -> np.ndarray:
    """Return the logits of the greedy union of `masks` (logits) that agrees best with `coarse_logits`."""
    union, logits = np.full_like(coarse_logits, -MAX_LOGIT), coarse_logits.ravel()
    gains = compute_probability(2 * logits) - compute_probability(-2 * (logits + NEUTRAL_LOGIT_RANGE))
    min_gain = MIN_GAIN_FRACTION * np.count_nonzero(logits > 0)
    added_cells = np.array([logits.ravel() > 0 for logits in masks], np.float32).reshape(-1, gains.size)
    while masks:
        mask_gains = added_cells @ gains
        mask_gains[mask_gains < MIN_MEAN_GAIN * added_cells.sum(1)] = 0
        best_index = mask_gains.argmax()
        if mask_gains[best_index] <= min_gain:
            break
        union = np.maximum(union, masks[best_index])
        added_cells *= 1 - added_cells[best_index]
    return union


def reconcile_union(union: np.ndarray, coarse_logits: np.ndarray) -> np.ndarray:
    """Return `union` without islands that `coarse_logits` rejects, and with the certain areas it omits."""
    union = union.copy()
    for component in list_components(union > 0):
        if coarse_logits[component].max() < 0:
            union[component] = -MAX_LOGIT
    is_omitted = (coarse_logits > CERTAIN_LOGIT) & (union <= 0)
    kernel = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (MIN_OMISSION_CELLS,) * 2)
    omissions = cv2.morphologyEx(is_omitted.view(np.uint8), cv2.MORPH_OPEN, kernel)
    return np.where(cv2.dilate(omissions, kernel), np.maximum(union, coarse_logits), union)


def snap_to_masks(coarse_logits: np.ndarray, predict: Predict) -> np.ndarray:
    """Return the logits of SAM's masks that together match `coarse_logits`. Both are GRID_SIDE x GRID_SIDE.

    SAM is prompted with a box around each component, and then with a click in whatever is still uncovered.
    """
    is_untried = coarse_logits > 0
    masks: list[np.ndarray] = []
    for component in list_components(is_untried)[:MAX_BOX_COUNT]:
        masks += list_stable_masks(predict(Pick(box=find_nonzero_bounds(component))))
    union = choose_union(masks, coarse_logits)
    for _ in range(MAX_CLICK_COUNT):
        (x, y), depth = find_deepest_cell(is_untried & (union <= 0))
        if depth < MIN_CLICK_DEPTH_CELLS:
            break
        masks += list_stable_masks(predict(Pick([(x, y)])))
        union = choose_union(masks, coarse_logits)
        rows, columns = np.ogrid[:GRID_SIDE, :GRID_SIDE]
        is_untried &= np.hypot(columns - x, rows - y) > depth
    return reconcile_union(union, coarse_logits)
