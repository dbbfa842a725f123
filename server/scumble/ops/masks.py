"""Inverting, growing and feathering masks."""

import cv2
import numpy as np

from scumble.core.arrays import convert_dtype, find_nonzero_bounds, get_bounds, validate_mask
from scumble.core.image import Image
from scumble_client.options import Edge


def grow_mask(mask: np.ndarray, radius: float) -> np.ndarray:
    """Return the HxW uint8 `mask` dilated by `radius` pixels, or eroded if `radius` is negative."""
    if radius < 0:
        return ~grow_mask(~mask, -radius)
    distance = cv2.distanceTransform((mask < 128).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5)
    return np.maximum(mask, ((radius + 1 - distance).clip(0, 1) * 255).astype(np.uint8))


def adjust_mask(mask: np.ndarray, edge: Edge, invert: bool = False, scale: float = 1) -> np.ndarray:
    """Invert, grow, then feather an HxW uint8 `mask` that has `scale` pixels per canvas pixel."""
    mask = ~mask if invert else mask
    grow, radius = edge.grow * scale, round(edge.feather * scale / 2)
    if (grow or radius) and (bounds := find_nonzero_bounds(mask)):
        slices = bounds.expand(round(max(grow, 0)) + 2 * radius + 2).intersect(get_bounds(mask)).slices
        crop = grow_mask(mask[slices], grow) if grow else mask[slices]
        for _ in range(2 if radius else 0):  # two box filters cost the same at any radius
            crop = cv2.blur(crop, (2 * radius + 1,) * 2, borderType=cv2.BORDER_REPLICATE)
        mask = mask.copy()
        mask[slices] = crop
    return mask


def extract_mask(image: Image, mask: Image, edge: Edge, invert: bool = False) -> np.ndarray:
    """Return the image `mask` as an adjusted HxW mask for `image`. Without adjustments it keeps its dtype."""
    samples = validate_mask(mask.to_mask(), image.pixels)
    return adjust_mask(convert_dtype(samples, "uint8"), edge, invert) if invert or edge != Edge() else samples


def extract_strength_map(image: Image, strength_map: Image) -> np.ndarray:
    """Return the image `strength_map` as a validated HxW array for `image`."""
    return validate_mask(strength_map.to_strength_map(), image.pixels, "strength map")
