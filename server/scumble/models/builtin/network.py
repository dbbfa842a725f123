"""The network's stages, and the encoding of a style. A `Backend` adapts them to inference or training."""

from typing import NamedTuple, Protocol, cast

from torch import Tensor, nn

from scumble.ops.moments import Moments
from scumble.ops.partial_conv import ConvContext
from scumble.ops.tensors import MaskedTensor
from scumble.ops.tiling import Features

from .fields import split_quadrants
from .matching import Cells
from .pyramid import MapPyramid, Pyramid
from .stage import CELL_SIDE, Stage, StageShape, Transport

# By level. The coarse stages run on so few pixels that width and depth are cheap there.
STAGE_SHAPES = (
    StageShape(16, 48, (48,), 24, 16, 0),
    StageShape(32, 64, (48, 48, 48), 32, 24, 16),
    StageShape(32, 64, (64, 64, 64), 32, 24, 64),
)
LAYOUT_LEVEL = 3  # it is matched but not painted, with the coarsest stage's encoder


class Backend(Protocol):
    """How the stages run: on one masked image in tiles, or on a batch of crops."""

    def encode(self, level: int, stage: Stage, region: MaskedTensor, image: Tensor) -> Features: ...

    def sample_noise(self, region: MaskedTensor, channels: int) -> Tensor:
        """Return standard normal noise with `channels` channels over `region`."""

    def sample_values(self, count: int) -> Tensor:
        """Return 2 x `count` standard normal values."""


class StyleLevel(NamedTuple):
    moments: Moments
    cells: Cells | None  # None at level 0, which inherits its matches
    features: Tensor | None  # NxCxHxW, minus their mean; None where no decoder reads them
    quadrants: Tensor | None  # of the level's surface; None at `LAYOUT_LEVEL`


def get_patch_side(level: int) -> int:
    """Return the pixels per matched cell side. Level 0 uses the cells of level 1."""
    return CELL_SIDE if level else 2 * CELL_SIDE


def embed_features(stage: Stage, features: Features, transport: Transport | None = None) -> Tensor:
    """Embed `features` for matching, after `transport` if given."""
    embedding = stage.embedding
    assert embedding is not None

    def embed_tile(tile: Tensor, context: ConvContext) -> Tensor:
        return embedding(tile + transport.compute_displacement(tile) if transport else tile, context)

    return features.map_cells(embed_tile)


class ExemplarNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.stages = nn.ModuleList(map(Stage, STAGE_SHAPES))

    def get_stage(self, level: int) -> Stage:
        return cast(Stage, self.stages[min(level, LAYOUT_LEVEL - 1)])

    def encode_style_level(
        self, style: Pyramid, salience: MapPyramid, level: int, backend: Backend
    ) -> StyleLevel:
        stage, region = self.get_stage(level), style.levels[level]
        features = backend.encode(level, stage, region, region.color)
        moments = features.compute_moments()
        cells = (
            Cells(embed_features(stage, features), salience[level + 2], style.levels[level + 2].weight)
            if level
            else None
        )
        if level == LAYOUT_LEVEL:
            return StyleLevel(moments, cells, None, None)
        centered = (
            (features.tensor - moments.mean[..., None, None]).where(cells.coverage > 0, 0) if cells else None
        )
        quadrants = split_quadrants(style.extract_surface(level), get_patch_side(level))
        return StyleLevel(moments, cells, centered, quadrants)
