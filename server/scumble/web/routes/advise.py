"""POST /v1/advise"""

from typing import Any

from flask import Blueprint, request

from scumble.analysis.advisor import describe_style, rank_styles
from scumble.analysis.ranking import describe_listed_styles, describe_style_file
from scumble.analysis.sample import AnalysisSample
from scumble.core.progress import Progress
from scumble.io.styles import find_named_style
from scumble.ops.masks import extract_mask
from scumble.web.form import Form
from scumble.web.jobs import Jobs
from scumble.web.uploads import Uploads
from scumble_client.errors import InputError
from scumble_client.options import Edge

MAX_STYLES = 500


def create_advise_routes(jobs: Jobs, uploads: Uploads) -> Blueprint:
    routes = Blueprint("advise", __name__)

    @routes.post("/v1/advise")
    def advise_styles() -> dict[str, Any]:
        form = Form(request, uploads, image_names=("image", "mask", "style"))
        style_names = form.pop_list("style")
        form.reject_remaining_fields()
        if (style_count := len(style_names) + form.count_images("style")) > MAX_STYLES:
            raise InputError("too_large", f"The request has {style_count} styles; the limit is {MAX_STYLES}.")

        def run_job(progress: Progress) -> dict[str, Any]:
            mask, styles = form.load_optional_image("mask"), []
            image = form.load_required_image("image") if mask else form.load_optional_image("image")
            for name in style_names:
                progress(0)  # raises if the job is cancelled
                styles.append((name, describe_style_file(find_named_style(name))))
            for name, style in form.load_images("style"):
                progress(0)
                styles.append((name, describe_style(style.srgb, style.key)))
            sample = (
                AnalysisSample.at_natural_scale(
                    image.srgb, extract_mask(image, mask, Edge()) if mask else None
                )
                if image
                else None
            )
            return {"styles": rank_styles(sample, styles or describe_listed_styles())}

        return jobs.run(form.job_id, run_job, form.is_disconnected)

    return routes
