"""Restoring the content's tones when its colors are kept. `decoded` is Nx4xHxW: a YCbCr image and a gate."""

import torch
from torch import Tensor

from .measures import apply_box_filter, apply_ramp, average_inside
from .pyramid import Pyramid
from .ycbcr import find_extremes

MIN_DEPTH_VARIANCE = 1e-4  # a thin region is all border, so its rim cannot be estimated
MIN_BAND_VARIANCE = 1e-5
RIM_WINDOWS = 7, 17  # pixels of level 2
HALO_LEVELS = 2, 3, 4
LINE_RAMP = 0.3, 0.55  # the luma contrast with the local mean, over which a thin mark becomes a line
LINE_GROUND_RAMP = 0.15, 0.28  # the distance from middle gray of the mean around a line
GROUND_RAMP = 0.3, 0.42  # the distance from middle gray, over which a flat area becomes a ground
MAX_LINE_GATE, MAX_GROUND_GATE = 0.92, 0.7


def project_onto(error: Tensor, pattern: Tensor, weight: Tensor, min_variance: float) -> Tensor:
    """Return each channel of `error` projected onto the centered `pattern`, with the Nx1xHxW `weight`."""
    pattern = pattern - average_inside(pattern, weight)
    covariance, variance = (average_inside(x * pattern, weight) for x in (error, pattern))
    return pattern * (covariance / (variance + min_variance))


def remove_trends(decoded: Tensor, content: Pyramid, flatness: Tensor, keep_colors: Tensor) -> Tensor:
    """Remove from level 1 a rim along the mask, and halos beside edges where level 2's `flatness` is high.

    Each is the least-squares component of the error along a known pattern. Strokes and motifs are
    uncorrelated with those patterns, so they remain, as they would not after a high-pass filter.
    """
    output, gate = decoded.split([3, 1], 1)
    fine, weight = content.levels[1], content.levels[2].weight
    residual = error = content.resize_map((output - fine.color).where(fine.weight > 0, 0), 1, 2)
    depth = (weight > 0).float()
    patterns: list[tuple[Tensor, float]] = []
    for window in RIM_WINDOWS:
        depth = apply_box_filter(depth, window)
        patterns.insert(0, (depth, MIN_DEPTH_VARIANCE))
    patterns += [
        (content.resize_map(content.get_band(x), x, 2) * flatness, MIN_BAND_VARIANCE) for x in HALO_LEVELS
    ]
    for pattern, min_variance in patterns:
        residual = residual - project_onto(residual, pattern, weight, min_variance)
    return torch.cat([output.addcmul(content.upsample(residual - error, 2), keep_colors), gate], 1)


def restore_artwork(decoded: Tensor, content: Pyramid, flatness: Tensor, keep_colors: Tensor) -> Tensor:
    """Return level 0's image, blended toward the content on lines and grounds, and elsewhere by its gate.

    The transport gives the features the style's range, which would turn lines gray. In textured areas the
    gate would show the photo through the paint, so it applies only where the content is black, white or flat.
    """
    color, (image, gate) = content.levels[0].color, decoded.split([3, 1], 1)
    black, white = find_extremes(color[:, :1])
    gate = gate * black.add_(white).add_(flatness).clamp_max_(1)
    # Foliage has as much contrast as a drawing, but no light, dark or flat ground.
    has_ground = apply_ramp(content.levels[5].color[:, :1].abs(), LINE_GROUND_RAMP)
    coarse = torch.cat([content.levels[3].color[:, :1], content.resize_map(has_ground, 5, 3)], 1)
    mean, has_ground = content.resize_map(coarse, 3, 0).split(1, 1)
    line_gate = apply_ramp(mean.sub_(color[:, :1]).abs_(), LINE_RAMP).mul_(has_ground.maximum(flatness))
    ground_gate = apply_ramp(color[:, :1].abs(), GROUND_RAMP).mul_(flatness).mul_(MAX_GROUND_GATE)
    return torch.lerp(
        image, color, gate.maximum(line_gate.mul_(MAX_LINE_GATE)).maximum(ground_gate) * keep_colors
    )
