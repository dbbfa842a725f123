"""The built-in `StyleModel`: the network, with masks, tiles and seeded noise."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import ClassVar, Self

import torch
from torch import Tensor

from scumble.core.progress import scale_progress
from scumble.models.protocol import Conditioning, ModelOutput
from scumble.ops.moments import Moments
from scumble.ops.noise import get_noise_table, sample_noise
from scumble.ops.style_detail import MatchField
from scumble.ops.tensors import MaskedTensor, crop_tensor
from scumble.ops.tiling import TiledFeatures
from scumble.runtime.checkpoints import load_weights
from scumble.runtime.devices import RunContext
from scumble_client.geometry import Bounds

from .forward_pass import Controls, ForwardPass, Matches
from .measures import MAP_LEVEL, measure_salience
from .network import ExemplarNetwork, StyleLevel, get_patch_side
from .pyramid import ALIGNMENT, MapPyramid, Pyramid
from .stage import Stage
from .ycbcr import rgb_to_ycbcr, ycbcr_to_rgb

WEIGHTS_FILE_NAME = "model.safetensors"
COHERENCE, SMOOTH_ATTENUATION = 0.34, 0.52
DRAFT_LEVEL = 2
PROGRESS_RANGES = ((0.45, 1), (0.12, 0.45), (0.02, 0.12), (0, 0.02))  # by level
ENCODING_BYTES_PER_PIXEL = 72  # once every level is encoded


@dataclass
class TiledBackend:
    context: RunContext
    seed: int
    is_style: bool = False  # a style's encoding may be cancelled, but does not advance the progress

    def encode(self, level: int, stage: Stage, region: MaskedTensor, image: Tensor) -> TiledFeatures:
        start, end = PROGRESS_RANGES[level]
        progress = scale_progress(self.context.progress, start, start if self.is_style else end)
        return TiledFeatures(stage, region, image, self.context, progress)

    def sample_noise(self, region: MaskedTensor, channels: int) -> Tensor:
        return sample_noise(get_noise_table(self.seed, self.context.device)[:channels], region.bounds)

    def sample_values(self, count: int) -> Tensor:
        table = get_noise_table(self.seed, self.context.device).flatten(1)
        return table[:, torch.arange(count, device=table.device) % table.shape[1]]


@dataclass(frozen=True)
class StyleEncoding:
    """A level is encoded on first use, so a draft does not wait for the fine ones."""

    pyramid: Pyramid
    salience: MapPyramid
    bounds: Bounds  # of the style, in the pyramid
    levels: dict[int, StyleLevel] = field(default_factory=dict)

    @property
    def nbytes(self) -> int:
        return ENCODING_BYTES_PER_PIXEL * self.pyramid.levels[0].bounds.area


def pad_to_cells(tensor: MaskedTensor) -> MaskedTensor:
    """Add a margin of one coarsest cell. Cells align to the canvas, so that a crop gives the same result."""
    return tensor.pad_to(tensor.bounds.expand(ALIGNMENT).align(ALIGNMENT))


def build_pyramid(image: MaskedTensor) -> Pyramid:
    return Pyramid(pad_to_cells(replace(image, color=rgb_to_ycbcr(image.color))), MaskedTensor.extend)


def export_matches(matches: Matches, crop: Bounds, style_bounds: Bounds) -> MatchField:
    """Return the field for the `crop` of the padded content, in the coordinates of the unpadded images."""
    side, width, positions = get_patch_side(0), matches.geometry.style_width, matches.positions[0]
    corners = [positions % width * side - style_bounds.left, positions // width * side - style_bounds.top]
    return MatchField(
        torch.stack(corners, 2).cpu().numpy(),
        side,
        (-crop.left, -crop.top),
        style_bounds.width,
        style_bounds.height,
    )


class BuiltinModel(ExemplarNetwork):
    """A `StyleModel` whose content statistics are each level's feature moments."""

    expected_files: ClassVar[str] = WEIGHTS_FILE_NAME
    name = "built-in"
    tile_side = 1280

    @classmethod
    def load(cls, directory: Path) -> Self | None:
        if not (directory / WEIGHTS_FILE_NAME).is_file():
            return None
        model = cls()
        load_weights(model, directory / WEIGHTS_FILE_NAME)
        return model

    def encode_style(self, style: MaskedTensor, context: RunContext) -> StyleEncoding:
        pyramid = build_pyramid(style)
        salience = MapPyramid(pyramid, measure_salience(pyramid), MAP_LEVEL)
        return StyleEncoding(pyramid, salience, style.bounds.relative_to(pyramid.levels[0].bounds))

    def stylize(
        self,
        content: MaskedTensor,
        canvas: Bounds,
        style: StyleEncoding,
        conditioning: Conditioning,
        context: RunContext,
        statistics: Mapping[int, Moments] | None = None,
    ) -> ModelOutput[Mapping[int, Moments]]:
        """`canvas` is unused, because its edge is treated as any other mask border."""
        strength, keep_colors, seed, is_draft = conditioning
        pyramid, backend = build_pyramid(content), TiledBackend(context, seed)
        if strength.numel() > 1:
            strength = pad_to_cells(replace(content, color=strength)).color
        get_style = partial(self._get_style_level, style, replace(backend, is_style=True))
        controls, moments = (
            Controls(strength, keep_colors, torch.full_like(keep_colors, COHERENCE), SMOOTH_ATTENUATION),
            {},
        )
        for output in ForwardPass(self, pyramid, get_style, controls, backend, statistics).iterate_levels():
            moments[output.level] = output.moments
            if is_draft and output.level == DRAFT_LEVEL:
                break
        image, crop = ycbcr_to_rgb(output.image), content.bounds.relative_to(pyramid.levels[0].bounds)
        for level in range(output.level, 0, -1):
            image = pyramid.upsample(image, level)
        matches = None if is_draft else export_matches(output.matches, crop, style.bounds)
        return ModelOutput(crop_tensor(image, crop), moments, matches)

    def _get_style_level(self, style: StyleEncoding, backend: TiledBackend, level: int) -> StyleLevel:
        if level not in style.levels:  # two threads may both encode it, with equal results
            style.levels[level] = self.encode_style_level(style.pyramid, style.salience, level, backend)
        return style.levels[level]
