"""Quality metrics of a result, and advice for each metric that passes its threshold."""

import json
from collections.abc import Iterator, Mapping
from functools import cache

import cv2
import numpy as np

from scumble.core.arrays import compute_gradient
from scumble.io.styles import DATA_DIRECTORY
from scumble_client.geometry import Bounds
from scumble_client.hints import Advice, Face, Hint
from scumble_client.options import BROADENING_START_STRENGTH, Options

from .faces import measure_drift
from .features import StyleFeatures
from .sample import AnalysisSample

THRESHOLDS_PATH = DATA_DIRECTORY / "thresholds.json"
MAX_SMOOTH_GRADIENT = 1.2  # gray levels per pixel, at a quarter of the natural scale
MIN_ADVISED_STRENGTH, STRENGTH_FACTOR = 0.3, 0.55
MAX_ADVISED_SIZE, SIZE_FACTOR = 1500, 1.6
MIN_DIVERSITY_RATIO = 1.3  # the style's color diversity over the result's, above which its colors help


@cache
def load_thresholds() -> dict[str, float]:
    return json.loads(THRESHOLDS_PATH.read_bytes())


def compute_local_gradient(sample: AnalysisSample) -> np.ndarray:
    """Return the mean gradient magnitude in a 9x9 window as HxW float32, in gray levels per pixel."""
    return cv2.blur(cv2.magnitude(*compute_gradient(sample.gray.astype(np.float32))), (9, 9))


def measure_hint(before: AnalysisSample, after: AnalysisSample, faces: Mapping[Bounds, Bounds]) -> Hint:
    """Return a hint with every metric and no advice.

    Both samples are at the natural scale. `faces` maps each face's bounds in them to the bounds to report.
    """
    min_level, max_level, _, _ = cv2.minMaxLoc(after.gray, after.mask)
    laplacian = cv2.Laplacian(after.gray, cv2.CV_16S)
    laplacian_deviation = cv2.meanStdDev(laplacian, mask=after.erode_mask())[1].item()
    lab_variances = after.sample_lab_colors().var(0)
    downscaled = before.resample(4)
    is_interior = downscaled.erode_mask(3) > 0
    is_smooth = is_interior & (compute_local_gradient(downscaled) < MAX_SMOOTH_GRADIENT)
    restlessness = (
        float(compute_local_gradient(after.resample(4))[is_smooth].mean()) if is_smooth.any() else 0
    )
    return Hint(
        sharpness=round(laplacian_deviation**2, 1),
        contrast=round((max_level - min_level) / 255, 3),
        brightness_diversity=round(float(lab_variances[0]) ** 0.5, 2),
        color_diversity=round(float(lab_variances.sum()) ** 0.5, 2),
        smooth_share=round(float(is_smooth.sum() / is_interior.sum()), 3),
        restlessness=round(restlessness, 2),
        faces=[
            Face(bounds=list(reported), drift=round(measure_drift(before, after, face), 3))
            for face, reported in faces.items()
        ],
        advice=[],
    )


def generate_advice(hint: Hint, style: StyleFeatures, options: Options, style_size: int) -> Iterator[Advice]:
    """Yield advice in descending order of its effect on ratings. Omit any change that could not help."""
    limits = load_thresholds()
    # Lowering the strength to BROADENING_START_STRENGTH makes strokes finer but no fainter.
    lower_strength = min(options.strength, BROADENING_START_STRENGTH) * STRENGTH_FACTOR
    lower_strength = round(max(lower_strength, MIN_ADVISED_STRENGTH), 2)
    strength_change = {"strength": lower_strength} if options.strength > MIN_ADVISED_STRENGTH else {}

    if any(face["drift"] > limits["drift"] for face in hint["faces"]):
        if options.protect_faces:
            remedy = "lower the strength" if strength_change else "try a gentler style"
            yield Advice(code="face", text=f"A face was distorted; {remedy}.", change=strength_change)
        else:
            text = "A face was distorted; protect faces."
            yield Advice(code="face", text=text, change={"protect_faces": True})

    if style.flat_fraction > limits["style_flat_share"]:
        text = "This style is nearly empty; crop it to its marks, or try another."
        yield Advice(code="empty_style", text=text, change={})
    elif style.directionality > limits["style_one_way"]:
        text = "This style's strokes all run one way; a more varied one may look better."
        yield Advice(code="one_way_style", text=text, change={})

    if hint["sharpness"] > limits["sharpness"] and style_size * SIZE_FACTOR <= MAX_ADVISED_SIZE:
        text = "The result is too busy; raise the style size."
        yield Advice(code="busy", text=text, change={"style_size": round(style_size * SIZE_FACTOR / 10) * 10})

    diversity = hint["color_diversity"]
    is_style_more_diverse = style.color_diversity > MIN_DIVERSITY_RATIO * diversity
    if diversity < limits["color_diversity"] and options.style_color_fraction < 1 and is_style_more_diverse:
        text = "The result is too flat; use the painting's colours."
        yield Advice(code="flat", text=text, change={"colors": "style"})

    has_large_smooth_area = hint["smooth_share"] > limits["smooth_share"]
    if has_large_smooth_area and hint["restlessness"] > limits["restlessness"] and strength_change:
        text = "A large smooth area looks restless; lower the strength, or leave it out of the selection."
        yield Advice(code="smooth_area", text=text, change=strength_change)
