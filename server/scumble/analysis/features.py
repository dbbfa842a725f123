"""The advisor's feature vectors for styles and photos.

The fitted parameters depend on the order of the features, and the disk cache stores `StyleFeatures` as a
positional list, so the field order of both tuples must not change.
"""

from typing import NamedTuple

import cv2
import numpy as np

from scumble.core.arrays import compute_gradient
from scumble_client.geometry import Bounds

from .sample import AnalysisSample

RATED_SIZES = (150, 300, 500, 700)
PHOTO_OCTAVE_COUNT, STYLE_OCTAVE_COUNT = 4, 3
MIN_DEVIATION = 8  # 8-bit gray levels; below it an image is blank, and its noise must not count as texture
MAX_FLAT_GRADIENT = 0.04  # standard deviations per pixel
COLOR_SAMPLE_COUNT = 2**13


class TextureFeatures(NamedTuple):
    """Statistics at one scale of a gray image that is normalized to unit standard deviation."""

    log_laplacian: float  # log of the Laplacian's standard deviation
    log_gradient: float  # log of the mean gradient magnitude
    edge_density: float  # mean gradient magnitude over its RMS; low when edges are sparse
    coherence: float  # local anisotropy of the structure tensor, in [0, 1]
    directionality: float  # global anisotropy of the structure tensor, in [0, 1]
    heterogeneity: float  # spatial standard deviation of the log gradient magnitude
    flat_fraction: float  # fraction of the area with a gradient below MAX_FLAT_GRADIENT
    roughness: float  # log of the Laplacian's standard deviation over the RMS gradient


class StyleFeatures(NamedTuple):
    by_size: np.ndarray  # one feature vector for each of RATED_SIZES
    side: float  # the square root of the style's area, in pixels
    flat_fraction: float  # as in TextureFeatures, averaged over three octaves
    directionality: float  # likewise
    color_diversity: float  # the root of the summed variances of L, a and b


def average_pool(array: np.ndarray, cell_side: int) -> np.ndarray:
    """Return the mean of each complete `cell_side` x `cell_side` cell of `array` (HxW), at least 1x1."""
    row_count, column_count = (max(length // cell_side, 1) for length in array.shape)
    cropped = array[: row_count * cell_side, : column_count * cell_side]
    return cv2.resize(cropped, (column_count, row_count), interpolation=cv2.INTER_AREA)


def measure_texture(gray: np.ndarray, mask: np.ndarray) -> TextureFeatures:
    """Measure `gray` (HxW float32, normalized) inside `mask` (HxW uint8, 0 or 1)."""
    gradient_x, gradient_y = compute_gradient(gray)
    magnitude = cv2.magnitude(gradient_x, gradient_y)
    mean_gradient = cv2.mean(magnitude, mask)[0]
    rms_gradient = cv2.mean(magnitude * magnitude, mask)[0] ** 0.5 + 1e-3
    laplacian_deviation = cv2.meanStdDev(cv2.Laplacian(gray, -1), mask=mask)[1].item()

    gradient_x, gradient_y = gradient_x * mask, gradient_y * mask
    products = gradient_x * gradient_x, gradient_y * gradient_y, gradient_x * gradient_y
    xx, yy, xy = (average_pool(product, 4) for product in products)
    energy = float((xx + yy).mean()) + 1e-9

    coverage = average_pool(mask.astype(np.float32), 8)
    local_log_gradient = np.log(average_pool(magnitude, 8)[coverage >= coverage.max() / 2] + 0.01)
    return TextureFeatures(
        log_laplacian=np.log(laplacian_deviation + 1e-3),
        log_gradient=np.log(mean_gradient + 1e-3),
        edge_density=mean_gradient / rms_gradient,
        coherence=float(cv2.magnitude(xx - yy, 2 * xy).mean() / energy),
        directionality=np.hypot((xx - yy).mean(), 2 * xy.mean()) / energy,
        heterogeneity=local_log_gradient.std(),
        flat_fraction=(local_log_gradient < np.log(MAX_FLAT_GRADIENT)).mean(),
        roughness=np.log((laplacian_deviation + 1e-3) / rms_gradient),
    )


def measure_octaves(sample: AnalysisSample, octave_count: int) -> np.ndarray:
    """Return `octave_count` x 8 texture features: at the sample's size, at half of it, and so on."""
    deviation = max(cv2.meanStdDev(sample.gray, mask=sample.mask)[1].item(), MIN_DEVIATION)
    rows = []
    for _ in range(octave_count):
        normalized = sample.gray.astype(np.float32) / np.float32(deviation)
        rows.append(measure_texture(normalized, sample.erode_mask(1)))
        sample = sample.resample(2)
    return np.array(rows, np.float64)


def measure_color_distribution(lab: np.ndarray) -> list[float]:
    """Return five features of Px3 CIELAB colors: the shape of L's distribution and the spread of a and b.

    None of them depends on the mean color.
    """
    lightness = (lab[:, 0] - lab[:, 0].mean()) / (lab[:, 0].std() + 0.1)
    _, a_deviation, b_deviation = lab.std(0)
    squares = lightness * lightness
    skewness, kurtosis = (squares * lightness).mean(), (squares * squares).mean()
    return [
        skewness,
        abs(skewness),
        np.log(kurtosis + 0.1),
        np.log(np.hypot(a_deviation, b_deviation) + 2),
        np.log(min(a_deviation, b_deviation) + 1),
    ]


def extract_style_features(style: np.ndarray) -> StyleFeatures:
    """Return the features of `style` (HxWx3 or HxWx4), cropped to the bounds of its visible pixels."""
    visible = AnalysisSample.from_image(style)
    side = visible.mask.size**0.5
    # Start at half the largest size: the finest octave costs three times the rest, and predicts no better.
    sample = visible.resample(2 * side / RATED_SIZES[-1])
    octaves, lab = measure_octaves(sample, 5), sample.sample_lab_colors(COLOR_SAMPLE_COUNT)
    color_features = measure_color_distribution(lab)
    rows = []
    for size in RATED_SIZES:
        positions = np.log2(RATED_SIZES[-1] / size) + np.arange(STYLE_OCTAVE_COUNT)
        textures = [np.interp(positions, range(len(octaves)), column) for column in octaves.T]
        rows.append([*np.ravel(textures), *color_features, np.log(size), np.log(size / 400) ** 2])
    mean = TextureFeatures(*octaves[:3].mean(0))
    return StyleFeatures(
        np.array(rows), side, mean.flat_fraction, mean.directionality, lab.var(0).sum() ** 0.5
    )


def extract_photo_features(sample: AnalysisSample, faces: list[Bounds]) -> np.ndarray:
    """Return the feature vector of a region at the natural scale. `faces` are in its coordinates."""
    lab = sample.sample_lab_colors(COLOR_SAMPLE_COUNT)
    mean, deviation = lab.mean(0), lab.std(0) + 0.1
    # Two separate arrays: for `x.T @ x`, NumPy calls another BLAS routine, which can round differently.
    correlation = np.abs(((lab - mean) / deviation).T @ ((lab - mean) / deviation) / len(lab))
    mean_correlation = correlation[np.triu_indices(3, 1)].mean()
    color_features = [*measure_color_distribution(lab), *mean, np.log(deviation[0]), mean_correlation]
    texture_features = measure_octaves(sample.resample(2), PHOTO_OCTAVE_COUNT).ravel()
    face_fraction = min(sum(face.area for face in faces) / np.count_nonzero(sample.mask), 1)
    # It is repeated because it is one feature among about 40, and affects ratings more than any other.
    return np.array([*texture_features, *color_features, *[face_fraction] * 4])
