"""Maps that describe an image to the network. Each is Nx1xHxW in [0, 1], at `MAP_LEVEL`."""

import torch
import torch.nn.functional as F
from torch import Tensor

from .pyramid import Pyramid

MAP_LEVEL = 3
FULL_DETAIL = 0.018  # the mean magnitude of level 1's luma band at which a cell counts as fully detailed
SALIENT_ENERGY = 2  # times the geometric mean of the cells' energies
DETAIL_EPSILON = 0.02  # so that an image with no detail has no smooth part, and keeps its strokes
# Each pair is the input values that map to 0 and to 1.
OUTLINE_RAMP = 0.02, 0.065  # the oriented gradient at level 2
SMOOTH_RAMP = 0.45, 0.23  # an area's detail over the image's mean
FLAT_CELL_RAMP, FLAT_AREA_RAMP = (0.08, 0.04), (0.15, 0.45)  # a cell's detail; the fraction of flat cells


def apply_ramp(values: Tensor, ramp: tuple[float, float]) -> Tensor:
    start, end = ramp
    return (values - start).div_(end - start).clamp_(0, 1)


def apply_box_filter(tensor: Tensor, side: int) -> Tensor:
    """Return the mean over a window of odd `side`, with zeros outside the tensor."""
    rows = F.avg_pool2d(F.pad(tensor, [side // 2] * 4), (side, 1), 1)
    return F.avg_pool2d(rows, (1, side), 1)


def average_inside(values: Tensor, weight: Tensor) -> Tensor:
    return (values * weight).sum((2, 3), keepdim=True) / weight.sum((2, 3), keepdim=True)


def measure_detail(image: Pyramid) -> Tensor:
    """Return 0 where the image is smooth, and 1 on outlines and texture."""
    return apply_ramp(image.resize_map(image.get_band(1)[:, :1].abs(), 1, MAP_LEVEL), (0, FULL_DETAIL))


def measure_salience(style: Pyramid) -> Tensor:
    """Return a low value on a painting's ordinary surface, and nearly 1 on its prominent marks."""
    finest = style.resize_map(style.get_band(0)[:, :1].square(), 0, 1)
    energy = style.resize_map(finest + style.get_band(1).square().sum(1, keepdim=True), 1, MAP_LEVEL) + 1e-6
    mean = average_inside(energy.log(), style.levels[MAP_LEVEL].weight).exp()
    return energy / (energy + SALIENT_ENERGY * mean)


def measure_outlines(image: Pyramid) -> Tensor:
    """Return 1 on strong edges that have one direction, and 0 on texture."""
    dy, dx = torch.gradient(image.extend(image.levels[2], image.levels[2].color.clone()), dim=(2, 3))
    # At twice their angle, the gradients on both sides of a line add up, and those of a texture cancel.
    doubled = torch.stack([dx * dx - dy * dy, 2 * dx * dy], 1).sum(2)
    doubled = image.upsample(image.resize_map(doubled, 2, 4), 4)
    return apply_ramp(torch.hypot(*doubled.split(1, 1)).sqrt_(), OUTLINE_RAMP)


def measure_smoothness(image: Pyramid, detail: Tensor) -> Tensor:
    """Return 1 in large areas with far less `detail` than the image's mean, such as a sky."""
    local = image.resize_map(detail, MAP_LEVEL, 5) + DETAIL_EPSILON
    ratio = local / average_inside(local, image.levels[5].weight)
    return image.resize_map(apply_ramp(ratio, SMOOTH_RAMP), 5, MAP_LEVEL)


def measure_flatness(image: Pyramid, detail: Tensor) -> Tensor:
    """Return 1 in and beside areas with no `detail` at all, and so throughout line art and flat colors."""
    fraction = image.resize_map(apply_ramp(detail, FLAT_CELL_RAMP), MAP_LEVEL, 5)
    return image.resize_map(apply_ramp(fraction, FLAT_AREA_RAMP), 5, MAP_LEVEL)
