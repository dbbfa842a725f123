"""Input preparation and progress reporting, which all image encoders share."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from scumble.core.progress import Progress
from scumble.ops.resample import array_to_normalized_tensor
from scumble.runtime.devices import get_fastest_precision

PIXEL_MEAN, PIXEL_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
MAX_ASPECT_RATIO = 4  # a longer image is squeezed, so that its short side keeps enough cells


def compute_grid_size(image: np.ndarray, cell_count: int) -> tuple[int, int]:
    """Return the columns and rows of a grid of about `cell_count` square cells that covers `image`."""
    aspect_ratio = min(max(image.shape[1] / image.shape[0], 1 / MAX_ASPECT_RATIO), MAX_ASPECT_RATIO)
    return round((cell_count * aspect_ratio) ** 0.5), round((cell_count / aspect_ratio) ** 0.5)


def normalize_image(image: np.ndarray, width: int, height: int, device: torch.device) -> Tensor:
    """Resize `image` (HxWx3 uint8) to 1 x 3 x `height` x `width` float32, standardized as for ImageNet."""
    pixels = torch.from_numpy(np.array(image)).permute(2, 0, 1)[None]
    resized = F.interpolate(pixels, (height, width), mode="bilinear", antialias=True)
    normalized = (resized[0].permute(1, 2, 0).numpy() / 255 - PIXEL_MEAN) / PIXEL_STD
    return array_to_normalized_tensor(normalized.astype(np.float32), device)


def use_fastest_precision(device: torch.device) -> torch.autocast:
    precision = get_fastest_precision(device)
    is_reduced = precision != torch.float32
    return torch.autocast(device.type, precision if is_reduced else None, enabled=is_reduced)


@contextmanager
def track_layers(module: nn.Module, layer_type: type[nn.Module], progress: Progress) -> Iterator[None]:
    """Call `progress` before each `layer_type` layer of `module` runs. Uses of `module` must not overlap."""

    def report_progress(fraction: float, *_: object) -> None:
        progress(fraction)

    layers = [layer for layer in module.modules() if isinstance(layer, layer_type)]
    hooks = [
        layer.register_forward_pre_hook(partial(report_progress, index / len(layers)))
        for index, layer in enumerate(layers)
    ]
    try:
        yield
    finally:
        for hook in hooks:
            hook.remove()
