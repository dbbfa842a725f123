"""A GIMP layer, or an image's visible layers, as the controller's `Source`."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

from gi.repository import Gimp

from scumble_client import InputError, Pixels
from scumble_client.geometry import Bounds
from scumble_client.options import Option
from scumble_client.plugin.records import EMPTY_BOUNDS
from scumble_client.plugin.source import ALL_LAYERS_ID, NewLayer, Preview, Result
from scumble_client.plugin.tasks import Steps

from . import parasites, pixbufs
from .buffers import compute_thumbnail_checksum, downscale_bounds, read_strips, write_buffer
from .compositor import PreviewCompositor, can_overlay
from .layer_tree import (
    get_bounds,
    get_canvas,
    group_undo_steps,
    iterate_layers,
    iterate_lineage,
    split_siblings,
)
from .placement import (
    Placement,
    add_white_mask,
    create_blank_layer,
    create_result_layer,
    place_layer,
    plan_placement,
)
from .rendering import (
    PlacedBuffer,
    compute_drawable_signature,
    get_blending_signature,
    render_image,
    render_layer,
)
from .result import GimpResult

OPERATION = Option("Mode", "What to do to the selection.", ("replace", "add", "subtract", "intersect"))
U8_PRECISIONS = (Gimp.Precision.U8_LINEAR, Gimp.Precision.U8_NON_LINEAR, Gimp.Precision.U8_PERCEPTUAL)


@dataclass
class CallState:
    """The state that all sources of one procedure call share."""

    is_interactive: bool = False  # otherwise the selected layers are neither followed nor changed
    operation: str = "replace"  # of `set_selection`
    added_layer: Any = None  # the latest one
    compositor: PreviewCompositor = field(default_factory=PreviewCompositor)


def get_result_layer(result: Result | None) -> Any:
    return result.layer if isinstance(result, GimpResult) and result.layer.is_valid() else None


def get_selection_bounds(image: Any) -> Bounds | None:
    _, has_selection, *edges = Gimp.Selection.bounds(image)
    return Bounds(*edges) if has_selection else None


def compute_selection_signature(image: Any) -> Hashable:
    return get_selection_bounds(image), compute_thumbnail_checksum(image.get_selection())


def check_no_floating_selection(image: Any) -> None:
    if image.get_floating_sel():
        raise InputError("bad_image", "Anchor the floating selection, or make it a layer, first.")


class GimpSource:
    """The base of `LayerSource` and `ImageSource`."""

    def __init__(self, image: Any, name: str, layer_id: str, state: CallState | None) -> None:
        self.image, self.name, self.layer_id, self._state = image, name, layer_id, state or CallState()
        self.canvas = get_canvas(image)
        self.document_key: Hashable = image.get_id()
        self._render_cache: tuple[Hashable, PlacedBuffer] | None = None

    resize_pixels = staticmethod(pixbufs.resize_pixels)

    def get_extent(self) -> Bounds:
        raise NotImplementedError

    def _get_owner(self) -> Any:
        """Return the layer or the image whose key identifies this source."""
        raise NotImplementedError

    def _compute_pixel_signature(self) -> Hashable:
        raise NotImplementedError

    def _render(self) -> PlacedBuffer:
        raise NotImplementedError

    def _plan_placement(self, is_translucent: bool, replaced: Any) -> Placement:
        raise NotImplementedError

    def _choose_active_layers(self, selected_layers: list[Any], strength_map: Any) -> list[Any]:
        """Return the layers to select after a result was added."""
        raise NotImplementedError

    def is_open(self) -> bool:
        return self.image.is_valid() and self.canvas == get_canvas(self.image)

    def get_signature(self) -> Hashable:
        return self._compute_pixel_signature(), compute_selection_signature(self.image)

    def get_composite_signature(self) -> Hashable:
        layers = iterate_layers(self.image.get_layers())
        return compute_thumbnail_checksum(self.image), *map(get_blending_signature, layers)

    def get_selection_bounds(self) -> Bounds | None:
        return get_selection_bounds(self.image)

    def read(self, bounds: Bounds, step: int = 1, full_depth: bool = False) -> Steps[Pixels]:
        # Never widen 8 bits to 16: from a space other than sRGB, the babl in GIMP 3.0.4 corrupts the result.
        depth = "u16" if full_depth and self.image.get_precision() not in U8_PRECISIONS else "u8"
        signature = self._compute_pixel_signature()
        # Apply bypasses the cache, because the signature can miss an edit of a few pixels.
        if full_depth or not self._render_cache or self._render_cache[0] != signature:
            self._render_cache = signature, self._render()
        rendered = self._render_cache[1]
        area = downscale_bounds(rendered.map_bounds(bounds), step)
        data = yield from read_strips(rendered.buffer, area, step, f"R'G'B'A {depth}")
        return Pixels(area.width, area.height, 4, depth, data)

    def read_selection(self, bounds: Bounds, step: int = 1) -> Steps[Pixels]:
        area = downscale_bounds(bounds, step)
        data = yield from read_strips(self.image.get_selection().get_buffer(), area, step, "Y u8")
        return Pixels(area.width, area.height, 1, "u8", data)

    def composite_preview(self, preview: Preview, replaced: Result | None) -> Steps[Preview]:
        yield None
        placement = self._plan_placement(preview.is_translucent, get_result_layer(replaced))
        if not placement.is_visible:
            raise InputError(
                "bad_image", "This layer is hidden, and so is its result. Show it for a preview."
            )
        if can_overlay(preview, placement):
            return preview
        check_no_floating_selection(self.image)
        signature = self._compute_pixel_signature(), self.get_composite_signature()
        return self._state.compositor.composite(preview, placement, signature)

    def add_layer(self, new_layer: NewLayer) -> Steps[None]:
        # The layer is inserted last, so that the image is unchanged if the process is killed earlier.
        image, owner = self.image, self._get_owner()
        layer, strips = create_result_layer(image, new_layer.name, new_layer.layer)
        yield from strips
        record = new_layer.serialize_record(GimpResult(layer, parasites.get_key(layer)))
        parasites.write_parasite(layer, parasites.RECORD_PARASITE, record)
        parasites.write_parasite(layer, parasites.SOURCE_PARASITE, parasites.get_key(owner))
        check_no_floating_selection(image)
        placement = self._plan_placement(new_layer.is_translucent, get_result_layer(new_layer.replaced))
        map_id = new_layer.strength_map_id
        strength_map = parasites.index_drawables(image).get(map_id) if map_id else None
        with group_undo_steps(image) as selected_layers:
            place_layer(layer, placement)
            for item in filter(None, (owner, strength_map)):
                parasites.attach_key(item)
            parasites.write_parasite(image, parasites.HISTORY_PARASITE, new_layer.history)
            if placement.replaces_anchor:
                selected_layers[:] = [layer]
            elif self._state.is_interactive:
                selected_layers[:] = self._choose_active_layers(selected_layers, strength_map)
        self._state.added_layer = layer

    def set_selection(self, mask: Pixels) -> None:
        # A layer's mask, because undoing a channel's insertion leaves GIMP 3.2 with no active layer.
        temporary_layer = create_blank_layer(self.image, "Scumble", self.canvas, 0)
        layer_mask = add_white_mask(temporary_layer)
        write_buffer(layer_mask.get_buffer(), self.canvas, "Y u8", mask.data)
        Gimp.context_push()
        Gimp.context_set_feather(False)
        with group_undo_steps(self.image):
            self.image.insert_layer(temporary_layer, None, 0)
            self.image.select_item(getattr(Gimp.ChannelOps, self._state.operation.upper()), layer_mask)
            self.image.remove_layer(temporary_layer)
        Gimp.context_pop()


class LayerSource(GimpSource):
    def __init__(self, layer: Any, layer_id: str | None = None, state: CallState | None = None) -> None:
        super().__init__(layer.get_image(), layer.get_name(), layer_id or parasites.get_key(layer), state)
        self.layer = layer

    def is_open(self) -> bool:
        return self.layer.is_valid() and super().is_open()

    def get_extent(self) -> Bounds:
        is_empty_group = self.layer.is_group() and not self.layer.get_children()
        return EMPTY_BOUNDS if is_empty_group else get_bounds(self.layer)

    def _get_owner(self) -> Any:
        return self.layer

    def _compute_pixel_signature(self) -> Hashable:
        return compute_drawable_signature(self.layer)

    def _render(self) -> PlacedBuffer:
        return render_layer(self.layer)

    def _plan_placement(self, is_translucent: bool, replaced: Any) -> Placement:
        return plan_placement(self.layer, is_translucent, replaced)

    def _choose_active_layers(self, selected_layers: list[Any], strength_map: Any) -> list[Any]:
        return [self.layer]


class ImageSource(GimpSource):
    """The visible layers, except `first_omitted_layer` and those above it."""

    def __init__(self, image: Any, first_omitted_layer: Any = None, state: CallState | None = None) -> None:
        super().__init__(image, image.get_name(), ALL_LAYERS_ID, state)
        self._first_omitted_layer = first_omitted_layer

    def is_open(self) -> bool:
        layer = self._first_omitted_layer
        return super().is_open() and bool(layer.is_valid() if layer else self.image.get_layers())

    def get_extent(self) -> Bounds:
        return self.canvas

    def _get_owner(self) -> Any:
        return self.image

    def _compute_pixel_signature(self) -> Hashable:
        if self._first_omitted_layer is None:
            return self.image.get_id(), compute_thumbnail_checksum(self.image)
        # The omitted layers may hide a change from the image's thumbnail.
        return tuple(
            (get_blending_signature(layer), compute_drawable_signature(layer))
            for item in iterate_lineage(self._first_omitted_layer)
            for layer in split_siblings(item)[1]
        )

    def _render(self) -> PlacedBuffer:
        return render_image(self.image, self._first_omitted_layer)

    def _plan_placement(self, is_translucent: bool, replaced: Any) -> Placement:
        anchor = replaced or self._first_omitted_layer or self.image.get_layers()[0]
        return Placement(anchor, bool(replaced), not replaced or replaced.get_visible(), is_translucent)

    def _choose_active_layers(self, selected_layers: list[Any], strength_map: Any) -> list[Any]:
        # An active result would be edited, and an active strength map is not a source.
        if self._first_omitted_layer or strength_map in selected_layers:
            return self.image.get_layers()[-1:]
        return selected_layers
