"""The image of a procedure call as the controller's `Document`."""

from collections.abc import Hashable
from typing import Any

from gi.repository import Gimp

from scumble_client import InputError
from scumble_client.plugin.source import ALL_LAYERS_ID, STRENGTH_LAYER_NAME, Result, StrengthMap

from . import parasites
from .layer_tree import get_canvas, get_owner_layer, group_undo_steps, iterate_layers
from .placement import create_blank_layer
from .result import GimpResult
from .source import (
    CallState,
    GimpSource,
    ImageSource,
    LayerSource,
    check_no_floating_selection,
    get_result_layer,
)
from .strength_map import GimpStrengthMap


def check_arguments(image: Any, drawables: list[Any]) -> None:
    """GIMP does not validate a script's arguments."""
    if image is None or len(drawables) != 1:
        raise InputError("bad_image", "Scumble works on one layer of an image; choose exactly one.")
    layer = get_owner_layer(drawables[0])
    if not layer.is_layer():
        raise InputError("bad_image", "A channel is active. Leave Quick Mask, or click on a layer.")
    if layer not in iterate_layers(image.get_layers()):
        raise InputError("bad_image", "That layer is not in that image.")
    check_no_floating_selection(image)


class GimpDocument:
    def __init__(self, image: Any, drawables: list[Any], is_interactive: bool) -> None:
        check_arguments(image, drawables)
        self.image, self.canvas, self.state = image, get_canvas(image), CallState(is_interactive)
        self.key: Hashable = image.get_id()
        self._active_drawable, self._selected_drawables = drawables[0], image.get_selected_drawables()
        self._drawables: dict[str, Any] = {}  # by id, as of the latest `synchronize`
        self._source_cache: tuple[Hashable, GimpSource] | None = None

    def synchronize(self) -> "GimpDocument | None":
        """Read the changes that the user made meanwhile. Return this document, or None once it is closed."""
        image = self.image
        if not image.is_valid():
            return None
        self.canvas, self._drawables = get_canvas(image), parasites.index_drawables(image)
        if (
            self.state.is_interactive
            and (selected := image.get_selected_drawables()) != self._selected_drawables
        ):
            self._selected_drawables = selected
            # The source stays while the user works on a channel, a floating selection or several layers.
            if (
                len(selected) == 1
                and get_owner_layer(selected[0]).is_layer()
                and not image.get_floating_sel()
            ):
                self._active_drawable = selected[0]
        return self

    def get_active_id(self) -> str:
        return self._find_id(self._active_drawable)

    def find_source(self, layer_id: str, below: Result | None = None) -> GimpSource | None:
        result_layer = get_result_layer(below)
        if layer_id == ALL_LAYERS_ID:
            layer = None
            if not self.image.get_layers() or (result_layer and self._is_from_other_image(result_layer)):
                return None
        else:
            layer = (
                parasites.find_nearest_copy(layer_id, result_layer)
                if result_layer
                else self._find_layer(layer_id)
            )
            if layer is None:
                return None
            layer_id = self._find_id(layer)
        key = layer_id, layer or result_layer, self.canvas
        if not self._source_cache or self._source_cache[0] != key:  # a source caches its rendered pixels
            source = (
                LayerSource(layer, layer_id, self.state)
                if layer
                else ImageSource(self.image, result_layer, self.state)
            )
            self._source_cache = key, source
        return self._source_cache[1]

    def find_result(self, layer_id: str) -> GimpResult | None:
        layer = self._find_layer(layer_id)
        has_record = layer and parasites.RECORD_PARASITE in layer.get_parasite_list()
        return GimpResult(layer, self._find_id(layer)) if has_record else None

    def list_strength_maps(self) -> list[StrengthMap]:
        return [GimpStrengthMap(drawable, layer_id) for layer_id, drawable in self._drawables.items()]

    def create_strength_map(self) -> GimpStrengthMap:
        layer = create_blank_layer(self.image, STRENGTH_LAYER_NAME, self.canvas, 0)
        layer.fill(Gimp.FillType.WHITE)
        with group_undo_steps(self.image) as selected_layers:
            self.image.insert_layer(layer, None, 0)
            selected_layers[:] = [layer]
        return GimpStrengthMap(layer, parasites.get_key(layer))

    def wrap_strength_map(self, drawable: Any) -> GimpStrengthMap:
        """Return a script's `drawable` as a map. It may belong to another image of the same size."""
        if (canvas := get_canvas(drawable.get_image())) != self.canvas:
            map_size, image_size = (f"{x.width} x {x.height}" for x in (canvas, self.canvas))
            message = f"The strength map is {map_size} but the image is {image_size}; they must match."
            raise InputError("bad_mask", message)
        return GimpStrengthMap(drawable, self._find_id(drawable) or parasites.get_key(drawable))

    def read_history(self) -> str:
        return parasites.read_parasite(self.image, parasites.HISTORY_PARASITE)

    def _find_id(self, drawable: Any) -> str:
        """Return `ALL_LAYERS_ID` if `drawable` is not in the image."""
        return next((key for key, item in self._drawables.items() if item == drawable), ALL_LAYERS_ID)

    def _find_layer(self, layer_id: str) -> Any:
        drawable = self._drawables.get(layer_id)
        layer = drawable and get_owner_layer(drawable)
        return layer if layer and layer.is_layer() else None

    def _is_from_other_image(self, result_layer: Any) -> bool:
        """Return whether the source of `result_layer` was the visible layers of another image."""
        key = parasites.read_parasite(result_layer, parasites.SOURCE_PARASITE)
        return key.startswith(parasites.IMAGE_KEY_PREFIX) and key != parasites.get_key(self.image)
