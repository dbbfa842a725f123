"""The interfaces that an editor implements for the controller. All bounds are in canvas pixels."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple, Protocol

from ..client import Layer
from ..geometry import Bounds
from ..hints import Hint
from ..wire import Pixels
from .tasks import Steps

ALL_LAYERS_ID = ""
STRENGTH_LAYER_NAME = "Scumble strength"


class Preview(NamedTuple):
    layer: Layer
    edges: tuple[float, float, float, float]  # the layer's left, top, right and bottom, in canvas pixels
    is_sharp: bool
    scale: float = 1  # canvas pixels per pixel of `layer`
    is_translucent: bool = False  # see `NewLayer`
    hint: Hint | None = None
    faces: Sequence[Bounds] = ()  # those that it protects, in canvas pixels
    is_composite: bool = False  # `layer` is the whole document within `edges`, so nothing shows through it

    @property
    def bounds(self) -> Bounds:
        """`edges`, rounded outward."""
        return Bounds(*map(math.floor, self.edges[:2]), *map(math.ceil, self.edges[2:]))


class NewLayer(NamedTuple):
    name: str
    layer: Layer  # its alpha is the mask alone, and 0 where the source is transparent
    is_translucent: bool  # whether the source has partial alpha in the region
    replaced: Result | None
    serialize_record: Callable[[Result], str]  # given the finished layer, returns the ASCII text to store
    history: str  # ASCII, for `Document.read_history`
    strength_map_id: str | None  # the one in the record


class Result(Protocol):
    """A layer that Apply added."""

    name: str
    layer_id: str

    def read_record(self) -> str:
        """Return the text from `NewLayer.serialize_record`."""

    def get_bounds(self) -> Bounds:
        """Their area is 0 if the layer is blank, as it is on the other frames of an animation."""

    def compute_checksum(self) -> str:
        """Return a value that survives saving, and changes when the layer or its mask is painted on."""

    def read_coverage(self) -> Steps[Pixels]:
        """Return the alpha after the layer's mask, as a u8 mask of the canvas's size."""


class StrengthMap(Protocol):
    """A layer, a mask or a channel whose luminance multiplies the strength."""

    name: str
    layer_id: str

    def is_open(self) -> bool: ...

    def get_signature(self) -> Hashable:
        """Return a value that is cheap to compute and changes when the pixels change."""

    def read(self, bounds: Bounds, step: int = 1, full_depth: bool = False) -> Steps[Pixels]:
        """Return every `step`th pixel of each axis, over black, as one channel: u8 unless `full_depth`."""


class Source(Protocol):
    """One layer of an open document, or all its visible layers."""

    name: str
    layer_id: str  # identifies the layer after saving and reopening; or `ALL_LAYERS_ID`
    canvas: Bounds
    document_key: Hashable

    def is_open(self) -> bool:
        """Return whether the document is still open, with the same canvas size."""

    def get_signature(self) -> Hashable:
        """Return a value that is cheap to compute and changes when the pixels or the selection change."""

    def get_composite_signature(self) -> Hashable:
        """Like `get_signature`, for the other inputs of `composite_preview`."""

    def get_extent(self) -> Bounds:
        """Return the bounds of the pixels, also those off the canvas. An empty layer's area is 0."""

    def get_selection_bounds(self) -> Bounds | None:
        """Return None if there is no selection. The bounds may be empty or extend past the canvas."""

    def read(self, bounds: Bounds, step: int = 1, full_depth: bool = False) -> Steps[Pixels]:
        """Return every `step`th pixel of each axis as sRGB RGBA, with masks but without the layer's opacity.

        The depth is u16 if `full_depth` is set and the layer has more than 8 bits, and u8 otherwise.
        """

    def read_selection(self, bounds: Bounds, step: int = 1) -> Steps[Pixels]:
        """Return every `step`th pixel of each axis of the selection, as a u8 mask."""

    def resize_pixels(self, pixels: Pixels, width: int, height: int) -> Pixels:
        """Resample u8 RGBA or a u8 mask with a smoothing filter."""

    def composite_preview(self, preview: Preview, replaced: Result | None) -> Steps[Preview]:
        """Return a preview that looks like the document after `add_layer`, when drawn over the document.

        It is `preview` itself if that already does.
        """

    def add_layer(self, new_layer: NewLayer) -> Steps[None]:
        """Add `new_layer` above the source and its results, or in place of `replaced`, as one undo step.

        The composite is the one that the source would give if it had the new colors. Afterwards the active
        layer is the new one if it replaced another, and otherwise the source. Only the last step changes the
        document, so that cancelling leaves it intact.
        """

    def set_selection(self, mask: Pixels) -> None:
        """Set the selection from a u8 mask of the canvas's size."""


class Document(Protocol):
    """An open document. Where a method takes a `layer_id`, that of a mask stands for its layer."""

    key: Hashable
    canvas: Bounds

    def get_active_id(self) -> str:
        """Return the id of the active layer or mask."""

    def find_source(self, layer_id: str, below: Result | None = None) -> Source | None:
        """Return None if the layer is gone. `ALL_LAYERS_ID` omits `below` and the layers above it."""

    def find_result(self, layer_id: str) -> Result | None:
        """Return the layer if it has a record."""

    def list_strength_maps(self) -> list[StrengthMap]:
        """Return every layer, mask and channel that can be a strength map, top first."""

    def create_strength_map(self) -> StrengthMap:
        """Add a white layer with 0% opacity at the top, as one undo step, and make it the active layer."""

    def read_history(self) -> str:
        """Return the latest `NewLayer.history`, or ""."""
