"""Face protection, as a factor on the strength."""

from collections.abc import Sequence

import torch
from torch import Tensor

from scumble_client.geometry import Bounds

from .tensors import crop_tensor

# In face widths from the face's center: the reduction is full within the first, and 0 beyond the second.
INNER_RADIUS, OUTER_RADIUS = 0.38, 0.85
ASPECT_RATIO = 1.15  # height over width
MAX_REDUCTION = 0.7
MAX_FULL_REDUCTION_WIDTH = 100  # pixels; a larger face's features are larger than strokes, and distort less
SIZE_EXPONENT = 0.15


def protect_faces(strength: Tensor, faces: Sequence[Bounds], size: Bounds) -> Tensor:
    """Return `strength` (1x1x1x1 or 1x1xHxW) reduced over `faces`, in an image as large as `size`."""
    if not faces:
        return strength
    factor, full_bounds = strength.new_ones(1, 1, size.height, size.width), size.relative_to(size)
    for face in faces:
        bounds = face.expand(round(face.width * (OUTER_RADIUS * ASPECT_RATIO - 0.5)) + 1).intersect(
            full_bounds
        )
        if not bounds.area or not face.area:
            continue
        rows, columns = (torch.arange(s.start, s.stop, device=factor.device) + 0.5 for s in bounds.slices)
        dy = (rows - (face.top + face.bottom) / 2) / ASPECT_RATIO
        dx = columns - (face.left + face.right) / 2
        ramp = (OUTER_RADIUS - torch.hypot(dy[:, None], dx) / face.width) / (OUTER_RADIUS - INNER_RADIUS)
        reduction = MAX_REDUCTION * min(MAX_FULL_REDUCTION_WIDTH / face.width, 1) ** SIZE_EXPONENT
        smoothstep = ramp.clamp_(0, 1).square() * (3 - 2 * ramp)
        crop_tensor(factor, bounds).clamp_max_(1 - reduction * smoothstep)
    return factor.mul_(strength)
