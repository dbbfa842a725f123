"""An image with its embedding, which turns picks into masks."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import cv2
import numpy as np

from scumble.core.arrays import downscale_image, find_nonzero_bounds, flatten_alpha
from scumble.core.progress import Progress, ignore_progress, scale_progress
from scumble.ops.masks import adjust_mask
from scumble_client.errors import InputError
from scumble_client.geometry import Bounds
from scumble_client.options import Edge
from scumble_client.picks import MAX_PICKS, SIZE_CHOICES, Pick

from .automatic import compute_stability, find_objects
from .finder import Finder
from .models import Embedding
from .predictor import Candidates, Predictor
from .refinement import GRID_SIDE, Discriminant, fit_discriminant, remove_small_components, render_mask
from .targets import TargetSearch

BACKGROUND_LEVEL = 128  # the gray level that replaces transparency in the model's input
SINGLE_MASK_STABILITY = 0.9  # above this stability, the single mask is preferred to the alternatives
BOX_IOU_TOLERANCE = 0.2  # candidates within this of the best IoU with the box fit it equally well
EMPTY_BOUNDS = Bounds(0, 0, 0, 0)


class Encoding(NamedTuple):
    """Everything that is computed once for an image and cached."""

    predictor: Predictor
    embedding: Embedding
    preview: np.ndarray  # the image in its original dtype, at most 1024 pixels per side
    moments: np.ndarray  # from `compute_color_moments`

    @property
    def nbytes(self) -> int:
        return sum(tensor.nbytes for tensor in self.embedding) + self.preview.nbytes + self.moments.nbytes


@dataclass(frozen=True)
class Selection:
    mask: np.ndarray  # HxW uint8
    # The last pick's alternatives, smallest first: name, score, share (of the image's area) and chosen.
    # A target has none.
    choices: list[dict[str, Any]]


@dataclass(frozen=True)
class SceneObject:
    score: float  # the predicted IoU
    # `mask(max_side=None)` returns HxW uint8. It is computed on demand, because full-size masks are large.
    mask: Callable[..., np.ndarray]


def validate_picks(image: np.ndarray, picks: Sequence[Pick]) -> None:
    """Raise `InputError` if `picks` cannot apply to `image`. This needs no model, so it fails fast."""
    height, width = image.shape[:2]
    if not 0 < len(picks) <= MAX_PICKS:
        raise InputError(
            "bad_pick",
            f"Pick from 1 to {MAX_PICKS} objects with a target, a click or a box, not {len(picks)}.",
        )
    if picks[0].subtract:
        raise InputError("bad_pick", "The first pick cannot subtract; start by adding the first object.")
    for pick in picks:
        for x, y in (*pick.clicks, *pick.excludes):
            if not (0 <= x < width and 0 <= y < height):
                raise InputError(
                    "outside_picture", f"The point {x:g},{y:g} is outside the {width} x {height} picture."
                )
        for x, y in pick.clicks:
            if is_transparent(image, x, y):
                raise InputError(
                    "transparent_click", f"The picture is transparent at {x:g},{y:g}; click on something."
                )
        if pick.box and not Bounds(*pick.box).intersect(Bounds.from_size(width, height)).area:
            box = ",".join(f"{coordinate:g}" for coordinate in pick.box)
            raise InputError(
                "outside_picture", f"The box {box} covers none of the {width} x {height} picture."
            )


def is_transparent(image: np.ndarray, x: float, y: float) -> bool:
    return image.shape[2] == 4 and not image[int(y), int(x), 3] > 0


def exclude_transparent_pixels(mask: np.ndarray, image: np.ndarray) -> np.ndarray:
    return mask if image.shape[2] == 3 else mask * (image[..., 3] > 0)


def render_on_image(discriminant: Discriminant, image: np.ndarray) -> np.ndarray:
    """Return the uint8 mask of `discriminant` at the size of `image`."""
    height, width = image.shape[:2]
    return render_mask(
        discriminant, width, height, lambda tile: flatten_alpha(image[tile.slices], BACKGROUND_LEVEL)
    )


@dataclass(frozen=True)
class Scene:
    image: np.ndarray  # HxWx3 or HxWx4
    encoding: Encoding
    key: str  # identifies the pixels of `image`
    finder: Finder

    def select(
        self,
        picks: Sequence[Pick],
        *,
        progress: Progress = ignore_progress,
        invert: bool = False,
        max_side: int | None = None,
        **edge: Any,
    ) -> Selection:
        """Add or subtract the mask of each pick in order, then apply `invert` and `edge` (grow, feather).

        `max_side` limits the mask's longer side, for a fast preview. `progress` follows the search for
        targets, and may raise to cancel. Raise `InputError` if a pick is invalid, a target to add is not
        found, or the mask is empty.
        """
        edge_options, image = Edge.from_dict(edge), self._get_image(max_side)
        validate_picks(self.image, picks)
        mask: np.ndarray = np.zeros(image.shape[:2], np.uint8)
        for index, pick in enumerate(picks):
            pick_progress = scale_progress(progress, index / len(picks), (index + 1) / len(picks))
            part = (
                self._select_target(pick, image, pick_progress)
                if pick.target
                else self._select_object(pick, image)
            )
            mask = cv2.subtract(mask, part.mask) if pick.subtract else cv2.add(mask, part.mask)
        mask = adjust_mask(mask, edge_options, invert, image.shape[1] / self.image.shape[1])
        mask = exclude_transparent_pixels(mask, image)
        if mask.max() < 16:
            raise InputError(
                "nothing_selected", "That selects nothing; click nearer the object's middle, or draw a box."
            )
        return Selection(mask, part.choices)

    def predict_logits(self, pick: Pick) -> np.ndarray:
        """Return the best candidate's raw 256x256 logits, which span the image and are positive inside."""
        candidates = self._predict_candidates(pick)
        return candidates.logits[self._choose_candidate(candidates, pick)]

    def everything(self, progress: Progress = ignore_progress) -> list[SceneObject]:
        """Return every object and part that the model detects confidently, in descending order of area.

        Raise `InputError` if there is none.
        """
        height, width = self.image.shape[:2]

        def predict_at(relative_x: float, relative_y: float) -> Candidates | None:
            x, y = int(relative_x * width), int(relative_y * height)
            return None if is_transparent(self.image, x, y) else self._predict_candidates(Pick([(x, y)]))

        objects = [
            SceneObject(proposal.score, partial(self._build_object_mask, proposal.logits))
            for proposal in find_objects(predict_at, progress)
        ]
        preview_side = max(self.encoding.preview.shape[:2])
        objects = [scene_object for scene_object in objects if scene_object.mask(preview_side).max() >= 128]
        if not objects:
            raise InputError(
                "nothing_selected", "No object stands out in this picture; try a click or a box."
            )
        return objects

    def _select_object(self, pick: Pick, image: np.ndarray) -> Selection:
        """Return the object at the points or box of `pick`, at the size of `image`."""
        candidates = self._predict_candidates(pick)
        area_fractions = (candidates.logits > 0).mean((1, 2))
        index_by_size = dict(zip(SIZE_CHOICES, (1 + area_fractions[1:].argsort()).tolist(), strict=True))
        chosen_index = index_by_size.get(pick.choice) or self._choose_candidate(candidates, pick)
        choices = [
            {
                "name": name,
                "score": round(float(candidates.scores[index]), 3),
                "share": round(float(area_fractions[index]), 5),
                "chosen": index == chosen_index,
            }
            for name, index in index_by_size.items()
        ]
        mask = self._build_mask(candidates.logits[chosen_index], image, pick.clicks, pick.excludes)
        return Selection(mask, choices)

    def _select_target(self, pick: Pick, image: np.ndarray, progress: Progress) -> Selection:
        """Return the target of `pick`, corrected by its points and box, at the size of `image`."""
        is_background = pick.target == "background"
        name = "subject" if is_background else pick.target
        if discriminant := self._find_target(name, progress):
            mask = render_on_image(discriminant, image)
        elif pick.subtract and not is_background:  # there is nothing to remove
            mask = np.zeros(image.shape[:2], np.uint8)
        else:
            consequence = ", so it has no background" if is_background else ""
            raise InputError("not_found", f"No {name} was found in this picture{consequence}.")
        mask = 255 - mask if is_background else mask
        corrections = [Pick([point], choice=pick.choice) for point in pick.clicks]
        corrections += [Pick(box=pick.box, choice=pick.choice)] if pick.box else []
        corrections += [Pick([point], choice=pick.choice, subtract=True) for point in pick.excludes]
        for correction in corrections:
            object_mask = self._select_object(correction, image).mask
            mask = cv2.subtract(mask, object_mask) if correction.subtract else cv2.add(mask, object_mask)
        return Selection(mask, [])

    def _find_target(self, name: str, progress: Progress) -> Discriminant | None:
        """Return the mask of the target `name`. It is cached, because each correction asks for it again."""
        if discriminant := self.finder.masks.get((self.key, name)):
            return discriminant
        pixels_per_cell = np.divide(self.image.shape[1::-1], GRID_SIDE)

        def scale_to_pixels(pick: Pick) -> Pick:
            clicks = [np.add(cell, 0.5) * pixels_per_cell - 0.5 for cell in pick.clicks]
            return Pick(clicks, box=pick.box and np.tile(pixels_per_cell, 2) * pick.box)

        search = TargetSearch(
            self.finder,
            flatten_alpha(self.encoding.preview, BACKGROUND_LEVEL),
            self.key,
            self.encoding.moments,
            lambda pick: self._predict_candidates(scale_to_pixels(pick)),
            lambda pick: self.predict_logits(scale_to_pixels(pick)),
            progress,
        )
        if discriminant := search.find_target(name):
            self.finder.masks.put((self.key, name), discriminant, sum(grid.nbytes for grid in discriminant))
        return discriminant

    def _get_image(self, max_side: int | None) -> np.ndarray:
        """Return the image, downscaled to `max_side` from the cached preview if that is large enough."""
        if max_side is None:
            return self.image
        preview = self.encoding.preview
        return downscale_image(preview if max_side <= max(preview.shape[:2]) else self.image, max_side)

    def _predict_candidates(self, pick: Pick) -> Candidates:
        height, width = self.image.shape[:2]
        return self.encoding.predictor.predict(self.encoding.embedding, width, height, pick)

    def _locate_cells(self, points: Sequence[Any]) -> np.ndarray:
        """Return the Nx2 grid indices, as (x, y), of N points in image pixels."""
        cells = (np.reshape(np.array(points, float), (-1, 2)) + 0.5) * GRID_SIDE / self.image.shape[1::-1]
        return cells.astype(int).clip(0, GRID_SIDE - 1)

    def _choose_candidate(self, candidates: Candidates, pick: Pick) -> int:
        """Return the index of the best candidate.

        A single click is ambiguous, so it takes the alternative with the highest score. Otherwise the
        criteria are, in order: satisfied points, fit to the box, being the stable single mask, and score.
        """
        logits, scores = candidates
        if len(pick.clicks) == 1 and not pick.excludes and not pick.box:
            return 1 + int(scores[1:].argmax())
        click_x, click_y = self._locate_cells(pick.clicks).T
        exclude_x, exclude_y = self._locate_cells(pick.excludes).T
        satisfied = (logits[:, click_y, click_x] > 0).sum(1) + (logits[:, exclude_y, exclude_x] <= 0).sum(1)
        is_stable = compute_stability(logits[0]) > SINGLE_MASK_STABILITY
        box_ious = np.ones(4)
        if pick.box:  # a box around a head must select the head, not only its hair
            (left, top), (right, bottom) = self._locate_cells([pick.box[:2], pick.box[2:]]).tolist()
            box = Bounds(left, top, right + 1, bottom + 1)
            mask_bounds = (find_nonzero_bounds(grid > 0) or EMPTY_BOUNDS for grid in logits)
            box_ious = np.array([bounds.compute_iou(box) for bounds in mask_bounds])
        fits_box = box_ious > box_ious.max() - BOX_IOU_TOLERANCE
        return max(
            range(4),
            key=lambda index: (satisfied[index], fits_box[index], index == 0 and is_stable, scores[index]),
        )

    def _build_mask(
        self, logits: np.ndarray, image: np.ndarray, clicks: Sequence[Any] = (), excludes: Sequence[Any] = ()
    ) -> np.ndarray:
        """Return the refined uint8 mask at the size of `image`. The points are in full-size pixels."""
        logits = remove_small_components(logits, self._locate_cells(clicks), self._locate_cells(excludes))
        return render_on_image(fit_discriminant(logits, self.encoding.moments), image)

    def _build_object_mask(self, logits: np.ndarray, max_side: int | None = None) -> np.ndarray:
        image = self._get_image(max_side)
        return exclude_transparent_pixels(self._build_mask(logits.astype(np.float32), image), image)
