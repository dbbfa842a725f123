"""The backends that run a batch's models: in this process, or on a server."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Protocol

import numpy as np

from scumble.core.image import Image
from scumble.core.progress import Progress
from scumble.core.types import ResultLayer, StylizeRequest
from scumble.io.model_hash import hash_model
from scumble.io.wire import array_to_wire, wire_to_array
from scumble.pipeline.regions import create_local_select
from scumble.runtime.cache import ByteCache
from scumble.runtime.memory import reuse_freed_memory
from scumble_client import VERSION, Client, InputError, SelectionSpec, Upload
from scumble_client.discovery import list_running_servers
lazy from scumble.pipeline.stylizer import Stylizer

BUSY_RETRY_SECONDS = 1
STYLE_UPLOAD_CACHE_BYTES = 2**30


class Backend(Protocol):
    """Runs selection and stylization. Several threads call it concurrently."""

    identity: object  # JSON-compatible; differs whenever the results would

    def select_mask(self, image: Image, selection: SelectionSpec) -> np.ndarray:
        """Return the HxW uint8 mask of `selection.picks`, inverted, grown and feathered."""

    def run_request(self, request: StylizeRequest) -> list[ResultLayer]:
        """Return one layer for each of `request.regions`."""


class LocalBackend:
    """Runs the models on one dedicated thread, while other threads read and write files."""

    def __init__(
        self, model_directory: Path | None, selection_model: str, device: str, check_cancelled: Progress
    ) -> None:
        reuse_freed_memory()
        self._check_cancelled, self._executor = check_cancelled, ThreadPoolExecutor(1)
        # Loading on this thread would create a second OpenMP thread pool, which slows the first.
        self._stylizer = self._executor.submit(Stylizer, model_directory, device).result()
        self._select = create_local_select(selection_model, device, check_cancelled)
        self.identity: object = VERSION, selection_model, hash_model(model_directory)

    def select_mask(self, image: Image, selection: SelectionSpec) -> np.ndarray:
        return self._executor.submit(self._select, image, selection).result()

    def run_request(self, request: StylizeRequest) -> list[ResultLayer]:
        _ = request.image.srgb  # converts the profile here, while the model's thread works on another image
        return self._executor.submit(self._stylizer.run, request, self._check_cancelled).result()


class RemoteBackend:
    """Runs the models on a server, and retries a request while the server is busy."""

    def __init__(self, url: str, token: str | None, check_cancelled: Progress) -> None:
        """`token` may be None for a server that this user runs."""
        local_tokens = (client.token for client, _ in list_running_servers() if client.url == url.rstrip("/"))
        self._client, self._check_cancelled = Client(url, token or next(local_tokens, "")), check_cancelled
        self.identity: object = VERSION, url, self._client.check_version()["model_hash"]
        self._client.styles()  # rejects a wrong token once, and not for every file
        self._style_uploads: ByteCache[Upload] = ByteCache(STYLE_UPLOAD_CACHE_BYTES)

    def select_mask(self, image: Image, selection: SelectionSpec) -> np.ndarray:
        upload = Upload(array_to_wire(image.srgb))
        call = partial(self._client.select, upload, selection.picks, selection.edge, invert=selection.invert)
        return wire_to_array(self._retry_while_busy(call).mask)[..., 0]

    def run_request(self, request: StylizeRequest) -> list[ResultLayer]:
        image, layers = Upload(array_to_wire(request.image.srgb)), []
        for region in request.regions:
            mask, strength_map = (
                None if array is None else Upload(array_to_wire(array))
                for array in (region.mask, region.strength_map)
            )
            spec = replace(region.spec, selection=SelectionSpec())  # `mask` is already grown and feathered
            style = self._get_style_upload(region.style)
            call = partial(
                self._client.run,
                spec,
                image,
                style,
                mask,
                hint=request.include_hint,
                strength_map=strength_map,
            )
            (pixels, offset, notes), style_size, hint, faces = self._retry_while_busy(call)
            layers.append(
                ResultLayer(wire_to_array(pixels), offset, region.spec, tuple(notes), style_size, hint, faces)
            )
        return layers

    def _get_style_upload(self, style: Image) -> Upload:
        upload = self._style_uploads.get(style.key) or Upload(array_to_wire(style.srgb))
        self._style_uploads.put(style.key, upload, style.srgb.nbytes)
        return upload

    def _retry_while_busy[Result](self, call: Callable[[], Result]) -> Result:
        while True:
            self._check_cancelled(0)
            try:
                return call()
            except InputError as error:
                if error.code != "busy":
                    raise
            time.sleep(BUSY_RETRY_SECONDS)
