"""Automatic mask generation: prompt the model with a grid of clicks, then filter and deduplicate."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from scumble.core.progress import Progress

from .predictor import Candidates
from .refinement import GRID_SIDE

CLICKS_PER_SIDE = 20
MIN_SCORE, MIN_STABILITY = 0.6, 0.82
MIN_CELL_COUNT, MAX_AREA_FRACTION = 24, 0.95
DUPLICATE_IOU = 0.7  # the threshold of non-maximum suppression


class Proposal(NamedTuple):
    logits: np.ndarray  # GRID_SIDE x GRID_SIDE float16
    score: float  # the predicted IoU
    packed_mask: np.ndarray  # `logits > 0`, packed into uint64 words


def compute_stability(logits: np.ndarray) -> float:
    """Return the IoU between the masks `logits > 1` and `logits > -1`."""
    return int(np.count_nonzero(logits > 1)) / max(int(np.count_nonzero(logits > -1)), 1)


def compute_iou(first: Proposal, second: Proposal) -> float:
    intersection = np.bitwise_count(first.packed_mask & second.packed_mask).sum()
    return intersection / np.bitwise_count(first.packed_mask | second.packed_mask).sum()


def find_objects(
    predict_at: Callable[[float, float], Candidates | None], progress: Progress
) -> list[Proposal]:
    """Return the distinct confident masks, in descending order of area.

    `predict_at` takes x and y in [0, 1], and returns None if the image is transparent there.
    """
    proposals = []
    for index, (row, column) in enumerate(np.ndindex(CLICKS_PER_SIDE, CLICKS_PER_SIDE)):
        progress(index / CLICKS_PER_SIDE**2)
        candidates = predict_at((column + 0.5) / CLICKS_PER_SIDE, (row + 0.5) / CLICKS_PER_SIDE)
        if candidates is None:
            continue
        for logits, score in zip(candidates.logits[1:], candidates.scores[1:], strict=True):
            mask = logits > 0
            has_valid_area = MIN_CELL_COUNT <= np.count_nonzero(mask) <= MAX_AREA_FRACTION * GRID_SIDE**2
            if has_valid_area and score >= MIN_SCORE and compute_stability(logits) >= MIN_STABILITY:
                packed_mask = np.packbits(mask).view(np.uint64)
                proposals.append(Proposal(logits.astype(np.float16), float(score), packed_mask))
    distinct: list[Proposal] = []
    for proposal in sorted(proposals, key=lambda proposal: -proposal.score):
        if all(compute_iou(proposal, other) < DUPLICATE_IOU for other in distinct):
            distinct.append(proposal)
    return sorted(distinct, key=lambda proposal: -int(np.bitwise_count(proposal.packed_mask).sum()))
