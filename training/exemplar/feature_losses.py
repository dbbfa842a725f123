"""Losses on NxCxHxW VGG features. Each returns one value per sample."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from scumble.models.builtin.stage import CELL_SIDE
from scumble.models.builtin.ycbcr import compute_luma, rgb_to_ycbcr
from scumble.ops.moments import (
    Moments,
    compute_moments,
    compute_trace,
    compute_transport_map,
    create_identity_like,
    tensor_to_rows,
)

from .forward import Search
from .vgg import Vgg16

TEACHER_TEMPERATURE, STUDENT_TEMPERATURE = 0.04, 0.05
MOMENT_ROW_COUNT, NEIGHBOR_ROW_COUNT = 8192, 4096


def sample_rows(max_count: int, features: Tensor, *maps: Tensor) -> list[Tensor]:
    """Return NxPxC float32 rows of `features`, and of each of `maps` resized to it, at the same cells."""
    rows = [
        tensor_to_rows(features),
        *(tensor_to_rows(F.interpolate(x, features.shape[2:], mode="area")) for x in maps),
    ]
    if rows[0].shape[1] > max_count:
        indices = torch.randint(rows[0].shape[1], (max_count,), device=features.device)
        rows = [x.index_select(1, indices) for x in rows]
    return [x.float() for x in rows]


def concatenate_moments(parts: list[Moments]) -> Moments:
    return Moments(torch.cat([part.mean for part in parts]), torch.cat([part.covariance for part in parts]))


def compute_transport_loss(outputs: Sequence[Tensor], styles: Sequence[Tensor], weight: Tensor) -> Tensor:
    """Return LxN 2-Wasserstein distances, relative to the style's deviation, for L layers of one width.

    `weight` (Nx1xHxW) says which parts of the output must have the style's distribution.
    """
    with torch.autocast(weight.device.type, enabled=False):
        output = concatenate_moments(
            [compute_moments(*sample_rows(MOMENT_ROW_COUNT, x, weight)) for x in outputs]
        )
        style = concatenate_moments([compute_moments(*sample_rows(MOMENT_ROW_COUNT, x)) for x in styles])
        channels, identity = style.mean.shape[1], create_identity_like(style.covariance)
        variance = compute_trace(style.covariance) / channels
        variance = 0.8 * variance + 0.2 * variance.mean()  # a nearly blank style must not dominate the batch
        ridge = 0.002 * variance[:, None, None] * identity
        source, target = output.covariance + ridge, style.covariance + ridge
        # The optimal map, held constant, is the gradient of twice the cross term.
        cross = (compute_transport_map(source.detach(), target) * source).sum((1, 2))
        squared = (
            (output.mean - style.mean).square().sum(1)
            + compute_trace(source + target)
            - cross
            - cross.detach()
        )
        return (squared / channels / variance).clamp_min(1e-4).sqrt().view(len(outputs), -1)


def compute_neighbor_loss(output: Tensor, style: Tensor, weight: Tensor, recall_weight: Tensor) -> Tensor:
    """Mix the cosine distances to the nearest style feature (precision) and from it (recall)."""
    rows, weight = sample_rows(NEIGHBOR_ROW_COUNT, output, weight)
    (style_rows,) = sample_rows(NEIGHBOR_ROW_COUNT, style)
    mean = style_rows.mean(1, keepdim=True)
    rows, style_rows = F.normalize(rows - mean, dim=2), F.normalize(style_rows - mean, dim=2)
    precision, recall = (
        (source * target.take_along_dim((source.detach() @ target.detach().mT).argmax(2)[..., None], 1)).sum(
            2
        )
        for source, target in ((rows, style_rows), (style_rows, rows))
    )
    return 1 - torch.lerp(
        (precision * weight[..., 0]).sum(1) / weight.sum((1, 2)), recall.mean(1), recall_weight
    )


def compute_hypercolumns(vgg: Vgg16, image: Tensor, keep_colors: Tensor) -> tuple[Tensor, Tensor]:
    """Return unit VGG hypercolumns and standardized pixel patches, one row per cell."""
    size = [length // CELL_SIDE for length in image.shape[2:]]
    layers = [
        F.interpolate(x, size, mode="area" if x.shape[2] > size[0] else "bilinear")
        for x in vgg(torch.lerp(image, compute_luma(image), 0.8 * keep_colors))
    ]
    columns = torch.cat([F.normalize(x - x.mean((2, 3), keepdim=True), dim=1) for x in layers], 1) / 2
    image = rgb_to_ycbcr(image)
    image = (image - image.mean((2, 3), keepdim=True)) / (image.std((2, 3), keepdim=True) + 0.02)
    patches = F.unfold(F.pad(F.avg_pool2d(image[:, :1], 2), [1] * 4, "replicate"), 4, stride=2).mT / 4
    chroma = tensor_to_rows(F.avg_pool2d(image[:, 1:], CELL_SIDE)) * 0.35 * (1 - 0.6 * keep_colors[..., 0])
    return tensor_to_rows(columns), torch.cat([patches, chroma], 2)


def compute_embedding_loss(vgg: Vgg16, search: Search, keep_colors: Tensor) -> Tensor:
    """Return the divergence between the teacher's and the embedding's distributions over style cells."""
    with torch.no_grad():
        (columns, patches), (style_columns, style_patches) = (
            compute_hypercolumns(vgg, image, keep_colors) for image in (search.canvas, search.style)
        )
        stride = 5 if columns.shape[1] > 1024 else 1
        distance = (
            style_patches.square().sum(2)[:, None] - 2 * (patches[:, ::stride] @ style_patches.mT).float()
        )
        logits = (columns[:, ::stride] @ style_columns.mT).float() - 0.15 * distance
    student = (
        tensor_to_rows(search.queries)[:, ::stride] @ tensor_to_rows(search.keys).mT
    ).float() / STUDENT_TEMPERATURE
    teacher = (logits / TEACHER_TEMPERATURE).log_softmax(2)
    return F.kl_div(student.log_softmax(2), teacher, reduction="none", log_target=True).sum(2).mean(1)


class Discriminator(nn.Module):
    """Scores small patches of one VGG layer as belonging to a style, given that style's statistics."""

    def __init__(self, channels: int, stride: int, width: int = 192) -> None:
        super().__init__()
        normalize = nn.utils.parametrizations.spectral_norm
        self.layers = nn.Sequential(
            normalize(nn.Conv2d(channels, width, 3, stride)),
            nn.LeakyReLU(0.2),
            normalize(nn.Conv2d(width, width, 3)),
            nn.LeakyReLU(0.2),
        )
        self.condition = nn.Sequential(
            normalize(nn.Linear(2 * channels, width)), nn.LeakyReLU(0.2), normalize(nn.Linear(width, width))
        )
        self.direction = nn.Parameter(torch.randn(width))

    def forward(self, style: Tensor, *candidates: Tensor) -> list[Tensor]:
        """Return NxP logits for each of `candidates`."""
        variance, mean = torch.var_mean(style.float(), (2, 3), keepdim=True)
        scale = (variance.mean(1, keepdim=True) + 0.05).sqrt()
        direction = self.direction + self.condition(
            (torch.cat([mean, variance.sqrt()], 1) / scale).flatten(1)
        )
        hidden = (self.layers((x - mean.to(x.dtype)) / scale.to(x.dtype)) for x in candidates)
        return [(tensor_to_rows(x) @ direction[..., None]).float()[..., 0] * 0.25 for x in hidden]
