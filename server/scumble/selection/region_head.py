"""The small networks that turn DINOv2's features into a coarse map of the subject or of the sky."""

from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from safetensors.torch import load_file
from torch import Tensor, nn

from scumble.core.progress import Progress
from scumble.io.styles import DATA_DIRECTORY

from .patch_encoder import FEATURE_COUNT, PatchEncoder

HEADS_PATH = DATA_DIRECTORY / "regions.safetensors"  # from training/train_regions.py
REGION_NAMES = ("subject", "sky")
PATCH_COUNT = 900
CHANNEL_COUNT = 64
CELLS_PER_PATCH = 2  # along each side


class ContextBlock(nn.Module):
    """Self-attention, which compares a patch with the whole image, then a convolution over its neighbors."""

    def __init__(self) -> None:
        super().__init__()
        self.attention_norm, self.convolution_norm = nn.LayerNorm(CHANNEL_COUNT), nn.LayerNorm(CHANNEL_COUNT)
        self.attention = nn.MultiheadAttention(CHANNEL_COUNT, 2)
        self.convolution = nn.Sequential(
            nn.Conv2d(CHANNEL_COUNT, CHANNEL_COUNT, 3, padding=1, padding_mode="replicate"),
            nn.GELU(),
            nn.Conv2d(CHANNEL_COUNT, CHANNEL_COUNT, 1),
        )

    def forward(self, grid: Tensor) -> Tensor:
        """Map rows x columns x CHANNEL_COUNT to the same shape."""
        tokens = self.attention_norm(grid).flatten(0, 1)
        grid = grid + self.attention(tokens, tokens, tokens, need_weights=False)[0].view_as(grid)
        return grid + self.convolution(self.convolution_norm(grid).permute(2, 0, 1)).permute(1, 2, 0)


class RegionHead(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.patch_projection = nn.Linear(FEATURE_COUNT, CHANNEL_COUNT)
        self.cue_projection = nn.Linear(4, CHANNEL_COUNT)
        self.blocks = nn.Sequential(ContextBlock(), ContextBlock())
        self.output = nn.Sequential(nn.LayerNorm(CHANNEL_COUNT), nn.Linear(CHANNEL_COUNT, CELLS_PER_PATCH**2))

    def forward(self, patches: Tensor, class_token: Tensor) -> Tensor:
        """Return 2R x 2C logits for RxCxFEATURE_COUNT `patches` and the FEATURE_COUNT `class_token`."""
        rows, columns, _ = patches.shape
        y, x = torch.meshgrid(torch.linspace(-1, 1, rows), torch.linspace(-1, 1, columns), indexing="ij")
        # Similarity to the class token marks what the image is about, even for a class unseen in training.
        similarity = (patches * class_token).unflatten(2, (2, -1)).mean(3)
        similarity = (similarity - similarity.mean((0, 1))) / (similarity.std((0, 1)) + 0.02)
        cues = torch.cat([similarity, y[..., None], x.abs()[..., None]], 2)
        logits = self.output(self.blocks(self.patch_projection(patches) + self.cue_projection(cues)))
        return F.pixel_shuffle(logits.permute(2, 0, 1), CELLS_PER_PATCH)[0]


class RegionModel:
    """DINOv2 from `directory`, with the shipped head for each of `REGION_NAMES`."""

    def __init__(self, directory: Path) -> None:
        self.encoder = PatchEncoder(directory)
        self.heads = nn.ModuleDict({name: RegionHead() for name in REGION_NAMES}).eval()
        self.heads.load_state_dict(load_file(HEADS_PATH))

    @torch.inference_mode()
    def predict_regions(self, image: np.ndarray, progress: Progress) -> dict[str, np.ndarray]:
        """Return each region's float32 logits. They span `image` (HxWx3 uint8), and are positive inside."""
        features = self.encoder.encode(image, PATCH_COUNT, progress)
        return {name: head(*features).numpy() for name, head in self.heads.items()}
