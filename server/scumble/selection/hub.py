"""A cancellable download from the Hugging Face Hub."""

import threading
from collections.abc import Sequence
from concurrent.futures import Future, wait
from pathlib import Path
from typing import Any

from huggingface_hub import constants, get_hf_file_metadata, hf_hub_download, hf_hub_url
from tqdm import tqdm

from scumble.core.progress import Progress
from scumble_client.errors import Cancelled

POLL_INTERVAL_SECONDS = 0.05
XET_SETTING_LOCK = threading.Lock()
MAX_TIMEOUT_SECONDS = 2_000_000  # httpcore2 passes a timeout to epoll, which overflows at 2**31 ms


class DownloadError(Exception):
    """A download failed. The message is one line that names the cause."""


def download_over_http(repository: str, filename: str, tqdm_class: Any) -> Path:
    """Download one file without Xet, which cannot be cancelled: it ignores the progress bar's exceptions."""
    with XET_SETTING_LOCK:  # huggingface_hub has only a process-wide setting
        was_disabled, constants.HF_HUB_DISABLE_XET = constants.HF_HUB_DISABLE_XET, True
        try:
            return Path(hf_hub_download(repository, filename, tqdm_class=tqdm_class))
        finally:
            constants.HF_HUB_DISABLE_XET = was_disabled


def download_files(repository: str, filenames: Sequence[str], progress: Progress) -> Path:
    """Download `filenames` and return their cache directory. Raise `DownloadError` on failure.

    `progress` tracks the last file, and may raise to cancel. The transfer runs in its own thread, so that
    cancelling returns immediately even if the connection has stalled. That thread stops at its next chunk.
    """
    for name in ("HF_HUB_ETAG_TIMEOUT", "HF_HUB_DOWNLOAD_TIMEOUT"):  # users of a mirror may set huge values
        setattr(constants, name, min(getattr(constants, name), MAX_TIMEOUT_SECONDS))
    future, cancelled, fraction = Future[Path](), threading.Event(), 0.0

    class ProgressBar(tqdm):
        """A bar that is shown even if stderr is not a terminal, because a silent download looks hung."""

        def __init__(self, total: int | None = None, initial: int = 0, **_: Any) -> None:
            super().__init__(
                desc=f"Downloading {repository}", total=total, initial=initial, unit="B", unit_scale=True
            )

        def update(self, n: Any = 1) -> None:
            nonlocal fraction
            if cancelled.is_set():
                raise Cancelled
            super().update(n)
            fraction = self.n / (self.total or self.n or 1)

    def run_transfer() -> None:
        try:
            # Without a network, this request fails immediately, whereas a download retries for about 30 s.
            get_hf_file_metadata(hf_hub_url(repository, filenames[0]), timeout=constants.HF_HUB_ETAG_TIMEOUT)
            for filename in filenames[:-1]:
                download_over_http(repository, filename, None)
            future.set_result(download_over_http(repository, filenames[-1], ProgressBar).parent)
        except Exception as error:  # huggingface_hub also raises its HTTP library's exceptions
            future.set_exception(error)

    threading.Thread(target=run_transfer, daemon=True).start()  # a daemon, so that it never delays exit
    try:
        while not wait([future], POLL_INTERVAL_SECONDS).done:
            progress(fraction)
    finally:
        cancelled.set()
    if error := future.exception():
        first_line = str(error).strip().partition("\n")[0]
        raise DownloadError(f"{type(error).__name__}: {first_line}") from error
    return future.result()
