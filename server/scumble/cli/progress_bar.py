"""The progress bar of long-running commands."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

lazy from rich.console import Console
lazy from rich.progress import Progress as ProgressBar

from scumble.core.progress import Progress

DISPLAY_DELAY_SECONDS = 0.7


@contextmanager
def show_progress(label: str) -> Iterator[Progress]:
    """Yield a progress callback. The bar appears only on a terminal, and after `DISPLAY_DELAY_SECONDS`."""
    console, start_time = Console(stderr=True), time.monotonic()
    bar = ProgressBar(console=console, transient=True, redirect_stdout=False)
    task = bar.add_task(label, total=1)

    def report_progress(fraction: float) -> None:
        bar.update(task, completed=fraction)
        if console.is_terminal and time.monotonic() - start_time > DISPLAY_DELAY_SECONDS:
            bar.start()

    try:
        yield report_progress
    finally:
        if bar.live.is_started:
            bar.stop()
