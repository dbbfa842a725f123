"""Running an encoder and a decoder tile by tile, with one set of statistics for the whole region."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Concatenate, NamedTuple, Protocol

import numpy as np
from torch import Tensor

from scumble.core.arrays import find_nonzero_bounds, get_bounds
from scumble.core.progress import Progress
from scumble.runtime.devices import RunContext
from scumble_client.geometry import Bounds

from .moments import Moments, compute_moments, merge_moments, tensor_to_rows
from .partial_conv import ConvContext, PartialConvContext, downsample_mask
from .tensors import MaskedTensor, create_zeros, crop_tensor, downsample_2x

MAX_SPLIT_DEPTH = 3  # each tile has a fixed overhead, so scattered small components are not split further
MAX_SPLIT_AREA_FRACTION = 0.7  # a tile is split only if its halves cover less than this fraction of it
PASS_COUNT = 2  # encoding and decoding, for progress reports

# It takes a tile's features, its `ConvContext`, and its crop of any other inputs. Tiles share those tensors,
# so it must not mutate them inside the mask.
type TileFunction = Callable[Concatenate[Tensor, ConvContext, ...], Tensor]


class TiledEncoder(Protocol):
    cell_side: int  # of a feature cell, in pixels
    halo: int  # how far, in pixels, its `TileFunction`s read along a border; a multiple of `cell_side`

    def encode(self, image: Tensor, context: ConvContext) -> Tensor:
        """Map Nx3xHxW in [0, 1] to NxCx(H/cell_side)x(W/cell_side)."""


class Features(Protocol):
    """A whole region's features, however many tiles they came from."""

    tensor: Tensor  # NxCxHxW, undefined outside the mask

    def compute_moments(self, transform: TileFunction | None = None) -> Moments:
        """Return their moments inside the mask, after `transform`, which must keep their height and width."""

    def map_cells(self, transform: TileFunction) -> Tensor:
        """Return the output of `transform`, which must keep their height and width."""

    def decode(self, decoder: TileFunction, *inputs: Tensor) -> Tensor:
        """Return `decoder`'s image. Each of `inputs` has the size of the features or the image."""


@dataclass
class UntiledFeatures:
    """The `Features` of a batch of unmasked images."""

    tensor: Tensor
    context: ConvContext

    def compute_moments(self, transform: TileFunction | None = None) -> Moments:
        return compute_moments(tensor_to_rows(self.map_cells(transform) if transform else self.tensor))

    def map_cells(self, transform: TileFunction) -> Tensor:
        return transform(self.tensor, self.context)

    def decode(self, decoder: TileFunction, *inputs: Tensor) -> Tensor:
        return decoder(self.tensor, self.context, *inputs)


class Tile(NamedTuple):
    """Both bounds are in feature cells, relative to the region."""

    output_bounds: Bounds
    input_bounds: Bounds  # `output_bounds` plus the halo
    context: PartialConvContext


@dataclass
class PassProgress:
    """Separate from `TiledFeatures`, so that no reference cycle through its tiles keeps it in memory."""

    progress: Progress
    completed_passes: float = 0

    def report(self) -> None:
        self.progress(self.completed_passes / PASS_COUNT)


