"""The network's color space: planar Nx3xHxW YCbCr, with every channel in [-0.5, 0.5]."""

import torch
from torch import Tensor

EXTREME_RANGES = 0.1, 0.06  # the distances in luma over which a pixel stops counting as black, and as white


def compute_luma(rgb: Tensor) -> Tensor:
    """Return Nx1xHxW in [0, 1] for Nx3xHxW RGB in [0, 1]."""
    red, green, blue = rgb.split(1, 1)
    return (0.299 * red).add_(green, alpha=0.587).add_(blue, alpha=0.114)


def rgb_to_ycbcr(rgb: Tensor) -> Tensor:
    rgb = rgb.contiguous()
    luma = compute_luma(rgb)
    return torch.cat([luma - 0.5, (rgb[:, 2:] - luma).mul_(0.564), (rgb[:, :1] - luma).mul_(0.713)], 1)


def ycbcr_to_rgb(image: Tensor) -> Tensor:
    luma, cb, cr = image.split(1, 1)
    luma = luma + 0.5
    green = luma.add(cb, alpha=-0.3444).add_(cr, alpha=-0.7144)
    return torch.cat([luma.add(cr, alpha=1.4025), green, luma.add(cb, alpha=1.773)], 1)


def find_extremes(luma: Tensor) -> tuple[Tensor, Tensor]:
    """Return soft masks in [0, 1] of the black and of the white pixels of `luma`, which is in [-0.5, 0.5]."""
    black_range, white_range = EXTREME_RANGES
    black = (black_range - 0.5 - luma).div_(black_range).clamp_(0, 1)
    return black, (luma + (white_range - 0.5)).div_(white_range).clamp_(0, 1)
