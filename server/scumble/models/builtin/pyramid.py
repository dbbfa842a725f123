"""An image pyramid. Level `n` is downscaled by 2**n, and its cells are the pixels of level `n + 2`."""

from collections.abc import Callable
from dataclasses import replace

import torch
from torch import Tensor

from scumble.ops.tensors import MaskedTensor, upsample_bilinear

LEVEL_COUNT = 6
ALIGNMENT = 2 ** (LEVEL_COUNT - 1)  # the height and width of a pyramid's image are multiples of it

type Extend = Callable[[MaskedTensor, Tensor], Tensor]  # continues a level's tensor one pixel past its mask


class Pyramid:
    """The levels of a YCbCr `image`. Every value is computed from pixels inside the mask."""

    def __init__(self, image: MaskedTensor, extend: Extend) -> None:
        self.levels, self.extend = [image], extend
        while len(self.levels) < LEVEL_COUNT:
            self.levels.append(self.levels[-1].downsample())
        self._bands: dict[int, Tensor] = {}

    def upsample(self, tensor: Tensor, level: int) -> Tensor:
        """Return `tensor`, which has the size of `level`, at twice that size. It may modify the outside."""
        return upsample_bilinear(self.extend(self.levels[level], tensor), 2)

    def resize_map(self, values: Tensor, level: int, target_level: int) -> Tensor:
        """Return the NxCxHxW `values`, which have the size of `level`, at the size of `target_level`."""
        for index in range(level, target_level):
            values = replace(self.levels[index], color=values).downsample().color
        for index in range(level, target_level, -1):
            values = self.upsample(values, index)
        return values

    def get_band(self, level: int) -> Tensor:
        """Return Nx3xHxW: the octave that `level` has and the next lacks; undefined outside the mask."""
        if level not in self._bands:
            fine, coarse = self.levels[level : level + 2]
            self._bands[level] = fine.color - self.upsample(coarse.color, level + 1)
        return self._bands[level]

    def extract_surface(self, level: int) -> Tensor:
        """Return Nx4xHxW: `level`'s two finest octaves, then its finest luma octave; 0 outside the mask."""
        band = self.get_band(level)
        surface = torch.cat([band + self.upsample(self.get_band(level + 1), level + 1), band[:, :1]], 1)
        return surface.where(self.levels[level].weight > 0, 0)


class MapPyramid(dict[int, Tensor]):
    """One map at any level of `image`, resized from the map at `level` on first use."""

    def __init__(self, image: Pyramid, values: Tensor, level: int) -> None:
        super().__init__({level: values})
        self.image, self.level = image, level

    def __missing__(self, level: int) -> Tensor:
        source = level + 1 if level < self.level else level - 1
        self[level] = self.image.resize_map(self[source], source, level)
        return self[level]
