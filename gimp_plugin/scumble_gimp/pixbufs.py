"""Conversion to GdkPixbuf, and drawing on pixbufs, because the cairo bindings are often missing."""

from typing import Any

from gi.repository import GdkPixbuf, GLib

from scumble_client import Pixels
from scumble_client.geometry import Bounds

INTERPOLATION = GdkPixbuf.InterpType.BILINEAR
CHECKERBOARD = 8, 0x999999, 0x666666  # the side of a square, and the two colors


def to_pixbuf(pixels: Pixels, color: tuple[int, int, int] = (0, 0, 0)) -> Any:
    """Convert u8 RGBA, or a u8 mask, which becomes the alpha channel of a solid `color`."""
    data = pixels.data
    if pixels.channels == 1:
        rgba = bytearray([*color, 0]) * len(data)
        rgba[3::4] = data
        data = bytes(rgba)
    size = pixels.width, pixels.height, 4 * pixels.width
    return GdkPixbuf.Pixbuf.new_from_bytes(GLib.Bytes.new(data), GdkPixbuf.Colorspace.RGB, True, 8, *size)


def to_pixels(pixbuf: Any, width: int, height: int) -> Pixels:
    """Return `pixbuf` as u8 RGBA of the given size."""
    data = pixbuf.add_alpha(False, 0, 0, 0).scale_simple(width, height, INTERPOLATION).get_pixels()
    return Pixels(width, height, 4, "u8", data)


def resize_pixels(pixels: Pixels, width: int, height: int) -> Pixels:
    if (pixels.width, pixels.height) == (width, height):
        return pixels
    data = to_pixbuf(pixels).scale_simple(width, height, INTERPOLATION).get_pixels()
    return Pixels(width, height, pixels.channels, "u8", data if pixels.channels == 4 else data[3::4])


def get_bounds(pixbuf: Any) -> Bounds:
    return Bounds.from_size(pixbuf.get_width(), pixbuf.get_height())


def composite_on_checkerboard(pixbuf: Any) -> Any:
    size = get_bounds(pixbuf)[2:]
    return pixbuf.composite_color_simple(*size, GdkPixbuf.InterpType.NEAREST, 255, *CHECKERBOARD)


def compute_transform(target: Any, pixbuf: Any, bounds: Bounds) -> tuple[Any, ...] | None:
    """Return GdkPixbuf's arguments for drawing `pixbuf` at `bounds`, or None if they miss `target`."""
    clipped = bounds.intersect(get_bounds(target))
    zoom = bounds.width / pixbuf.get_width(), bounds.height / pixbuf.get_height()
    return (*clipped[:2], clipped.width, clipped.height, *bounds[:2], *zoom) if clipped.area else None


def draw_scaled(target: Any, pixbuf: Any, bounds: Bounds, opacity: int = 255) -> None:
    if transform := compute_transform(target, pixbuf, bounds):
        pixbuf.composite(target, *transform, INTERPOLATION, opacity)


def draw_on_checkerboard(target: Any, pixbuf: Any, bounds: Bounds) -> None:
    """Like `draw_scaled`, but a checkerboard shows through `pixbuf` instead of `target`."""
    if transform := compute_transform(target, pixbuf, bounds):
        pixbuf.composite_color(target, *transform, INTERPOLATION, 255, *transform[:2], *CHECKERBOARD)


def fill_rectangle(target: Any, bounds: Bounds, rgba: int) -> None:
    clipped = bounds.intersect(get_bounds(target))
    if clipped.area:
        target.new_subpixbuf(*clipped[:2], clipped.width, clipped.height).fill(rgba)


def draw_outline(target: Any, box: Bounds, rgba: int) -> None:
    for side in ({"right": box.left}, {"left": box.right}, {"bottom": box.top}, {"top": box.bottom}):
        fill_rectangle(target, box._replace(**side).expand(1), rgba)


def crop_to_square(pixbuf: Any, side: int) -> Any:
    _, _, width, height = get_bounds(pixbuf)
    crop_side = min(width, height)
    square = pixbuf.new_subpixbuf((width - crop_side) // 2, (height - crop_side) // 2, crop_side, crop_side)
    return square.scale_simple(side, side, INTERPOLATION)
