"""The Flask application factory, with the access checks and error handlers that all routes share."""

import numpy as np
from flask import Flask, request
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException

from scumble.pipeline.stylizer import Stylizer
from scumble_client import wire
from scumble_client.errors import ScumbleError

from .access import Access
from .errors import get_http_status
from .jobs import Jobs
from .routes.advise import create_advise_routes
from .routes.health import HEALTH_ENDPOINT, create_health_routes
from .routes.jobs import create_job_routes
from .routes.select import create_select_routes
from .routes.styles import create_style_routes
from .routes.stylize import create_stylize_routes
from .routes.uploads import create_upload_routes
from .uploads import NamedStyles, Uploads


def handle_scumble_error(error: ScumbleError) -> ResponseReturnValue:
    return wire.build_error_body(error.code, error.message), get_http_status(error.code)


def handle_http_error(error: HTTPException) -> ResponseReturnValue:
    if error.code == 500:
        return wire.build_error_body("internal", "The server failed; its log has the cause."), 500
    code = error.name.lower().replace(" ", "_")
    return wire.build_error_body(code, error.description or ""), error.code or 400


def create_app(
    stylizer: Stylizer, access: Access, selection_model: str | None = None, jobs: Jobs | None = None
) -> Flask:
    app = Flask(__name__, static_folder=None)
    jobs, uploads, styles = jobs or Jobs(), Uploads(), NamedStyles()

    # The first inference includes one-time initialization, which should not delay a user's request.
    jobs.run("warm-up", lambda _: stylizer.paint(np.zeros((64, 64, 3), np.uint8), "ink", style_size=64))

    @app.before_request
    def check_access() -> None:
        access.check_origin_and_host(request)
        if request.endpoint != HEALTH_ENDPOINT:
            access.check_token(request.headers.get("Authorization", ""))

    app.register_error_handler(ScumbleError, handle_scumble_error)
    app.register_error_handler(HTTPException, handle_http_error)
    for blueprint in (
        create_health_routes(stylizer, access, jobs),
        create_style_routes(uploads, styles),
        create_upload_routes(uploads),
        create_job_routes(jobs),
        create_stylize_routes(stylizer, jobs, uploads, styles),
        create_select_routes(selection_model, stylizer.requested_device, jobs, uploads),
        create_advise_routes(jobs, uploads),
    ):
        app.register_blueprint(blueprint)
    return app
