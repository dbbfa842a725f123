"""Choosing the PyTorch build. PyPI's is CPU-only on Windows, and needs gigabytes of CUDA on Linux."""

import os
import sys

from scumble.runtime.nvidia import find_best_gpu

CPU_BUILD, CUDA_BUILD = "cpu", "cu132"
PYPI_BUILD = "pypi"  # on macOS, which has no other
INDEX_URL = "https://download.pytorch.org/whl"
# By value of SCUMBLE_TORCH. cu130 had the requirements of cu132. cu126 also ran on older GPUs and drivers,
# so its replacement depends on the machine.
REQUESTED_BUILDS = {
    "": None,
    CPU_BUILD: CPU_BUILD,
    CUDA_BUILD: CUDA_BUILD,
    "cu130": CUDA_BUILD,
    "cu126": None,
}


def get_requested_build() -> str | None:
    """Return the build that SCUMBLE_TORCH selects, or None if the hardware decides."""
    value = os.environ.get("SCUMBLE_TORCH", "")
    if value not in REQUESTED_BUILDS:
        sys.exit(f"SCUMBLE_TORCH must be {CPU_BUILD} or {CUDA_BUILD}, not {value!r:.40}.")
    return PYPI_BUILD if sys.platform == "darwin" else REQUESTED_BUILDS[value]


def detect_build() -> str:
    gpu = find_best_gpu()
    if gpu is None:
        return CPU_BUILD
    if incompatibility := gpu.find_incompatibility():
        print(f"scumble will run on the CPU: {incompatibility}.", file=sys.stderr)
        return CPU_BUILD
    return CUDA_BUILD
