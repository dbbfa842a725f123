"""The models that locate a target, with their lazy loading and the cache of their outputs."""

import threading
from collections.abc import Callable
from pathlib import Path

import numpy as np

from scumble.core.progress import Progress
from scumble.runtime.cache import ByteCache
from scumble.runtime.load_errors import translate_load_errors
from scumble.runtime.locking import hold_lock

from .detector import Detection, Detector
from .download import DETECTOR_MODEL, PATCH_MODEL, ModelProgress, locate_model
from .refinement import Discriminant
from .region_head import RegionModel

CACHE_BYTES = 16 * 2**20
DETECTION_BYTES = 256


class CachedModel[Model, Output]:
    """A model that is loaded or downloaded on first use, and runs once per image. It is thread-safe."""

    def __init__(
        self,
        name: str,
        load_model: Callable[[Path], Model],
        run_model: Callable[[Model, np.ndarray, Progress], Output],
        count_bytes: Callable[[Output], int],
    ) -> None:
        self._name, self._load_model, self._run_model = name, load_model, run_model
        self._count_bytes, self._lock = count_bytes, threading.Lock()
        self._model: Model | None = None
        self._cache: ByteCache[Output] = ByteCache(CACHE_BYTES)

    def get_output(self, image: np.ndarray, key: str, progress: Progress) -> Output:
        """Return the output for `image` (HxWx3 uint8), which `key` identifies."""
        if (output := self._cache.get(key)) is not None:
            return output
        with hold_lock(self._lock, progress):
            if (output := self._cache.get(key)) is None:
                stages = ModelProgress(progress)
                if self._model is None:
                    directory = locate_model(self._name, stages.report_download)
                    with translate_load_errors(directory, self._name):
                        self._model = self._load_model(directory)
                output = self._run_model(self._model, image, stages.report_inference)
                self._cache.put(key, output, self._count_bytes(output))
            return output


class Finder:
    """Both models run on the CPU, so a `Scene` can use them without a fallback from the GPU."""

    def __init__(self) -> None:
        self.masks: ByteCache[Discriminant] = ByteCache(CACHE_BYTES)  # by image key and target name
        self.regions: CachedModel[RegionModel, dict[str, np.ndarray]] = CachedModel(
            PATCH_MODEL,
            RegionModel,
            RegionModel.predict_regions,
            lambda regions: sum(logits.nbytes for logits in regions.values()),
        )
        self.detections: CachedModel[Detector, list[Detection]] = CachedModel(
            DETECTOR_MODEL,
            Detector,
            Detector.detect_objects,
            lambda detections: DETECTION_BYTES * len(detections),
        )
