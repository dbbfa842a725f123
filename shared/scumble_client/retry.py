"""Retrying file operations that another process blocks for a moment."""

import time
from collections.abc import Callable

RETRY_DELAYS_SECONDS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.4, 0.8)


def retry_on_permission_error(operation: Callable[[], object]) -> None:
    """Call `operation` until it raises no PermissionError, at most once more than there are delays.

    Windows refuses to replace or delete a file that another process has open. Virus scanners, indexers and
    sync clients briefly open every file that changes.
    """
    for delay in RETRY_DELAYS_SECONDS:
        try:
            operation()
            return
        except PermissionError:
            time.sleep(delay)
    operation()
