"""Match fields, which map the content's cells to the style's, and the pixels that they select.

A position is the flat index of a style cell. An offset is a position minus the cell's own coordinates,
flattened with the style's width, so it is constant over an area that copies one contiguous part of the style.
"""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from scumble.ops.moments import tensor_to_rows
from scumble_client.geometry import Bounds

JITTER_THRESHOLD = 0.6  # standard deviations of noise, beyond which a cell inherits from an adjacent parent
CPU_STRIP_SAMPLES = 2**19  # voting by strips keeps its temporaries in the cache


class FieldGeometry(NamedTuple):
    bounds: Bounds  # of the content's cells, on the canvas
    style_height: int  # in cells
    style_width: int

    @property
    def key_count(self) -> int:
        return self.style_height * self.style_width

    def create_grid(self, device: torch.device) -> Tensor:
        """Return HxW: the position that an offset of 0 selects for each cell."""
        rows, columns = (torch.arange(s.start, s.stop, device=device) for s in self.bounds.slices)
        return (rows[:, None] * self.style_width + columns).remainder_(self.key_count).int()

    def to_positions(self, offsets: Tensor) -> Tensor:
        return (offsets + self.create_grid(offsets.device)).remainder_(self.key_count)

    def to_offsets(self, positions: Tensor) -> Tensor:
        return (positions - self.create_grid(positions.device)).remainder_(self.key_count)


def gather_rows(rows: Tensor, positions: Tensor) -> Tensor:
    """Return the NxKxC `rows` at the NxHxW `positions`, as NxHxWxC."""
    count, row_count, channels = rows.shape
    if count > 1:
        positions = positions + row_count * torch.arange(count, device=rows.device)[:, None, None]
    return rows.reshape(-1, channels).index_select(0, positions.flatten()).view(*positions.shape, channels)


def gather_cells(source: Tensor, positions: Tensor) -> Tensor:
    """Return the cells of the NxCxhxw `source` at the NxHxW `positions`, as NxCxHxW."""
    return gather_rows(tensor_to_rows(source), positions).permute(0, 3, 1, 2)


def repeat_cells(field: Tensor, factor: int) -> Tensor:
    """Enlarge an NxHxW `field` by `factor` without changing its values."""
    return field[:, :, None, :, None].expand(-1, -1, factor, -1, factor).flatten(3).flatten(1, 2)


def upsample_positions(positions: Tensor, style_width: int) -> Tensor:
    """Return the same mapping for content and style at twice the size. `style_width` is before doubling."""
    corners = positions // style_width * (4 * style_width) + positions % style_width * 2
    phase = torch.arange(2, device=positions.device, dtype=positions.dtype)
    children = corners[:, :, None, :, None] + (phase[:, None, None] * 2 * style_width + phase)
    return children.flatten(3).flatten(1, 2)


def list_neighbors(field: Tensor, steps: list[tuple[int, int]]) -> list[Tensor]:
    """Return the NxHxW `field` shifted by each (dy, dx) of `steps`, with its border replicated."""
    margin, (height, width) = max(abs(value) for step in steps for value in step), field.shape[1:]
    for axis, length in ((1, height), (2, width)):
        indices = torch.arange(-margin, length + margin, device=field.device).clamp_(0, length - 1)
        field = field.index_select(axis, indices)
    return [field[:, margin + y : margin + y + height, margin + x : margin + x + width] for y, x in steps]


def inherit_offsets(positions: Tensor, geometry: FieldGeometry, noise: Tensor) -> Tensor:
    """Return the coarser level's `positions` as offsets. The Nx2xHxW `noise` breaks up straight seams."""
    offsets = geometry.to_offsets(upsample_positions(positions, geometry.style_width // 2))
    for values, (y, x) in zip(noise.unbind(1), ((1, 0), (0, 1)), strict=True):
        after, before = list_neighbors(offsets, [(y, x), (-y, -x)])
        offsets = after.where(values > JITTER_THRESHOLD, before.where(values < -JITTER_THRESHOLD, offsets))
    return offsets


def split_quadrants(style: Tensor, cell_side: int) -> Tensor:
    """Return NxKx(C * cell_side²): the pixels of the NxCxHxW `style` around each cell's top left corner."""
    margin = cell_side // 2
    return tensor_to_rows(F.pixel_unshuffle(F.pad(style, [margin, -margin] * 2), cell_side)).contiguous()


def compute_window(phase: Tensor) -> Tensor:
    """Return a patch's weight at `phase` in [0, 1], from its edge to its center. Opposite phases sum to 1."""
    return phase**3 / (phase**3 + (1 - phase) ** 3)  # a narrow transition keeps the patches' contrast


def vote_pixels(quadrants: Tensor, positions: Tensor, style_width: int, cell_side: int) -> Tensor:
    """Overlap-add the patches at the NxHxW `positions`, each two cells wide, into an image of HxW cells.

    `quadrants` is from `split_quadrants`. The half cell along the image's border is approximate.
    """
    rising = compute_window((torch.arange(cell_side, device=positions.device) + 0.5) / cell_side)
    windows, channels = (rising, 1 - rising), quadrants.shape[2] // cell_side**2
    corners = [(y, x) for y in (0, 1) for x in (0, 1)]
    weights = [(windows[y][:, None] * windows[x]).flatten().repeat(channels) for y, x in corners]
    neighbors = list_neighbors(F.pad(positions, [0, 1, 0, 1]), [(-y, -x) for y, x in corners])
    sources = torch.stack(
        [field + (y * style_width + x) for (y, x), field in zip(corners, neighbors, strict=True)]
    )
    _, count, height, width = sources.remainder_(quadrants.shape[1]).shape
    image = quadrants.new_empty(count, channels, height, cell_side, width, cell_side)
    cells = image.permute(0, 2, 4, 1, 3, 5)
    row_count = CPU_STRIP_SAMPLES // (width * quadrants.shape[2]) + 1 if image.is_cpu else height
    for strip, target in zip(sources.split(row_count, 2), cells.split(row_count, 1), strict=True):
        total = gather_rows(quadrants, strip[0]).mul_(weights[0])
        for source, weight in zip(strip[1:], weights[1:], strict=True):
            total.addcmul_(gather_rows(quadrants, source), weight)
        target.copy_(total.view(target.shape))
    margin = cell_side // 2
    return image.flatten(4).flatten(2, 3)[..., margin:-margin, margin:-margin]