def plan_tiles(
    region: MaskedTensor, encoder: TiledEncoder, tile_side: int
) -> Iterator[tuple[Bounds, Bounds]]:
    """Yield the output and input bounds, in cells, of each nonempty tile, cropped to its part of the mask."""
    cell_mask = downsample_mask(region.mask, encoder.cell_side)
    full_bounds, side = get_bounds(cell_mask), max(tile_side // encoder.cell_side, 1)

    def crop_to_mask(bounds: Bounds) -> Bounds | None:
        cropped = find_nonzero_bounds(cell_mask[bounds.slices])
        return cropped and cropped.translate(bounds.left, bounds.top)

    def split_at_gaps(bounds: Bounds, remaining_depth: int = MAX_SPLIT_DEPTH) -> Iterator[Bounds]:
        """Split recursively at the widest run of empty rows or columns, if that saves enough area."""
        cropped = crop_to_mask(bounds)
        if cropped is None:
            return
        for axis in (1, 0) if remaining_depth else ():
            indices = np.flatnonzero(cell_mask[cropped.slices].any(axis))
            gaps = np.diff(indices, prepend=indices[0])
            if gaps.max() <= 2:
                continue
            position = cropped[axis] + int(indices[gaps.argmax()])
            edges = ("bottom", "top") if axis else ("right", "left")
            halves = [half for edge in edges if (half := crop_to_mask(cropped._replace(**{edge: position})))]
            if sum(half.expand(2).area for half in halves) < MAX_SPLIT_AREA_FRACTION * cropped.area:
                for half in halves:
                    yield from split_at_gaps(half, remaining_depth - 1)
                return
        yield cropped

    for grid_bounds in (crop_to_mask(full_bounds) or full_bounds).split(side, side):
        for output_bounds in split_at_gaps(grid_bounds):
            limit = output_bounds.expand(encoder.halo // encoder.cell_side).intersect(full_bounds)
            # The margin of one cell holds the partial convolution's ring.
            yield output_bounds, (crop_to_mask(limit) or output_bounds).expand(1).intersect(limit)


class TiledFeatures:
    """The features of a 1x3xHxW `image` inside the mask of `region`. Each layer calls `progress`."""

    def __init__(
        self,
        encoder: TiledEncoder,
        region: MaskedTensor,
        image: Tensor,
        context: RunContext,
        progress: Progress,
    ) -> None:
        self.cell_side, self.region = encoder.cell_side, region
        self.pass_progress = PassProgress(progress)
        self.tiles: list[Tile] = []
        for output_bounds, input_bounds in plan_tiles(region, encoder, context.tile_side):
            pixel_bounds = input_bounds.upscale(self.cell_side)
            conv_context = PartialConvContext(
                region.mask[pixel_bounds.slices],
                context.precision,
                self.pass_progress.report,
            )
            self.tiles.append(Tile(output_bounds, input_bounds, conv_context))
        self.tensor = self._stitch_tiles(self._map_tiles(encoder.encode, image), 1)

    def compute_moments(self, transform: TileFunction | None = None) -> Moments:
        weight = self.region.weight
        while weight.shape[2] > self.tensor.shape[2]:
            weight = downsample_2x(weight)
        crops = ((tile.output_bounds, crop_tensor(self.tensor, tile.output_bounds)) for tile in self.tiles)
        tile_moments, total_weights = [], []
        for bounds, features in (
            self._map_tiles(transform, self.tensor, is_reported=False) if transform else crops
        ):
            tile_weight = crop_tensor(weight, bounds)
            tile_moments.append(compute_moments(tensor_to_rows(features), tensor_to_rows(tile_weight)))
            total_weights.append(tile_weight.sum())
        return merge_moments(tile_moments, total_weights)

    def map_cells(self, transform: TileFunction) -> Tensor:
        return self._stitch_tiles(self._map_tiles(transform, self.tensor, is_reported=False), 1)

    def decode(self, decoder: TileFunction, *inputs: Tensor) -> Tensor:
        return self._stitch_tiles(self._map_tiles(decoder, self.tensor, *inputs), self.cell_side)

    def _map_tiles(
        self, function: TileFunction, *tensors: Tensor, is_reported: bool = True
    ) -> Iterator[tuple[Bounds, Tensor]]:
        """Yield each tile's output bounds, and its output there. Short passes do not advance the progress."""
        row_count = self.region.bounds.height // self.cell_side
        for output_bounds, input_bounds, context in self.tiles:
            first, *others = (crop_tensor(x, input_bounds.upscale(x.shape[2] // row_count)) for x in tensors)
            output = function(first, context, *others)
            self.pass_progress.completed_passes += is_reported / len(self.tiles)
            crop = output_bounds.relative_to(input_bounds).upscale(output.shape[2] // input_bounds.height)
            yield output_bounds, crop_tensor(output, crop)

    def _stitch_tiles(self, outputs: Iterator[tuple[Bounds, Tensor]], scale: int) -> Tensor:
        """Copy `outputs`, which have `scale` pixels per cell side, into one tensor over the region."""
        stitched = None
        for bounds, output in outputs:
            if stitched is None:
                size = self.region.bounds.downscale(self.cell_side // scale)
                is_planar = output.stride(1) > 1  # a copy between layouts is several times slower
                stitched = (
                    output.new_zeros(*output.shape[:2], size.height, size.width)
                    if is_planar
                    else create_zeros(output.shape[1], size, output)
                )
            crop_tensor(stitched, bounds.upscale(scale)).copy_(output)
        assert stitched is not None
        return stitched
