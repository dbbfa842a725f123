"""Resolving a `LayerSpec`'s references to pixels. It loads torch only for a selection that has picks."""

from collections.abc import Callable, Iterable
from dataclasses import asdict
from functools import cache
from pathlib import Path

lazy import numpy as np

from scumble.core.progress import Progress, ignore_progress
from scumble.io.styles import StyleSource, load_style_pixels
from scumble_client.spec import LayerSpec, SelectionSpec
lazy from scumble.core.image import Image
lazy from scumble.core.types import RegionRequest
lazy from scumble.io.images import read_image
lazy from scumble.ops.masks import extract_mask, extract_strength_map
lazy from scumble.selection.selector import Selector

type Select = Callable[[Image, SelectionSpec], np.ndarray]  # returns the HxW uint8 mask of the picks


def create_local_select(model: str, device: str, progress: Progress = ignore_progress) -> Select:
    """Return a `Select` that runs in this process, and loads `model` on its first call."""
    get_selector = cache(lambda: Selector(model, device))

    def select(image: Image, selection: SelectionSpec) -> np.ndarray:
        arguments = asdict(selection.edge) | {"invert": selection.invert}
        return (
            get_selector()
            .select(image.srgb, selection.picks, progress=progress, key=image.key, **arguments)
            .mask
        )

    return select


def resolve_mask(image: Image, selection: SelectionSpec, select: Select) -> np.ndarray | None:
    """Return the HxW mask, inverted, grown and feathered, or None for the whole image."""
    selection.check_has_source()
    if selection.picks:
        return select(image, selection)
    if selection.mask:
        return extract_mask(image, read_image(selection.mask, "mask"), selection.edge, selection.invert)
    return None


def load_strength_map(image: Image, path: Path | None) -> np.ndarray | None:
    """Return the HxW strength map for `image` in the file at `path`, or None if there is no path."""
    return extract_strength_map(image, read_image(path, "strength map")) if path else None


def load_style(style: StyleSource) -> Image:
    """Return the style that a name, a path or an array gives, as sRGB."""
    return Image(load_style_pixels(style))


def resolve_regions(
    image: Image, specs: Iterable[LayerSpec], select: Select, get_style: Callable[[str], Image] = load_style
) -> list[RegionRequest]:
    return [
        RegionRequest(
            spec,
            get_style(spec.style),
            strength_map=load_strength_map(image, spec.strength_map),  # first, because selecting is slow
            mask=resolve_mask(image, spec.selection, select),
        )
        for spec in specs
    ]
