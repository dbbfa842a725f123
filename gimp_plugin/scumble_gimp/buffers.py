"""Reading and writing the pixels of drawables."""

import io
import zlib
from collections.abc import Iterator
from typing import Any

from gi.repository import Gegl

from scumble_client.geometry import Bounds
from scumble_client.plugin.tasks import Steps

STRIP_PIXELS = 4_000_000  # a strip blocks the dialog, but each step between strips costs calls to GIMP
THUMBNAIL_SIDE = 128
RGBA_U8 = "R'G'B'A u8"


def to_rectangle(bounds: Bounds) -> Any:
    return Gegl.Rectangle.new(bounds.left, bounds.top, bounds.width, bounds.height)


def downscale_bounds(bounds: Bounds, step: int) -> Bounds:
    width, height = (max(round(length / step), 1) for length in (bounds.width, bounds.height))
    return Bounds.from_size(width, height, round(bounds.left / step), round(bounds.top / step))


def iterate_strips(bounds: Bounds, zoom: float = 1) -> Iterator[tuple[Bounds, float]]:
    """Yield each strip, and the fraction that is complete after it."""
    for strip in bounds.split_into_strips(STRIP_PIXELS * zoom):
        yield strip, (strip.bottom - bounds.top) / bounds.height


def read_buffer(buffer: Any, bounds: Bounds, babl_format: str | None, zoom: float = 1) -> bytes:
    """`bounds` are in the zoomed pixels. A `babl_format` of None reads the buffer's own format."""
    return buffer.get(to_rectangle(bounds), zoom, babl_format, Gegl.AbyssPolicy.NONE)


def read_strips(buffer: Any, bounds: Bounds, step: int, babl_format: str) -> Steps[bytes]:
    """Read `buffer` at 1/`step` scale. `bounds` are in the downscaled pixels."""
    output = io.BytesIO()
    for strip, fraction in iterate_strips(bounds, 1 / step):
        output.write(read_buffer(buffer, strip, babl_format, 1 / step))
        yield fraction
    return output.getvalue()


def write_buffer(buffer: Any, bounds: Bounds, babl_format: str, data: bytes) -> None:
    buffer.set(to_rectangle(bounds), babl_format, data)
    buffer.flush()


def compute_pixel_checksum(drawable: Any) -> int:
    buffer, checksum = drawable.get_buffer(), 0
    for strip, _ in iterate_strips(Bounds.from_size(drawable.get_width(), drawable.get_height())):
        checksum = zlib.crc32(read_buffer(buffer, strip, None), checksum)
    return checksum


def compute_thumbnail_checksum(owner: Any) -> int:
    """Return a cheap fingerprint of an image or a drawable. GIMP has no change counter."""
    thumbnail = owner.get_thumbnail_data(THUMBNAIL_SIDE, THUMBNAIL_SIDE)[0]
    return zlib.crc32(thumbnail.get_data()) if thumbnail else 0
