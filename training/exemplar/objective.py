"""The weighted sum of losses that training minimizes. Images are Nx3xHxW RGB."""

from dataclasses import dataclass
from pathlib import Path

import torch
import torch.nn.functional as F
from safetensors.torch import load_file
from torch import Tensor, nn

from scumble.models.builtin.ycbcr import compute_luma, rgb_to_ycbcr

from . import feature_losses, pixel_losses
from .color import find_black_and_white, standardize_luma, transfer_colors
from .dataset import Batch, draw_uniform
from .filters import blur_image
from .forward import NetworkOutput
from .pixel_losses import average_pixels, compute_grid_loss, compute_histogram_distance
from .vgg import VGG16_FILE_NAME, VGG19_FILE_NAME, Vgg16, Vgg19

PYRAMID_FACTORS = (1, 2, 4)
# A layer is (pyramid level, index in the output of `Vgg16`).
NEIGHBOR_LAYERS = ((0, 2), (0, 3), (1, 2), (1, 3), (2, 2))
ADVERSARIAL_LAYERS = {(0, 1): (128, 2), (0, 2): (256, 2), (1, 2): (256, 1)}  # to channels and stride
FULL_TEXTURE_STRENGTH = 0.6

type Pyramid = list[list[Tensor]]


@dataclass(frozen=True)
class LossWeights:
    transport: float = 30.0
    neighbor: float = 6.0
    adversarial: float = 1.0
    calm: float = 13.0
    outline: float = 1.3
    extremes: float = 8.0
    tones: float = 2.5
    lines: float = 18.0
    fringe: float = 45.0
    chroma: float = 16.0
    flat_area: float = 0.35  # of a detailed area's weight in the style losses
    structure_drop: float = 0.38  # how far the local correlation may fall at strength 1


def prepare_style_inputs(image: Tensor, batch: Batch) -> tuple[Tensor, Tensor]:
    """Return the result and the style as the style losses see them.

    Most pairs are compared in gray, so that the right colors cannot substitute for the right strokes.
    """
    keep_colors = batch.controls.keep_colors
    is_gray = draw_uniform(image) < 0.5 + 0.35 * keep_colors
    generated, real = (
        torch.where(
            is_gray, 0.2 * standardize_luma(gray) + 0.5, torch.lerp(x, compute_luma(x), 0.7 * keep_colors)
        )
        for gray, x in ((image, image), (batch.original_style, batch.style))
    )
    return generated, real


def extract_pyramid(extractor: nn.Module, image: Tensor) -> Pyramid:
    return [extractor(F.avg_pool2d(image, factor)) for factor in PYRAMID_FACTORS]


