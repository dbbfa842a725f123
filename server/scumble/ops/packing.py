"""Removing the empty rows and columns between distant objects, so that cost follows the selected area.

With partial convolution, no pixel outside the mask affects the output, so neither does a wide gap's size.
"""

from itertools import product
from typing import NamedTuple

import numpy as np

from scumble.core.types import MaskedImage
from scumble_client.geometry import Bounds

GAP = 256  # model pixels that remain between objects, so that no tile of one object reads another
MAX_PACKED_FRACTION = 0.6  # of the area of the region's bounds; above it, packing saves too little


class Span(NamedTuple):
    """A run of rows or columns that packing retains."""

    unpacked: slice  # relative to the region's bounds
    packed: slice


def find_spans(is_used: np.ndarray, gap: int) -> list[Span]:
    """Split the bool vector `is_used` at unused runs of `gap` or more, and lay the spans out `gap` apart."""
    indices = np.flatnonzero(is_used)
    breaks = np.flatnonzero(np.diff(indices) > gap)
    spans, end = [], -gap
    for first, last in zip(
        [0, *indices[breaks + 1].tolist()], [*indices[breaks].tolist(), len(is_used) - 1], strict=True
    ):
        start, end = end + gap, end + gap + last + 1 - first
        spans.append(Span(slice(first, last + 1), slice(start, end)))
    return spans


def unpack_index(index: int, spans: list[Span]) -> int:
    span = next((span for span in reversed(spans) if span.packed.start <= index), spans[0])
    return index + span.unpacked.start - span.packed.start


class Packing(NamedTuple):
    bounds: Bounds  # of the unpacked region
    rows: list[Span]
    columns: list[Span]

    @classmethod
    def from_region(cls, region: MaskedImage, scale: float) -> Packing | None:
        """Return the packing for `scale` canvas pixels per model pixel, or None if it would save little."""
        bounds = region.bounds
        if bounds is None or region.is_solid:
            return None
        mask = np.logical_and.reduce([weight[bounds.slices] > 0 for weight in region.weights])
        packing = cls(bounds, *(find_spans(mask.any(axis), round(GAP * scale)) for axis in (1, 0)))
        return packing if packing.packed_bounds.area <= MAX_PACKED_FRACTION * bounds.area else None

    @property
    def packed_bounds(self) -> Bounds:
        return Bounds.from_size(self.columns[-1].packed.stop, self.rows[-1].packed.stop)

    def pack_region(self, region: MaskedImage, canvas: Bounds) -> tuple[MaskedImage, Bounds]:
        """Return the packed region, and `canvas` in its coordinates without the same rows and columns."""
        size, canvas = self.packed_bounds, canvas.relative_to(self.bounds)
        mask = None if region.mask is None else self.pack_array(region.mask)
        right = canvas.right - self.bounds.width + size.width
        bottom = canvas.bottom - self.bounds.height + size.height
        return MaskedImage(self.pack_array(region.pixels), mask), canvas._replace(right=right, bottom=bottom)

    def unpack_layer(self, layer: np.ndarray) -> np.ndarray:
        """Return an hxwxC `layer` over the packed region as one over `bounds`, with zeros in the gaps."""
        unpacked = np.zeros((self.bounds.height, self.bounds.width, *layer.shape[2:]), layer.dtype)
        for row, column in product(self.rows, self.columns):
            unpacked[row.unpacked, column.unpacked] = layer[row.packed, column.packed]
        return unpacked

    def unpack_bounds(self, bounds: Bounds) -> Bounds:
        """Translate `bounds` in the packed region to the original image, by the span of its center."""
        center_x = unpack_index((bounds.left + bounds.right) // 2, self.columns)
        center_y = unpack_index((bounds.top + bounds.bottom) // 2, self.rows)
        left, top = center_x - bounds.width // 2, center_y - bounds.height // 2
        return Bounds.from_size(bounds.width, bounds.height, left, top).translate(*self.bounds[:2])

    def pack_array(self, array: np.ndarray) -> np.ndarray:
        """Return an HxW or HxWxC array of the original image's size in the packed region's coordinates."""
        size, cropped = self.packed_bounds, array[self.bounds.slices]
        packed = np.zeros((size.height, size.width, *array.shape[2:]), array.dtype)
        for row, column in product(self.rows, self.columns):
            packed[row.packed, column.packed] = cropped[row.unpacked, column.unpacked]
        return packed
