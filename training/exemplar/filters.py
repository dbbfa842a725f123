"""Spatial filters on NxCxHxW tensors."""

import torch.nn.functional as F
from torch import Tensor

from scumble.ops.tensors import upsample_bilinear


def apply_low_pass(image: Tensor, factor: int) -> Tensor:
    return upsample_bilinear(F.avg_pool2d(image, factor), factor)


def blur_image(image: Tensor, size: int) -> Tensor:
    """Return the mean over a window of odd `size`, which may exceed the image."""
    return F.avg_pool2d(image, size, 1, size // 2, count_include_pad=False)
