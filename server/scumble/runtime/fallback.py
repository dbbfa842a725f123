"""Retrying a model's work with safer settings when the device or the precision fails."""

import logging
from collections.abc import Callable
from dataclasses import replace

import torch

from scumble_client.errors import InputError

from .devices import CPU, RunContext, is_device_failure, is_out_of_memory, release_memory, report_cpu_fallback

logger = logging.getLogger("scumble")
MIN_RETRY_TILE_SIDE = 256


class NonFiniteOutputError(Exception):
    """A model's output contains an infinity or a NaN."""


def run_with_fallback[Result](
    operation: Callable[[RunContext], Result],
    context: RunContext,
    cpu_context: RunContext,
    disable_gpu: Callable[[str], None],
) -> tuple[Result, tuple[str, ...]]:
    """Call `operation` until it succeeds, and return its result with a note on each fallback.

    A non-finite output is retried in float32. A tiled model that is out of GPU memory is retried with smaller
    tiles, and then with `cpu_context`. Any other GPU failure would recur, so `disable_gpu` is called with its
    note before the retry with `cpu_context`.
    """
    notes: list[str] = []

    def add_note(note: str) -> None:
        if note not in notes:
            notes.append(note)
            logger.warning(note)

    while True:
        device = context.device
        try:
            return operation(context), tuple(notes)
        except NonFiniteOutputError:
            if context.precision == torch.float32:
                message = "The model's output is not finite in float32; its weights are damaged."
                raise InputError("bad_model", message) from None
            context = replace(context, precision=torch.float32)
            add_note("Half precision overflowed; using float32.")
        except RuntimeError as error:
            if device == CPU or not is_device_failure(error):
                raise
            if not (is_out_of_memory(error) and context.tile_side):
                context = cpu_context
                notes.append(report_cpu_fallback(error))
                disable_gpu(notes[-1])
            elif context.tile_side > MIN_RETRY_TILE_SIDE:
                context = replace(context, tile_side=max(context.tile_side // 4, MIN_RETRY_TILE_SIDE))
                add_note("The GPU ran out of memory; using smaller tiles.")
            else:
                context = cpu_context
                add_note("The GPU ran out of memory; using the CPU, which is slower.")
        release_memory(device)  # outside `except`, where the traceback no longer references the tensors
