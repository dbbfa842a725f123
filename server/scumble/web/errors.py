"""The HTTP status of each error code."""

STATUS_BY_ERROR_CODE = {
    "unauthorized": 401,
    "forbidden_host": 403,
    "forbidden_origin": 403,
    "unknown_job": 404,
    "unknown_style": 404,
    "unknown_upload": 404,
    "cancelled": 409,
    "duplicate_job": 409,
    "too_large": 413,
    "busy": 429,
    "model_unavailable": 503,
}


def get_http_status(code: str) -> int:
    return STATUS_BY_ERROR_CODE.get(code, 400)
