"""POST /v1/select and its subpaths. The first of these requests imports the selection package."""

import io
import json
import threading
import zipfile
from dataclasses import asdict
from functools import cache, partial
from typing import Any

from flask import Blueprint, Response, request

from scumble.core.image import Image
from scumble.core.progress import Progress
from scumble.web.form import Form
from scumble.web.jobs import Jobs
from scumble.web.responses import FORMAT, create_image_response
from scumble.web.uploads import Uploads
from scumble_client import wire
from scumble_client.options import INVERT, Edge, Option
from scumble_client.picks import Pick, deserialize_picks, parse_pick_flags
lazy from scumble.selection.export import export_objects
lazy from scumble.selection.scene import Scene
lazy from scumble.selection.selector import Selector

MAX_SIDE = Option("Mask size", "The mask's longest side.", ("full",), (1, 100_000), is_integer=True)


def parse_form_picks(form: Form) -> list[Pick]:
    """Consume the JSON field `picks` and the fields named after the CLI's flags, in that order."""
    return deserialize_picks(form.pop_text("picks") or "[]") + parse_pick_flags(
        form.pop_list("click"),
        form.pop_list("exclude"),
        form.pop_text("box"),
        form.pop_text("choice") or "best",
        form.pop_list("add"),
        form.pop_list("subtract"),
        form.pop_text("target") or "",
    )


def create_select_routes(model: str | None, device: str, jobs: Jobs, uploads: Uploads) -> Blueprint:
    routes, lock = Blueprint("select", __name__, url_prefix="/v1/select"), threading.Lock()

    @cache
    def create_selector() -> Selector:
        return Selector(model, device)

    def get_selector() -> Selector:
        with lock:  # `cache` alone would let concurrent first requests each create one
            return create_selector()

    def prepare_scene(form: Form, progress: Progress) -> Scene:
        form.reject_remaining_fields()
        image = form.load_required_image("image")
        return get_selector().prepare(image.srgb, progress=progress, key=image.key)

    @routes.post("/prepare")
    def prepare_image() -> dict[str, bool]:
        form = Form(request, uploads)
        jobs.run(form.job_id, partial(prepare_scene, form), form.is_disconnected)
        return {"ready": True}

    @routes.post("")
    def select_objects() -> Response:
        form = Form(request, uploads)
        picks = parse_form_picks(form)
        invert = form.pop_option("invert", INVERT, "false")
        max_side = form.pop_option("max_side", MAX_SIDE, "full")
        image_format = form.pop_option("format", FORMAT, "png")
        options: dict[str, Any] = asdict(Edge.from_dict(form.remaining_fields))
        options |= {"invert": invert, "max_side": None if max_side == "full" else max_side}

        def run_job(progress: Progress) -> Response:
            image, selector = form.load_required_image("image"), get_selector()
            selection = selector.select(image.srgb, picks, progress=progress, key=image.key, **options)
            headers = {
                wire.CHOICES_HEADER: json.dumps(selection.choices),
                wire.NOTES_HEADER: json.dumps(selector.notes),
            }
            return create_image_response(Image(selection.mask), image_format, headers)

        return jobs.run(form.job_id, run_job, form.is_disconnected)

    @routes.post("/everything")
    def select_everything() -> Response:
        form = Form(request, uploads)

        def run_job(progress: Progress) -> Response:
            buffer = io.BytesIO()
            with zipfile.ZipFile(buffer, "w") as archive:
                for name, content in export_objects(partial(prepare_scene, form), progress):
                    archive.writestr(name, content)
            return Response(buffer.getvalue(), mimetype="application/zip")

        return jobs.run(form.job_id, run_job, form.is_disconnected)

    return routes
