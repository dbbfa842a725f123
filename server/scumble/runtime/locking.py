"""A wait for a lock that can be cancelled."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from scumble.core.progress import Progress

LOCK_POLL_INTERVAL_SECONDS = 0.05


@contextmanager
def hold_lock(lock: threading.Lock | threading.RLock, progress: Progress) -> Iterator[None]:
    """Hold `lock`. While another thread has it, `progress` is called with 0, and may raise to cancel."""
    while not lock.acquire(timeout=LOCK_POLL_INTERVAL_SECONDS):
        progress(0)
    try:
        yield
    finally:
        lock.release()
