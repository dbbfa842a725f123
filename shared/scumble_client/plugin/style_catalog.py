"""The styles that a gallery lists, and their ranking."""

from __future__ import annotations

import contextlib
from collections.abc import Hashable, Sequence
from pathlib import Path

from ..client import Client, Upload
from ..errors import InputError
from .input_cache import InputCache, compute_default_scale
from .preferences import Preferences
from .selection import Region
from .source import Source
from .styles import StyleInput
from .tasks import ServerCall, Steps


def fetch_thumbnails(client: Client, _job_id: str) -> dict[str, bytes]:
    """Return a PNG for each style of the server, except those whose file it cannot read."""
    thumbnails = {}
    for style in client.styles():
        try:
            thumbnails[style["name"]] = client.thumbnail(style["name"])
        except InputError as error:
            if error.code not in ("bad_image", "bad_file", "too_large"):
                raise
    return thumbnails


class StyleCatalog:
    def __init__(self) -> None:
        self.thumbnails: dict[str, bytes] = {}
        self.best_sizes: dict[StyleInput, int] = {}  # those of named styles are prefetched, for fast drafts
        self.ratings: dict[str, float] = {}  # by name or path, for the current region
        self._ratings_key: Hashable = None

    def list_styles(self, preferences: Preferences) -> list[str]:
        """Return the style names and file paths, in the gallery's order."""
        ratings = self.ratings if preferences.best_first else {}
        return sorted([*self.thumbnails, *preferences.style_files], key=lambda style: -ratings.get(style, 0))

    def load_styles(self) -> Steps[None]:
        self.thumbnails = yield ServerCall(fetch_thumbnails)
        ratings = yield ServerCall(lambda client, job_id: client.advise(None, job=job_id))
        self.best_sizes |= {entry["style"]: entry["style_size"] for entry in ratings}

    def get_best_size(self, inputs: InputCache, style: StyleInput) -> Steps[int]:
        """Return the size that `style_size="auto"` resolves to, and keep it in `best_sizes`."""
        if not (isinstance(style, str) and style in self.best_sizes):
            self.best_sizes[style] = yield from inputs.get_best_size((yield from inputs.get_style(style)))
        return self.best_sizes[style]

    def release_styles(self) -> None:
        """Drop the keys of `best_sizes` that hold pixels or a document."""
        self.best_sizes = {key: size for key, size in self.best_sizes.items() if isinstance(key, str | Path)}

    def plan_ranking(
        self, inputs: InputCache, source: Source, preferences: Preferences, region: Region
    ) -> Steps[None] | None:
        """Return the steps that update `ratings`, or None if ranking is off or already requested."""
        if not (preferences.best_first and self.thumbnails):
            return None
        key = source.get_signature(), region, tuple(self.thumbnails), preferences.style_files
        if key == self._ratings_key:
            return None
        self._ratings_key = key
        return self._update_ratings(inputs, source, preferences.style_files, region)

    def _update_ratings(
        self, inputs: InputCache, source: Source, paths: Sequence[str], region: Region
    ) -> Steps[None]:
        def fetch_ratings(client: Client, job_id: str) -> dict[str, float]:
            ratings = {entry["style"]: entry["rating"] for entry in client.advise(image, (), mask, job_id)}
            for path in paths:
                with contextlib.suppress(OSError, InputError):
                    style = Upload(Path(path).read_bytes())
                    ratings[path] = client.advise(image, [style], mask, job_id)[0]["rating"]
            return ratings

        with contextlib.suppress(InputError):  # an empty region has no ranking; the preview reports the error
            size = source.canvas.to_model_scale(compute_default_scale(source.canvas))[2:]
            image, mask, *_ = yield from inputs.get_resized_region(source, region, source.canvas, size)
            self.ratings = yield ServerCall(fetch_ratings)
