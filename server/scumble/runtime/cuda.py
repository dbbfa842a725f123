"""Why the installed PyTorch cannot use this machine's NVIDIA GPU."""

import os
import re
import warnings
from functools import cache

import torch
import torch.nn.functional as F

from .nvidia import find_best_gpu


def summarize_error(error: BaseException | str) -> str:
    """Return the first sentence. CUDA errors continue with lines of debugging advice."""
    return re.split(r"\n|\. ", str(error).strip())[0].rstrip(".")


def supports_capability(architectures: list[str], capability: tuple[int, int]) -> bool:
    """Whether any entry of `torch.cuda.get_arch_list()` runs on a GPU of that compute capability."""
    for kind, major, minor, suffix in re.findall(r"(sm|compute)_(\d+)(\d)([af]?)", " ".join(architectures)):
        target = int(major), int(minor)
        if suffix == "a":  # architecture-specific code
            is_compatible = capability == target
        elif kind == "compute" and not suffix:  # PTX, which the driver compiles for any later GPU
            is_compatible = capability >= target
        else:
            is_compatible = capability[0] == target[0] and capability >= target
        if is_compatible:
            return True
    return False


def run_test_kernels() -> None:
    """Exercise torch's own kernels, cuDNN and cuBLAS. Copying to the host raises any asynchronous error."""
    tensor = torch.ones(8, 8, 8, 8, device="cuda")
    (F.conv2d(tensor, tensor).flatten(1) @ tensor[0, 0]).cpu()


def check_available_gpu() -> str | None:
    """Return why the GPU that torch reports as available cannot run kernels, or None if it can."""
    try:
        capability, architectures = torch.cuda.get_device_capability(), torch.cuda.get_arch_list()
        # A ROCm build has no CUDA version, and lists AMD architectures.
        if torch.version.cuda and architectures and not supports_capability(architectures, capability):
            return (
                f"{torch.cuda.get_device_name()} has compute capability {capability[0]}.{capability[1]}, "
                f"and PyTorch {torch.__version__} is built for {', '.join(architectures)}"
            )
        run_test_kernels()
    except (RuntimeError, torch.cuda.DeferredCudaCallError) as error:
        return summarize_error(error)
    return None


def explain_unavailable_gpu(initialization_warning: str | None) -> str | None:
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):  # the user disabled the GPU
        return None
    gpu = find_best_gpu()
    if gpu is None:  # nvidia-smi also fails after a driver update, until the next restart
        return initialization_warning
    if incompatibility := gpu.find_incompatibility():
        return incompatibility
    if not torch.version.cuda:
        return f"PyTorch {torch.__version__} is a CPU-only build, which cannot use {gpu.name}"
    return initialization_warning or f"CUDA does not detect {gpu.name}"


@cache  # torch gives its initialization warning only once
def find_cuda_problem() -> str | None:
    """Return the reason as a clause, or None if the GPU works or there is none."""
    # Recording also hides torch's own advice, which names builds that are no longer published.
    with warnings.catch_warnings(record=True, action="always") as caught:
        if torch.cuda.is_available():
            return check_available_gpu()
    return explain_unavailable_gpu(summarize_error(caught[0].message) if caught else None)
