"""Queries of an image's layer tree, and undo groups."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from gi.repository import Gimp

from scumble_client.geometry import Bounds

NORMAL_MODES = (Gimp.LayerMode.NORMAL, Gimp.LayerMode.NORMAL_LEGACY, Gimp.LayerMode.PASS_THROUGH)
UNION_COMPOSITE_MODES = (Gimp.LayerCompositeMode.AUTO, Gimp.LayerCompositeMode.UNION)


def get_canvas(image: Any) -> Bounds:
    return Bounds.from_size(image.get_width(), image.get_height())


def get_bounds(drawable: Any) -> Bounds:
    return Bounds.from_size(drawable.get_width(), drawable.get_height(), *drawable.get_offsets()[1:])


def get_owner_layer(drawable: Any) -> Any:
    """Return the layer of a layer mask, and any other drawable unchanged."""
    return Gimp.Layer.from_mask(drawable) if drawable.is_layer_mask() else drawable


def iterate_layers(layers: list[Any]) -> Iterator[Any]:
    """Yield `layers` and their descendants, top first."""
    for layer in layers:
        yield layer
        if layer.is_group():
            yield from iterate_layers(layer.get_children())


def iterate_drawables(image: Any) -> Iterator[Any]:
    """Yield each layer followed by its mask, top first, and then the channels."""
    for layer in iterate_layers(image.get_layers()):
        yield from filter(None, (layer, layer.get_mask()))
    yield from image.get_channels()


def iterate_lineage(layer: Any) -> Iterator[Any]:
    """Yield `layer` and its ancestors, innermost first."""
    while layer:
        yield layer
        layer = layer.get_parent()


def split_siblings(layer: Any) -> tuple[list[Any], list[Any]]:
    """Return the siblings above `layer` and those below it, each top first."""
    parent = layer.get_parent()
    siblings = parent.get_children() if parent else layer.get_image().get_layers()
    index = siblings.index(layer)
    return siblings[:index], siblings[index + 1 :]


def list_layers_above(layer: Any) -> list[Any]:
    """Return the siblings above `layer` and above each of its ancestors."""
    return [sibling for item in iterate_lineage(layer) for sibling in split_siblings(item)[0]]


def find_layer_in_copy(copy: Any, layer: Any) -> Any:
    """Match `layer` by its stack position, because a duplicated image has different tattoos."""
    parent = layer.get_parent()
    siblings = find_layer_in_copy(copy, parent).get_children() if parent else copy.get_layers()
    return siblings[layer.get_image().get_item_position(layer)]


def has_normal_blending(layer: Any) -> bool:
    return layer.get_mode() in NORMAL_MODES and layer.get_composite_mode() in UNION_COMPOSITE_MODES


def is_opaque_normal(layer: Any) -> bool:
    """Return whether the opaque pixels of `layer` replace the backdrop."""
    return has_normal_blending(layer) and layer.get_opacity() == 100


def is_rendered(layer: Any) -> bool:
    """Return whether `layer` contributes to its parent's composite."""
    return layer.get_visible() and layer.get_opacity() > 0


def has_effects(layer: Any) -> bool:
    """Return whether `layer` has filters or an enabled mask, which its buffer omits."""
    return bool(layer.get_filters() or (layer.get_mask() and layer.get_apply_mask()))


@contextmanager
def group_undo_steps(image: Any) -> Iterator[list[Any]]:
    """Make the block one undo step. Yield the list of layers to select afterwards: the current ones."""
    Gimp.progress_end()  # its Cancel button must not kill the process inside the group
    selected_layers = image.get_selected_layers()
    image.undo_group_start()
    try:
        yield selected_layers
    finally:
        if selected_layers:
            image.set_selected_layers(selected_layers)
        image.undo_group_end()
        Gimp.displays_flush()
