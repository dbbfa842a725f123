"""Inputs, timers, table output and a server subprocess for the benchmarks."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial

import numpy as np
from skimage import data

from scumble import Stylizer
from scumble_client import Client, Pixels, Upload, find_server

from .composites import enlarge_with_grain

COMMAND = [sys.executable, "-m", "scumble"]
# The values that the editor benchmarks step through.
EDITOR_STRENGTHS, EDITOR_STYLES = [0.3, 0.4, 0.5, 0.7, 0.6], ["ink", "mosaic", "pastel", "swirls", "impasto"]
# Megapixels, the selected fraction, and whether the document is 16-bit linear.
EDITOR_CASES = [(1, 0.25, False), (24, 0.25, False), (24, 1, False), (24, 0.25, True)]
EDITOR_COLUMNS = [
    "Canvas",
    "Draft, new strength",
    "Draft, new style",
    "Sharp, new style",
    "Apply",
    "Engine alone",
    "Longest pause",
]


def print_table_header(columns: list[str]) -> None:
    """Print the header of a Markdown table."""
    print("|", " | ".join(columns), "|")
    print("| --- " * len(columns) + "|")


def print_timing_row(name: str, durations: Iterable[float]) -> None:
    """Print a Markdown table row of `durations`, in seconds."""
    print(f"| {name} |", *(f"{seconds:.3f} s |" for seconds in durations), flush=True)


def create_benchmark_photo(megapixels: float, variant: int = 0) -> np.ndarray:
    """Return a 3:2 HxWx3 uint8 photo. Each `variant` has different pixels, so that it misses every cache."""
    height = round((megapixels * 1e6 / 1.5) ** 0.5 / 8) * 8
    source = (data.coffee, data.chelsea, data.rocket)[variant % 3]()
    return enlarge_with_grain(source[variant:], round(height * 1.5 / 8) * 8, height)


def create_ellipse_mask(image: np.ndarray, area_fraction: float) -> np.ndarray:
    """Return an HxW uint8 mask of a centered ellipse that covers `area_fraction` of `image`."""
    y, x = (np.linspace(-1, 1, length, dtype=np.float32) for length in image.shape[:2])
    return (y[:, None] ** 2 + x**2 < area_fraction * 4 / np.pi) * np.uint8(255)


def create_upload(array: np.ndarray) -> Upload:
    """Wrap an HxW or HxWxC uint8 `array` for `Client`."""
    height, width, channels = np.atleast_3d(array).shape
    return Upload(Pixels(width, height, channels, "u8", array.tobytes()))


def measure_seconds(job: Callable[[], object]) -> float:
    start_time = time.perf_counter()
    job()
    return time.perf_counter() - start_time


def measure_median_seconds(jobs: list[Callable[[], object]]) -> float:
    """Run `jobs` in order, and return their median duration. The first is a warmup and does not count."""
    return statistics.median([measure_seconds(job) for job in jobs][1:])


def generate_editor_inputs() -> Iterator[tuple[str, np.ndarray, np.ndarray | None, bool]]:
    """Yield each case's name, image and mask, and whether its document is 16-bit linear."""
    for index, (megapixels, area_fraction, is_16_bit) in enumerate(EDITOR_CASES):
        image, depth = create_benchmark_photo(megapixels, index), "16-bit linear" if is_16_bit else "8-bit"
        mask = create_ellipse_mask(image, area_fraction) if area_fraction < 1 else None
        yield f"{megapixels} MP, {area_fraction:.0%}, {depth}", image, mask, is_16_bit


def measure_engine_seconds(image: np.ndarray, mask: np.ndarray | None) -> float:
    """Return the median duration of `Stylizer.stylize` with an empty style cache.

    An Apply in an editor also has to encode the style in the image's colors.
    """
    return measure_median_seconds(
        [partial(Stylizer().stylize, image, EDITOR_STYLES[-1], mask) for _ in range(4)]
    )


@contextmanager
def run_benchmark_server(device: str) -> Iterator[Client]:
    """Start a server subprocess, and yield its client. This sets `SCUMBLE_HOME` to a temporary directory."""
    with tempfile.TemporaryDirectory() as home:
        os.environ["SCUMBLE_HOME"] = home
        with subprocess.Popen(
            [*COMMAND, "serve", "--port", "0", "--device", device], stdout=subprocess.PIPE
        ) as process:
            try:
                assert process.stdout
                first_line = process.stdout.readline()
                assert first_line, "The server exited before it printed its address."
                client = find_server()
                assert client, f"No server is registered in SCUMBLE_HOME={home}."
                yield client
            finally:
                process.terminate()
