"""Color operations on Nx3xHxW RGB tensors in [0, 1]."""

import torch
import torch.nn.functional as F
from torch import Tensor

from scumble.models.builtin.ycbcr import compute_luma, find_extremes, rgb_to_ycbcr, ycbcr_to_rgb

MIN_LUMA_DEVIATION, MIN_CHROMA_DEVIATION = 0.035, 0.014  # about the limits in `scumble.ops.color`


def standardize_luma(rgb: Tensor) -> Tensor:
    """Return Nx1xHxW with mean 0 and deviation 1, or less for a nearly flat image."""
    return F.instance_norm(compute_luma(rgb), eps=1e-3)


def find_black_and_white(rgb: Tensor) -> tuple[Tensor, Tensor]:
    """Return Nx1xHxW soft masks of the black pixels, not the merely dark ones, and of the white pixels."""
    black, white = find_extremes(compute_luma(rgb) - 0.5)
    return (2 * black - 1).relu(), white


def transfer_colors(source: Tensor, target: Tensor, amount: Tensor) -> Tensor:
    """Move each YCbCr channel's mean and deviation toward those of `target` by the Nx1x1x1 `amount`.

    This approximates the engine's LAB recoloring, which runs on the host.
    """
    source, target = rgb_to_ycbcr(source), rgb_to_ycbcr(target)
    (source_std, source_mean), (target_std, target_mean) = (
        torch.std_mean(image, (2, 3), keepdim=True) for image in (source, target)
    )
    source_std = source_std.clamp_min(MIN_CHROMA_DEVIATION)
    for deviation in (source_std, target_std):
        deviation[:, 0].clamp_min_(MIN_LUMA_DEVIATION)
    recolored = (source - source_mean) * (target_std / source_std) + target_mean
    return ycbcr_to_rgb(torch.lerp(source, recolored, amount)).clamp(0, 1)
