"""DINOv2, which describes each 14x14 patch of an image."""

from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn
lazy import transformers

from scumble.core.progress import Progress, ignore_progress
from scumble.runtime.devices import CPU

from .encoder_input import compute_grid_size, normalize_image, track_layers, use_fastest_precision
from .models import load_pretrained

PATCH_SIDE = 14
FEATURE_LAYERS = (7, 12)  # the middle layer localizes edges, and the last one identifies objects
FEATURE_COUNT = 384 * len(FEATURE_LAYERS)


class PatchEncoder:
    def __init__(self, directory: Path) -> None:
        self.model = load_pretrained(transformers.Dinov2Model, directory)

    @torch.inference_mode()
    def encode(
        self, image: np.ndarray, patch_count: int, progress: Progress = ignore_progress
    ) -> tuple[Tensor, Tensor]:
        """Return the features of about `patch_count` patches of `image` (HxWx3 uint8), and its class token.

        They are rows x columns x FEATURE_COUNT and FEATURE_COUNT, both float32 of unit variance.
        """
        columns, rows = compute_grid_size(image, patch_count)
        pixels = normalize_image(image, columns * PATCH_SIDE, rows * PATCH_SIDE, CPU)
        with track_layers(self.model, nn.Linear, progress), use_fastest_precision(CPU):
            states = self.model(pixels, output_hidden_states=True).hidden_states
        layers = (self.model.layernorm(states[index][0].float()) for index in FEATURE_LAYERS)
        tokens = torch.cat([F.layer_norm(layer, layer.shape[1:]) for layer in layers], 1)
        return tokens[1:].unflatten(0, (rows, columns)), tokens[0]
