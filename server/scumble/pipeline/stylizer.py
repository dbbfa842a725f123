"""`Stylizer`: the pipeline's entry point for every interface."""

import os
import threading
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from scumble.core.arrays import validate_image
from scumble.core.image import Image
from scumble.core.progress import Progress, ignore_progress, scale_progress
from scumble.core.types import RegionRequest, Result, ResultLayer, StylizeRequest
from scumble.io.styles import StyleSource
from scumble.models.protocol import StyleModel
from scumble.models.registry import load_model
from scumble.runtime.devices import (
    CPU,
    RunContext,
    get_fastest_precision,
    is_device_failure,
    lock_device,
    report_cpu_fallback,
    resolve_device,
)
from scumble.runtime.fallback import run_with_fallback
from scumble_client.errors import InputError
from scumble_client.options import Options
from scumble_client.spec import LayerSpec

from .document import Document
from .inference import RegionOutput, stylize_region
from .preprocess import prepare_region
from .regions import load_style
from .style_cache import StyleCache

PRECISIONS = {"float32": torch.float32, "bfloat16": torch.bfloat16, "float16": torch.float16}
GPU_TILE_FACTOR = 3
MIN_TILE_SIDE = 16


class Stylizer:
    """Keeps a style model loaded. One instance may be used from several threads at once."""

    def __init__(
        self,
        model: str | os.PathLike[str] | None = None,
        device: str = "auto",
        *,
        precision: str = "auto",
        tile_side: int | None = None,
    ) -> None:
        if precision not in ("auto", *PRECISIONS):
            raise InputError(
                "bad_option", f"precision must be auto, {', '.join(PRECISIONS)}, not {precision!r}."
            )
        if tile_side is not None and tile_side < MIN_TILE_SIDE:
            raise InputError("bad_option", f"tile_side must be {MIN_TILE_SIDE} or more, not {tile_side}.")
        self.requested_device, self.model_directory = device, None if model is None else Path(model)
        self._precision, self._tile_side = PRECISIONS.get(precision), tile_side
        self._state_lock = threading.Lock()  # guards device, device_notes, model and context
        resolved_device, device_notes = resolve_device(device)
        try:
            self._load_model(resolved_device, device_notes)
        except RuntimeError as error:
            if resolved_device == CPU or not is_device_failure(error):
                raise
            self._load_model(CPU, (report_cpu_fallback(error),))
        if precision == "float32" and self.device.type == "cuda":
            torch.backends.cudnn.allow_tf32 = False  # TF32 keeps only 10 bits, and torch has no local switch
        self.style_cache = StyleCache()

    def run(self, request: StylizeRequest, progress: Progress = ignore_progress) -> list[ResultLayer]:
        """Return one layer for each of `request.regions`. `progress` may raise to cancel."""
        count = len(request.regions)
        return [
            self._run_region(request, region, scale_progress(progress, index / count, (index + 1) / count))
            for index, region in enumerate(request.regions)
        ]

    def paint(
        self,
        content: np.ndarray,
        style: StyleSource,
        mask: np.ndarray | None = None,
        *,
        strength_map: np.ndarray | None = None,
        within: Sequence[float] | None = None,
        face_clicks: Sequence[tuple[float, float]] = (),
        draft: bool = False,
        hint: bool = False,
        progress: Progress | None = None,
        **options: Any,
    ) -> ResultLayer:
        """Stylize the masked part of an image, and return it as a layer.

        content       HxWx3 or HxWx4 sRGB with straight alpha: uint8, uint16, or float32 in [0, 1].
        style         An array like `content` or a grayscale one, a style's name, or a file's path.
        mask          HxW: bool, uint8, uint16, or float in [0, 1]. None selects everything.
        strength_map  An array like `mask` that multiplies `strength` per pixel. At 0, `content` is unchanged.
        within        (x, y, width, height) if `content` is a crop at x, y of a canvas of that size.
        face_clicks   (x, y) in `content`. Each removes the detected face that contains it, or adds a face.
        draft         Whether to exit early, for a layer with the same size and layout but less detail.
        hint          Whether to compute the quality hint.
        progress      Called often with the fraction done, in [0, 1]. It may raise to cancel.
        options       The fields of `scumble_client.Options`.
        """
        spec = LayerSpec(
            str(style) if isinstance(style, str | os.PathLike) else "", Options.from_dict(options)
        )
        image = Image(validate_image(content, "image"))
        region = RegionRequest(spec, load_style(style), mask, strength_map, face_clicks)
        (layer,) = self.run(StylizeRequest(image, [region], within, hint, draft), progress or ignore_progress)
        return layer

    def stylize(
        self, content: np.ndarray, style: StyleSource, mask: np.ndarray | None = None, **arguments: Any
    ) -> Result:
        """Return the result of `paint` for the same arguments, with `content` composited under it."""
        layer = self.paint(content, style, mask, **arguments)
        return Result(**vars(layer), image=Document(Image(np.asarray(content)), [layer]).flatten().pixels)

    def _load_model(self, device: torch.device, device_notes: tuple[str, ...]) -> None:
        with lock_device(device):
            model = load_model(self.model_directory, device)
        tile_side = self._tile_side or model.tile_side * (1 if device == CPU else GPU_TILE_FACTOR)
        context = RunContext(device, self._precision or get_fastest_precision(device), tile_side)
        with self._state_lock:
            self.device, self.device_notes, self.model, self.context = device, device_notes, model, context

    def _get_cpu_model(self) -> StyleModel[Any, Any]:
        """Return the model if the GPU has been disabled, and otherwise a copy for one job."""
        with self._state_lock:
            if self.device == CPU:
                return self.model
        return load_model(self.model_directory, CPU)

    def _run_region(self, request: StylizeRequest, region: RegionRequest, progress: Progress) -> ResultLayer:
        prepared = prepare_region(request, region)
        with self._state_lock:
            model, context, device_notes = (
                self.model,
                replace(self.context, progress=progress),
                self.device_notes,
            )

        def run_attempt(attempt: RunContext) -> RegionOutput:
            attempt_model = model if attempt.device == context.device else self._get_cpu_model()
            with lock_device(attempt.device, progress):
                return stylize_region(
                    prepared, attempt_model, self.style_cache, attempt, request.include_hint
                )

        cpu_context = RunContext(CPU, get_fastest_precision(CPU), model.tile_side, progress)
        (layer, hint, faces), notes = run_with_fallback(
            run_attempt, context, cpu_context, lambda note: self._load_model(CPU, (note,))
        )
        return ResultLayer(
            layer, prepared.offset, region.spec, device_notes + notes, prepared.style_size, hint, faces
        )
