"""Small inputs and utilities for tests."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
import pytest
from skimage import data

ROOT = Path(__file__).parent.parent
COMMAND = [sys.executable, "-m", "scumble"]
CLI_TIMEOUT_SECONDS = 300
POLL_INTERVAL_SECONDS = 0.02


def require_reference_file(relative_path: str) -> Path:
    """Return a path in the optional reference data beside the clone, or skip the test if it is absent."""
    path = ROOT.parent / "shared" / relative_path
    if not path.exists():
        pytest.skip(f"The reference data does not contain {relative_path}.")
    return path


def create_photo(width: int = 200, height: int = 150, name: str = "astronaut") -> np.ndarray:
    """Return the uint8 image `name` of `skimage.data`, resized."""
    return cv2.resize(getattr(data, name)(), (width, height), interpolation=cv2.INTER_AREA)


def create_disk_mask(
    image: np.ndarray, radius: float = 0.35, center: tuple[float, float] = (0.5, 0.5)
) -> np.ndarray:
    """Return an HxW uint8 mask. `radius` is a fraction of the shorter side, and `center` of each side."""
    height, width = image.shape[:2]
    y, x = np.ogrid[:height, :width]
    distance = np.hypot(x - center[0] * width, y - center[1] * height)
    return (distance < radius * min(height, width)).astype(np.uint8) * 255


def create_ramp(image: np.ndarray) -> np.ndarray:
    """Return an HxW uint8 strength map that is 0 in the left third of `image` and 255 in the right third."""
    height, width = image.shape[:2]
    return np.tile(np.linspace(-255, 510, width).clip(0, 255).astype(np.uint8), (height, 1))


def add_alpha(image: np.ndarray, alpha: np.ndarray | float) -> np.ndarray:
    """Append `alpha`, a scalar or an HxW array, to `image` as a channel of the same dtype."""
    return np.dstack([image, np.broadcast_to(alpha, image.shape[:2]).astype(image.dtype)])


def compute_difference(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return the elementwise absolute difference as float64."""
    return np.abs(first.astype(float) - second.astype(float))


def run_cli(*arguments: object, **environment: str) -> subprocess.CompletedProcess[str]:
    """Run `scumble` in a subprocess, with `environment` added to the current variables."""
    return subprocess.run(
        [*COMMAND, *map(str, arguments)],
        capture_output=True,
        text=True,
        env=os.environ | environment,
        timeout=CLI_TIMEOUT_SECONDS,
    )


def write_shell_script(path: Path, script: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)


class CodeExecutingPickle:
    """Creates `path` if an unrestricted unpickler loads it."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def __reduce__(self) -> tuple[Callable[[], None], tuple[()]]:
        return self.path.touch, ()


def wait_until(condition: Callable[[], object], timeout_seconds: float = 60) -> None:
    """Poll `condition` until its result is true. Raise `AssertionError` after `timeout_seconds`."""
    deadline = time.monotonic() + timeout_seconds
    while not condition():
        assert time.monotonic() < deadline, f"The condition is false after {timeout_seconds=}."
        time.sleep(POLL_INTERVAL_SECONDS)
