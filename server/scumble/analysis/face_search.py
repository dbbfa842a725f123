"""The two-stage face search: candidates from the whole image, then new scores for the uncertain ones.

The network scores small, dark and tilted faces low. The second stage shows it each uncertain candidate at a
fixed size, brightened, and at several rotations. Detections are arrays of `DETECTION_DTYPE`.
"""

import math

import cv2
import numpy as np

from .face_network import MIN_SCORE, PADDING_COLOR, run_network

# Lengths are in pixels at the natural scale.
FINE_SCALE = 1.6  # per pixel of the network's input
COARSE_SCALE = 4.5  # for faces that would otherwise exceed the network's receptive field
MIN_FINE_SIDE, MIN_COARSE_SIDE, MIN_ROTATED_SIDE = 26, 70, 50
ROTATED_VIEW_ANGLES = (50, -50)  # degrees
ROTATED_VIEW_SIDE = 1.12  # over the square root of the image's area; the corners are cut off to save time
ROTATED_SCORE_FACTOR = 0.7  # below `CERTAIN_SCORE`, so that the second stage checks these candidates
MAX_OVERLAP = 0.5  # of the smaller square's area; above it, two detections are the same face

CERTAIN_SCORE = 0.8
MIN_CANDIDATE_SCORE = 0.1
MAX_RESCORED_COUNT = 10  # limits the time on a crowd
TILE_SIDE, TILE_FACE_SIDE = 96, 48
TILE_ANGLES = (0, 55, -55)  # degrees
TILE_BRIGHTNESS, MIN_GAMMA = 0.45, 0.5
FIRST_STAGE_WEIGHT = 0.3
MIN_FACE_SCORE = 0.67


def detect_rotated(rgb: np.ndarray, angle: float) -> np.ndarray:
    """Return the detections in `rgb` (HxWx3 uint8) rotated by `angle` degrees, in unrotated pixels."""
    center = np.array(rgb.shape[1::-1]) / 2
    side = math.ceil(ROTATED_VIEW_SIDE * 2 * math.sqrt(center.prod()))
    transform = cv2.getRotationMatrix2D(center.tolist(), angle, 1)
    transform[:, 2] += side / 2 - center
    detections = run_network(cv2.warpAffine(rgb, transform, (side, side), borderValue=PADDING_COLOR))
    detections["center"] = (detections["center"] - side / 2) @ transform[:, :2] + center
    detections["score"] *= ROTATED_SCORE_FACTOR
    return detections[detections["score"] > MIN_SCORE]


def detect_candidates(rgb: np.ndarray, natural_scale: float) -> np.ndarray:
    """Return the overlapping detections in `rgb` (HxWx3 uint8), in its pixels.

    `natural_scale` is pixels of `rgb` per natural-scale pixel.
    """
    size, views = np.array(rgb.shape[1::-1]), []
    fine_size, coarse_size = (
        np.maximum(np.rint(size / (scale * natural_scale)), 1).astype(int)
        for scale in (FINE_SCALE, COARSE_SCALE)
    )
    fine = cv2.resize(rgb, fine_size.tolist(), interpolation=cv2.INTER_LINEAR)
    coarse = cv2.resize(fine, coarse_size.tolist(), interpolation=cv2.INTER_AREA)
    for detections, view_size, min_side in (
        (run_network(fine), fine_size, MIN_FINE_SIDE),
        (run_network(coarse), coarse_size, MIN_COARSE_SIDE),
        *((detect_rotated(coarse, angle), coarse_size, MIN_ROTATED_SIDE) for angle in ROTATED_VIEW_ANGLES),
    ):
        detections["center"] *= size / view_size
        detections["side"] *= size.max() / view_size.max()
        views.append(detections[detections["side"] >= min_side * natural_scale])
    return np.concatenate(views)


def suppress_overlaps(detections: np.ndarray) -> np.ndarray:
    """Return the best detection of each face, in descending order of score."""
    detections, indices = detections[np.argsort(-detections["score"], kind="stable")], []
    radii = detections["side"][:, None] / 2
    starts, stops = detections["center"] - radii, detections["center"] + radii
    areas, is_pending = detections["side"] ** 2, np.ones(len(detections), bool)
    while is_pending.any():
        indices.append(best := is_pending.argmax())
        overlaps = (np.minimum(stops, stops[best]) - np.maximum(starts, starts[best])).clip(0).prod(1)
        is_pending &= overlaps < MAX_OVERLAP * np.minimum(areas, areas[best])
    return detections[indices]


def create_tiles(pyramid: list[np.ndarray], candidate: np.void) -> np.ndarray:
    """Return a column of one tile for each of `TILE_ANGLES`, with `candidate` at the center of each."""
    zoom = TILE_FACE_SIDE / float(candidate["side"])
    level = min(max(math.floor(0.3 - math.log2(zoom)), 0), len(pyramid) - 1)
    center, tiles = candidate["center"] / 2**level, []
    for angle in TILE_ANGLES:
        transform = cv2.getRotationMatrix2D(center.tolist(), angle, zoom * 2**level)
        transform[:, 2] += TILE_SIDE / 2 - center
        tiles.append(cv2.warpAffine(pyramid[level], transform, (TILE_SIDE,) * 2, borderValue=PADDING_COLOR))
    face = slice((TILE_SIDE - TILE_FACE_SIDE) // 2, (TILE_SIDE + TILE_FACE_SIDE) // 2)
    brightness = np.clip(tiles[0][face, face].mean() / 255, 0.01, TILE_BRIGHTNESS)
    gamma = max(math.log(TILE_BRIGHTNESS) / math.log(brightness), MIN_GAMMA)
    # Mirroring makes the second stage's errors less correlated with those of the first.
    column = cv2.flip(np.concatenate(tiles), 1)
    return cv2.LUT(column, (255 * np.linspace(0, 1, 256) ** gamma).astype(np.uint8))


def score_tiles(rgb: np.ndarray, candidates: np.ndarray) -> np.ndarray:
    """Return the best score in each candidate's tiles, or 0. `candidates` must not be empty."""
    pyramid = [rgb]
    while candidates["side"].max() / 2 ** len(pyramid) > 0.8 * TILE_FACE_SIDE and min(rgb.shape[:2]) > 1:
        pyramid.append(rgb := cv2.resize(rgb, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))
    detections = run_network(np.hstack([create_tiles(pyramid, candidate) for candidate in candidates]))
    tile_indices, positions = np.divmod(detections["center"], TILE_SIDE)
    is_centered = np.hypot(*(positions - TILE_SIDE / 2).T) < 0.4 * TILE_FACE_SIDE
    is_same_size = np.abs(np.log(detections["side"] / TILE_FACE_SIDE)) < 0.5
    is_match = is_centered & is_same_size
    is_in_column = tile_indices[:, 0] == np.arange(len(candidates))[:, None]
    return (detections["score"] * (is_match & is_in_column)).max(1, initial=0)


def select_faces(rgb: np.ndarray, candidates: np.ndarray) -> np.ndarray:
    """Return one detection for each face among the `candidates` of `rgb`, in descending order of score."""
    faces = suppress_overlaps(candidates[candidates["score"] > MIN_CANDIDATE_SCORE])
    uncertain = faces[np.count_nonzero(faces["score"] > CERTAIN_SCORE) :][:MAX_RESCORED_COUNT]  # a view
    if len(uncertain):
        uncertain["score"] += (1 - FIRST_STAGE_WEIGHT) * (score_tiles(rgb, uncertain) - uncertain["score"])
    faces = faces[faces["score"] > MIN_FACE_SCORE]
    return faces[np.argsort(-faces["score"], kind="stable")]
