"""Axis-aligned rectangles in integer pixel coordinates."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise, product
from typing import NamedTuple


class Bounds(NamedTuple):
    """A half-open rectangle: `left` and `top` are inclusive, `right` and `bottom` are exclusive."""

    left: int
    top: int
    right: int
    bottom: int

    @classmethod
    def from_size(cls, width: int, height: int, left: int = 0, top: int = 0) -> Bounds:
        return cls(left, top, left + width, top + height)

    @property
    def width(self) -> int:
        return self.right - self.left

    @property
    def height(self) -> int:
        return self.bottom - self.top

    @property
    def area(self) -> int:
        return max(self.width, 0) * max(self.height, 0)

    @property
    def slices(self) -> tuple[slice, slice]:
        """The row slice and the column slice, which index an HxW array."""
        return slice(self.top, self.bottom), slice(self.left, self.right)

    def expand(self, margin: int) -> Bounds:
        return Bounds(self.left - margin, self.top - margin, self.right + margin, self.bottom + margin)

    def translate(self, dx: int, dy: int) -> Bounds:
        return Bounds(self.left + dx, self.top + dy, self.right + dx, self.bottom + dy)

    def relative_to(self, reference: Bounds) -> Bounds:
        return self.translate(-reference.left, -reference.top)

    def intersect(self, other: Bounds) -> Bounds:
        """Return the intersection. For disjoint bounds, its width or height is 0 or negative."""
        return Bounds(*map(max, self[:2], other[:2]), *map(min, self[2:], other[2:]))

    def union(self, other: Bounds) -> Bounds:
        """Return the smallest bounds that contain both."""
        return Bounds(*map(min, self[:2], other[:2]), *map(max, self[2:], other[2:]))

    def compute_iou(self, other: Bounds) -> float:
        """Return the intersection over union, in [0, 1]."""
        intersection_area = self.intersect(other).area
        return intersection_area / (self.area + other.area - intersection_area)

    def upscale(self, factor: int) -> Bounds:
        return Bounds(*(edge * factor for edge in self))

    def scale_by(self, factor: float) -> Bounds:
        return Bounds(*(round(edge * factor) for edge in self))

    def to_model_scale(self, scale: float) -> Bounds:
        """Return the model pixels for these canvas pixels at a stroke `scale`. They are at least 1 x 1."""
        left, top = int(self.left / scale), int(self.top / scale)
        return Bounds(
            left, top, max(round(self.right / scale), left + 1), max(round(self.bottom / scale), top + 1)
        )

    def downscale(self, factor: int) -> Bounds:
        """Divide the coordinates by `factor`, rounding outward."""
        return Bounds(
            self.left // factor, self.top // factor, -(-self.right // factor), -(-self.bottom // factor)
        )

    def align(self, multiple: int) -> Bounds:
        """Round each coordinate outward to a multiple of `multiple`."""
        return self.downscale(multiple).upscale(multiple)

    def split(self, max_width: int, max_height: int) -> Iterator[Bounds]:
        """Yield the fewest near-equal tiles of at most the given size, in row-major order."""

        def compute_edges(start: int, length: int, max_length: int) -> list[int]:
            count = -(-length // max_length)
            return [start + length * index // count for index in range(count + 1)]

        row_edges = compute_edges(self.top, self.height, max_height)
        column_edges = compute_edges(self.left, self.width, max_width)
        for (top, bottom), (left, right) in product(pairwise(row_edges), pairwise(column_edges)):
            yield Bounds(left, top, right, bottom)

    def split_into_strips(self, max_area: float) -> Iterator[Bounds]:
        """Yield full-width strips from the top, each of at most `max_area` pixels but at least one row."""
        return self.split(self.width, max(int(max_area / self.width), 1))
