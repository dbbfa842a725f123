"""A layer, a layer mask or a channel as the controller's `StrengthMap`."""

from collections.abc import Hashable
from typing import Any

from gi.repository import Babl

from scumble_client import InputError, Pixels
from scumble_client.geometry import Bounds
from scumble_client.plugin.tasks import Steps

from .buffers import downscale_bounds, read_strips
from .rendering import compute_drawable_signature, get_own_buffer, render_layer


class GimpStrengthMap:
    def __init__(self, drawable: Any, layer_id: str) -> None:
        self.drawable, self.layer_id = drawable, layer_id
        self.name: str = drawable.get_name()

    def is_open(self) -> bool:
        return self.drawable.is_valid()

    def get_signature(self) -> Hashable:
        return compute_drawable_signature(self.drawable) if self.is_open() else None

    def read(self, bounds: Bounds, step: int = 1, full_depth: bool = False) -> Steps[Pixels]:
        drawable = self.drawable
        if not self.is_open():
            raise InputError("bad_mask", "The strength map was deleted.")
        rendered = render_layer(drawable) if drawable.is_layer() else get_own_buffer(drawable)
        # A mask's samples are fractions, so they are read without converting their transfer function.
        is_linear = not drawable.is_layer() and "'" not in Babl.get_name(drawable.get_format())
        model = "YaA" if is_linear else "Y'aA"  # premultiplying composites over black
        area = downscale_bounds(rendered.map_bounds(bounds), step)
        if not full_depth:
            data = yield from read_strips(rendered.buffer, area, step, f"{model} u8")
            return Pixels(area.width, area.height, 1, "u8", data[::2])
        data = yield from read_strips(rendered.buffer, area, step, f"{model} float")
        return Pixels(area.width, area.height, 1, "f32", memoryview(data).cast("f")[::2].tobytes())
