"""Admission, progress and cancellation of the requests that run a model."""

import re
import threading
import time
from collections.abc import Callable
from concurrent.futures import wait

from cachetools import TTLCache

from scumble.core.progress import Progress
from scumble_client.errors import Cancelled, InputError

from .workers import Workers

# The HTTP server has more threads than this, so progress and cancel requests are never blocked.
MAX_ACTIVE_JOBS = 24
MAX_CANCELLED_IDS = 4096
CANCELLED_ID_TTL_SECONDS = 3600
POLL_INTERVAL_SECONDS = 0.05


def validate_job_id(job_id: str) -> None:
    if not re.fullmatch(r"[\w-]{1,64}", job_id):
        message = f"job must be 1 to 64 letters, digits, hyphens or underscores, not {job_id!r:.40}."
        raise InputError("bad_request", message)


class Jobs:
    """The active jobs, which are those queued or running. `clock` returns monotonic seconds."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._progress: dict[str, float] = {}
        # A cancellation can arrive before its request, so ids are kept whether or not they are active.
        self._cancelled: TTLCache[str, bool] = TTLCache(MAX_CANCELLED_IDS, CANCELLED_ID_TTL_SECONDS, clock)
        self._clock, self._last_end_time = clock, clock()
        self._lock = threading.Lock()
        self._workers = Workers()

    @property
    def active_count(self) -> int:
        return len(self._progress)

    @property
    def idle_seconds(self) -> float:
        return 0 if self._progress else self._clock() - self._last_end_time

    def get_progress(self, job_id: str) -> float:
        """Return the fraction done, in [0, 1]. It never decreases."""
        fraction = self._progress.get(job_id)
        if fraction is None:
            raise InputError("unknown_job", f"Job {job_id!r:.40} is not running.")
        return fraction

    def check_capacity(self) -> None:
        if self.active_count >= MAX_ACTIVE_JOBS:
            raise InputError("busy", "The server has too many jobs waiting; try again in a moment.")

    def cancel(self, job_id: str) -> None:
        """Cancel the job with this id, even if it arrives up to `CANCELLED_ID_TTL_SECONDS` later."""
        validate_job_id(job_id)
        with self._lock:
            self._cancelled[job_id] = True

    def run[Result](
        self,
        job_id: str,
        function: Callable[[Progress], Result],
        is_disconnected: Callable[[], bool] = lambda: False,
    ) -> Result:
        """Queue `function` for a worker thread, and block until it returns.

        Its progress callback raises `Cancelled` once the job is cancelled, the client disconnects or the main
        thread exits. A job that is still queued then never starts.
        """

        def should_stop() -> bool:
            with self._lock:
                is_cancelled = job_id in self._cancelled
            return is_cancelled or is_disconnected() or not threading.main_thread().is_alive()

        def report_progress(fraction: float) -> None:
            if should_stop():
                raise Cancelled
            self._progress[job_id] = max(fraction, self._progress[job_id])

        validate_job_id(job_id)
        with self._lock:
            if job_id in self._progress:
                raise InputError("duplicate_job", f"Job {job_id!r:.40} is already running; use a unique id.")
            self.check_capacity()
            self._progress[job_id] = 0
        try:
            report_progress(0)
            future = self._workers.submit(lambda: function(report_progress))
            try:
                while not wait([future], timeout=POLL_INTERVAL_SECONDS).done:
                    if should_stop() and future.cancel():
                        raise Cancelled
                return future.result()
            finally:
                # Its exception's traceback references this frame: a cycle that would retain the job's arrays.
                del future
        finally:
            self._last_end_time = self._clock()
            del self._progress[job_id]
