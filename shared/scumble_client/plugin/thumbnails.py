"""Rendering the gallery's thumbnails, one at a time, while nothing else runs."""

from __future__ import annotations

import contextlib
import zlib
from collections.abc import Hashable
from dataclasses import replace
from itertools import product
from typing import TYPE_CHECKING

from ..client import Upload
from ..errors import InputError
from ..geometry import Bounds
from ..spec import LayerSpec
from ..wire import Pixels
from .gallery_controller import VARIATIONS, Tile
from .input_cache import InputCache
from .layers import RenderInputs
from .previews import MIN_STYLE_SIZE, render_preview
from .raw_pixels import crop_pixels
from .source import Source
from .styles import Preset
from .tasks import ServerCall, Steps

if TYPE_CHECKING:
    from .controller import PluginController

THUMBNAIL_SIDE = 192
# In proportion to the image, the style would be a fifth of its size, and its strokes too small to see.
STYLE_SIZE_FACTOR = 0.45
CLOSE_UP_FRACTION = 0.3  # of the canvas's side, which a variation shows
CLOSE_UP_POSITIONS = (0.5, 0.25, 0.75, 0, 1)  # on each axis, in order of preference


def get_central_square(bounds: Bounds) -> Bounds:
    side = min(bounds.width, bounds.height)
    left, top = bounds.left + (bounds.width - side) // 2, bounds.top + (bounds.height - side) // 2
    return Bounds.from_size(side, side, left, top)


def find_close_up(layer: Pixels, side: int) -> Bounds:
    """Return the square of u8 RGBA `layer`, at most `side` wide, that has the most paint."""
    side = max(min(side, layer.width, layer.height), 1)
    squares = (
        Bounds.from_size(side, side, round((layer.width - side) * x), round((layer.height - side) * y))
        for x, y in product(CLOSE_UP_POSITIONS, repeat=2)
    )
    return max(squares, key=lambda square: sum(crop_pixels(layer, square, side // 8 + 1).data[3::4]))


class ThumbnailRenderer:
    """Keeps showing an outdated thumbnail until its replacement is ready."""

    def __init__(self, controller: PluginController) -> None:
        self._controller = controller
        self._entries: dict[object, tuple[object, Pixels | None]] = {}  # by tile: its inputs, its pixels
        self._styles = InputCache()  # the controller's must keep the style that is being previewed
        self._completed_keys: tuple[Hashable, object] = None, None

    def get_pixels(self, tile_key: object) -> Pixels | None:
        return self._entries.get(tile_key, (None, None))[1]

    def plan_update(self, source: Source) -> Steps[None] | None:
        """Return the steps that update the current tab, or None if there is nothing to do."""
        controller, gallery = self._controller, self._controller.gallery
        if not (gallery.is_visible and controller.catalog.thumbnails):
            return None
        # While the preview is off, the artist's brush strokes must not start any work.
        is_following = controller.previewer.is_enabled or gallery.tab == VARIATIONS
        source_key = (
            (controller.get_input_signature(source), controller.picker.region) if is_following else None
        )
        tiles_key = controller.style, [(tile.key, tile.preset) for tile in gallery.tiles]
        completed_source_key, completed_tiles_key = self._completed_keys
        if tiles_key == completed_tiles_key and source_key in (None, completed_source_key):
            return None
        return self._update(source, (source_key, tiles_key))

    def _update(self, source: Source, keys: tuple[Hashable, object]) -> Steps[None]:
        controller, inputs = self._controller, self._controller.render_inputs
        with contextlib.suppress(InputError):  # the preview reports an empty region or an unreadable style
            yield from controller.catalog.get_best_size(controller.inputs, inputs.style)
        with contextlib.suppress(InputError):
            is_variation, tiles = controller.gallery.tab == VARIATIONS, controller.gallery.tiles
            image = yield from self._read_image(source, inputs)
            assert isinstance(image.content, Pixels)
            image_key: Hashable = zlib.crc32(image.content.data)
            if is_variation:
                image_key = controller.get_input_signature(source), inputs.region, inputs.edge
            for tile in tiles:
                if self._entries.get(tile.key, (None,))[0] != (tile_key := (image_key, tile.preset)):
                    pixels = None
                    with contextlib.suppress(InputError):
                        pixels = yield from (
                            self._render_variation(source, inputs, tile.preset)
                            if is_variation
                            else self._render_sample(image, tile.preset)
                        )
                    self._entries[tile.key] = tile_key, pixels
            self._evict_entries(tiles)
        self._completed_keys = keys

    def _read_image(self, source: Source, inputs: RenderInputs) -> Steps[Upload]:
        selection = yield from self._controller.inputs.get_selection(source, inputs.region)
        bounds = (selection.bounds or source.get_extent()).intersect(source.canvas)
        square = get_central_square(bounds if bounds.area else source.canvas)
        pixels = yield from source.read(square, max(square.width // (2 * THUMBNAIL_SIDE), 1))
        return Upload(source.resize_pixels(pixels, THUMBNAIL_SIDE, THUMBNAIL_SIDE))

    def _render_sample(self, image: Upload, preset: Preset) -> Steps[Pixels]:
        style, size = (yield from self._styles.get_style(preset.style)), preset.options.style_size
        if isinstance(size, str):
            size = yield from self._controller.catalog.get_best_size(self._styles, preset.style)
        size = max(round(size * STYLE_SIZE_FACTOR), MIN_STYLE_SIZE)
        spec = LayerSpec(
            options=replace(preset.options, style_size=size, stroke_scale=1, protect_faces=False)
        )
        response = yield ServerCall(lambda client, job_id: client.run(spec, image, style, None, job_id))
        return response.layer.pixels

    def _render_variation(self, source: Source, inputs: RenderInputs, preset: Preset) -> Steps[Pixels]:
        """Crop a sharp preview: only its resolution gives the seed's arrangement, and drafts look alike."""
        controller, inputs = self._controller, inputs._replace(options=preset.options)
        preview = yield from render_preview(controller.inputs, controller.catalog, source, inputs, sharp=True)
        side = round(source.canvas.area**0.5 * CLOSE_UP_FRACTION / preview.scale)
        square = crop_pixels(preview.layer.pixels, find_close_up(preview.layer.pixels, side))
        return source.resize_pixels(square, THUMBNAIL_SIDE, THUMBNAIL_SIDE)

    def _evict_entries(self, tiles: list[Tile]) -> None:
        """Keep the thumbnails of `tiles`, and those of the styles, which are the slowest to fill."""
        keys = {tile.key for tile in tiles}
        self._entries = {
            key: entry for key, entry in self._entries.items() if key in keys or isinstance(key, str)
        }
