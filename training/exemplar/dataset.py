"""Training batches, sampled on the device with no host synchronization. Images are Nx3xHxW RGB."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor

from scumble.models.builtin.forward_pass import Controls
from scumble.models.builtin.ycbcr import compute_luma, rgb_to_ycbcr, ycbcr_to_rgb

from .color import transfer_colors
from .filters import blur_image

OVERSAMPLED_PREFIXES = ("rated_", "builtin_")  # fewer, but closer to what users choose
OVERSAMPLING = 4


class Batch(NamedTuple):
    content: Tensor
    style: Tensor  # recolored toward the content by keep_colors
    original_style: Tensor
    controls: Controls
    is_artwork: Tensor  # N; 1 for simulated line art and flat colors


class CropSampler:
    """Holds a directory's images in one padded tensor, and returns scaled, mirrored and rotated crops."""

    def __init__(self, directory: Path, device: torch.device) -> None:
        paths = sorted(directory.iterdir())
        with ThreadPoolExecutor() as executor:
            images = list(executor.map(lambda path: np.array(Image.open(path).convert("RGB")), paths))
        side = max(max(image.shape[:2]) for image in images)
        self.images = torch.zeros(len(images), 3, side, side, dtype=torch.uint8, device=device)
        for slot, image in zip(self.images, images, strict=True):
            slot[:, : image.shape[0], : image.shape[1]] = torch.from_numpy(image).permute(2, 0, 1)
        self.sizes = torch.tensor([image.shape[1::-1] for image in images], device=device).float()
        repeats = [OVERSAMPLING if path.name.startswith(OVERSAMPLED_PREFIXES) else 1 for path in paths]
        self.indices = torch.tensor(np.repeat(np.arange(len(paths)), repeats), device=device)

    def sample(self, count: int, side: int, min_scale: float, max_scale: float) -> Tensor:
        """Return `count` x 3 x `side` x `side`. A scale is source pixels per output pixel."""
        device = self.images.device
        index = self.indices[torch.randint(len(self.indices), (count,), device=device)]
        sizes, random = self.sizes[index] - 4, torch.rand(count, 6, device=device)
        extent = torch.minimum(side * min_scale * (max_scale / min_scale) ** random[:, :1], sizes)
        extent = torch.minimum(extent, 1.25 * extent.amin(1, keepdim=True))  # limits the stretch
        center = 2 + extent / 2 + random[:, 1:3] * (sizes - extent)
        axis = torch.linspace(-0.5, 0.5, side, device=device)
        grid = torch.stack(torch.meshgrid(axis, axis, indexing="xy"), 2)[None]
        grid = torch.where(random[:, 3, None, None, None] < 0.2, grid.flip(3), grid)
        signs = torch.stack([random[:, 4] - 0.5, random[:, 5] - 0.2], 1).sign()
        grid = (grid * (signs * extent)[:, None, None] + center[:, None, None]) * 2 / self.images.shape[2] - 1
        return F.grid_sample(self.images[index] / 255, grid, "bicubic", align_corners=False).clamp(0, 1)


def draw_uniform(like: Tensor, low: float = 0.0, high: float = 1.0) -> Tensor:
    """Return Nx1x1x1: one value for each sample of `like`."""
    return low + (high - low) * torch.rand(len(like), 1, 1, 1, device=like.device)


def jitter_colors(image: Tensor, hue_probability: float) -> Tensor:
    luma, cb, cr = rgb_to_ycbcr(image).split(1, 1)
    angle = draw_uniform(image, -3.14, 3.14) * (draw_uniform(image) < hue_probability)
    chroma = torch.cat([cb * angle.cos() - cr * angle.sin(), cb * angle.sin() + cr * angle.cos()], 1)
    luma = luma * draw_uniform(image, 0.9, 1.3) + draw_uniform(image, -0.05, 0.05)
    return ycbcr_to_rgb(torch.cat([luma, chroma * draw_uniform(image, 0.8, 1.5)], 1)).clamp(0, 1)


def simulate_artwork(photo: Tensor) -> tuple[Tensor, Tensor]:
    """Turn some photos into line art, flat colors, or a subject on black or white; with `is_artwork`."""
    choice, smooth = draw_uniform(photo), blur_image(blur_image(photo, 7), 7)
    shapes = blur_image(blur_image(smooth, 15), 15).lerp(smooth, draw_uniform(photo) ** 3)
    levels = (shapes * 3).round() / 3
    flat = blur_image(
        jitter_colors(levels * draw_uniform(photo, 0.6, 1) + draw_uniform(photo, 0, 0.2), 0.7), 3
    )
    edges = compute_luma(blur_image(smooth, 5) - blur_image(photo, 3))
    contours = (4 * (blur_image(levels, 3) - levels).abs().amax(1, keepdim=True) - 0.1) * 5
    lines = contours.where(draw_uniform(photo) < 0.5, (edges - draw_uniform(photo, 0.03, 0.12)) * 60)
    lines = blur_image(lines.clamp(0, 1), 3).mul(1.5).clamp_max(1)
    ink, paper = draw_uniform(photo, -0.3, 0.2).clamp_min(0), draw_uniform(photo, 0.8, 1.3).clamp_max(1)
    drawing = flat.where(draw_uniform(photo) < 0.25, paper).lerp(ink, lines)
    drawing = drawing.where(draw_uniform(photo) < 0.85, 1 - drawing)
    background = (draw_uniform(photo) < 0.5).float()
    field = F.interpolate(torch.randn_like(photo[:, :1, :3, :3]), photo.shape[2:], mode="bicubic")
    result = photo.lerp(background, (field * 80).clamp(0, 1)).where(choice < 0.19, photo)
    return drawing.where(choice < 0.08, flat.where(choice < 0.14, result)), (choice < 0.14).flatten().float()


class PairSampler:
    def __init__(self, data_directory: Path, device: torch.device) -> None:
        self.photos = CropSampler(data_directory / "photos", device)
        self.styles = CropSampler(data_directory / "styles", device)

    def sample(self, count: int, content_side: int, style_side: int) -> Batch:
        photos = jitter_colors(self.photos.sample(count, content_side, 0.8, 1.6), 0.2)
        paintings = self.styles.sample(count, content_side, 0.7, 1.1)
        content, is_artwork = simulate_artwork(paintings.where(draw_uniform(photos) < 0.08, photos))
        style = jitter_colors(self.styles.sample(count, style_side, 0.85, 1.6), 0.4)
        strength = draw_uniform(style, 0.5, 0.7).where(
            draw_uniform(style) < 0.55, draw_uniform(style, 0.1, 1)
        )
        keep_colors = draw_uniform(style, -2.5, 3.5).clamp(0, 1)
        controls = Controls(strength, keep_colors, draw_uniform(style, 0.25, 0.45))
        return Batch(content, transfer_colors(style, content, keep_colors), style, controls, is_artwork)
