"""Face detection, and a measure of how far stylizing has distorted a face."""

from typing import NamedTuple

import cv2
import numpy as np

from scumble.core.arrays import compute_fingerprint, compute_gradient
from scumble.runtime.cache import ByteCache
from scumble_client.geometry import Bounds

from .face_network import MIN_SCORE
from .face_search import detect_candidates, select_faces
from .sample import AnalysisSample

MIN_NATURAL_SCALE = 0.25  # limits the upscaling of a sample with very broad strokes
DEFAULT_SQUARE_WEIGHT = 0.03  # that of a candidate in its position with a score of 0.22
LOG_SIDE_DEVIATION = 0.8  # without this prior, weak candidates that cover a whole body would dominate
DRIFT_CROP_SIDE = 40


class SearchResult(NamedTuple):
    """Arrays of `DETECTION_DTYPE`, in the sample's pixels."""

    faces: np.ndarray
    candidates: np.ndarray


search_cache: ByteCache[SearchResult] = ByteCache(2**22)


def search_sample(sample: AnalysisSample, natural_scale: float) -> SearchResult:
    """Return the detections in `sample`, whatever its mask. They are shared, and must not be modified."""
    # Resampling also limits the length of a sample with an extreme aspect ratio.
    rgb = sample.resample(max(natural_scale, 1)).rgb
    key = compute_fingerprint(rgb), sample.mask.shape, natural_scale
    result = search_cache.get(key)
    if result is None:
        candidates = detect_candidates(rgb, min(max(natural_scale, MIN_NATURAL_SCALE), 1))
        result = SearchResult(select_faces(rgb, candidates), candidates)
        scale = max(sample.mask.shape) / max(rgb.shape[:2])
        for detections in result:
            detections["center"] *= scale
            detections["side"] *= scale
        search_cache.put(key, result, sum(detections.nbytes for detections in result))
    return result


def create_square(center: np.ndarray, side: float) -> Bounds:
    """Return the square around the (x, y) `center`, rounded outward."""
    left, top = np.floor(center - side / 2).astype(int).tolist()
    return Bounds(left, top, *np.ceil(center + side / 2).astype(int).tolist())


def find_faces(sample: AnalysisSample, natural_scale: float = 1) -> list[Bounds]:
    """Return a square for each face that is mostly inside the mask. It may extend past the sample's edge.

    `natural_scale` is sample pixels per natural-scale pixel. The most certain face is first.
    """
    faces = search_sample(sample, natural_scale).faces
    squares = (create_square(face["center"], face["side"]) for face in faces)
    return list(filter(sample.contains_most_of, squares))


def estimate_face(
    sample: AnalysisSample, natural_scale: float, pixel: tuple[int, int], default_side: float
) -> Bounds:
    """Return a square that contains the (x, y) `pixel`, for a face that `find_faces` missed there.

    It is a weighted mean of the candidates around `pixel` and of a square of `default_side`. The best
    candidates dominate it, but unlike the single best one, it changes little when the image is resampled.
    """
    faces, candidates = search_sample(sample, natural_scale)
    point = np.add(pixel, 0.5)
    face_distances = np.abs(candidates["center"][:, None] - faces["center"]).max(2)
    candidates = candidates[(face_distances > faces["side"] / 2).all(1)]
    proximity = 1 - np.abs(candidates["center"] - point).max(1) / (candidates["side"] / 2)
    size_prior = np.exp(-0.5 * (np.log(candidates["side"] / default_side) / LOG_SIDE_DEVIATION) ** 2)
    weights = proximity.clip(0) * size_prior * (candidates["score"] - MIN_SCORE) ** 2
    weights /= weights.sum() + DEFAULT_SQUARE_WEIGHT
    center = point + weights @ (candidates["center"] - point)
    return create_square(center, default_side + weights @ (candidates["side"] - default_side))


def crop_face(gray: np.ndarray, face: Bounds) -> np.ndarray:
    """Return the `face` square of `gray` (HxW uint8) as float32, resized to `DRIFT_CROP_SIDE`."""
    center = (face.left + face.right - 1) / 2, (face.top + face.bottom - 1) / 2
    crop = cv2.getRectSubPix(gray, (face.width, face.height), center, patchType=cv2.CV_32F)
    return cv2.resize(crop, (DRIFT_CROP_SIDE,) * 2, interpolation=cv2.INTER_AREA)


def measure_drift(before: AnalysisSample, after: AnalysisSample, face: Bounds) -> float:
    """Return the cosine distance between the face's gradient fields: 0 is unchanged, and 1 is unrelated.

    Gradients at `DRIFT_CROP_SIDE` follow the eyes, nose and mouth, but neither color nor fine strokes.
    """
    fields = []
    for sample in (before, after):
        field = np.stack(compute_gradient(crop_face(sample.gray, face)))[:, 6:-3, 7:-7]
        fields.append(field.ravel() / (np.linalg.norm(field) + 1e-6))
    return max(float(1 - fields[0] @ fields[1]), 0)
