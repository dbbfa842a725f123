"""The NVIDIA GPUs that the driver reports. install/ imports this, so it needs only the standard library."""

import csv
import subprocess
from contextlib import suppress
from typing import NamedTuple

# The requirements of CUDA 13, the only major version that PyTorch is built for.
MIN_DRIVER_VERSION = 580
MIN_COMPUTE_CAPABILITY = 7.5
QUERY_TIMEOUT_SECONDS = 30


class Gpu(NamedTuple):
    name: str
    driver_version: int  # the major version
    compute_capability: float | None  # None if the driver does not report it

    @property
    def is_obsolete(self) -> bool:
        """Whether no driver update can make it usable."""
        return self.compute_capability is not None and self.compute_capability < MIN_COMPUTE_CAPABILITY

    def find_incompatibility(self) -> str | None:
        """Return why PyTorch's CUDA build cannot use this GPU, or None if it can."""
        if self.is_obsolete:
            return (
                f"{self.name} has compute capability {self.compute_capability}, "
                f"and PyTorch needs {MIN_COMPUTE_CAPABILITY} or later"
            )
        if self.driver_version < MIN_DRIVER_VERSION:
            return (
                f"the NVIDIA driver is version {self.driver_version}, "
                f"and PyTorch needs {MIN_DRIVER_VERSION} or later"
            )
        return None


def parse_gpu(name: str, driver_version: str, compute_capability: str = "") -> Gpu:
    capability = float(compute_capability) if compute_capability[:1].isdigit() else None
    return Gpu(name, int(driver_version.partition(".")[0]), capability)


def find_best_gpu() -> Gpu | None:
    """Return the GPU with the highest compute capability, or None if nvidia-smi is missing or fails."""
    for fields in ("name,driver_version,compute_cap", "name,driver_version"):  # for old drivers
        with suppress(OSError, ValueError, subprocess.SubprocessError):
            output = subprocess.check_output(
                ["nvidia-smi", f"--query-gpu={fields}", "--format=csv,noheader"],
                stderr=subprocess.DEVNULL,
                timeout=QUERY_TIMEOUT_SECONDS,
                encoding="ascii",
                errors="replace",
            )
            rows = csv.reader(output.splitlines(), skipinitialspace=True)
            gpus = [parse_gpu(*row[:3]) for row in rows if len(row) > 1]
            return max(gpus, key=lambda gpu: gpu.compute_capability or 0, default=None)
    return None
