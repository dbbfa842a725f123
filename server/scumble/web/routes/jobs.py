"""GET and DELETE /v1/jobs/JOB"""

from flask import Blueprint
from flask.typing import ResponseReturnValue

from scumble.web.jobs import Jobs


def create_job_routes(jobs: Jobs) -> Blueprint:
    routes = Blueprint("jobs", __name__, url_prefix="/v1/jobs")

    @routes.get("/<job_id>")
    def get_progress(job_id: str) -> dict[str, float]:
        return {"progress": jobs.get_progress(job_id)}

    @routes.delete("/<job_id>")
    def cancel_job(job_id: str) -> ResponseReturnValue:
        jobs.cancel(job_id)
        return "", 204

    return routes
