"""Scoring content cells against style cells, and refining a match field."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from scumble.ops.moments import tensor_to_rows

from .fields import FieldGeometry, gather_rows, list_neighbors, repeat_cells

BALANCE_TEMPERATURE, BALANCE_STEPS, BALANCE_QUERY_COUNT = 0.05, 4, 300
BALANCE_EXPONENT = 0.95  # 1 uses every style cell equally often; 0 lets a few cells fill the image
UNCOVERED_PENALTY = 1.5  # for a cell outside the style's mask
CLUTTER_PENALTY = 0.6  # for a salient style cell in a smooth area of the content
FLAT_COHERENCE, EDGE_COHERENCE = 2.7, 0.7  # multiples of `coherence`
PROPAGATION_SCHEDULE = ((1, 0.3), (2, 0.6), (1, 0.85), (1, 1.0))  # (distance, factor on coherence)
PARENT_AGREEMENT = 0.1  # added for the coarser level's offset, so that motifs continue across levels
KEY_GROUP_COUNT, MAX_GROUP_SIZE = 5, 1400
SEARCH_CHUNK = 1024  # queries, which bounds the memory of their scores
ADJACENT_STEPS = [(y, x) for y in (-1, 0, 1) for x in (-1, 0, 1) if y or x]


class Cells(NamedTuple):
    """One level of the content or of the style, as matching sees it."""

    embedding: Tensor  # NxCxHxW unit vectors
    detail: Tensor  # Nx1xHxW in [0, 1]; for a style, its salience
    coverage: Tensor  # Nx1xHxW in [0, 1]; the others are undefined where it is 0


def build_search_vectors(content: Cells, style: Cells, geometry: FieldGeometry) -> tuple[Tensor, Tensor]:
    """Return NxHxWxC queries and NxKxC keys, whose dot product is the score of a match.

    A query outside the content's mask is 0, so its cell follows its neighbors.
    """
    queries, keys = (
        torch.cat([cells.embedding, *extras], 1).where(cells.coverage > 0, 0)
        for cells, extras in (
            (content, (content.detail - 1, torch.ones_like(content.detail))),
            (style, (CLUTTER_PENALTY * style.detail, style.coverage)),
        )
    )
    queries, keys = queries.permute(0, 2, 3, 1).contiguous(), tensor_to_rows(keys).contiguous()
    coverage = tensor_to_rows(style.coverage)
    keys[..., -1:] = UNCOVERED_PENALTY * (coverage / coverage.amax(1, keepdim=True) - 1)
    keys[..., -1] += compute_balance_bias(queries, keys, geometry)
    return queries, keys


def compute_balance_bias(queries: Tensor, keys: Tensor, geometry: FieldGeometry) -> Tensor:
    """Return NxK, which lowers the score of overused keys, by unbalanced Sinkhorn steps."""
    bounds = geometry.bounds
    stride = max(round((bounds.area / BALANCE_QUERY_COUNT) ** 0.5), 1)
    # Samples align to the canvas, so that a selection's exact bounds do not change them.
    top, left = (
        -edge % stride % length for edge, length in ((bounds.top, bounds.height), (bounds.left, bounds.width))
    )
    sampled = queries[:, top::stride, left::stride].flatten(1, 2)
    weight = sampled[..., -1:].mT / sampled[..., -1:].sum(1, keepdim=True).clamp_min(1)
    affinity = (sampled / BALANCE_TEMPERATURE @ keys.mT).clamp_min_(-30).softmax(2)
    scale = torch.ones_like(affinity[:, :1])
    for _ in range(BALANCE_STEPS):
        usage = weight / (scale @ affinity.mT) @ affinity * scale * keys.shape[1]
        scale = (scale / (usage + 0.05)) ** BALANCE_EXPONENT
    return BALANCE_TEMPERATURE * scale.log()[:, 0]


def find_nearest_offsets(queries: Tensor, keys: Tensor, geometry: FieldGeometry, stride: int) -> Tensor:
    """Return NxHxW offsets to a similar key, searched once per `stride` x `stride` queries.

    The query at (x, y) searches only key group (x + 2y) % `KEY_GROUP_COUNT`. Otherwise every cell along a
    straight edge finds the same key, and the edge becomes a sawtooth.
    """
    groups, sampled = KEY_GROUP_COUNT, queries[:, ::stride, ::stride]
    count, height, width, channels = sampled.shape
    # With a row length of 2 modulo `groups`, a query's flat index gives its group.
    padded = F.pad(sampled, [0, 0, 0, (2 - width) % groups, 0, -height % groups])
    left, top, *_ = geometry.bounds.downscale(stride)
    # An odd step samples every column, since the style's width in cells is even.
    key_step = groups * (-(-geometry.key_count // (groups * MAX_GROUP_SIZE)) | 1)
    first_keys = (torch.arange(groups, device=keys.device) + left + 2 * top) % groups
    candidates = first_keys[:, None] + torch.arange(0, geometry.key_count, key_step, device=keys.device)
    candidates = candidates.remainder_(geometry.key_count).expand(count, -1, -1)
    columns = gather_rows(keys, candidates).mT
    chunks = padded.reshape(count, -1, groups, channels).transpose(1, 2).split(SEARCH_CHUNK // groups, 2)
    best = candidates.gather(2, torch.cat([(chunk @ columns).max(3).indices for chunk in chunks], 2))
    positions = best.mT.reshape(padded.shape[:3])[:, :height, :width].int()
    grid = geometry.create_grid(keys.device)[::stride, ::stride]
    return repeat_cells((positions - grid).remainder_(geometry.key_count), stride)


def count_agreement(offsets: Tensor, neighbors: Tensor) -> Tensor:
    """Return how many of the 8xNxHxW `neighbors` equal the NxHxW `offsets`."""
    return (neighbors == offsets).sum(0, dtype=torch.uint8)


@torch.no_grad()
def refine_matches(
    content: Cells, style: Cells, geometry: FieldGeometry, inherited: Tensor, coherence: Tensor, stride: int
) -> Tensor:
    """Return NxHxW offsets, starting from the `inherited` ones of the coarser level.

    Each step trades a match's score for agreement with adjacent offsets, at the Nx1xHxW rate `coherence`.
    Agreement is worth less in detailed areas, so regions stay large in smooth ones and split along outlines.
    """
    queries, keys = build_search_vectors(content, style, geometry)
    grid = geometry.create_grid(keys.device)
    rate = (coherence / 9 * (FLAT_COHERENCE + (EDGE_COHERENCE - FLAT_COHERENCE) * content.detail))[:, 0]

    def score_offsets(offsets: Tensor) -> tuple[Tensor, Tensor]:
        score = gather_rows(keys, (offsets + grid).remainder_(geometry.key_count)).mul_(queries).sum(3)
        return offsets, score.addcmul_(rate, offsets == inherited, value=9 * PARENT_AGREEMENT)

    fixed = [score_offsets(inherited), score_offsets(find_nearest_offsets(queries, keys, geometry, stride))]
    offsets, score = fixed[0]
    for distance, factor in PROPAGATION_SCHEDULE:
        neighbors, step_rate = torch.stack(list_neighbors(offsets, ADJACENT_STEPS)), factor * rate
        steps = [(0, distance), (0, -distance), (distance, 0), (-distance, 0)]
        best_total = score + step_rate * (count_agreement(offsets, neighbors) + 1)
        for candidate, candidate_score in (*fixed, *map(score_offsets, list_neighbors(offsets, steps))):
            total = candidate_score.addcmul(step_rate, count_agreement(candidate, neighbors))
            is_better, best_total = total > best_total, torch.maximum(total, best_total)
            offsets, score = candidate.where(is_better, offsets), candidate_score.where(is_better, score)
    return offsets
