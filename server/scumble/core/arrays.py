"""Validation and conversion of images and masks as numpy arrays."""

import hashlib

import cv2
import numpy as np

from scumble_client.errors import InputError
from scumble_client.geometry import Bounds
from scumble_client.wire import check_size

SUPPORTED_DTYPES = ("uint8", "uint16", "float32")


def get_full_scale(array: np.ndarray) -> float:
    """Return the sample value of full intensity: the maximum of an unsigned dtype, and otherwise 1."""
    return np.iinfo(array.dtype).max if array.dtype.kind == "u" else 1


def validate_image(image: object, name: str) -> np.ndarray:
    """Return `image` as an HxWx3 or HxWx4 array of a supported dtype. `name` identifies it in errors."""
    array = np.asarray(image)
    if array.ndim != 3 or array.shape[2] not in (3, 4) or not array.size:
        raise InputError("bad_image", f"The {name} must be height x width x 3 or 4, not {array.shape}.")
    if array.dtype not in SUPPORTED_DTYPES:
        raise InputError("bad_image", f"The {name} must be uint8, uint16 or float32, not {array.dtype}.")
    check_size(array.shape[1], array.shape[0], name)
    # Highlights may exceed 1, but an image that is mostly far above 1 is in [0, 255] by mistake.
    if array.dtype.kind == "f" and (array[::8, ::8, :3] > 8).mean() > 0.5:
        message = f"The float {name} must hold values from 0 to 1, but most exceed 8; divide it by 255."
        raise InputError("bad_image", message)
    return array


def validate_style(style: object) -> np.ndarray:
    """Validate `style` as `validate_image` does, after expanding HxW, HxWx1 or HxWx2 grayscale to RGB."""
    array = np.asarray(style)
    if array.ndim == 2 or (array.ndim == 3 and array.shape[2] in (1, 2)):
        array = np.atleast_3d(array)
        array = array[..., [0, 0, *range(array.shape[2])]]
    return validate_image(array, "style")


def validate_mask(mask: object, image: np.ndarray, name: str = "mask") -> np.ndarray:
    """Return `mask` as an HxW array of the size of `image`: bool, uint8, uint16, or float32 in [0, 1].

    `name` identifies it in errors.
    """
    array = np.asarray(mask)
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[..., 0]
    if array.ndim != 2:
        raise InputError("bad_mask", f"The {name} must be height x width, not {array.shape}.")
    if array.shape != image.shape[:2]:
        mask_size, image_size = (f"{x.shape[1]} x {x.shape[0]}" for x in (array, image))
        raise InputError(
            "bad_mask", f"The {name} is {mask_size} but the image is {image_size}; they must match."
        )
    if array.dtype.kind == "f":
        # Resampling leaves a soft mask slightly out of range, but a mask in [0, 255] is a mistake.
        minimum, maximum = array.min(), array.max()
        if not -0.5 <= minimum <= maximum <= 1.5:
            message = f"A float {name} must hold values from 0 to 1, not from {minimum:g} to {maximum:g}."
            raise InputError("bad_mask", message)
        return array.astype(np.float32, copy=False).clip(0, 1)
    if array.dtype.kind == "i" and 0 <= array.min() <= array.max() <= 255:
        array = array.astype(np.uint8)
    if array.dtype not in ("bool", *SUPPORTED_DTYPES):
        raise InputError("bad_mask", f"The {name} must be bool, uint8, uint16 or float, not {array.dtype}.")
    # Segmentation tools save 0 and 1. Read as 1/255, such a mask would have no visible effect.
    return array > 0 if array.dtype.kind == "u" and array.max() == 1 else array


def compute_fingerprint(array: np.ndarray) -> str:
    digest = hashlib.sha256(f"{array.shape}{array.dtype}".encode())
    digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()


def find_nonzero_bounds(mask: np.ndarray) -> Bounds | None:
    """Return the bounding box of the nonzero values in the HxW `mask`, or None if there are none."""
    rows = np.flatnonzero(mask.any(1))
    if not len(rows):
        return None
    columns = np.flatnonzero(mask[rows[0] : rows[-1] + 1].any(0))
    return Bounds(int(columns[0]), int(rows[0]), int(columns[-1]) + 1, int(rows[-1]) + 1)


def get_bounds(array: np.ndarray, offset: tuple[int, int] = (0, 0)) -> Bounds:
    """Return the bounds of an HxW or HxWxC array whose top left corner is at the (x, y) `offset`."""
    return Bounds.from_size(array.shape[1], array.shape[0], *offset)


def normalize_samples(samples: np.ndarray) -> np.ndarray:
    """Return `samples` as float32 in [0, 1]. Integers are scaled, floats are clipped, and NaN becomes 0."""
    if samples.dtype.kind == "f":
        return np.nan_to_num(samples, nan=0).clip(0, 1)
    return samples * np.float32(1 / get_full_scale(samples))


def convert_dtype(pixels: np.ndarray, dtype: str) -> np.ndarray:
    """Return `pixels` itself if it has `dtype`, and otherwise rescaled and rounded to uint8 or uint16."""
    if pixels.dtype == dtype:
        return pixels
    gain = np.iinfo(dtype).max / get_full_scale(pixels)
    opencv_type = cv2.CV_8U if dtype == "uint8" else cv2.CV_16U
    # OpenCV's conversion is undefined for NaN and for values that overflow an integer. fmax replaces NaN.
    samples = np.fmax(pixels, np.uint8(0), order="C")
    if samples.dtype.kind == "f":
        np.minimum(samples, 1, out=samples)
    row = samples.reshape(1, -1)
    return cv2.addWeighted(row, gain, row, 0, 0, dtype=opencv_type).reshape(pixels.shape)


def flatten_alpha(image: np.ndarray, background: int) -> np.ndarray:
    """Return an HxWx3 or HxWx4 `image` as HxWx3 uint8, over the gray level `background` in [0, 255]."""
    pixels = convert_dtype(image, "uint8")
    if pixels.shape[2] == 3:
        return pixels
    color, alpha = cv2.cvtColor(pixels, cv2.COLOR_RGBA2RGB), cv2.cvtColor(pixels[..., 3], cv2.COLOR_GRAY2RGB)
    return cv2.add(
        cv2.multiply(color, alpha, scale=1 / 255),
        cv2.convertScaleAbs(cv2.bitwise_not(alpha), alpha=background / 255),
    )


def downscale_image(image: np.ndarray, max_side: int) -> np.ndarray:
    """Return `image` with no side above `max_side`, or `image` itself if it already fits."""
    scale = max_side / max(image.shape[:2])
    size = [max(round(length * scale), 1) for length in image.shape[1::-1]]
    return image if scale >= 1 else cv2.resize(image, size, interpolation=cv2.INTER_AREA)


def compute_gradient(channel: np.ndarray) -> list[np.ndarray]:
    """Return the Sobel derivatives of an HxW float32 channel along x and y, in units per pixel."""
    return [cv2.Sobel(channel, -1, *order, scale=1 / 8) for order in ((1, 0), (0, 1))]
