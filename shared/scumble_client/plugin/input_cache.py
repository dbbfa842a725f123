"""The inputs of server requests, cached until the source changes."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from ..client import SelectResponse, Upload
from ..errors import InputError
from ..geometry import Bounds
from ..options import Options
from ..picks import Pick
from ..wire import Pixels
from .raw_pixels import has_partial_alpha
from .selection import Region, Selection
from .source import Source, StrengthMap
from .styles import MIN_OVERSAMPLING, EmbeddedStyle, StyleInput, read_style
from .tasks import ServerCall, Steps, T

PICK_MASK_MAX_SIDE = 1024


class RegionUpload(NamedTuple):
    image: Upload
    mask: Upload | None
    bounds: Bounds  # the part of the canvas that both cover
    is_translucent: bool  # whether `image` has partial alpha


def compute_default_scale(canvas: Bounds) -> float:
    """Return the number of canvas pixels per model pixel with the default options, or 1 if that is larger."""
    return max(Options().get_stroke_scale(canvas.area), 1)


def compute_read_step(bounds: Bounds, size: tuple[int, int]) -> int:
    """Return the stride at which to read `bounds`, in order to resize it to `size`.

    A strided read is fast, but aliases. Bounds of only a few megapixels are therefore read in full.
    """
    scale = min(bounds.width / size[0], bounds.height / size[1], compute_default_scale(bounds))
    return max(int(scale / MIN_OVERSAMPLING), 1)


def create_map_upload(strength_map: Pixels) -> Upload:
    """Level 1 of u8 becomes 0, because the server takes integers whose maximum is 1 as a binary map."""
    if strength_map.depth == "u8":
        strength_map = replace(strength_map, data=strength_map.data.replace(b"\1", b"\0"))
    return Upload(strength_map)


class InputCache:
    """Holds the latest value of each input. Reusing an `Upload` also avoids sending it again."""

    def __init__(self) -> None:
        self._entries: dict[str, tuple[Hashable, Any]] = {}

    def get_style(self, style: StyleInput) -> Steps[Upload | str]:
        """Return the upload of a file, pixels or a layer, or a style's name unchanged."""
        if isinstance(style, str):
            return style
        if isinstance(style, Path):
            return (yield from self._get_style_file(style))
        if isinstance(style, EmbeddedStyle):
            return style.upload
        if not style.is_open():
            raise InputError("bad_image", "The style's layer is gone; choose another style.")
        return (yield from self._get_upload("style", style, read_style(style)))

    def get_best_size(self, style: Upload | str) -> Steps[int]:
        def request_size() -> Steps[int]:
            ratings = yield ServerCall(lambda client, job_id: client.advise(None, [style], job=job_id))
            return ratings[0]["style_size"]

        return self._get_or_compute("style size", style, request_size())

    def get_full_image(self, source: Source) -> Steps[Upload]:
        """Return the canvas at full size, so that the edge of a picked mask is as accurate as possible."""
        return self._get_upload("full image", source, source.read(source.canvas))

    def get_picked(
        self, source: Source, picks: Sequence[Pick], full_size: bool = False
    ) -> Steps[SelectResponse]:
        """Return the mask of `picks`, at the canvas's size or at most `PICK_MASK_MAX_SIDE` on a side."""
        full_size = full_size or max(source.canvas) <= PICK_MASK_MAX_SIDE  # one request then serves both

        def request_mask() -> Steps[SelectResponse]:
            image = yield from self.get_full_image(source)
            max_side = None if full_size else PICK_MASK_MAX_SIDE
            return (
                yield ServerCall(
                    lambda client, job_id: client.select(image, picks, max_side=max_side, job=job_id)
                )
            )

        key = source.get_signature(), tuple(picks)
        return self._get_or_compute(f"picked {full_size=}", key, request_mask())

    def get_selection(self, source: Source, region: Region) -> Steps[Selection]:
        """Return what `region` selects. The editor's own selection is not cached unless it is inverted."""

        def build_selection() -> Steps[Selection]:
            if region.load_stored:
                selection = yield from region.load_stored()
            elif region.picks:
                picked = yield from self.get_picked(source, region.picks, full_size=True)
                selection = Selection.from_mask(picked.mask)
            else:
                selection = Selection.from_source(source)
            if region.is_inverted:
                selection = yield from selection.invert(source)
            if selection.bounds and not selection.bounds.area:
                raise InputError("empty_mask", "The region is empty, so there is nothing to repaint.")
            return selection

        if region == Region():
            return Selection.from_source(source)
        key = None if region.load_stored else source.get_signature(), region
        return (yield from self._get_or_compute("selection", key, build_selection()))

    def get_resized_region(
        self, source: Source, region: Region, bounds: Bounds, size: tuple[int, int]
    ) -> Steps[RegionUpload]:
        """Return `bounds` of the canvas and of its mask, both resized to `size`."""
        step = compute_read_step(bounds, size)
        image_key = source.get_signature(), bounds, step
        mask_key = image_key, region
        extent = "canvas" if bounds == source.canvas else "crop"  # ranking must not evict a preview's crop

        def build_region() -> Steps[RegionUpload]:
            selection = yield from self.get_selection(source, region)
            read_mask, read_image = selection.read_mask(source, bounds, step), source.read(bounds, step)
            mask = yield from self._get_or_compute(f"{extent} mask", mask_key, read_mask)
            image = yield from self._get_or_compute(f"{extent} image", image_key, read_image)
            mask_upload = Upload(source.resize_pixels(mask, *size)) if mask else None
            image_upload = Upload(source.resize_pixels(image, *size))
            return RegionUpload(image_upload, mask_upload, bounds, has_partial_alpha(image))

        return self._get_or_compute(f"{extent} region", (mask_key, size), build_region())

    def get_resized_map(
        self, source: Source, strength_map: StrengthMap, bounds: Bounds, size: tuple[int, int]
    ) -> Steps[Upload]:
        def read_map() -> Steps[Upload]:
            pixels = yield from strength_map.read(bounds, compute_read_step(bounds, size))
            return create_map_upload(source.resize_pixels(pixels, *size))

        key = strength_map.layer_id, strength_map.get_signature(), bounds, size
        return self._get_or_compute("strength map", key, read_map())

    def _get_or_compute(self, name: str, key: Hashable, steps: Steps[T]) -> Steps[T]:
        """Return the entry `name`. Run `steps` for it only if it is missing or has another `key`."""
        if name not in self._entries or self._entries[name][0] != key:
            self._entries[name] = key, (yield from steps)
        return self._entries[name][1]

    def _get_upload(self, name: str, source: Source, read_steps: Steps[Pixels]) -> Steps[Upload]:
        def read_upload() -> Steps[Upload]:
            return Upload((yield from read_steps))

        return self._get_or_compute(name, source.get_signature(), read_upload())

    def _get_style_file(self, path: Path) -> Steps[Upload]:
        def read_file() -> Steps[Upload]:
            yield None
            return Upload(path.read_bytes())

        try:
            return (yield from self._get_or_compute("style", (path, path.stat().st_mtime_ns), read_file()))
        except OSError as error:
            raise InputError("bad_file", f"Cannot read the style {path}: {error.strerror}.") from None
