"""Resizing, recoloring and encoding a style, once for each combination of inputs."""

from dataclasses import replace
from typing import Any

from scumble.core.progress import ignore_progress
from scumble.core.types import MaskedImage
from scumble.models.protocol import HasNbytes, StyleModel
from scumble.ops.color import LabStatistics, transfer_colors
from scumble.ops.resample import resample_region
from scumble.ops.tensors import MaskedTensor, array_to_tensor, tensor_to_array
from scumble.runtime.cache import ByteCache
from scumble.runtime.devices import RunContext

from .preprocess import PreparedRegion

STYLE_CACHE_BYTES = 128 * 2**20
MAX_LENGTH_FACTOR = 8  # times the style size; a longer style's margins would cost more than its pixels
MIN_RELATIVE_RESIZE = 0.03  # resampling by less would only blur the style


def prepare_style(
    style: MaskedImage, side: int, colors: LabStatistics | None, keep_colors: float, context: RunContext
) -> MaskedTensor:
    """Return `style` with an area of about `side` squared, recolored toward `colors` by `keep_colors`."""
    scale = max(style.full_bounds.area**0.5 / side, max(style.full_bounds) / (MAX_LENGTH_FACTOR * side))
    scale = 1 if abs(scale - 1) < MIN_RELATIVE_RESIZE else scale
    tensor = resample_region(style, scale, context.device, lambda: context.progress(0))
    if colors is None:
        return tensor
    rgb = transfer_colors(
        tensor_to_array(tensor.color), tensor_to_array(tensor.weight)[..., 0], colors, keep_colors
    )
    return replace(tensor, color=array_to_tensor(rgb, context.device))


class StyleCache(ByteCache[HasNbytes]):
    def __init__(self, capacity: int = STYLE_CACHE_BYTES) -> None:
        super().__init__(capacity)

    def get_encoding(
        self,
        model: StyleModel[Any, Any],
        region: PreparedRegion,
        colors: LabStatistics | None,
        context: RunContext,
    ) -> HasNbytes:
        """Return the encoding of the region's style, computing it if it is not cached."""
        side = round(region.style_size / region.options.style_zoom)
        inputs = side, colors, region.keep_colors
        # The progress callback differs for each job, and would keep the whole job in memory.
        key = model.name, region.style_image.key, *inputs, replace(context, progress=ignore_progress)
        encoding = self.get(key)
        if encoding is None:
            encoding = model.encode_style(prepare_style(region.visible_style, *inputs, context), context)
            self.put(key, encoding, encoding.nbytes)
        return encoding
