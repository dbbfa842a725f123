"""The geometry of strokes: their paths, and the pixels they cover in the stroke's own coordinates."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from .drawing import CANVAS_SIDE, get_pixel
from .noise import sample_noise

STEP_LENGTH = 6


def trace_path(
    rng: np.random.Generator,
    orientations: np.ndarray,
    center: np.ndarray,
    length: float,
    angle_offset: float = 0,
    max_turn: float = 0.1,
) -> np.ndarray:
    """Return the Nx2 points of a path through `center` that follows the HxW `orientations`.

    The path turns by at most `max_turn` radians per `STEP_LENGTH` pixels, and has a random direction.
    """
    step_count = max(1, round(length / STEP_LENGTH / 2))
    step, halves = length / step_count / 2, []
    initial_angle = float(get_pixel(orientations, center)) + angle_offset + math.pi * rng.integers(2)
    for angle in (initial_angle, initial_angle + math.pi):
        points = [center]
        for _ in range(step_count):
            error = float(get_pixel(orientations, points[-1])) + angle_offset - angle
            angle += min(max((error + math.pi / 2) % math.pi - math.pi / 2, -max_turn), max_turn)
            points.append(points[-1] + (step * math.cos(angle), step * math.sin(angle)))
        halves.append(points)
    return np.array(halves[0][:0:-1] + halves[1])


def create_arc(center: np.ndarray, angle: float, length: float, bend: float) -> np.ndarray:
    """Return the Nx2 points of an arc through `center` that turns by `bend` radians in total."""
    along = np.linspace(-0.5, 0.5, max(3, int(length / 14)))
    cosine, sine = math.cos(angle), math.sin(angle)
    return center + np.stack([along, bend / 2 * along**2], 1) @ [[cosine, sine], [-sine, cosine]] * length


def clip_path(path: np.ndarray, is_allowed: np.ndarray) -> np.ndarray:
    """Return the run of `path` around its midpoint for which `is_allowed` is true at each point."""
    middle, blocked = len(path) // 2, np.flatnonzero(~is_allowed)
    return path[
        blocked[blocked <= middle].max(initial=-1) + 1 : blocked[blocked >= middle].min(initial=len(path))
    ]


def get_path_pixels(image: np.ndarray, path: np.ndarray) -> np.ndarray:
    """Return the value of `image` at each point of `path`, clamped to the canvas."""
    columns, rows = path.clip(0, CANVAS_SIDE - 1).astype(int).T
    return image[rows, columns]


@dataclass
class Footprint:
    """The pixels around a path. Each array has one element per pixel."""

    rng: np.random.Generator
    indices: np.ndarray  # into the flattened canvas
    along: np.ndarray  # pixels from the start of the path
    across: np.ndarray  # signed pixels from the path
    tangents: np.ndarray  # Nx2
    length: float
    radius: float

    @property
    def progress(self) -> np.ndarray:
        """0 at the start of the path and 1 at its end."""
        return (self.along / self.length).clip(0, 1)

    def sample_streaks(self, length: float, width: float) -> np.ndarray:
        """Return standard normal noise whose features are `length` by `width` pixels, along the path."""
        return sample_noise(self.rng, self.along / length, self.across / width)

    def compute_inset(self, taper: float, raggedness: float) -> np.ndarray:
        """Return the distance inside the outline of a brush stroke, which is negative outside it.

        The stroke loses the fraction `taper` of its width by its end.
        """
        radius, cap_length = self.radius, min(self.radius * self.rng.uniform(0.5, 1.3), self.length / 2)
        bristle_ends = self.sample_streaks(1000, 2 + radius / 5) * raggedness * radius
        start = (1 - (self.along + 0.25 * bristle_ends) / cap_length).clip(0)
        end = (1 - (self.length - self.along - np.abs(bristle_ends)) / cap_length).clip(0)
        half_width = radius * (1 - taper * self.progress**2)
        wobble = 0.09 * self.sample_streaks(2.5 * radius + 6, 2 * radius)
        distance = np.sqrt((self.across / half_width) ** 2 + start**2 + end**2)
        return (0.92 + wobble - distance) * half_width


def rasterize_path(rng: np.random.Generator, path: np.ndarray, width: float) -> Footprint:
    """Return the footprint of a stroke `width` pixels wide along `path`, which has at least 2 points."""
    margin = 0.65 * width + 2
    origin = (path.min(0) - margin).clip(0, CANVAS_SIDE - 1).astype(int)
    extent = (path.max(0) + margin + 1).clip(1, CANVAS_SIDE).astype(int) - origin
    local_path = (path - origin).astype(np.float32)
    mask = np.zeros(extent[::-1], np.uint8)
    cv2.polylines(mask, [local_path.round().astype(np.int32)], False, [1], int(2 * margin))
    rows, columns = np.nonzero(mask)
    pixels = np.stack([columns, rows], 1).astype(np.float32)

    segments = local_path[1:] - local_path[:-1]
    lengths = np.hypot(*segments.T)
    midpoints = local_path[:-1] + segments / 2
    nearest = (pixels @ midpoints.T - (midpoints**2).sum(1) / 2).argmax(1)
    tangents = (segments / lengths[:, None]).take(nearest, 0)
    (dx, dy), (cosine, sine) = (pixels - midpoints.take(nearest, 0)).T, tangents.T
    along = (np.cumsum(lengths) - lengths / 2).take(nearest) + dx * cosine + dy * sine
    indices = (rows + origin[1]) * CANVAS_SIDE + columns + origin[0]
    return Footprint(rng, indices, along, dy * cosine - dx * sine, tangents, float(lengths.sum()), width / 2)
