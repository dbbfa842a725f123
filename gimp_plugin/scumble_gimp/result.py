"""A layer that Apply added, as the controller's `Result`."""

import zlib
from typing import Any

from scumble_client import Pixels
from scumble_client.geometry import Bounds
from scumble_client.plugin.records import EMPTY_BOUNDS
from scumble_client.plugin.tasks import Steps

from .buffers import RGBA_U8, compute_pixel_checksum, read_strips
from .layer_tree import get_bounds, get_canvas
from .parasites import RECORD_PARASITE, read_parasite
from .rendering import render_layer


class GimpResult:
    """The user may delete `layer` at any time. It is then blank."""

    def __init__(self, layer: Any, layer_id: str) -> None:
        self.layer, self.layer_id = layer, layer_id
        self.name: str = layer.get_name()

    def read_record(self) -> str:
        return read_parasite(self.layer, RECORD_PARASITE)

    def get_bounds(self) -> Bounds:
        return get_bounds(self.layer) if self.layer.is_valid() else EMPTY_BOUNDS

    def compute_checksum(self) -> str:
        """It also covers the layer's filters, which replacing the layer would discard."""
        layer = self.layer
        if not layer.is_valid():
            return ""
        checksums = [compute_pixel_checksum(drawable) for drawable in (layer, layer.get_mask()) if drawable]
        checksums += [zlib.crc32(effect.get_operation_name().encode()) for effect in layer.get_filters()]
        return "-".join(f"{checksum:08x}" for checksum in checksums)

    def read_coverage(self) -> Steps[Pixels]:
        canvas, rendered = get_canvas(self.layer.get_image()), render_layer(self.layer)
        data = yield from read_strips(rendered.buffer, rendered.map_bounds(canvas), 1, RGBA_U8)
        return Pixels(canvas.width, canvas.height, 1, "u8", data[3::4])
