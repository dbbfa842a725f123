"""Operations on raw pixel bytes. They use slices, which run at C speed without numpy."""

from __future__ import annotations

from dataclasses import replace

from ..geometry import Bounds
from ..wire import SAMPLE_BYTES, Pixels

NONZERO_TO_255 = bytes([0] + [255] * 255)
INVERT_TABLE = bytes(range(255, -1, -1))


def subsample_row(data: bytes, pixel_bytes: int, step: int) -> bytes:
    """Return every `step`th pixel of `data`."""
    if step == 1:
        return data
    output = bytearray(-(-len(data) // (pixel_bytes * step)) * pixel_bytes)
    for byte_index in range(pixel_bytes):
        output[byte_index::pixel_bytes] = data[byte_index :: pixel_bytes * step]
    return bytes(output)


def is_opaque(mask: bytes) -> bool:
    return mask == b"\xff" * len(mask)


def has_partial_alpha(pixels: Pixels) -> bool:
    """Return whether u8 or u16 RGBA has a pixel that is neither opaque nor transparent, to 8 bits."""
    pixel_bytes = 4 * SAMPLE_BYTES[pixels.depth]
    return bool(bytes(pixels.data[pixel_bytes - 1 :: pixel_bytes]).translate(None, b"\0\xff"))


def invert_mask(mask: Pixels) -> Pixels:
    return replace(mask, data=mask.data.translate(INVERT_TABLE))


def pad_mask(mask: Pixels, offset: tuple[int, int], canvas: Bounds) -> Pixels:
    """Return a u8 mask of the size of `canvas`, with `mask` at `offset` and zeros around it."""
    data = bytearray(canvas.area)
    for y in range(mask.height):
        start = (offset[1] + y) * canvas.width + offset[0]
        data[start : start + mask.width] = mask.data[y * mask.width : (y + 1) * mask.width]
    return Pixels(canvas.width, canvas.height, 1, "u8", bytes(data))


def mask_alpha(pixels: Pixels, mask: Pixels) -> Pixels:
    """Apply a u8 `mask` to the alpha of u8 RGBA. The bitwise AND is exact where either one is 0 or 255."""
    data = bytearray(pixels.data)
    alpha = int.from_bytes(data[3::4], "big") & int.from_bytes(mask.data, "big")
    data[3::4] = alpha.to_bytes(len(mask.data), "big")
    return replace(pixels, data=bytes(data))


def split_alpha(data: bytes, depth: str) -> tuple[bytes, bytes]:
    """Split u8 or u16 RGBA into RGBA with binary alpha, and a u8 mask that holds the original alpha."""
    sample_bytes = SAMPLE_BYTES[depth]
    mask = data[4 * sample_bytes - 1 :: 4 * sample_bytes]
    if sample_bytes == 1 and is_opaque(mask):
        return data, mask
    opaque = bytearray(data)
    for byte_index in range(3 * sample_bytes, 4 * sample_bytes):
        opaque[byte_index :: 4 * sample_bytes] = mask.translate(NONZERO_TO_255)
    return bytes(opaque), mask


def crop_pixels(pixels: Pixels, bounds: Bounds, step: int = 1) -> Pixels:
    """Return every `step`th pixel of each axis of `bounds`."""
    pixel_bytes, view = pixels.channels * SAMPLE_BYTES[pixels.depth], memoryview(pixels.data)
    rows = range(bounds.top, bounds.bottom, step)
    starts = ((row * pixels.width + bounds.left) * pixel_bytes for row in rows)
    lines = (bytes(view[start : start + bounds.width * pixel_bytes]) for start in starts)
    data = b"".join(subsample_row(line, pixel_bytes, step) for line in lines)
    return Pixels(-(-bounds.width // step), len(rows), pixels.channels, pixels.depth, data)


def find_nonzero_bounds(mask: Pixels) -> Bounds:
    """Return the bounds of a u8 mask's nonzero pixels. Their area is 0 if there are none."""
    bounds, zero_row = Bounds(mask.width, mask.height, 0, 0), bytes(mask.width)
    for y in range(mask.height):
        row = mask.data[y * mask.width : (y + 1) * mask.width]
        if row != zero_row:
            binary_row = row.translate(NONZERO_TO_255)
            bounds = Bounds(
                min(bounds.left, binary_row.find(255)),
                min(bounds.top, y),
                max(bounds.right, binary_row.rfind(255) + 1),
                y + 1,
            )
    return bounds
