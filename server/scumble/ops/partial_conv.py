"""Partial convolution: layers that read only the pixels inside a mask.

Before a layer runs, the ring of outside pixels that its kernel would read is overwritten with the mean of
their inside neighbors. A uniform area therefore gives the same response at the border as in the interior,
for any kernel. The cost is proportional to the border's length, not to the area.
"""

from collections.abc import Callable
from copy import copy
from typing import NamedTuple, Protocol

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

WINDOW_ROWS, WINDOW_COLUMNS = np.divmod(np.arange(9), 3)  # of a 3 x 3 window, from its top left corner


class ConvWeights(NamedTuple):
    """A convolution whose weights are derived from another layer's at run time."""

    weight: Tensor
    bias: Tensor
    stride: tuple[int, ...]
    padding: str | tuple[int, ...]
    padding_mode: str = "zeros"


type ConvLayer = nn.Conv2d | ConvWeights


class ConvContext(Protocol):
    """Supplies a network's layers with one tile's mask and precision. Tensors are NxCxHxW."""

    def extend(self, tensor: Tensor, radius: int = 1) -> Tensor:
        """Return `tensor` extrapolated by `radius` pixels past the mask. It may be modified in place."""

    def conv(self, layer: ConvLayer, tensor: Tensor) -> Tensor:
        """Return the output of `layer`, in the working precision."""

    def without_mask(self) -> ConvContext:
        """Return a context that ignores the mask, for layers whose input is already extended far enough."""


class Ring(NamedTuple):
    """The R outside pixels that are adjacent to a mask, as flat indices."""

    pixels: Tensor  # R
    neighbors: Tensor  # each pixel's neighbors inside the mask, concatenated
    offsets: Tensor  # R: the index in `neighbors` of each pixel's first neighbor
    counts: Tensor  # Rx1: each pixel's number of neighbors


def find_ring(mask: np.ndarray, device: torch.device) -> tuple[Ring, np.ndarray]:
    """Return the ring around an HxW bool `mask`, and the mask dilated by that ring."""
    width, window_size = mask.shape[1], len(WINDOW_ROWS)
    dilated = cv2.dilate(mask.view(np.uint8), np.ones((3, 3), np.uint8)).view(bool)
    pixels = np.flatnonzero(dilated ^ mask)
    padded = cv2.copyMakeBorder(mask.view(np.uint8), 1, 1, 1, 1, cv2.BORDER_CONSTANT).view(bool)
    corners = pixels + 2 * (pixels // width)  # of each pixel's 3 x 3 window, in `padded`
    entries = np.flatnonzero(padded.take(corners[:, None] + WINDOW_ROWS * (width + 2) + WINDOW_COLUMNS))
    ring_indices = entries // window_size
    steps = ((WINDOW_ROWS - 1) * width + WINDOW_COLUMNS - 1).take(entries - ring_indices * window_size)
    counts = np.bincount(ring_indices)
    fields = pixels, pixels.take(ring_indices) + steps, counts.cumsum() - counts, counts[:, None]
    return Ring(*(torch.from_numpy(field).to(device) for field in fields)), dilated


def average_neighbors(rows: Tensor, ring: Ring) -> Tensor:
    """Return RxC: for each pixel of `ring`, the mean of its inside neighbors among the PxC `rows`."""
    indices = ring.neighbors
    if not rows.is_contiguous():  # embedding_bag would copy all of them
        rows, indices = rows[indices].contiguous(), torch.arange(len(indices), device=rows.device)
    return F.embedding_bag(indices, rows, ring.offsets, mode="sum").div_(ring.counts)  # faster than its mean


def downsample_mask(mask: np.ndarray, factor: int) -> np.ndarray:
    """Max-pool an HxW bool `mask` by `factor`, which is a power of two that divides H and W."""
    while factor > 1:
        rows = mask[::2] | mask[1::2]
        mask, factor = rows[:, ::2] | rows[:, 1::2], factor // 2
    return np.ascontiguousarray(mask)


class PartialConvContext:
    """The `ConvContext` of one tile, which has the HxW bool `mask`.

    A tensor may have the tile's size divided by any power of two.
    """

    def __init__(
        self,
        mask: np.ndarray,
        precision: torch.dtype = torch.float32,
        before_layer: Callable[[], None] = lambda: None,
    ) -> None:
        self.mask, self.precision, self.before_layer = mask, precision, before_layer
        self.has_border = not mask.all()
        self._rings: dict[tuple[int, int], tuple[Ring, np.ndarray]] = {}

    def _get_ring(self, factor: int, distance: int, device: torch.device) -> tuple[Ring, np.ndarray]:
        if (factor, distance) not in self._rings:
            interior = (
                self._get_ring(factor, distance - 1, device)[1]
                if distance
                else downsample_mask(self.mask, factor)
            )
            self._rings[factor, distance] = find_ring(interior, device)
        return self._rings[factor, distance]

    def extend(self, tensor: Tensor, radius: int = 1) -> Tensor:
        if not tensor.is_contiguous():
            tensor = tensor.contiguous(memory_format=torch.channels_last)
        if self.has_border:
            rows = tensor[0].flatten(1).T  # a view, in either layout
            for distance in range(radius):
                ring, _ = self._get_ring(len(self.mask) // tensor.shape[2], distance, tensor.device)
                if len(ring.pixels):
                    rows.index_put_((ring.pixels,), average_neighbors(rows, ring))
        return tensor

    def conv(self, layer: ConvLayer, tensor: Tensor) -> Tensor:
        self.before_layer()
        padding = int(layer.padding[0])
        # A strided output counts as inside if any pixel of its cell is, so it reads further past the mask.
        tensor = self.extend(
            tensor.to(self.precision).contiguous(memory_format=torch.channels_last),
            padding + layer.stride[0] - 1,
        )
        if layer.padding_mode == "reflect":
            tensor, padding = F.pad(tensor, [padding] * 4, "reflect"), 0
        return convolve(layer, tensor, padding)

    def without_mask(self) -> ConvContext:
        context = copy(self)
        context.has_border = False
        return context


def convolve(layer: ConvLayer, tensor: Tensor, padding: int) -> Tensor:
    """Apply `layer` with zero padding, in the dtype of `tensor`."""
    assert layer.bias is not None
    return F.conv2d(tensor, layer.weight.to(tensor.dtype), layer.bias.to(tensor.dtype), layer.stride, padding)
