"""Color transfer in CIE LAB (D65). Images are HxWx3 float32 sRGB in [0, 1], and weights are HxW."""

from typing import NamedTuple

import cv2
import numpy as np

# A nearly constant channel of the style holds only noise, which must not be amplified to the content's range.
MIN_STYLE_DEVIATION = 3.0
# A uniform selection would remove the style's contrast, and the output would have no strokes.
MIN_LIGHTNESS_DEVIATION = 4.0
SAMPLE_COUNT = 2**15


class LabStatistics(NamedTuple):
    """The mean and standard deviation of each LAB channel, with L in [0, 100]."""

    mean: tuple[float, ...]
    deviation: tuple[float, ...]


def measure_lab_statistics(rgb: np.ndarray, weight: np.ndarray | None = None) -> LabStatistics:
    """Return weighted statistics, estimated from evenly spaced pixels among those of nonzero weight."""
    indices = np.arange(rgb.size // 3) if weight is None else np.flatnonzero(weight > 0)
    indices = indices[:: (len(indices) // SAMPLE_COUNT) | 1]
    samples = rgb.reshape(1, -1, 3).take(indices, 1)
    lab = cv2.cvtColor(samples, cv2.COLOR_RGB2LAB)[0].T.astype(float, order="C")
    weights = None if weight is None else weight.take(indices)
    mean = np.average(lab, 1, weights)
    return LabStatistics(tuple(mean), tuple(np.average((lab - mean[:, None]) ** 2, 1, weights) ** 0.5))


def transfer_colors(
    rgb: np.ndarray, weight: np.ndarray | None, target: LabStatistics, fraction: float = 1
) -> np.ndarray:
    """Return `rgb` with each LAB channel's mean and deviation moved `fraction` of the way to `target`."""
    source = measure_lab_statistics(rgb, weight)
    gain = np.maximum(target.deviation, (MIN_LIGHTNESS_DEVIATION, 0, 0))
    gain /= np.maximum(source.deviation, MIN_STYLE_DEVIATION)
    affine = np.column_stack([np.diag(gain), target.mean - gain * source.mean])
    affine = fraction * affine + (1 - fraction) * np.eye(3, 4)
    return cv2.cvtColor(cv2.transform(cv2.cvtColor(rgb, cv2.COLOR_RGB2LAB), affine), cv2.COLOR_LAB2RGB)
