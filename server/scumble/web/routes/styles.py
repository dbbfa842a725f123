"""The routes under /v1/styles."""

from typing import Any

from flask import Blueprint, Response, request

from scumble.core.arrays import convert_dtype, downscale_image
from scumble.core.image import Image
from scumble.io.images import encode_image
from scumble.io.styles import find_named_style, list_styles
from scumble.ops.contact_sheet import create_thumbnail
from scumble.web.form import Form
from scumble.web.uploads import NamedStyles, Uploads

THUMBNAIL_SIDE = 192
REDUCED_SIDE = 2000


def create_style_routes(uploads: Uploads, styles: NamedStyles) -> Blueprint:
    routes = Blueprint("styles", __name__, url_prefix="/v1/styles")

    @routes.get("")
    def get_styles() -> dict[str, Any]:
        entries = [{"name": style.name, "built_in": style.built_in} for style in list_styles().values()]
        return {"styles": entries}

    @routes.get("/<name>")
    def get_thumbnail(name: str) -> Response:
        thumbnail = create_thumbnail(styles.load_style(name), THUMBNAIL_SIDE)
        return Response(encode_image(Image(thumbnail), ".png"), mimetype="image/png")

    @routes.get("/<name>/file")
    def get_file(name: str) -> Response:
        return Response(find_named_style(name).read_bytes(), mimetype="application/octet-stream")

    @routes.post("/reduce")
    def reduce_style() -> Response:
        form = Form(request, uploads, image_names=("style",))
        form.reject_remaining_fields()
        pixels = convert_dtype(downscale_image(form.load_required_image("style").srgb, REDUCED_SIDE), "uint8")
        return Response(encode_image(Image(pixels), ".webp"), mimetype="image/webp")

    return routes
