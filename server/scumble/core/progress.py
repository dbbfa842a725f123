"""Progress callbacks."""

from collections.abc import Callable

type Progress = Callable[[float], None]  # receives the fraction done, in [0, 1]; may raise to cancel


def scale_progress(progress: Progress, start: float, end: float) -> Progress:
    """Return a callback that maps [0, 1] to the range [`start`, `end`] of `progress`."""
    return lambda fraction: progress(start + (end - start) * fraction)


def ignore_progress(_fraction: float) -> None:
    """Do nothing. This is the default `Progress`."""
