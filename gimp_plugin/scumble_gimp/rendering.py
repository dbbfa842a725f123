"""Compositing layers with GIMP itself, without changing the user's image."""

from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from gi.repository import Gimp

from scumble_client.geometry import Bounds

from .buffers import compute_thumbnail_checksum
from .layer_tree import (
    find_layer_in_copy,
    get_bounds,
    get_canvas,
    has_effects,
    is_opaque_normal,
    is_rendered,
    list_layers_above,
)


class PlacedBuffer(NamedTuple):
    buffer: Any
    left: int = 0  # the canvas position of the buffer's origin
    top: int = 0

    def map_bounds(self, bounds: Bounds) -> Bounds:
        """Convert `bounds` from canvas pixels to the buffer's."""
        return bounds.translate(-self.left, -self.top)


def get_own_buffer(drawable: Any) -> PlacedBuffer:
    return PlacedBuffer(drawable.get_buffer(), *drawable.get_offsets()[1:])


@contextmanager
def duplicate_image(image: Any) -> Iterator[Any]:
    """Yield a temporary copy. Do not suspend a task inside the block: another thread may finalize it."""
    copy = image.duplicate()
    try:
        copy.undo_disable()
        yield copy
    finally:
        copy.delete()


@contextmanager
def open_projection(image: Any) -> Iterator[Any]:
    """Yield a canvas-size buffer of the visible layers, which is readable only inside the block."""
    layer = Gimp.Layer.new_from_visible(image, image, None)
    try:
        yield layer.get_buffer()
    finally:
        layer.delete()


def render_projection(image: Any) -> Any:
    with open_projection(image) as buffer:
        return buffer.dup()


def render_image(image: Any, first_omitted_layer: Any = None) -> PlacedBuffer:
    """Render the visible layers, except `first_omitted_layer` and those above it."""
    if first_omitted_layer is None:
        layers = list(filter(is_rendered, image.get_layers()))
        if len(layers) == 1 and is_opaque_normal(layers[0]) and not layers[0].is_group():
            return render_layer(layers[0])
        return PlacedBuffer(render_projection(image))
    with duplicate_image(image) as copy:
        layer_copy = find_layer_in_copy(copy, first_omitted_layer)
        for layer in (layer_copy, *list_layers_above(layer_copy)):
            hide_layer(layer)
        return PlacedBuffer(render_projection(copy))


def render_layer(layer: Any) -> PlacedBuffer:
    """Render `layer` alone, with its filters and mask but without its opacity, also off the canvas."""
    if not (has_effects(layer) or layer.get_mode() == Gimp.LayerMode.PASS_THROUGH):
        return get_own_buffer(layer)
    bounds, canvas = get_bounds(layer), get_canvas(layer.get_image())
    if bounds.intersect(canvas).area:
        bounds = bounds.union(canvas)  # a filter may draw outside the layer
    with duplicate_image(layer.get_image()) as copy:
        layer_copy = find_layer_in_copy(copy, layer)
        copy.reorder_item(layer_copy, None, 0)
        for other in copy.get_layers()[1:]:
            hide_layer(other)
        layer_copy.set_lock_visibility(False)
        layer_copy.set_visible(True)
        layer_copy.set_opacity(100)
        layer_copy.set_mode(Gimp.LayerMode.NORMAL)
        if layer_copy.get_mask():
            layer_copy.set_show_mask(False)
        if bounds != canvas:
            copy.resize(bounds.width, bounds.height, -bounds.left, -bounds.top)
        return PlacedBuffer(render_projection(copy), *bounds[:2])


def hide_layer(layer: Any) -> None:
    layer.set_lock_visibility(False)
    layer.set_visible(False)


def compute_drawable_signature(drawable: Any) -> Hashable:
    """Return a cheap value that changes with the pixels of a channel, or with those of `render_layer`."""
    owners, effects = [drawable], drawable.get_filters()
    if drawable.is_layer() and (mask := drawable.get_mask()) and drawable.get_apply_mask():
        owners.append(mask)
    if effects:
        owners.append(drawable.get_image())  # a drawable's thumbnail omits its filters
    checksums = tuple(map(compute_thumbnail_checksum, owners))
    return drawable.get_id(), drawable.get_bpp(), get_bounds(drawable), len(effects), checksums


def get_blending_signature(layer: Any) -> Hashable:
    return layer.get_id(), layer.get_visible(), layer.get_opacity(), layer.get_mode()
