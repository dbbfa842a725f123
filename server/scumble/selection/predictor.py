"""Preprocessing of images and picks for a `Segmenter`, and postprocessing of its logits."""

from typing import NamedTuple

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from torch import nn

from scumble.core.progress import Progress
from scumble.runtime.devices import lock_device
from scumble_client.picks import Pick

from .encoder_input import normalize_image, track_layers, use_fastest_precision
from .models import INPUT_SIDE, Embedding, Segmenter
from .refinement import GRID_SIDE


class Candidates(NamedTuple):
    """The model's single-mask output at index 0, and its three alternatives at indices 1 to 3."""

    logits: np.ndarray  # 4 x GRID_SIDE x GRID_SIDE, spanning the whole image; positive inside
    scores: np.ndarray  # 4 predicted IoUs


class Predictor:
    def __init__(self, segmenter: Segmenter, device: torch.device) -> None:
        self.segmenter, self.device = segmenter, device
        with lock_device(device):
            segmenter.module.to(device)

    def embed(self, image: np.ndarray, progress: Progress) -> Embedding:
        """Encode `image` (HxWx3 uint8). Calls must not overlap, because each adds hooks to the encoder."""
        with lock_device(self.device, progress):
            return self._run_encoder(image, progress)

    def predict(self, embedding: Embedding, width: int, height: int, pick: Pick) -> Candidates:
        """Decode `pick`, whose coordinates are pixels of the `width` x `height` image."""
        with lock_device(self.device):
            return self._run_decoder(embedding, width, height, pick)

    def _get_input_size(self, width: int, height: int) -> tuple[int, int]:
        """Return the image's width and height in the model's square input, before padding."""
        if self.segmenter.stretches_input:
            return INPUT_SIDE, INPUT_SIDE
        scale = INPUT_SIDE / max(width, height)
        return max(round(width * scale), 1), max(round(height * scale), 1)

    @torch.inference_mode()
    def _run_encoder(self, image: np.ndarray, progress: Progress) -> Embedding:
        width, height = self._get_input_size(image.shape[1], image.shape[0])
        tensor = normalize_image(image, width, height, self.device)
        with track_layers(self.segmenter.encoder, nn.Linear, progress), use_fastest_precision(self.device):
            return self.segmenter.embed(F.pad(tensor, (0, INPUT_SIDE - width, 0, INPUT_SIDE - height)))

    @torch.inference_mode()
    def _run_decoder(self, embedding: Embedding, width: int, height: int, pick: Pick) -> Candidates:
        input_size = self._get_input_size(width, height)

        def transform_points(points: object, offset: float) -> torch.Tensor:
            """Map image coordinates to Nx2 model coordinates. An `offset` of 0.5 selects pixel centers."""
            shifted = np.reshape(np.array(points, float), (-1, 2)) + offset
            scaled = shifted * input_size / (width, height) - 0.5  # the model adds this half pixel back
            clipped = scaled.clip(-0.5, np.array(input_size) - 0.5)
            return torch.tensor(clipped, dtype=torch.float32, device=self.device)

        points = transform_points([*pick.clicks, *pick.excludes], 0.5)
        labels = torch.tensor(
            [1] * len(pick.clicks) + [0] * len(pick.excludes), dtype=torch.int, device=self.device
        )
        box = transform_points(pick.box, 0).flatten() if pick.box else None
        raw_logits, scores = self.segmenter.predict(embedding, points, labels, box)
        logits = raw_logits.cpu().numpy()
        if input_size != (INPUT_SIDE, INPUT_SIDE):
            upscaled = (cv2.resize(grid, (INPUT_SIDE, INPUT_SIDE)) for grid in logits)
            unpadded = (grid[: input_size[1], : input_size[0]] for grid in upscaled)
            logits = np.stack([cv2.resize(grid, (GRID_SIDE, GRID_SIDE)) for grid in unpadded])
        return Candidates(logits, scores.cpu().numpy())
