"""Alpha compositing. A layer is hxwx4 RGBA with straight alpha, in the dtype of the array under it."""

from collections.abc import Iterator

import cv2
import numpy as np

from scumble.core.arrays import get_full_scale
from scumble_client.geometry import Bounds

STRIP_PIXELS = 2**19


def iterate_strips(
    base: np.ndarray, layer: np.ndarray, bounds: Bounds
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield aligned views of `base` and of the `layer` that covers its `bounds`."""
    for strip in bounds.split_into_strips(STRIP_PIXELS):
        yield base[strip.slices], layer[strip.relative_to(bounds).slices]


def interpolate_colors(start: np.ndarray, end: np.ndarray, fraction: np.ndarray) -> np.ndarray:
    """Interpolate between Px3 colors by P fractions in [0, 1]. The result is rounded for integer input."""
    colors = (
        np.nan_to_num(start, nan=0, posinf=1, neginf=0) * (1 - fraction[:, None]) + end * fraction[:, None]
    )
    return colors if start.dtype.kind == "f" else colors.round()


def blend_layer(image: np.ndarray, layer: np.ndarray, bounds: Bounds) -> None:
    """Blend `layer` into `bounds` of the HxWx3 or HxWx4 `image`, in place.

    The layer's alpha is the mask multiplied by the image's alpha, and the image's alpha is preserved.
    """
    for target, source in iterate_strips(image, layer, bounds):
        alpha, is_rgb = cv2.extractChannel(source, 3), target.shape[2] == 3
        full_scale = get_full_scale(target)
        target_alpha = np.array(full_scale, target.dtype) if is_rgb else cv2.extractChannel(target, 3)
        is_visible = alpha > 0
        is_covered = is_visible & (alpha >= target_alpha)
        colors = cv2.cvtColor(source, cv2.COLOR_RGBA2RGB) if is_rgb else source
        cv2.copyTo(colors, is_covered.view(np.uint8), target)
        partial = np.divmod(np.flatnonzero(is_visible ^ is_covered), alpha.shape[1])  # rows and columns
        max_alpha = target_alpha if is_rgb else np.minimum(target_alpha[partial], full_scale)
        fraction = alpha[partial].astype(np.float32) / max_alpha
        target[(*partial, slice(3))] = interpolate_colors(
            target[partial][:, :3], source[partial][:, :3], fraction
        )


def stack_layer(base: np.ndarray, layer: np.ndarray, bounds: Bounds) -> None:
    """Composite `layer` over `bounds` of the HxWx4 `base` in place, with the "over" operator."""
    full_scale = get_full_scale(base)
    for target, source in iterate_strips(base, layer, bounds):
        overlap = (target[..., 3] > 0) & (source[..., 3] > 0)
        lower, upper = target[overlap], source[overlap]
        cv2.copyTo(source, (source[..., 3] > 0).view(np.uint8), target)
        lower_alpha, upper_alpha = (x[:, 3].astype(np.float32) / full_scale for x in (lower, upper))
        alpha = upper_alpha + lower_alpha * (1 - upper_alpha)
        upper[:, :3] = interpolate_colors(lower[:, :3], upper[:, :3], upper_alpha / alpha)
        upper[:, 3] = alpha * full_scale
        target[overlap] = upper


def divide_by_image_alpha(layer: np.ndarray, image: np.ndarray, bounds: Bounds) -> None:
    """Divide the alpha of `layer` by that of `bounds` of `image`, in place.

    An editor that clips the layer to the image then composites it as `blend_layer` does.
    """
    if image.shape[2] == 3:
        return
    full_scale = get_full_scale(image)
    for target, source in iterate_strips(image, layer, bounds):
        alpha = cv2.divide(cv2.extractChannel(source, 3), cv2.extractChannel(target, 3), scale=full_scale)
        cv2.insertChannel(np.nan_to_num(alpha, posinf=0, copy=False), source, 3)
