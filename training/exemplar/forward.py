"""One forward pass over a training batch. Images are Nx3xHxW RGB."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from scumble.models.builtin.forward_pass import ForwardPass
from scumble.models.builtin.measures import MAP_LEVEL, measure_detail, measure_salience
from scumble.models.builtin.network import LAYOUT_LEVEL, ExemplarNetwork
from scumble.models.builtin.pyramid import MapPyramid, Pyramid
from scumble.models.builtin.ycbcr import rgb_to_ycbcr, ycbcr_to_rgb
from scumble.ops.tensors import MaskedTensor
from scumble_client.geometry import Bounds

from .backend import BatchBackend
from .dataset import Batch

BORDER_WIDTH, BORDER_WEIGHT = 8, 0.5  # a lower coverage keeps copied regions from wrapping around the style


class Search(NamedTuple):
    """The inputs of one level's matching, for the embedding loss."""

    canvas: Tensor
    style: Tensor
    queries: Tensor
    keys: Tensor


class NetworkOutput(NamedTuple):
    image: Tensor
    drafts: list[Tensor]  # at 1/4 and 1/2 size
    searches: list[Search]  # at 1/8, 1/4 and 1/2 size
    detail: Tensor  # Nx1x(H/8)x(W/8): 0 where the content is smooth, and 1 on outlines and texture


def build_pyramid(image: Tensor, border_weight: float) -> Pyramid:
    interior = torch.ones_like(image[:, :1, 2 * BORDER_WIDTH :, 2 * BORDER_WIDTH :])
    weight = F.pad(interior, [BORDER_WIDTH] * 4, value=border_weight)
    return Pyramid(
        MaskedTensor(rgb_to_ycbcr(image), weight, Bounds.from_size(image.shape[3], image.shape[2])),
        lambda _, tensor: tensor,
    )


def run_network(network: ExemplarNetwork, batch: Batch, backend: BatchBackend) -> NetworkOutput:
    content, style = build_pyramid(batch.content, 1), build_pyramid(batch.style, BORDER_WEIGHT)
    salience = MapPyramid(style, measure_salience(style), MAP_LEVEL)
    encoding = [
        network.encode_style_level(style, salience, level, backend) for level in range(LAYOUT_LEVEL + 1)
    ]
    outputs = list(
        ForwardPass(network, content, encoding.__getitem__, batch.controls, backend).iterate_levels()
    )
    searches = []
    for output in outputs:
        if output.search and (keys := encoding[output.level].cells):
            (canvas, queries), style_level = output.search, style.levels[output.level].color
            searches.append(
                Search(
                    ycbcr_to_rgb(canvas.detach()),
                    ycbcr_to_rgb(style_level),
                    queries.embedding,
                    keys.embedding,
                )
            )
    *drafts, image = (ycbcr_to_rgb(x.image) for x in outputs[1:])
    return NetworkOutput(image, drafts, searches, measure_detail(content))
