"""`MaskedTensor`, which is a region at the model's scale, and basic operations on image tensors."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from scumble_client.geometry import Bounds

from .partial_conv import PartialConvContext


def crop_tensor(tensor: Tensor, bounds: Bounds) -> Tensor:
    """Return a view of `bounds` in the last two dimensions."""
    rows, columns = bounds.slices
    return tensor[..., rows, columns]


def tensor_to_array(tensor: Tensor) -> np.ndarray:
    """Convert a 1xCxHxW tensor to an HxWxC array, which may share its memory."""
    return tensor[0].permute(1, 2, 0).contiguous().cpu().numpy()


def array_to_tensor(array: np.ndarray, device: torch.device) -> Tensor:
    """Convert an HxWxC array to a channels-last 1xCxHxW tensor, which on the CPU shares its memory."""
    return torch.from_numpy(array).to(device)[None].permute(0, 3, 1, 2)


def create_zeros(channels: int, bounds: Bounds, like: Tensor) -> Tensor:
    """Return channels-last 1xCxHxW zeros of the size of `bounds`, with the dtype and device of `like`."""
    return like.new_zeros(1, bounds.height, bounds.width, channels).permute(0, 3, 1, 2)


@dataclass(frozen=True)
class MaskedTensor:
    color: Tensor  # 1xCxHxW, finite where `weight` is 0; for an image, RGB in [0, 1] and 0 there
    weight: Tensor  # 1x1xHxW in [0, 1]: each pixel's weight in statistics; positive inside the mask
    bounds: Bounds  # on the canvas, at the tensors' scale

    @cached_property
    def mask(self) -> np.ndarray:
        """The HxW bool array of the pixels whose weight is positive."""
        return (self.weight[0, 0] > 0).cpu().numpy()

    @cached_property
    def _conv_context(self) -> PartialConvContext:
        return PartialConvContext(self.mask)

    def extend(self, tensor: Tensor, radius: int = 1) -> Tensor:
        """Return a 1xCxHxW `tensor` extrapolated by `radius` pixels past the mask, possibly in place."""
        return self._conv_context.extend(tensor, radius)

    def pad_to(self, bounds: Bounds) -> MaskedTensor:
        """Return a copy over `bounds`, which must contain `self.bounds`. The padding has weight 0."""
        left, top, right, bottom = (abs(a - b) for a, b in zip(self.bounds, bounds, strict=True))
        color, weight = (F.pad(x, [left, right, top, bottom]) for x in (self.color, self.weight))
        return MaskedTensor(color, weight, bounds)

    def downsample(self) -> MaskedTensor:
        """Return a half-size copy by weighted averaging. The height and width must be even."""
        weight = downsample_2x(self.weight)
        return MaskedTensor(
            divide_by_weight(downsample_2x(self.color * self.weight), weight),
            weight,
            self.bounds.downscale(2),
        )


def downsample_2x(tensor: Tensor) -> Tensor:
    """Return the mean of each 2 x 2 block in the last two dimensions, which must be even."""
    # On a CPU this is several times faster than avg_pool2d, which is slow with few channels.
    rows = tensor[..., ::2, :] + tensor[..., 1::2, :]
    return (rows[..., ::2] + rows[..., 1::2]).mul_(0.25)


def divide_by_weight(weighted: Tensor, weight: Tensor) -> Tensor:
    """Return `weighted / weight`, which is 0 where both are 0."""
    return weighted / weight.clamp_min(torch.finfo(weight.dtype).tiny)


def upsample_bilinear(tensor: Tensor, factor: int) -> Tensor:
    """Return the NxCxHxW float32 `tensor` enlarged by `factor`, in planar layout."""
    tensor = tensor.contiguous()
    if tensor.requires_grad or not tensor.is_cpu:
        return F.interpolate(tensor, scale_factor=factor, mode="bilinear")
    # On a CPU, OpenCV's separable filter is several times faster.
    output = tensor.new_empty(*tensor.shape[:2], factor * tensor.shape[2], factor * tensor.shape[3])
    for plane, target in zip(tensor.flatten(0, 1).numpy(), output.flatten(0, 1).numpy(), strict=True):
        cv2.resize(plane, target.shape[::-1], target)
    return output
