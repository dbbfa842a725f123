"""Job admission, progress and cancellation, in process and through a real server."""

import gc
import socket
import weakref
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace
from urllib.parse import urlsplit

import numpy as np
import pytest
import requests

from devtools.helpers import wait_until
from scumble.web.jobs import CANCELLED_ID_TTL_SECONDS, MAX_CANCELLED_IDS, Jobs
from scumble_client.errors import Cancelled

from .helpers import FILES, encode_png, parse_error

# This request takes seconds on any device.
SLOW_FILES = {"image": encode_png(np.zeros((4000, 4000, 3), np.uint8))}
SLOW_FIELDS = {"style": "ink", "stroke_scale": 0.5}


def test_a_cancelled_job_frees_its_arrays_without_garbage_collection():
    """Editors cancel a preview at every slider change, and the cyclic collector seldom runs."""
    jobs, references = Jobs(), []

    def run_job(progress):
        pixels = np.zeros(100)
        references.append(weakref.ref(pixels))
        jobs.cancel("preview")
        progress(0.5)

    gc.disable()
    try:
        with pytest.raises(Cancelled):
            jobs.run("preview", run_job)
        wait_until(lambda: references[0]() is None, 5)  # the worker threads release it asynchronously
    finally:
        gc.enable()


def test_a_cancelled_id_expires():
    clock = SimpleNamespace(seconds=0)
    jobs = Jobs(lambda: clock.seconds)
    jobs.cancel("preview")
    clock.seconds = CANCELLED_ID_TTL_SECONDS - 1
    with pytest.raises(Cancelled):
        jobs.run("preview", lambda _: "done")
    clock.seconds = CANCELLED_ID_TTL_SECONDS + 1
    assert jobs.run("preview", lambda _: "done") == "done"


def test_the_oldest_cancelled_id_is_evicted_at_the_limit():
    jobs = Jobs()
    for index in range(MAX_CANCELLED_IDS + 1):
        jobs.cancel(f"job-{index}")
    assert jobs.run("job-0", lambda _: "done") == "done"
    with pytest.raises(Cancelled):
        jobs.run("job-1", lambda _: "done")


def test_a_slow_job_reports_progress_blocks_no_other_and_can_be_cancelled(send_request):
    with ThreadPoolExecutor() as pool:
        future = pool.submit(
            send_request, "POST", "stylize", files=SLOW_FILES, data=SLOW_FIELDS | {"job": "slow"}
        )
        wait_until(lambda: send_request("GET", "jobs/slow").ok)
        assert send_request("POST", "stylize", files=FILES).ok
        duplicate_response = send_request("POST", "stylize", files=FILES, data={"job": "slow"})
        assert parse_error(duplicate_response) == (409, "duplicate_job")
        wait_until(lambda: send_request("GET", "jobs/slow").json()["progress"] > 0)
        assert send_request("DELETE", "jobs/slow").status_code == 204
        assert parse_error(future.result()) == (409, "cancelled")
    assert parse_error(send_request("GET", "jobs/slow")) == (404, "unknown_job")


def test_disconnecting_cancels_the_job(client):
    address, fractions = urlsplit(client.url), []
    fields = SLOW_FIELDS | {"job": "disconnected"}
    request = requests.Request("POST", client.url, files=SLOW_FILES, data=fields).prepare()
    headers = {**request.headers, "Host": address.netloc, "Authorization": f"Bearer {client.token}"}
    header_lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())

    def is_running():
        fractions.append(client.progress("disconnected"))
        return fractions[-1] is not None

    with socket.create_connection((address.hostname, address.port)) as connection:
        connection.sendall(f"POST /v1/stylize HTTP/1.1\r\n{header_lines}\r\n".encode() + request.body)
        wait_until(is_running)
    wait_until(lambda: not is_running())
    assert max(fraction or 0 for fraction in fractions) < 0.3
