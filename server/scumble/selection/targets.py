"""From a target's name to its mask: a model locates the target, and SAM or the pixels' colors outline it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from scumble.analysis.faces import find_faces
from scumble.analysis.sample import AnalysisSample
from scumble.core.progress import Progress
from scumble_client.picks import Pick

from .finder import Finder
from .refinement import GRID_SIDE, MAX_LOGIT, Discriminant, fit_discriminant, remove_small_components
from .sky import fit_sky_discriminant, resize_grid
from .snapping import Predict, list_components, snap_to_masks

MIN_SKY_LOGIT, MIN_SKY_FRACTION = 3.0, 0.002  # this much of the image must be this certainly sky
MIN_SUBJECT_LOGIT, MIN_SUBJECT_FRACTION = 3.0, 0.0005  # likewise, for each component of the subject
MIN_CERTAIN_SHARE = 0.25  # of the subject; in a scene without one, the map is diffuse
MIN_COMPONENT_RATIO = 0.05  # of the subject's largest component
MIN_PRESENCE_SCORE = 0.9  # one detection must reach this for the class's weaker ones to count
BOX_MARGIN = 0.08  # of a box's size; an instance's mask is cut off beyond it
FACE_RADIUS = 0.57  # of the side of a face's square
NO_POINTS = np.zeros((0, 2), int)


def create_empty_logits() -> np.ndarray:
    return np.full((GRID_SIDE, GRID_SIDE), -MAX_LOGIT, np.float32)


def create_ellipse_logits(center: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """Return logits that are positive inside an ellipse. `center` and `radii` are (x, y) in cells."""
    x, y = (np.arange(GRID_SIDE) + 0.5 - center[:, None]) / radii[:, None]
    depth_cells = (1 - np.hypot(x, y[:, None])) * radii.min()
    return (MAX_LOGIT * (depth_cells / 2).clip(-1, 1)).astype(np.float32)


def fill_convex_hull(logits: np.ndarray) -> np.ndarray:
    """Return `logits` with the inside of their convex hull selected. The edge keeps its sub-cell position."""
    hull = np.zeros(logits.shape, np.uint8)
    if (cells := cv2.findNonZero((logits > 0).view(np.uint8))) is not None:
        cv2.fillConvexPoly(hull, cv2.convexHull(cells), 1)
    return np.where(cv2.erode(hull, np.ones((3, 3), np.uint8)), np.float32(MAX_LOGIT), logits)


def close_seams(logits: np.ndarray) -> np.ndarray:
    """Fill the line that remains between two adjacent masks in their union."""
    closed = cv2.morphologyEx(logits, cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
    return np.where(logits > -MAX_LOGIT / 4, closed, logits)


def remove_uncertain_components(logits: np.ndarray) -> np.ndarray:
    """Return the subject's coarse `logits` without components that are uncertain or relatively tiny."""
    logits, components = logits.copy(), list_components(logits > 0)
    for component in components:
        is_certain = np.mean(component & (logits > MIN_SUBJECT_LOGIT)) >= MIN_SUBJECT_FRACTION
        if not is_certain or component.sum() < MIN_COMPONENT_RATIO * components[0].sum():
            logits[component] = -MAX_LOGIT
    return logits


@dataclass(frozen=True)
class TargetSearch:
    """The search for targets in one image. Prompts are in cells, and logits are GRID_SIDE x GRID_SIDE."""

    finder: Finder
    image: np.ndarray  # HxWx3 uint8
    key: str
    moments: np.ndarray  # from `compute_color_moments`
    predict: Predict
    predict_best: Callable[[Pick], np.ndarray]  # the logits of the best candidate
    progress: Progress

    def find_target(self, name: str) -> Discriminant | None:
        """Return the mask of the target `name`, other than "background", or None if it is absent."""
        if name == "sky":
            return self._find_sky()
        if name == "subject":
            parts = self._find_subject()
        else:
            parts = self._find_faces() if name == "face" else self._find_objects(name)
        union = create_empty_logits()
        for logits in parts:  # each is cleaned alone, so that a small instance survives beside a large one
            union = np.maximum(union, remove_small_components(logits, NO_POINTS, NO_POINTS))
        return fit_discriminant(close_seams(union), self.moments) if (union > 0).any() else None

    def _get_coarse_logits(self, name: str) -> np.ndarray:
        return self.finder.regions.get_output(self.image, self.key, self.progress)[name]

    def _find_sky(self) -> Discriminant | None:
        logits = self._get_coarse_logits("sky")
        is_present = np.mean(logits > MIN_SKY_LOGIT) >= MIN_SKY_FRACTION
        return fit_sky_discriminant(self.image, logits) if is_present else None

    def _find_subject(self) -> Iterator[np.ndarray]:
        logits = resize_grid(self._get_coarse_logits("subject"), GRID_SIDE)
        if np.sum(logits > MIN_SUBJECT_LOGIT) > MIN_CERTAIN_SHARE * np.sum(logits > 0):
            yield snap_to_masks(remove_uncertain_components(logits), self.predict)

    def _find_faces(self) -> Iterator[np.ndarray]:
        sample = AnalysisSample.at_natural_scale(self.image)
        for corners in np.reshape(find_faces(sample), (-1, 2, 2)) * GRID_SIDE / sample.mask.shape[::-1]:
            center, radii = corners.mean(0), FACE_RADIUS * (corners[1] - corners[0])
            # SAM may include the neck, which the ellipse trims, and omit glasses, which the hull restores.
            logits = self._segment_box(corners, [center])
            yield fill_convex_hull(np.minimum(logits, create_ellipse_logits(center, radii)))

    def _find_objects(self, name: str) -> Iterator[np.ndarray]:
        detections = self.finder.detections.get_output(self.image, self.key, self.progress)
        instances = [detection for detection in detections if detection.name == name]
        if any(instance.score >= MIN_PRESENCE_SCORE for instance in instances):
            for instance in instances:
                yield self._segment_box(np.reshape(instance.box, (2, 2)) * GRID_SIDE)

    def _segment_box(self, corners: np.ndarray, clicks: Sequence[np.ndarray] = ()) -> np.ndarray:
        """Return the logits of the object in a box, whose 2x2 `corners` are (x, y) in cells."""
        margin = BOX_MARGIN * (corners[1] - corners[0]) + 1
        left, top, right, bottom = (
            np.rint([*(corners[0] - margin), *(corners[1] + margin)]).clip(0).astype(int)
        )
        logits, window = create_empty_logits(), np.s_[top:bottom, left:right]
        logits[window] = self.predict_best(Pick(clicks, box=corners.ravel()))[window]
        return logits
