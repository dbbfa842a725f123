"""Previews that show the document as Apply would leave it."""

import math
from collections import deque
from collections.abc import Hashable
from typing import Any

from gi.repository import Gimp

from scumble_client import Pixels
from scumble_client.geometry import Bounds
from scumble_client.plugin.source import Preview

from .buffers import RGBA_U8, read_buffer
from .layer_tree import (
    get_bounds,
    get_canvas,
    has_effects,
    has_normal_blending,
    is_opaque_normal,
    is_rendered,
    iterate_layers,
    iterate_lineage,
    list_layers_above,
)
from .pixbufs import resize_pixels
from .placement import Placement, create_result_layer, place_layer
from .rendering import duplicate_image, open_projection

OVERSAMPLING = 2  # of the nearest-neighbor reduction that precedes the much slower smooth one


def can_overlay(preview: Preview, placement: Placement) -> bool:
    """Return whether drawing `preview` over the image's composite equals inserting it at `placement`."""
    anchor, bounds = placement.anchor, preview.bounds
    if placement.replaces_anchor or placement.is_clipped or not anchor.is_rgb():
        return False
    return all(
        group.get_visible() and is_opaque_normal(group) and not has_effects(group)
        for group in iterate_lineage(anchor.get_parent())
    ) and not any(
        get_bounds(layer).intersect(bounds).area or layer.get_filters() or not has_normal_blending(layer)
        for layer in filter(is_rendered, list_layers_above(anchor))
    )


def prepare_for_scaling(layer: Any, scale: float) -> None:
    min_side, size = math.ceil(2 * scale), (layer.get_width(), layer.get_height())
    layer.set_lock_content(False)
    if min(size) < min_side:  # GIMP deletes a layer that shrinks to nothing, which shifts the stack positions
        layer.set_lock_position(False)
        layer.add_alpha()
        layer.resize(*(max(side, min_side) for side in size), 0, 0)
    if layer.get_filters():
        layer.merge_filters()  # their radii and offsets are in pixels


def create_scaled_copy(image: Any, scale: float) -> Any:
    copy, canvas = image.duplicate(), get_canvas(image)
    copy.undo_disable()
    if scale == 1:
        return copy
    Gimp.Selection.none(copy)
    for layer in iterate_layers(copy.get_layers()):
        if not layer.is_group():
            prepare_for_scaling(layer, scale)
    stages = [(scale / OVERSAMPLING, Gimp.InterpolationType.NONE), (scale, Gimp.InterpolationType.LINEAR)]
    Gimp.context_push()
    for factor, interpolation in stages:
        if factor > 1:
            Gimp.context_set_interpolation(interpolation)
            copy.scale(*canvas.to_model_scale(factor)[2:])
    Gimp.context_pop()
    return copy


class PreviewCompositor:
    """Caches a downscaled duplicate of the image, which GIMP keeps until `release` is called."""

    def __init__(self) -> None:
        self.scaled_image: Any = None
        self._key: Hashable = None

    def release(self) -> None:
        if self.scaled_image and self.scaled_image.is_valid():
            self.scaled_image.delete()
        self.scaled_image = self._key = None

    def composite(self, preview: Preview, placement: Placement, signature: Hashable) -> Preview:
        """Return the part of the image that `preview` changes. `signature` identifies the image's state."""
        image, key = placement.anchor.get_image(), (signature, preview.scale)
        if key != self._key or not self.scaled_image.is_valid():
            self.release()
            self.scaled_image, self._key = create_scaled_copy(image, preview.scale), key
        canvas, scaled_canvas = get_canvas(image), get_canvas(self.scaled_image)
        x_scale, y_scale = canvas.width / scaled_canvas.width, canvas.height / scaled_canvas.height
        scales = x_scale, y_scale, x_scale, y_scale
        left, top, right, bottom = (round(x / scale) for x, scale in zip(preview.edges, scales, strict=True))
        pixels = resize_pixels(preview.layer.pixels, max(right - left, 1), max(bottom - top, 1))
        with duplicate_image(self.scaled_image) as copy:
            placement = placement.map_to_copy(copy)
            bounds = Bounds.from_size(pixels.width, pixels.height, left, top)
            for layer in (*placement.grouped_layers[:-1], *[placement.anchor] * placement.replaces_anchor):
                bounds = bounds.union(get_bounds(layer))
            bounds = bounds.expand(1).intersect(scaled_canvas)
            content = preview.layer._replace(pixels=pixels, offset=(left, top))
            layer, strips = create_result_layer(copy, "Preview", content)
            deque(strips, maxlen=0)
            place_layer(layer, placement)
            with open_projection(copy) as projection:
                data = read_buffer(projection, bounds, RGBA_U8)
        composite = content._replace(
            pixels=Pixels(bounds.width, bounds.height, 4, "u8", data), offset=bounds[:2]
        )
        edges = bounds.left * x_scale, bounds.top * y_scale, bounds.right * x_scale, bounds.bottom * y_scale
        return preview._replace(layer=composite, edges=edges, is_composite=True)
