import json
from pathlib import Path
from typing import NamedTuple

import pytest

from .helpers import FAST_FLAGS, IMAGES, save_image


class BatchResult(NamedTuple):
    exit_code: int
    counts: tuple  # written, skipped, failed
    stderr: str


@pytest.fixture
def run_batch(tmp_path, monkeypatch, scumble):
    """Return a function that runs `scumble batch` from in/, which holds `IMAGES`, to out/."""
    monkeypatch.chdir(tmp_path)
    for name, pixels in IMAGES.items():
        save_image(f"in/{name}", pixels)
    for ignored_name in ("notes.txt", "._a.png"):
        Path("in", ignored_name).write_text("not an image")

    def run_command(*flags, inputs=("in",), style="ink"):
        exit_code, stdout, stderr = scumble(
            "batch", *inputs, "--style", style, "-o", "out", "--json", *FAST_FLAGS, *flags
        )
        report = json.loads(stdout) if stdout else {}
        return BatchResult(exit_code, tuple(map(report.get, ("written", "skipped", "failed"))), stderr)

    return run_command
