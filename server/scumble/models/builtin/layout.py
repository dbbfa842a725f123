"""The coarsest match field, which is constant over large regions so that whole motifs are copied.

Each offset is a label of a Potts model, which mean-field iteration solves. A search by cell cannot find such
regions. Maps over labels are NxLxHxW and channels-last.
"""

import torch
from torch import Tensor

from .fields import FieldGeometry
from .matching import SEARCH_CHUNK, Cells, build_search_vectors
from .measures import apply_box_filter

MAX_LABEL_COUNT = 256  # a larger style gets a random subset, which bounds time and memory
LABEL_NOISE_STD = 0.015  # breaks ties in flat areas, differently for each seed
MEAN_FIELD_WINDOWS, MEAN_FIELD_TEMPERATURE = (7, 7, 5, 5, 3, 3), 0.03
LAYOUT_COHERENCE = 2.0  # a multiple of `coherence`
REPEAT_BLOCK_SIDE, REPEAT_WINDOW = 4, 5  # cells; blocks
REPEAT_PENALTY, MAX_REPEAT_COUNT = 0.07, 4  # per step, for each nearby use of a style cell


def index_blocks(geometry: FieldGeometry, device: torch.device) -> tuple[Tensor, tuple[int, int]]:
    """Return the HxW flat index of each cell's block, and the height and width of the grid of blocks."""
    blocks = geometry.bounds.downscale(REPEAT_BLOCK_SIDE)
    rows, columns = (
        torch.arange(span.start, span.stop, device=device) // REPEAT_BLOCK_SIDE - first
        for span, first in zip(geometry.bounds.slices, (blocks.top, blocks.left), strict=True)
    )
    return rows[:, None] * blocks.width + columns, (blocks.height, blocks.width)


@torch.no_grad()
def match_regions(
    content: Cells, style: Cells, geometry: FieldGeometry, coherence: Tensor, noise: Tensor
) -> Tensor:
    """Return NxHxW offsets. `coherence` is Nx1x1x1, and `noise` is 2xK standard normal values."""
    queries, keys = build_search_vectors(content, style, geometry)
    (count, height, width, _), key_count = queries.shape, geometry.key_count
    labels = noise[0].topk(min(MAX_LABEL_COUNT, key_count)).indices
    positions = (geometry.create_grid(keys.device)[..., None] + labels).remainder_(key_count)
    chunks = zip(
        queries.flatten(1, 2).split(SEARCH_CHUNK, 1), positions.flatten(0, 1).split(SEARCH_CHUNK), strict=True
    )
    scores = torch.cat(
        [(rows @ keys.mT).gather(2, indices.expand(count, -1, -1)) for rows, indices in chunks], 1
    )
    scores = scores.unflatten(1, (height, width)).permute(0, 3, 1, 2)
    is_inside = (content.coverage > 0).float()
    smoothed = apply_box_filter(scores, 3)
    unary = torch.lerp(scores, smoothed, 0.5) + LABEL_NOISE_STD * noise[1, labels, None, None]
    logits = 3 * apply_box_filter(unary, 5)

    block_indices, block_grid = index_blocks(geometry, keys.device)
    slots = (block_indices[..., None] * key_count + positions).flatten(0, 1).expand(count, -1, -1)
    for window in MEAN_FIELD_WINDOWS:
        rows = logits.permute(0, 2, 3, 1).flatten(1, 2)
        best_logits, best = rows.max(2, keepdim=True)
        # The clamp avoids subnormal numbers, which are slow on a CPU.
        beliefs = (rows - best_logits).div_(MEAN_FIELD_TEMPERATURE).clamp_min_(-20).softmax(2)
        # Without a penalty, a flat area is tiled with copies of the one region that suits it best.
        usage = keys.new_zeros(count, block_grid[0] * block_grid[1] * key_count)
        usage.scatter_add_(1, slots.gather(2, best)[..., 0], is_inside.flatten(1))
        usage = apply_box_filter(usage.view(count, *block_grid, -1).permute(0, 3, 1, 2), REPEAT_WINDOW)
        repeats = (
            usage.permute(0, 2, 3, 1)
            .flatten(1)
            .mul(REPEAT_WINDOW**2)
            .gather(1, slots.flatten(1))
            .view_as(rows)
        )
        repeats.scatter_add_(2, best, -is_inside.view(count, -1, 1)).clamp_max_(MAX_REPEAT_COUNT)
        repeats, beliefs = (x.unflatten(1, (height, width)).permute(0, 3, 1, 2) for x in (repeats, beliefs))
        unary.sub_(repeats, alpha=REPEAT_PENALTY)
        logits = unary.addcmul(
            apply_box_filter(beliefs.mul_(is_inside), window), LAYOUT_COHERENCE * coherence
        )
    return labels[logits.permute(0, 2, 3, 1).max(3).indices].int()
