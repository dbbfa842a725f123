"""GET /v1/health"""

from typing import Any

from flask import Blueprint, request

from scumble.io.model_hash import hash_model
from scumble.pipeline.stylizer import Stylizer
from scumble.web.access import Access
from scumble.web.jobs import Jobs
from scumble_client import VERSION, wire

HEALTH_ENDPOINT = "health.get_health"  # Flask's name for the route below, the only one that needs no token


def create_health_routes(stylizer: Stylizer, access: Access, jobs: Jobs) -> Blueprint:
    routes = Blueprint("health", __name__)
    model_hash = hash_model(stylizer.model_directory)

    @routes.get("/v1/health")
    def get_health() -> dict[str, Any]:
        health = {
            "status": "ok",
            "version": VERSION,
            "device": stylizer.device.type,
            "model": stylizer.model.name,
            "model_hash": model_hash,
            "jobs": jobs.active_count,
        }
        if challenge := request.args.get("challenge"):
            health["proof"] = wire.compute_proof(access.token, challenge, int(request.environ["SERVER_PORT"]))
        return health

    return routes
