"""Resampling a `MaskedImage` to float tensors at the model's scale, in strips to bound memory."""

from collections.abc import Callable
from functools import reduce

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from scumble.core.arrays import get_full_scale
from scumble.core.types import MaskedImage
from scumble_client.geometry import Bounds

from .tensors import MaskedTensor, array_to_tensor, create_zeros, divide_by_weight

STRIP_PIXELS = 2**18
MIN_WEIGHT = 1e-4  # keeps the smallest weights of a float mask from underflowing when averaged


def array_to_normalized_tensor(array: np.ndarray, device: torch.device) -> Tensor:
    """Return a copy of an HxW or HxWxC array of any dtype as 1xCxHxW float32, where 1 is full scale."""
    return (
        array_to_tensor(np.array(np.atleast_3d(array), order="C"), device).float().div_(get_full_scale(array))
    )


def resize_tensor(tensor: Tensor, width: int, height: int, sharp: bool) -> Tensor:
    """Resize NxCxHxW with a bicubic filter if `sharp`, or a bilinear one. It may return `tensor` itself."""
    if tensor.shape[2:] == (height, width):
        return tensor
    # Upscaling needs no antialiasing, but torch's antialiased filters are separable and so much faster.
    return F.interpolate(tensor, (height, width), mode="bicubic" if sharp else "bilinear", antialias=True)


def resample_region(
    region: MaskedImage,
    scale: float,
    device: torch.device,
    check_cancelled: Callable[[], None],
    canvas: Bounds | None = None,
) -> MaskedTensor:
    """Return `region` downscaled by `scale`, computed from the pixels inside its mask only.

    The result's bounds are relative to `canvas`, which defaults to the whole image. `check_cancelled` is
    called before each strip, and may raise.
    """
    assert region.bounds is not None
    bounds = region.bounds.relative_to(canvas or region.full_bounds).to_model_scale(scale)
    is_solid = region.is_solid
    resized_rows = create_zeros(
        3 if is_solid else 4,
        Bounds.from_size(bounds.width, region.bounds.height),
        torch.zeros(0, device=device),
    )
    for strip in region.bounds.split_into_strips(STRIP_PIXELS):
        check_cancelled()
        weights = [weight[strip.slices] for weight in region.weights]
        if not all(weight.any() for weight in weights):
            continue
        tensor = array_to_normalized_tensor(region.pixels[strip.slices], device)[:, :3]
        if region.pixels.dtype.kind == "f":
            tensor = tensor.nan_to_num(0).clamp_(0, 1)
        if not is_solid:
            weight = reduce(
                torch.mul,
                (array_to_normalized_tensor(x, device).nan_to_num_(0).clamp_(0, 1) for x in weights),
            )
            weight = torch.where(weight > 0, weight.clamp_min(MIN_WEIGHT), 0)
            color, tensor = tensor, create_zeros(4, strip, weight).copy_(weight)
            tensor[:, :3] *= color
        # A bicubic filter has negative lobes, and weights must not be negative.
        rows, _ = strip.relative_to(region.bounds).slices
        resized_rows[:, :, rows] = resize_tensor(tensor, bounds.width, strip.height, sharp=is_solid)
    tensor = resize_tensor(resized_rows, bounds.width, bounds.height, sharp=is_solid)
    if is_solid:
        return MaskedTensor(tensor.clamp_(0, 1), torch.ones_like(tensor[:, :1]), bounds)
    return MaskedTensor(divide_by_weight(tensor[:, :3], tensor[:, 3:]), tensor[:, 3:].contiguous(), bounds)