class Objective(nn.Module):
    def __init__(self, data_directory: Path, weights: LossWeights, precision: torch.dtype) -> None:
        super().__init__()
        self.weights, self.vgg16, self.vgg19 = (
            weights,
            Vgg16(),
            Vgg19(data_directory / VGG19_FILE_NAME, precision),
        )
        self.vgg16.load_state_dict(load_file(data_directory / VGG16_FILE_NAME))
        self.discriminators = nn.ModuleList(
            feature_losses.Discriminator(*x) for x in ADVERSARIAL_LAYERS.values()
        )

    def compute_feature_losses(self, output: NetworkOutput, batch: Batch) -> dict[str, Tensor]:
        """Return each weighted loss per sample. This part may run under autocast."""
        weights, (strength, keep_colors, *_) = self.weights, batch.controls
        ramp = (strength.flatten() / FULL_TEXTURE_STRENGTH).clamp(max=1).square()
        # Bare paper that keeps its color must not be filled with strokes.
        ramp = ramp * (1 - 0.8 * average_pixels(keep_colors * find_black_and_white(batch.content)[1]))
        images = prepare_style_inputs(output.image, batch)
        # Smooth areas must resemble some part of the painting, but need not show all of its texture.
        detail = blur_image(output.detail, 5).sqrt()
        area_weight = weights.flat_area + (1 - weights.flat_area) * detail

        by_layer = [zip(*extract_pyramid(self.vgg19, image), strict=True) for image in images]
        transport = [
            feature_losses.compute_transport_loss(outputs, styles, area_weight)
            for outputs, styles in zip(*by_layer, strict=True)
        ]
        generated, real = (extract_pyramid(self.vgg16, image) for image in images)
        neighbor = [
            feature_losses.compute_neighbor_loss(
                generated[i][j], real[i][j], area_weight, 0.4 * average_pixels(detail)
            )
            for i, j in NEIGHBOR_LAYERS
        ]
        embedding = [
            feature_losses.compute_embedding_loss(self.vgg16, x, keep_colors) for x in output.searches
        ]
        adversarial, discriminator = self.compute_adversarial_losses(generated, real)
        return {
            "transport": ramp * weights.transport * torch.cat(transport).mean(0),
            "neighbor": ramp * weights.neighbor * torch.stack(neighbor).mean(0),
            "adversarial": ramp * weights.adversarial * adversarial,
            "discriminator": ramp * discriminator,
            "embedding": 0.1 * torch.stack(embedding).sum(0),
        }

    def compute_adversarial_losses(self, generated: Pyramid, real: Pyramid) -> tuple[Tensor, Tensor]:
        """Return the network's loss and the discriminators' loss. Neither has a gradient for the other."""
        losses = []
        for discriminator, (i, j) in zip(self.discriminators, ADVERSARIAL_LAYERS, strict=True):
            frozen = {name: parameter.detach() for name, parameter in discriminator.named_parameters()}
            (logits,) = torch.func.functional_call(discriminator, frozen, (real[i][j], generated[i][j]))
            generated_logits, real_logits = discriminator(real[i][j], generated[i][j].detach(), real[i][j])
            losses.append(
                torch.stack([F.softplus(x).mean(1) for x in (-logits, generated_logits, -real_logits)])
            )
        network_loss, on_generated, on_real = torch.stack(losses).mean(0)
        return network_loss, on_generated + on_real

    def compute_pixel_losses(self, output: NetworkOutput, batch: Batch) -> dict[str, Tensor]:
        """Return each weighted loss per sample. This part needs float32."""
        weights, image, content = self.weights, output.image, batch.content
        strength, keep_colors = (x.flatten() for x in batch.controls[:2])
        statistics = pixel_losses.compute_local_statistics(image, content, 4, 9)
        fine = pixel_losses.compute_structure(statistics)
        coarse = pixel_losses.compute_structure(pixel_losses.compute_local_statistics(image, content, 12, 7))
        allowance = weights.structure_drop * strength
        shortfalls = torch.stack([1 - allowance - fine, 1 - allowance / 2 - coarse])
        recolored = transfer_colors(content, batch.style, 1 - batch.controls.keep_colors)
        difference = rgb_to_ycbcr(image) - rgb_to_ycbcr(recolored)
        chroma_change, tone_change = F.avg_pool2d(difference[:, 1:], 4), F.avg_pool2d(difference[:, :1], 32)
        draft_errors = [x - F.adaptive_avg_pool2d(image.detach(), x.shape[2]) for x in output.drafts]
        fidelity = 1.6 - strength
        return {
            "structure": 6 * F.softplus(shortfalls, beta=30).sum(0),
            "outline": weights.outline * fidelity * pixel_losses.compute_outline_loss(image, content),
            "calm": weights.calm * fidelity * pixel_losses.compute_calm_loss(statistics),
            "extremes": weights.extremes * keep_colors * pixel_losses.compute_extremes_loss(image, content),
            "lines": weights.lines
            * keep_colors
            * batch.is_artwork
            * pixel_losses.compute_line_loss(image, content),
            "fringe": weights.fringe
            * keep_colors
            * (0.1 + batch.is_artwork)
            * pixel_losses.compute_fringe_loss(image, content),
            "chroma": (1 + weights.chroma * keep_colors) * average_pixels(chroma_change.abs()),
            "tones": weights.tones
            * (1 + (2 + 8 * batch.is_artwork) * keep_colors)
            * average_pixels(tone_change.abs()),
            "identity": 60 * (1 - strength) ** 5 * average_pixels(difference.abs()),
            "histogram": 6
            * (1 - keep_colors)
            * strength.sqrt()
            * compute_histogram_distance(image, batch.style),
            "range": 5
            * torch.stack([average_pixels((x - x.clamp(0, 1)).abs()) for x in (image, *output.drafts)]).sum(
                0
            ),
            "grid": 9
            * (
                compute_grid_loss(image, 4, 12)
                + compute_grid_loss(image, 16, 24)
                + 0.3 * compute_grid_loss(output.drafts[-1], 4, 24)
            ),
            "draft": 1.0 * torch.stack([average_pixels(x.abs()) for x in draft_errors]).sum(0),
        }
