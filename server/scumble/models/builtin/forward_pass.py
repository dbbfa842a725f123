"""One run of the network on a content image, from coarse to fine."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from scumble.ops.moments import Moments
from scumble.ops.partial_conv import ConvContext
from scumble.ops.tensors import upsample_bilinear
from scumble.ops.tiling import Features

from .fields import FieldGeometry, gather_cells, inherit_offsets, list_neighbors, vote_pixels
from .layers import concatenate_channels
from .layout import match_regions
from .matching import ADJACENT_STEPS, Cells, count_agreement, refine_matches
from .measures import (
    MAP_LEVEL,
    average_inside,
    measure_detail,
    measure_flatness,
    measure_outlines,
    measure_smoothness,
)
from .network import LAYOUT_LEVEL, Backend, ExemplarNetwork, StyleLevel, embed_features, get_patch_side
from .pyramid import MapPyramid, Pyramid
from .restoration import remove_trends, restore_artwork
from .stage import CELL_SIDE, COLOR_GAIN, Stage, Transport
from .ycbcr import find_extremes

SEARCH_STRIDES = {1: 2, 2: 1}  # by level
DETAIL_ATTENUATION = 0.75  # at strength 1; without the content's detail, a stage paints its own
FULL_TRANSPORT_STRENGTH = 0.55  # below it the transport weakens, and the content's detail may bypass a stage
OUTLINE_ATTENUATION = 0.3  # of the strength, so that main outlines stay clean
OUTLINE_DECOHERENCE = 0.9  # along an outline, each cell takes its own best match
FULL_SURFACE_STRENGTH = 0.5  # below it, the matched pixels fade
GRAIN_STD = 0.016  # gives flat areas something to paint with, and breaks ties between their cells
MAX_GATE, MAX_CHROMA_GATE = 1.5, 1.15
SHAPE_GAINS = 0.8, 0.35  # with the style's colors and with the content's


class Controls(NamedTuple):
    strength: Tensor  # Nx1x1x1 or Nx1xHxW, in [0, 1]
    keep_colors: Tensor  # Nx1x1x1; 0 is the style's colors and 1 is the content's
    coherence: Tensor  # Nx1x1x1; trained on [0.25, 0.45]; larger values copy larger parts of the style
    smooth_attenuation: float = 0  # of the strength, for calm skies; in training the network would undo it


class Matches(NamedTuple):
    positions: Tensor  # NxHxW: the style cell that each cell copies
    geometry: FieldGeometry
    cues: Tensor  # Nx2xHxW, of about unit scale: nearness to a seam, and the similarity of the match


class LevelOutput(NamedTuple):
    level: int
    image: Tensor  # Nx3xHxW YCbCr, undefined outside the mask; at `LAYOUT_LEVEL`, the content
    moments: Moments  # of the encoder's features
    search: tuple[Tensor, Cells] | None  # the encoder's input and its embedding; None at level 0
    matches: Matches


def decode_tile(
    stage: Stage,
    transport: Transport,
    modulations: list[Tensor],
    features: Tensor,
    context: ConvContext,
    surface: Tensor,
    content_band: Tensor,
    transport_fraction: Tensor,
    *cell_inputs: Tensor,
) -> Tensor:
    """Return Nx4xHxW: the YCbCr image, and a gate in [0, 1] for what the caller adds to it."""
    surface_luma, surface_chroma, _ = surface.split([1, 2, 1], 1)
    x = transport.compute_displacement(features)
    colors = context.extend((features[:, :3] + x[:, :3]) / COLOR_GAIN)
    x = features.addcmul(x, transport_fraction)
    x = concatenate_channels(
        [x, F.pixel_unshuffle(surface_luma * COLOR_GAIN, CELL_SIDE), *cell_inputs], features.dtype
    )
    residual, gates = stage.decoder(x, modulations, context)
    luma, chroma = upsample_bilinear(colors, CELL_SIDE).add_(residual).split([1, 2], 1)
    # Decoding loses the painting's surface, so its pixels also bypass the layers.
    luma_gate, chroma_gate, output_gate, content_gate = upsample_bilinear(gates, 2).chunk(4, 1)
    luma = luma.addcmul(luma_gate, surface_luma, value=MAX_GATE).addcmul_(
        content_gate, content_band, value=MAX_GATE
    )
    return torch.cat(
        [luma, chroma.addcmul(chroma_gate, surface_chroma, value=MAX_CHROMA_GATE), output_gate], 1
    )


class ForwardPass:
    """`get_style` returns a level's encoding. `statistics`, by level, replaces the content's moments."""

    def __init__(
        self,
        network: ExemplarNetwork,
        content: Pyramid,
        get_style: Callable[[int], StyleLevel],
        controls: Controls,
        backend: Backend,
        statistics: Mapping[int, Moments] | None = None,
    ) -> None:
        self.network, self.content, self.get_style, self.backend = network, content, get_style, backend
        self.statistics, (strength, self.keep_colors, self.coherence, _) = statistics or {}, controls
        detail, outlines = measure_detail(content), measure_outlines(content)
        smoothness = measure_smoothness(content, detail)
        gain = (1 - OUTLINE_ATTENUATION * outlines) * (1 - controls.smooth_attenuation * smoothness)
        self.details, self.outlines, self.flatness, self._gains = (
            MapPyramid(content, values, MAP_LEVEL)
            for values in (detail, outlines, measure_flatness(content, detail), gain)
        )
        is_uniform = strength.shape[2:] == (1, 1)
        self._strengths = defaultdict(lambda: strength) if is_uniform else MapPyramid(content, strength, 0)

    def iterate_levels(self) -> Iterator[LevelOutput]:
        """Yield each level's output, from `LAYOUT_LEVEL` to 0. The caller may stop early."""
        decoded, matches = None, None
        for level in range(LAYOUT_LEVEL, -1, -1):
            stage, region = self.network.get_stage(level), self.content.levels[level]
            if matches is not None:
                matches = self._inherit_matches(level, matches)
            surface = None if decoded is None or matches is None else self._vote_surface(level, matches)
            canvas = self._build_canvas(level, decoded, surface)
            features = self.backend.encode(level, stage, region, canvas)
            moments = self.statistics.get(level) or features.compute_moments()
            transport, search = Transport.from_moments(moments, self.get_style(level).moments), None
            if level:
                vectors = embed_features(stage, features, transport)
                cells = Cells(vectors, self.details[level + 2], self.content.levels[level + 2].weight)
                search, matches = (canvas, cells), self._match_cells(level, cells, matches)
                surface = None if level == LAYOUT_LEVEL else self._vote_surface(level, matches)
            del canvas  # level 0's decoder has the peak memory use
            assert matches is not None
            image = region.color
            if surface is not None:
                decoded = self._decode(level, features, transport, matches, surface)
                if level == 1:  # the last stage then paints over both changes
                    decoded = self._emphasize_shapes(decoded)
                    decoded = remove_trends(decoded, self.content, self.flatness[2], self.keep_colors)
                image = (
                    decoded[:, :3]
                    if level
                    else restore_artwork(decoded, self.content, self.flatness[0], self.keep_colors)
                )
            yield LevelOutput(level, image, moments, search, matches)

    def _get_strength(self, level: int) -> Tensor:
        return self._strengths[level] * self._gains[level]

    def _get_geometry(self, level: int) -> FieldGeometry:
        cells = self.get_style(level).cells
        assert cells is not None
        return FieldGeometry(self.content.levels[level + 2].bounds, *cells.coverage.shape[2:])

    def _inherit_matches(self, level: int, parent: Matches) -> Matches:
        if level == 0:
            return parent._replace(cues=self.content.upsample(parent.cues, level + 3))
        geometry = self._get_geometry(level)
        offsets = inherit_offsets(
            parent.positions, geometry, self.backend.sample_noise(self.content.levels[level + 2], 2)
        )
        return parent._replace(positions=geometry.to_positions(offsets), geometry=geometry)

    def _vote_surface(self, level: int, matches: Matches) -> Tensor:
        quadrants = self.get_style(level).quadrants
        assert quadrants is not None
        surface = vote_pixels(
            quadrants, matches.positions, matches.geometry.style_width, get_patch_side(level)
        )
        return surface.mul_(self._get_strength(level).div_(FULL_SURFACE_STRENGTH).clamp_max_(1))

    def _build_canvas(self, level: int, coarser: Tensor | None, surface: Tensor | None) -> Tensor:
        """Return the `coarser` level's output, with the finest octave of both the content and the matches."""
        region = self.content.levels[level]
        if coarser is None or surface is None:
            canvas = region.color.clone()
        else:
            upsampled, gate = self.content.upsample(coarser, level + 1).split([3, 1], 1)
            canvas = upsampled.addcmul(
                self.content.get_band(level), 1 - DETAIL_ATTENUATION * self._get_strength(level)
            )
            canvas[:, :1].addcmul_(gate, surface[:, 3:], value=MAX_GATE)
        canvas[:, :1].add_(self.backend.sample_noise(region, 1), alpha=GRAIN_STD)
        return canvas

    def _match_cells(self, level: int, cells: Cells, inherited: Matches | None) -> Matches:
        geometry, style = self._get_geometry(level), self.get_style(level).cells
        assert style is not None
        if inherited is None:
            offsets = match_regions(
                cells, style, geometry, self.coherence, self.backend.sample_values(geometry.key_count)
            )
        else:
            offsets = geometry.to_offsets(inherited.positions)
            coherence = self.coherence * (1 - OUTLINE_DECOHERENCE * self.outlines[level + 2])
            offsets = refine_matches(cells, style, geometry, offsets, coherence, SEARCH_STRIDES[level])
        positions = geometry.to_positions(offsets)
        keys = gather_cells(style.embedding.detach(), positions)
        similarity = keys.mul_(cells.embedding.detach()).sum(1, keepdim=True)
        agreement = count_agreement(offsets, torch.stack(list_neighbors(offsets, ADJACENT_STEPS)))
        return Matches(positions, geometry, torch.cat([2 - agreement[:, None] / 3, 4 * similarity - 2], 1))

    def _decode(
        self, level: int, features: Features, transport: Transport, matches: Matches, surface: Tensor
    ) -> Tensor:
        stage, style, content = self.network.get_stage(level), self.get_style(level), self.content
        detail, strength, keep_colors = (
            self.details[level + 2],
            self._get_strength(level + 2),
            self.keep_colors,
        )
        extremes = [2 * keep_colors * mask for mask in find_extremes(content.levels[level + 2].color[:, :1])]
        cues = [
            x.expand_as(detail) for x in (8 * strength - 5, 2 * keep_colors - 1, 3 * detail - 1.5, *extremes)
        ]
        modulations, fractions = stage.modulation(style.moments, keep_colors)
        return features.decode(
            partial(decode_tile, stage, transport.scale_by(fractions), modulations),
            surface,
            content.get_band(level)[:, :1]
            * (1 - self._get_strength(level) / FULL_TRANSPORT_STRENGTH).clamp_min(0),
            (strength / FULL_TRANSPORT_STRENGTH).clamp_max(1).expand_as(detail),
            *([] if style.features is None else [gather_cells(style.features, matches.positions)]),
            torch.cat([*cues, matches.cues, 2 * keep_colors * self.flatness[level + 2]], 1),
        )

    def _emphasize_shapes(self, decoded: Tensor) -> Tensor:
        """Add the content's middle luma octaves to level 1, so the subject shows among the strokes."""
        fine, coarse = (self.content.levels[level] for level in (1, 4))
        shapes = fine.color[:, :1] - self.content.resize_map(coarse.color[:, :1], 4, 1)
        luma = self.content.levels[3].color[:, :1]
        weight = self.content.levels[3].weight
        variance = average_inside((luma - average_inside(luma, weight)).square(), weight)
        # A style of low contrast must not get the photo's.
        ratio = (
            self.get_style(1).moments.covariance[:, :1, :1, None] / COLOR_GAIN**2 / (variance + 1e-4)
        ).detach()
        style_gain, content_gain = SHAPE_GAINS
        gain = (style_gain + (content_gain - style_gain) * self.keep_colors) * ratio.clamp(0, 1).sqrt()
        shapes.mul_(gain * (self._strengths[1] / FULL_TRANSPORT_STRENGTH).clamp_max(1))
        return torch.cat([decoded[:, :1] + shapes, decoded[:, 1:]], 1)
