"""Device and precision selection, and the classification of device errors."""

import logging
import re
import threading
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass
from functools import cache

import torch

from scumble.core.progress import Progress, ignore_progress
from scumble.runtime.locking import hold_lock
from scumble_client.errors import InputError

from .cuda import find_cuda_problem, summarize_error

logger = logging.getLogger("scumble")
CPU = torch.device("cpu")
# cuDNN, cuBLAS and MPS raise a plain RuntimeError.
DEVICE_FAILURE = re.compile(r"cuda (driver )?error|cudnn|cublas|cusolver|find an engine|\bmps\b", re.I)
MPS_LOCK = threading.RLock()


@dataclass(frozen=True)
class RunContext:
    """Where and how a model runs."""

    device: torch.device
    precision: torch.dtype = torch.float32
    tile_side: int = 0  # in pixels; 0 for a model that cannot be tiled
    progress: Progress = ignore_progress


@cache
def log_warning_once(message: str) -> None:
    logger.warning(message)


def report_cpu_fallback(reason: BaseException | str) -> str:
    """Log why the GPU is not used, and return the same sentence for a result's notes."""
    clause = reason if isinstance(reason, str) else summarize_error(reason)
    note = f"The GPU cannot be used, so scumble runs on the CPU: {clause}. See `scumble doctor`."
    log_warning_once(note)  # one command may create both a Stylizer and a Selector
    return note


def resolve_device(name: str) -> tuple[torch.device, tuple[str, ...]]:
    """Return the device for auto, cpu, cuda or mps, and a note if the CPU replaces an unusable GPU."""
    if name not in ("auto", "cpu", "cuda", "mps"):
        raise InputError("bad_option", f"device must be auto, cpu, cuda or mps, not {name!r:.40}.")
    if name in ("auto", "cuda"):
        if problem := find_cuda_problem():
            return CPU, (report_cpu_fallback(problem),)
        if torch.cuda.is_available():
            return torch.device("cuda"), ()
    if name in ("auto", "mps") and torch.backends.mps.is_available():
        return torch.device("mps"), ()
    if name in ("auto", "cpu"):
        return CPU, ()
    raise InputError("bad_option", f"PyTorch finds no {name} device on this computer; use auto or cpu.")


def choose_device(name: str) -> torch.device:
    return resolve_device(name)[0]


def lock_device(device: torch.device, progress: Progress = ignore_progress) -> AbstractContextManager[None]:
    """Admit one thread at a time to MPS, where two abort or hang the process. `progress` can cancel."""
    return hold_lock(MPS_LOCK, progress) if device.type == "mps" else nullcontext()


def get_fastest_precision(device: torch.device) -> torch.dtype:
    """Return a 16-bit dtype only if the hardware supports it, since emulation is slower than float32."""
    if device.type == "cuda":
        return torch.float16 if torch.cuda.get_device_capability(device) >= (7, 0) else torch.float32
    if device.type == "mps":
        return torch.float16
    native = torch.cpu._is_avx512_bf16_supported() and torch.backends.mkldnn.is_available()
    return torch.bfloat16 if native else torch.float32


def is_out_of_memory(error: RuntimeError) -> bool:
    # MPS, cuDNN and cuBLAS raise a plain RuntimeError.
    text = str(error).lower()
    return isinstance(error, torch.OutOfMemoryError) or "out of memory" in text or "alloc" in text


def is_device_failure(error: RuntimeError) -> bool:
    """Whether the GPU, its driver or its libraries raised `error`, so that the CPU may succeed."""
    return (
        isinstance(error, torch.AcceleratorError)
        or is_out_of_memory(error)
        or bool(DEVICE_FAILURE.search(str(error)))
    )


def release_memory(device: torch.device) -> None:
    if device != CPU:
        with lock_device(device), suppress(RuntimeError):  # after a CUDA error, every later call repeats it
            torch.get_device_module(device).empty_cache()


def move_to_device[Module: torch.nn.Module](module: Module, device: torch.device) -> Module:
    return module.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
