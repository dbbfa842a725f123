"""Creating a result layer, and inserting it so that it composites as the source would with its colors."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from gi.repository import Gimp

from scumble_client import InputError, Layer
from scumble_client.geometry import Bounds
from scumble_client.plugin.raw_pixels import crop_pixels, is_opaque, split_alpha
from scumble_client.spec import format_layer_name

from .buffers import iterate_strips, write_buffer
from .layer_tree import find_layer_in_copy, has_normal_blending, is_opaque_normal, is_rendered, split_siblings
from .parasites import SOURCE_PARASITE, get_key, read_parasite

RESULT_NAME_PREFIX = format_layer_name("")
ALPHA_LAYER_TYPES = {
    Gimp.ImageBaseType.RGB: Gimp.ImageType.RGBA_IMAGE,
    Gimp.ImageBaseType.GRAY: Gimp.ImageType.GRAYA_IMAGE,
    Gimp.ImageBaseType.INDEXED: Gimp.ImageType.INDEXEDA_IMAGE,
}


class Placement(NamedTuple):
    anchor: Any  # the layer that the result goes directly above, or replaces
    replaces_anchor: bool
    is_visible: bool
    is_clipped: bool
    grouped_layers: tuple[Any, ...] = ()  # these first move into a new group; top first, the source last

    def map_to_copy(self, copy: Any) -> "Placement":
        grouped_layers = tuple(find_layer_in_copy(copy, layer) for layer in self.grouped_layers)
        return self._replace(anchor=find_layer_in_copy(copy, self.anchor), grouped_layers=grouped_layers)


def create_blank_layer(image: Any, name: str, bounds: Bounds, opacity: float) -> Any:
    """Return a Normal layer with an alpha channel. It is not yet inserted into `image`."""
    layer_type, mode = ALPHA_LAYER_TYPES[image.get_base_type()], Gimp.LayerMode.NORMAL
    layer = Gimp.Layer.new(image, name, bounds.width, bounds.height, layer_type, opacity, mode)
    layer.set_offsets(bounds.left, bounds.top)
    return layer


def add_white_mask(layer: Any) -> Any:
    mask = layer.create_mask(Gimp.AddMaskType.WHITE)
    layer.add_mask(mask)
    layer.set_edit_mask(False)
    return mask


def create_result_layer(image: Any, name: str, content: Layer) -> tuple[Any, Iterator[float]]:
    """Return a layer for `content`, and an iterator that fills it and yields the completed fraction."""
    pixels = content.pixels
    size = pixels.width, pixels.height
    layer = create_blank_layer(image, name, Bounds.from_size(*size, *content.offset), 100)
    # GIMP would blend the soft edge in linear light, unlike the preview and every other interface.
    layer.set_composite_space(Gimp.LayerColorSpace.RGB_PERCEPTUAL)
    mask = add_white_mask(layer)

    def write_strips() -> Iterator[float]:
        color_buffer, mask_buffer = layer.get_buffer(), mask.get_buffer()
        for strip, fraction in iterate_strips(Bounds.from_size(*size)):
            opaque, alpha = split_alpha(crop_pixels(pixels, strip).data, pixels.depth)
            write_buffer(color_buffer, strip, f"R'G'B'A {pixels.depth}", opaque)
            if not is_opaque(alpha):
                write_buffer(mask_buffer, strip, "Y u8", alpha)
            yield fraction

    return layer, write_strips()


def list_results(source: Any) -> list[Any]:
    """Return the siblings above `source` that are its results, top first."""
    source_key, results, is_adjacent = get_key(source), list[Any](), True
    for layer in reversed(split_siblings(source)[0]):
        if get_key(layer) == source_key:
            break  # the results above a copy of the source are the copy's
        if key := read_parasite(layer, SOURCE_PARASITE):
            is_result = key == source_key
        else:  # a result of release 0.5.0 has no parasites
            is_result = is_adjacent and layer.get_name().startswith(RESULT_NAME_PREFIX)
        is_adjacent &= is_result
        if is_result:
            results.insert(0, layer)
    return results


def is_isolated(layer: Any) -> bool:
    """Return whether `layer` has no backdrop: it is the lowest of the image or of an isolated group."""
    parent = layer.get_parent()
    return not (split_siblings(layer)[1] or (parent and parent.get_mode() == Gimp.LayerMode.PASS_THROUGH))


def has_blending_children(layer: Any) -> bool:
    """Return whether `layer` is a pass-through group whose children's colors depend on its backdrop."""
    return layer.get_mode() == Gimp.LayerMode.PASS_THROUGH and any(
        not has_normal_blending(child) or has_blending_children(child)
        for child in filter(is_rendered, layer.get_children())
    )


def plan_placement(source: Any, is_translucent: bool, replaced: Any) -> Placement:
    """Plan a result of the layer `source`. `replaced` is a layer or None."""
    if has_blending_children(source) and not is_isolated(source):
        raise InputError(
            "bad_image",
            f"The layers in the pass-through group “{source.get_name()}” blend with those below it. "
            "Choose one of its layers, set the group to Normal, or set Source to all visible layers.",
        )
    results, is_visible = list_results(source), (replaced or source).get_visible()
    anchor = replaced or (results[0] if results else source)
    was_moved = bool(replaced) and replaced not in results  # the user's arrangement is kept
    if was_moved or (is_opaque_normal(source) and not is_translucent):
        return Placement(anchor, bool(replaced), is_visible, is_clipped=False)
    # Clip to Backdrop clips to everything below the result, so that must be the source and its results alone.
    are_adjacent = not results or split_siblings(source)[0][-len(results) :] == results
    needs_group = not (is_isolated(source) and (are_adjacent or replaced))
    return Placement(anchor, bool(replaced), is_visible, True, (*results, source) if needs_group else ())


def copy_blending(source: Any, target: Any) -> None:
    target.set_mode(source.get_mode())  # first, because it resets the other three
    target.set_blend_space(source.get_blend_space())
    target.set_composite_space(source.get_composite_space())
    target.set_composite_mode(source.get_composite_mode())


def insert_above(layer: Any, anchor: Any) -> None:
    image = anchor.get_image()
    if not image.insert_layer(layer, anchor.get_parent(), image.get_item_position(anchor)):
        raise InputError("bad_image", f"GIMP refused the layer: {Gimp.get_pdb().get_last_error()}")


def group_layers(layers: tuple[Any, ...]) -> None:
    """Move `layers` into a group that blends as the last one did.

    That layer keeps all its properties: GIMP ignores the mode of a group's lowest layer, and applies its
    opacity and mask to the alpha that the results are clipped to.
    """
    source = layers[-1]
    image = source.get_image()
    group = Gimp.GroupLayer.new(image, f"{source.get_name()} (Scumble)")
    if source.get_mode() != Gimp.LayerMode.PASS_THROUGH:
        copy_blending(source, group)
    insert_above(group, source)
    for layer in reversed(layers):
        image.reorder_item(layer, group, 0)


def place_layer(layer: Any, placement: Placement) -> None:
    anchor, name = placement.anchor, layer.get_name()
    layer.set_visible(placement.is_visible)
    if placement.replaces_anchor:
        copy_blending(anchor, layer)
        layer.set_opacity(anchor.get_opacity())
    if placement.is_clipped:
        layer.set_composite_mode(Gimp.LayerCompositeMode.CLIP_TO_BACKDROP)
    if placement.grouped_layers:
        group_layers(placement.grouped_layers)
    insert_above(layer, anchor)
    if placement.replaces_anchor:
        anchor.get_image().remove_layer(anchor)
        layer.set_name(name)  # GIMP appended a number if `anchor` had the same name
