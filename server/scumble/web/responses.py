"""Image responses."""

from flask import Response

from scumble.core.image import Image
from scumble.io.images import encode_image
from scumble.io.wire import array_to_wire
from scumble_client import wire
from scumble_client.options import Option

from .waitress_adapter import create_zero_copy_body

FORMAT = Option("Format", "A PNG file, or raw pixels.", ("png", "raw"))


def create_image_response(image: Image, image_format: str, headers: dict[str, str]) -> Response:
    """Encode `image` in `image_format`, a value of `FORMAT`. Raw pixels get a layout header."""
    if image_format == "png":
        data, mimetype = encode_image(image, ".png"), "image/png"
    else:
        pixels = array_to_wire(image.pixels)
        data, mimetype = pixels.data, "application/octet-stream"
        headers = headers | {wire.LAYOUT_HEADER: pixels.layout}
    headers = headers | {"Content-Length": str(len(data))}
    return Response(create_zero_copy_body(data), mimetype=mimetype, headers=headers, direct_passthrough=True)
