"""The report of `scumble compare`: the metrics of Seyed, Cansever and Hart. See docs/advice.md."""

from typing import Any

import cv2
import numpy as np

from .sample import AnalysisSample

DIRECTION_COUNT, QUANTILE_COUNT = 128, 256  # of the sliced earth mover's distance
MIN_CONTRAST_GAP = 0.15  # the image's contrast minus the region's, from which `partial` is predicted to gain


def compute_histograms(sample: AnalysisSample) -> np.ndarray:
    """Return 4x256 histograms of red, green, blue and gray inside the mask. Each row sums to 1."""
    channels = [*cv2.split(sample.rgb), sample.gray]
    counts = np.array(
        [cv2.calcHist([channel], [0], sample.mask, [256], [0, 256]).ravel() for channel in channels], float
    )
    return counts / counts.sum(1, keepdims=True)


def compute_statistics(sample: AnalysisSample) -> dict[str, Any]:
    """Return the mean, deviation and contrast of gray in [0, 1], and under `rgb` a list of three for each."""
    histograms, levels = compute_histograms(sample), np.linspace(0, 1, 256)
    mean = histograms @ levels
    statistics = {
        "mean": mean,
        "deviation": np.sqrt((histograms * (levels - mean[:, None]) ** 2).sum(1)),
        "contrast": np.array([np.ptp(levels[histogram > 0]) for histogram in histograms]),
    }
    rounded = {name: values.round(4).tolist() for name, values in statistics.items()}
    return {name: values[3] for name, values in rounded.items()} | {
        "rgb": {name: values[:3] for name, values in rounded.items()}
    }


def compute_projected_quantiles(sample: AnalysisSample) -> np.ndarray:
    """Return DIRECTION_COUNT x QUANTILE_COUNT quantiles of the colors along fixed random unit vectors."""
    directions = np.random.RandomState(0).standard_normal((DIRECTION_COUNT, 3))
    colors = sample.rgb[sample.mask > 0]
    step = len(colors) // 2**13 | 1
    projections = (directions / np.linalg.norm(directions, axis=1, keepdims=True)) @ colors[::step].T
    indices = ((np.arange(QUANTILE_COUNT) + 0.5) * projections.shape[1] / QUANTILE_COUNT).astype(int)
    return np.sort(projections / 255)[:, indices]


def compute_distances(result: AnalysisSample, style: AnalysisSample) -> dict[str, float]:
    """Return the earth mover's distance of gray and the sliced distance of RGB, for levels in [0, 1]."""
    gray = np.abs(np.cumsum(compute_histograms(result)[3] - compute_histograms(style)[3])).sum() / 255
    sliced = np.abs(compute_projected_quantiles(result) - compute_projected_quantiles(style)).mean()
    return {"emd": round(float(gray), 4), "sliced_emd": round(float(sliced), 4)}


def apply_contrast_rule(image_contrast: float, region_contrast: float) -> dict[str, Any]:
    """Predict the gain of `partial`, which is largest if the image has much more contrast than the region."""
    gap = image_contrast - region_contrast
    return {"gap": round(gap, 4), "predicts": "partial" if gap >= MIN_CONTRAST_GAP else "little difference"}


def build_report(
    image: AnalysisSample, region: AnalysisSample, style: AnalysisSample, results: dict[str, AnalysisSample]
) -> dict[str, Any]:
    """Return the JSON-serializable report. `results` maps each label to the stylized region."""
    image_statistics, region_statistics = compute_statistics(image), compute_statistics(region)
    return {
        "picture": image_statistics,
        "region": region_statistics,
        "style": compute_statistics(style),
        "results": {
            label: compute_statistics(result) | compute_distances(result, style)
            for label, result in results.items()
        },
        "contrast_rule": apply_contrast_rule(image_statistics["contrast"], region_statistics["contrast"]),
    }
