"""The public entry point of selection: model loading, the embedding cache and the CPU fallback."""

import os
import threading
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from scumble.core.arrays import compute_fingerprint, downscale_image, flatten_alpha, validate_image
from scumble.core.progress import Progress, ignore_progress, scale_progress
from scumble.runtime.cache import ByteCache
from scumble.runtime.devices import CPU, RunContext, resolve_device
from scumble.runtime.fallback import run_with_fallback
from scumble.runtime.locking import LOCK_POLL_INTERVAL_SECONDS
from scumble_client.options import DEFAULT_SELECTION_MODEL, Edge
from scumble_client.picks import Pick

from .download import ModelProgress, locate_model
from .finder import Finder
from .models import INPUT_SIDE, load_segmenter
from .predictor import Predictor
from .refinement import compute_color_moments
from .scene import BACKGROUND_LEVEL, Encoding, Scene, Selection, validate_picks

ENCODING_CACHE_BYTES = 256 * 2**20


class Selector:
    """Selects objects in images. It is thread-safe, and loads or downloads each model on first use."""

    def __init__(self, model: str | os.PathLike[str] | None = None, device: str = "auto") -> None:
        self.model = os.fspath(model or DEFAULT_SELECTION_MODEL)
        self.device, self.notes = resolve_device(device)
        self.cache: ByteCache[Encoding] = ByteCache(ENCODING_CACHE_BYTES)
        self._predictor: Predictor | None = None
        self._encoder_lock, self._finder = threading.Lock(), Finder()

    def prepare(
        self, image: np.ndarray, *, progress: Progress = ignore_progress, key: str | None = None
    ) -> Scene:
        """Return the `Scene` of `image`, from the cache if possible.

        `image` is HxWx3 or HxWx4: uint8, uint16, or float32 in [0, 1]. `key` identifies its pixels; without
        it, they are hashed. `progress` receives fractions in [0, 1], and may raise to cancel.
        """
        image = validate_image(image, "image")
        return self._run_with_cpu_fallback(lambda: self._get_scene(image, progress, key))

    def select(
        self,
        image: np.ndarray,
        picks: Sequence[Pick],
        *,
        progress: Progress = ignore_progress,
        key: str | None = None,
        invert: bool = False,
        max_side: int | None = None,
        **edge: Any,
    ) -> Selection:
        """Run `prepare` and then `Scene.select`. All arguments are validated before the image is encoded."""
        Edge.from_dict(edge)
        image = validate_image(image, "image")
        validate_picks(image, picks)
        split = 0.5 if any(pick.target for pick in picks) else 1  # the progress at which encoding ends

        def select_in_scene() -> Selection:
            scene = self._get_scene(image, scale_progress(progress, 0, split), key)
            target_progress = scale_progress(progress, split, 1)
            return scene.select(picks, progress=target_progress, invert=invert, max_side=max_side, **edge)

        return self._run_with_cpu_fallback(select_in_scene)

    def _run_with_cpu_fallback[Result](self, operation: Callable[[], Result]) -> Result:
        return run_with_fallback(
            lambda _: operation(), RunContext(self.device), RunContext(CPU), self._disable_gpu
        )[0]

    def _disable_gpu(self, note: str) -> None:
        with self._encoder_lock:
            if self.device != CPU:  # another thread may have switched already
                self.device, self.notes, self._predictor = CPU, (note,), None
                self.cache = ByteCache(ENCODING_CACHE_BYTES)  # the cached embeddings are on the GPU

    def _get_scene(self, image: np.ndarray, progress: Progress, key: str | None) -> Scene:
        key = key or compute_fingerprint(image)
        while (encoding := self.cache.get(key)) is None:
            progress(0)
            # A click often arrives while its image is being encoded. Polling keeps the wait cancellable.
            if self._encoder_lock.acquire(timeout=LOCK_POLL_INTERVAL_SECONDS):
                try:
                    encoding = self.cache.get(key) or self._encode_image(image, progress)
                    self.cache.put(key, encoding, encoding.nbytes)
                    break
                finally:
                    self._encoder_lock.release()
        return Scene(image, encoding, key, self._finder)

    def _encode_image(self, image: np.ndarray, progress: Progress) -> Encoding:
        stages = ModelProgress(progress)
        self._predictor = self._predictor or Predictor(
            load_segmenter(locate_model(self.model, stages.report_download)), self.device
        )
        embedding = self._predictor.embed(flatten_alpha(image, BACKGROUND_LEVEL), stages.report_inference)
        if self.device != CPU:  # a Scene cannot change device, so any decoder failure must surface here
            self._predictor.predict(embedding, 1, 1, Pick([(0, 0)]))
        preview = np.array(downscale_image(image, INPUT_SIDE))
        moments = compute_color_moments(flatten_alpha(preview, BACKGROUND_LEVEL))
        return Encoding(self._predictor, embedding, preview, moments)
