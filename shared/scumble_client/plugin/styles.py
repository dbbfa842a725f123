"""The kinds of style that a plugin accepts, and reading one from a document."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ..client import Upload
from ..errors import InputError
from ..geometry import Bounds
from ..options import Options
from ..wire import Pixels
from .raw_pixels import mask_alpha
from .source import Source
from .tasks import Steps

MIN_OVERSAMPLING = 1.5  # pixels read for each pixel of a downscaled image, on each axis
MAX_STYLE_PIXELS = 4_000_000


@dataclass(frozen=True, eq=False)
class EmbeddedStyle:
    """A style that depends on no file, layer or server."""

    name: str
    upload: Upload


# The name of one of the server's styles, an image file, pixels, or an editor layer.
StyleInput = str | Path | EmbeddedStyle | Source


class Preset(NamedTuple):
    style: StyleInput
    options: Options


def get_style_name(style: StyleInput) -> str:
    if isinstance(style, str):
        return style
    return style.stem if isinstance(style, Path) else style.name


def compute_style_size(bounds: Bounds) -> tuple[int, int]:
    """Return the size of `bounds`, downscaled to about `MAX_STYLE_PIXELS` if it is larger."""
    scale = max((bounds.area / MAX_STYLE_PIXELS) ** 0.5, 1)
    return bounds.relative_to(bounds).to_model_scale(scale)[2:]


def read_style(source: Source, selection_bounds: Bounds | None = None) -> Steps[Pixels]:
    """Read the whole extent of `source`, or the part that its document's selection covers."""
    bounds = selection_bounds.intersect(source.canvas) if selection_bounds else source.get_extent()
    if not bounds.area:
        raise InputError("bad_image", "The style's layer or selection is empty; choose another style.")
    size = compute_style_size(bounds)
    step = max(int(bounds.width / size[0] / MIN_OVERSAMPLING), 1)
    pixels = source.resize_pixels((yield from source.read(bounds, step)), *size)
    if not selection_bounds:
        return pixels
    return mask_alpha(pixels, source.resize_pixels((yield from source.read_selection(bounds, step)), *size))
