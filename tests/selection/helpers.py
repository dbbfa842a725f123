"""Photos with points on known objects, and mask comparisons."""

import numpy as np
from skimage import data

COFFEE = data.coffee()  # landscape
CUP, SAUCER, SPOON, TABLE, DRINK = (290, 240), (150, 280), (355, 290), (540, 330), (290, 150)
ASTRONAUT = np.ascontiguousarray(data.astronaut()[:, 60:380])  # portrait
FACE, SUIT, WALL = (165, 120), (120, 330), (270, 60)


def sample_mask(mask, *points):
    """Return whether each (x, y) point is selected."""
    return [bool(mask[y, x] > 127) for x, y in points]


def compute_iou(first, second):
    return ((first > 127) & (second > 127)).sum() / ((first > 127) | (second > 127)).sum()
