"""The threads that run the models.

Torch keeps compiled kernels and an OpenMP thread team for each thread that has called it. Once the teams
outnumber the cores, all of them sleep between operations, which on two cores slows inference by a third.
Therefore one persistent thread runs a job whenever it is idle, and any other thread exits with its job.
"""

import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

# More than one, so that a preview need not wait for another client's long job; few, to bound memory.
MAX_RUNNING_JOBS = 3
LOCK_TIMEOUT_SECONDS = 0.03  # a preview that was just cancelled stops within this time


class Workers:
    def __init__(self) -> None:
        self._dispatcher = ThreadPoolExecutor(MAX_RUNNING_JOBS)
        self._persistent_executor, self._persistent_lock = ThreadPoolExecutor(1), threading.Lock()

    def submit[Result](self, function: Callable[[], Result]) -> Future[Result]:
        """Queue `function` in FIFO order. The future can be cancelled until it starts."""
        return self._dispatcher.submit(self._dispatch, function)

    def _dispatch[Result](self, function: Callable[[], Result]) -> Result:
        if not self._persistent_lock.acquire(timeout=LOCK_TIMEOUT_SECONDS):
            with ThreadPoolExecutor(1) as temporary_executor:
                return temporary_executor.submit(function).result()
        try:
            return self._persistent_executor.submit(function).result()
        finally:
            self._persistent_lock.release()
