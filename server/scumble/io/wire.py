"""Conversion between numpy arrays and the raw pixels of the HTTP API."""

from typing import cast

import numpy as np

from scumble.core.arrays import convert_dtype
from scumble_client.wire import Pixels

WIRE_DTYPES: dict[str, np.dtype] = {"u8": np.dtype("<u1"), "u16": np.dtype("<u2"), "f32": np.dtype("<f4")}


def wire_to_array(pixels: Pixels) -> np.ndarray:
    """Return an HxWxC view of `pixels.data`."""
    return np.frombuffer(pixels.data, WIRE_DTYPES[pixels.depth]).reshape(
        pixels.height, pixels.width, pixels.channels
    )


def array_to_wire(array: np.ndarray) -> Pixels:
    """Return an HxW or HxWxC array as `Pixels`, which share its memory if it is contiguous and not bool."""
    array = np.atleast_3d(convert_dtype(array, "uint8") if array.dtype == bool else array)
    depth = next(name for name, dtype in WIRE_DTYPES.items() if dtype == array.dtype)
    data = cast(bytes, np.ascontiguousarray(array).data.cast("B"))
    return Pixels(array.shape[1], array.shape[0], array.shape[2], depth, data)
