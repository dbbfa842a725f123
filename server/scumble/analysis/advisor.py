"""Kernel ridge regression that predicts the rating of a photo in a style at a style size."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import safetensors.numpy

from scumble.core.arrays import compute_fingerprint
from scumble.io.styles import DATA_DIRECTORY
from scumble.runtime.cache import ByteCache
from scumble_client.hints import Rating

from .faces import find_faces
from .features import RATED_SIZES, StyleFeatures, extract_photo_features, extract_style_features
from .sample import AnalysisSample

PARAMETERS_PATH = DATA_DIRECTORY / "advisor.safetensors"
MAX_ENLARGEMENT = 1.2  # a style that is enlarged further has no fine detail to transfer
ALWAYS_ALLOWED_SIZE = 500  # style sizes up to this are exempt from MAX_ENLARGEMENT
MAX_Z_SCORE = 3  # standardized features are clipped to this magnitude

style_feature_cache: ByteCache[StyleFeatures] = ByteCache(8 * 2**20)


class Examples(NamedTuple):
    """The training examples of a Gaussian kernel: rated photos, or rated (style, size) pairs."""

    rows: np.ndarray  # NxF features
    bandwidth: np.ndarray  # a scalar

    def compute_kernel(self, rows: np.ndarray) -> np.ndarray:
        """Return Mx(1+N) for MxF `rows`: a constant 1, then the kernel's value for each example."""
        mean, deviation = self.rows.mean(0), self.rows.std(0) + 1e-6
        queries, examples = (
            ((features - mean) / deviation).clip(-MAX_Z_SCORE, MAX_Z_SCORE) for features in (rows, self.rows)
        )
        squared_distance = (queries**2).sum(1)[:, None] + (examples**2).sum(1) - 2 * queries @ examples.T
        distance = squared_distance / examples.shape[1]
        return np.hstack([np.ones((len(rows), 1)), np.exp(-distance / self.bandwidth) * self.bandwidth / 2])


class Advisor(NamedTuple):
    """The fitted model. Its file stores the arrays by position, so the field order must not change."""

    photos: Examples
    styles: Examples
    weights: np.ndarray  # (1 + photo count) x (1 + style example count)

    def predict_ratings(self, photo: np.ndarray | None, style: StyleFeatures) -> np.ndarray:
        """Return a rating in [1, 10] for each of `RATED_SIZES`.

        `photo` is the result of `extract_photo_features`, or None for the mean over the rated photos.
        """
        photo_rows = self.photos.rows if photo is None else photo[None]
        photo_kernel = self.photos.compute_kernel(photo_rows).mean(0)
        return (self.styles.compute_kernel(style.by_size) @ (photo_kernel @ self.weights)).clip(1, 10)

    def choose_style_size(self, style: StyleFeatures) -> int:
        """Return the allowed style size with the highest predicted rating.

        It depends on the style alone, so that a preview, Apply and every image of a batch agree.
        """
        is_allowed = np.array(RATED_SIZES) <= max(style.side * MAX_ENLARGEMENT, ALWAYS_ALLOWED_SIZE)
        return RATED_SIZES[int(np.argmax(self.predict_ratings(None, style) * is_allowed))]

    def save(self, path: Path) -> None:
        arrays = *self.photos, *self.styles, self.weights
        tensors = {str(index): np.array(array, np.float32, order="C") for index, array in enumerate(arrays)}
        safetensors.numpy.save_file(tensors, path)


@cache
def load_advisor() -> Advisor:
    tensors = safetensors.numpy.load_file(PARAMETERS_PATH)
    arrays = [tensors[name].astype(np.float64) for name in sorted(tensors)]
    return Advisor(Examples(*arrays[:2]), Examples(*arrays[2:4]), arrays[4])


def describe_style(style: np.ndarray, key: str | None = None) -> StyleFeatures:
    """Return the features of `style` (HxWx3 or HxWx4), cached in memory.

    `key` identifies the pixels. Without it, they are hashed.
    """
    key = key or compute_fingerprint(style)
    features = style_feature_cache.get(key) or extract_style_features(style)
    style_feature_cache.put(key, features, features.by_size.nbytes)
    return features


def rank_styles(region: AnalysisSample | None, styles: Iterable[tuple[str, StyleFeatures]]) -> list[Rating]:
    """Return the rating of each (name, features) pair at its best size, in descending order.

    `region` is at the natural scale, or None for the mean over the rated photos.
    """
    advisor = load_advisor()
    photo = extract_photo_features(region, find_faces(region)) if region else None
    ratings = []
    for name, style in styles:
        size = advisor.choose_style_size(style)
        rating = advisor.predict_ratings(photo, style)[RATED_SIZES.index(size)]
        ratings.append(Rating(style=name, style_size=size, rating=round(float(rating), 2)))
    return sorted(ratings, key=lambda entry: -entry["rating"])
