"""POST /v1/stylize"""

import json

from flask import Blueprint, Response, request

from scumble.core.image import Image
from scumble.core.progress import Progress
from scumble.core.types import RegionRequest, StylizeRequest
from scumble.ops.composite import divide_by_image_alpha
from scumble.ops.masks import extract_mask, extract_strength_map
from scumble.pipeline.document import Document
from scumble.pipeline.preprocess import parse_face_clicks
from scumble.pipeline.stylizer import Stylizer
from scumble.web.form import Form
from scumble.web.jobs import Jobs
from scumble.web.responses import FORMAT, create_image_response
from scumble.web.uploads import NamedStyles, Uploads
from scumble_client import wire
from scumble_client.options import Edge, Option, Options
from scumble_client.picks import parse_numbers
from scumble_client.spec import LayerSpec, SelectionSpec

OUTPUT = Option(
    "Output", "The whole image, the layer, or the layer for clipping.", ("image", "layer", "clipped")
)
HINT = Option("Hint", "Also compute the quality hint.")
DRAFT = Option("Draft", "Exit early, for a result with the same size and layout but less detail.")


def parse_layer_spec(form: Form) -> LayerSpec:
    """Consume the form's remaining fields, so that an unknown one is an error."""
    style = form.pop_text("style") or ""
    edge = Edge(**{name: form.pop_option(name, option, "0") for name, option in Edge.get_options().items()})
    return LayerSpec(style, Options.from_dict(form.remaining_fields), SelectionSpec(edge=edge))


def create_stylize_routes(stylizer: Stylizer, jobs: Jobs, uploads: Uploads, styles: NamedStyles) -> Blueprint:
    routes = Blueprint("stylize", __name__)

    @routes.post("/v1/stylize")
    def stylize_image() -> Response:
        form = Form(request, uploads, image_names=("image", "mask", "style", "strength_map"))
        output = form.pop_option("output", OUTPUT, "image")
        image_format = form.pop_option("format", FORMAT, "png")
        within_text, include_hint = form.pop_text("within"), form.pop_option("hint", HINT, "false")
        within = parse_numbers(within_text, "within", "X,Y,WIDTH,HEIGHT") if within_text else None
        is_draft = form.pop_option("draft", DRAFT, "false")
        face_clicks = parse_face_clicks(form.pop_list("face_click"))
        spec = parse_layer_spec(form)

        def run_job(progress: Progress) -> Response:
            image, mask_image = form.load_required_image("image"), form.load_optional_image("mask")
            style = styles.load_style(spec.style) if spec.style else form.load_required_image("style")
            mask = extract_mask(image, mask_image, spec.selection.edge) if mask_image else None
            map_image = form.load_optional_image("strength_map")
            strength_map = extract_strength_map(image, map_image) if map_image else None
            region = RegionRequest(spec, style, mask, strength_map, face_clicks)
            stylize_request = StylizeRequest(image, [region], within, include_hint, is_draft)
            (result,) = stylizer.run(stylize_request, progress)
            if output == "clipped":
                divide_by_image_alpha(result.layer, image.srgb, result.bounds)
            # Raw pixels are always sRGB, whereas a PNG keeps the image's profile.
            document = Document(image if image_format == "png" else Image(image.srgb), [result])
            headers = {
                wire.OFFSET_HEADER: "{},{}".format(*(0, 0) if output == "image" else result.offset),
                wire.NOTES_HEADER: json.dumps(result.notes),
                wire.STYLE_SIZE_HEADER: str(result.style_size),
                wire.FACES_HEADER: json.dumps(result.faces),
            } | ({wire.HINT_HEADER: json.dumps(result.hint)} if include_hint else {})
            body = document.flatten() if output == "image" else document.convert_layer(result.layer)
            return create_image_response(body, image_format, headers)

        return jobs.run(form.job_id, run_job, form.is_disconnected)

    return routes
