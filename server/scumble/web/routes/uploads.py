"""POST /v1/uploads"""

from flask import Blueprint, request

from scumble.web.uploads import UPLOADS_PATH, Uploads
from scumble.web.waitress_adapter import read_body
from scumble_client import wire


def create_upload_routes(uploads: Uploads) -> Blueprint:
    routes = Blueprint("uploads", __name__)

    @routes.post(UPLOADS_PATH)
    def add_upload() -> dict[str, str]:
        return {"id": uploads.add_image(read_body(request), request.headers.get(wire.LAYOUT_HEADER))}

    return routes
