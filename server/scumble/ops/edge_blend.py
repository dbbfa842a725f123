"""The `blend_edge` option: toward the region's border, the output fades to the content stroke by stroke."""

import cv2
import numpy as np
import torch
from torch import Tensor

from scumble_client.geometry import Bounds

from .tensors import MaskedTensor, tensor_to_array

STROKE_SIGMAS = 1.2, 7  # of the two blurs whose ratio isolates strokes, in pixels at the default stroke scale
TRANSITION_FRACTION = 0.22  # of the blend's width, over which one stroke fades out
MAX_DEPTH_FRACTION = 0.9  # of the largest distance from the border, so that the region's center stays opaque


def compute_edge_alpha(
    output: Tensor, content: MaskedTensor, canvas: Bounds, width: float, natural_scale: float
) -> Tensor:
    """Return the alpha of the 1x3xHxW `output`, as 1x1xHxW in [0, 1]. The edge of `canvas` is not a border.

    The blend is `width * natural_scale` pixels wide.
    """
    padded = content.bounds.expand(1).intersect(canvas)
    slices, mask = (
        content.bounds.relative_to(padded).slices,
        np.zeros((padded.height, padded.width), np.uint8),
    )
    mask[slices] = content.mask
    if mask.all():
        return torch.ones_like(content.weight)
    distance = cv2.distanceTransform(mask, cv2.DIST_L2, cv2.DIST_MASK_5)[slices]
    depth = distance / min(width * natural_scale, MAX_DEPTH_FRACTION * distance.max())

    # The strokes that differ most from the content extend closest to the border.
    difference = np.linalg.norm(
        tensor_to_array(torch.where(content.weight > 0, output - content.color, 0)), axis=2
    )
    fine, coarse = (
        cv2.GaussianBlur(difference, (0, 0), sigma * natural_scale)
        / np.maximum(cv2.GaussianBlur(content.mask.astype(np.float32), (0, 0), sigma * natural_scale), 1e-3)
        for sigma in STROKE_SIGMAS
    )
    contrast = (fine / (fine + coarse + 1e-3) - 0.5) * 2.5 + 0.5
    ramp = ((depth - (1 - TRANSITION_FRACTION) * (1 - contrast.clip(0, 1))) / TRANSITION_FRACTION).clip(0, 1)
    return torch.from_numpy(ramp * ramp * (3 - 2 * ramp)).to(output)[None, None]  # smoothstep
