"""From the model's output to an RGBA layer at the image's resolution and dtype."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import reduce

import cv2
import numpy as np
import torch
from torch import Tensor

from scumble.core.arrays import convert_dtype, get_full_scale, normalize_samples
from scumble.core.types import MaskedImage
from scumble.ops.edge_blend import compute_edge_alpha
from scumble.ops.resample import resize_tensor
from scumble.ops.style_detail import MIN_ZOOM, MatchField, StyleDetail
from scumble.ops.tensors import MaskedTensor, crop_tensor, tensor_to_array
from scumble.ops.upscale import Upscaler
from scumble.runtime.memory import release_before_allocation
from scumble_client.geometry import Bounds

from .preprocess import PreparedRegion

TILE_SIDE = 640
OPAQUE_STRENGTH = 0.2  # below it, the output fades to the content
MAX_BLEND_WIDTH = 150  # pixels of a 900 x 900 image


def compute_opacity(strength: float) -> float:
    return min(strength / OPAQUE_STRENGTH, 1)


def compute_map_alpha[Samples: (np.ndarray, Tensor)](strength_map: Samples, strength: float) -> Samples:
    """Return the factor by which a `strength_map` in [0, 1] lowers the opacity that `strength` alone has.

    It multiplies the layer's alpha. Where the map is 0 the layer is then transparent, which leaves the
    content exact in any color space, whereas its colors would not survive a round trip through sRGB.
    """
    return (strength_map * max(strength / OPAQUE_STRENGTH, 1)).clip(max=1)


def fade_to_content(output: np.ndarray, content: np.ndarray, opacity: float) -> np.ndarray:
    """Interpolate from `content` to `output` (both HxWx3), as float32. Float content keeps values above 1."""
    is_float = content.dtype.kind == "f"
    content = np.nan_to_num(content, nan=0, posinf=1, neginf=0) if is_float else normalize_samples(content)
    return content + (output - content) * np.float32(opacity)


def render_layer(
    region: MaskedImage,
    output: Tensor,
    detail: StyleDetail | None,
    coverage: Tensor | None,
    output_bounds: Bounds,
    canvas: Bounds,
    strength: float,
    strength_map: np.ndarray | None,
    check_cancelled: Callable[[], None],
) -> np.ndarray:
    """Return the hxwx4 layer over `region.bounds`. It works by tiles, and skips those outside the mask.

    `output` is 1x3xHxW, covers `output_bounds` at any scale, and must be valid slightly past the mask.
    `coverage` is 1x1xHxW in [0, 1], and multiplies the alpha. `strength_map` is aligned with `region`.
    """
    pixels, bounds, opacity = region.pixels, region.bounds, compute_opacity(strength)
    assert bounds is not None
    size = min(output.shape[3], output_bounds.width), min(output.shape[2], output_bounds.height)
    rgb = tensor_to_array(resize_tensor(output, *size, sharp=True))
    alpha = None if coverage is None else tensor_to_array(resize_tensor(coverage, *size, sharp=False))[..., 0]
    is_full_size = size == (output_bounds.width, output_bounds.height)
    upscaler = None if is_full_size else Upscaler(rgb, output_bounds, (-canvas.left, -canvas.top), detail)
    release_before_allocation(4 * bounds.area * pixels.itemsize)
    layer = np.zeros((bounds.height, bounds.width, 4), pixels.dtype)

    def render_tile(tile: Bounds) -> None:
        weights = [weight[tile.slices] for weight in region.weights]
        if not all(weight.any() for weight in weights):
            return
        slices = tile.relative_to(output_bounds).slices
        rgba = upscaler(tile) if upscaler else cv2.cvtColor(rgb[slices], cv2.COLOR_RGB2RGBA)
        weights = [normalize_samples(x) for x in weights if not x.min() >= get_full_scale(x)]
        if alpha is not None:
            weights.append(upscaler.upscale_bilinear(alpha, tile) if upscaler else alpha[slices])
        if strength_map is not None:
            weights.append(compute_map_alpha(normalize_samples(strength_map[tile.slices]), strength))
        if opacity < 1 or pixels.dtype.kind == "f":
            rgba.clip(0, 1, out=rgba)
        if opacity < 1:
            rgba[..., :3] = fade_to_content(rgba[..., :3], pixels[tile.slices][..., :3], opacity)
        target = layer[tile.relative_to(bounds).slices]
        if weights:
            rgba[..., 3] = weight = reduce(np.multiply, weights)
            cv2.copyTo(convert_dtype(rgba, pixels.dtype.name), (weight > 0).view(np.uint8), target)
        else:
            target[:] = convert_dtype(rgba, pixels.dtype.name)

    with ThreadPoolExecutor(torch.get_num_threads()) as executor:
        for _ in executor.map(render_tile, bounds.split(TILE_SIDE, TILE_SIDE)):
            check_cancelled()  # an exception here cancels the remaining tiles
    return layer


def extract_style_detail(
    region: PreparedRegion, output: Tensor, content: MaskedTensor, matches: MatchField | None
) -> StyleDetail | None:
    """Return the detail that the style's file can add to the upscaled `output`, if any."""
    if matches is None or region.scale < MIN_ZOOM:
        return None
    return StyleDetail.from_style(
        region.visible_style.pixels, matches, tensor_to_array(output), content.mask, region.scale
    )


def compute_coverage(
    region: PreparedRegion, output: Tensor, content: MaskedTensor, selected: MaskedTensor, canvas: Bounds
) -> Tensor:
    """Return the alpha that `blend_edge` gives `output`: 1x1xHxW in [0, 1], the size of `content`."""
    coverage, crop = torch.zeros_like(content.weight), selected.bounds.relative_to(content.bounds)
    width = region.options.blend_edge * MAX_BLEND_WIDTH
    alpha = compute_edge_alpha(crop_tensor(output, crop), selected, canvas, width, region.natural_scale)
    crop_tensor(coverage, crop).copy_(alpha)
    return coverage
