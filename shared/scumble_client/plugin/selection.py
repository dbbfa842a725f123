"""The selected part of a canvas, from the editor's selection, from picks or from a result's record."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

from ..errors import InputError
from ..geometry import Bounds
from ..picks import Pick
from ..spec import LayerSpec
from ..wire import Pixels
from .raw_pixels import crop_pixels, find_nonzero_bounds, invert_mask
from .source import Source
from .tasks import Steps

EDGE_PADDING = 2  # unselected pixels around a crop's mask, from which growing and feathering start


class Region(NamedTuple):
    """How to obtain a `Selection`: from the first of `load_stored`, `picks` and the editor that has one."""

    picks: tuple[Pick, ...] = ()
    is_inverted: bool = False
    load_stored: Callable[[], Steps[Selection]] | None = None  # returns the selection before inversion


class Selection(NamedTuple):
    bounds: Bounds | None  # None selects the whole canvas
    mask: Pixels | None = None  # of the canvas's size; None for the editor's own selection

    @classmethod
    def from_source(cls, source: Source) -> Selection:
        """Return the editor's selection. Raise `empty_mask` if it covers nothing."""
        if not source.get_extent().area:
            raise InputError("empty_mask", "This layer is empty, so there is nothing to repaint.")
        bounds = source.get_selection_bounds()
        if bounds is not None and not bounds.intersect(source.canvas).area:
            raise InputError(
                "empty_mask", "The selection is empty. Select something, or deselect to repaint it all."
            )
        return cls(bounds)

    @classmethod
    def from_mask(cls, mask: Pixels) -> Selection:
        """Its bounds have no area if `mask` is all zero."""
        return cls(find_nonzero_bounds(mask), mask)

    def invert(self, source: Source) -> Steps[Selection]:
        if not (mask := (yield from self.read_mask(source, source.canvas))):
            raise InputError("empty_mask", "Pick or select something to invert, or switch Invert off.")
        return Selection.from_mask(invert_mask(mask))

    def get_input_bounds(self, canvas: Bounds, spec: LayerSpec, padding: int) -> Bounds:
        """Return the part of `canvas` that the result of `spec` depends on, with `padding` around it."""
        if self.bounds is None or spec.options.method != "partial":
            return canvas
        edge = spec.selection.edge
        return self.bounds.expand(math.ceil(max(edge.grow, 0) + edge.feather) + padding).intersect(canvas)

    def read_mask(self, source: Source, bounds: Bounds, step: int = 1) -> Steps[Pixels | None]:
        """Return every `step`th pixel of each axis of the mask, or None if everything is selected."""
        if self.mask:
            return crop_pixels(self.mask, bounds, step)
        return (yield from source.read_selection(bounds, step)) if self.bounds else None
