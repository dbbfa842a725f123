"""Running a batch's jobs concurrently, so that reading and writing overlap with inference."""

import hashlib
import json
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache, lru_cache
from pathlib import Path
from typing import Literal, NamedTuple

from scumble.core.image import Image
from scumble.core.progress import Progress
from scumble.core.types import StylizeRequest
from scumble.io.files import hash_file, open_input
from scumble.io.images import check_output_format, read_image
from scumble.pipeline.document import Document
from scumble.pipeline.regions import load_style, resolve_regions
from scumble_client.errors import Cancelled, ScumbleError
from scumble_client.spec import LayerSpec

from .backends import Backend
from .inputs import InputFile
from .manifest import Manifest, Provenance, hash_path
from .plan import Job, Plan
from .recipe import Recipe

MAX_CONCURRENT_JOBS = 3  # one each for reading, inference and writing; it also bounds memory
MAX_CACHED_STYLES = 16


class Outcome(NamedTuple):
    """The result for one output. The field names are keys of `scumble batch --json`."""

    input: Path
    output: Path
    status: Literal["written", "skipped", "failed"]
    message: str = ""


def hash_input(path: Path, role: str) -> str:
    """Return the hash of a file, or raise an `InputError` that calls it `role`."""
    with open_input(path, role):
        return hash_file(path)


class Runner:
    """Runs one plan, once."""

    def __init__(self, plan: Plan, create_backend: Callable[[Progress], Backend], overwrite: bool) -> None:
        """`create_backend` receives a progress callback that raises `Cancelled` once the run has stopped."""
        self._plan, self._stop_event = plan, threading.Event()
        self._backend = create_backend(self._check_cancelled)
        self._manifest = Manifest(plan.output_directory, overwrite)
        self._hash_style = cache(lambda path: hash_input(path, "style"))
        self._load_style = lru_cache(MAX_CACHED_STYLES)(load_style)

    def run_jobs(self, report_outcome: Callable[[Outcome], None]) -> None:
        """Write every output that is not up to date. `report_outcome` is called from worker threads."""
        self._manifest.prepare_directory(self._plan.output_paths)
        executor = ThreadPoolExecutor(MAX_CONCURRENT_JOBS)
        try:
            for future in [executor.submit(self._run_job, job, report_outcome) for job in self._plan.jobs]:
                future.result()
        finally:
            self._stop_event.set()
            executor.shutdown(cancel_futures=True)

    def _check_cancelled(self, _fraction: float) -> None:
        if self._stop_event.is_set():
            raise Cancelled

    def _run_job(self, job: Job, report_outcome: Callable[[Outcome], None]) -> None:
        input_path = job.source.path
        get_image = cache(lambda: read_image(input_path, "image"))
        get_image_hash = cache(lambda: hash_input(input_path, "image"))
        for output in job.outputs:
            try:
                recipe = [self._resolve_sidecars(spec, job.source) for spec in output.recipe]
                dependency_hash = self._hash_dependencies(get_image_hash(), recipe)
                provenance = Provenance(dependency_hash, hash_path(input_path), get_image_hash())
                is_up_to_date = self._manifest.is_up_to_date(output.path, provenance)
                if not is_up_to_date:
                    self._manifest.write_output(
                        output.path, provenance, self._render_output(get_image(), recipe, output.path)
                    )
                report_outcome(Outcome(input_path, output.path, "skipped" if is_up_to_date else "written"))
            except Cancelled:
                return
            except Exception as error:  # no failure of one output may stop the others
                message = error.message if isinstance(error, ScumbleError) else repr(error)
                report_outcome(Outcome(input_path, output.path, "failed", message))

    def _resolve_sidecars(self, spec: LayerSpec, source: InputFile) -> LayerSpec:
        """Return `spec` with its mask and strength map directories replaced by their files for `source`."""
        if directory := spec.selection.mask_directory:
            mask_path = self._plan.mask_directories[directory].find_file(source)
            spec = replace(spec, selection=replace(spec.selection, mask=mask_path, mask_directory=None))
        if directory := spec.strength_map_directory:
            map_path = self._plan.strength_map_directories[directory].find_file(source)
            spec = replace(spec, strength_map=map_path, strength_map_directory=None)
        return spec

    def _hash_dependencies(self, image_hash: str, recipe: Recipe) -> str:
        """Hash all that an output depends on. Files count by content, so moving them changes nothing."""
        dependencies: list[object] = [image_hash, self._backend.identity, self._plan.is_layer_only]
        for spec in recipe:
            mask_hash = spec.selection.mask and hash_input(spec.selection.mask, "mask")
            map_hash = spec.strength_map and hash_input(spec.strength_map, "strength map")
            style = spec.style_name, self._hash_style(Path(spec.style))
            dependencies.append(
                spec.to_dict() | {"style": style, "mask": mask_hash, "strength_map": map_hash}
            )
        return hashlib.sha256(json.dumps(dependencies).encode()).hexdigest()

    def _render_output(self, image: Image, recipe: Recipe, output_path: Path) -> bytes:
        """Return the encoded file that `recipe` makes of `image`."""
        side, is_layer_only = max(image.pixels.shape[:2]), self._plan.is_layer_only
        check_output_format(output_path.name, needs_alpha=is_layer_only, side=side, allow_layers=True)
        regions = resolve_regions(image, recipe, self._backend.select_mask, self._load_style)
        document = Document(image, self._backend.run_request(StylizeRequest(image, regions)))
        return document.encode(output_path.suffix.lower(), is_layer_only)
