"""Tuning glibc's allocator. Without glibc, these are no-ops."""

import ctypes
import platform

GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD, M_ARENA_MAX = -1, -3, -8
MAX_HEAP_BLOCK_BYTES = 2**25  # the largest M_MMAP_THRESHOLD that glibc accepts


def reuse_freed_memory() -> None:
    """Make malloc use one arena and retain large freed blocks. Call it before starting threads.

    By default each thread has its own arena, and large blocks are unmapped after every layer of the network.
    The resulting page faults take a quarter of the time to stylize an image.
    """
    if GLIBC:
        for setting, value in (
            (M_ARENA_MAX, 1),
            (M_MMAP_THRESHOLD, MAX_HEAP_BLOCK_BYTES),
            (M_TRIM_THRESHOLD, 2**28),
        ):
            GLIBC.mallopt(setting, value)


def minimize_peak_memory(image_bytes: int) -> None:
    """For a process that stylizes one large image, unmap every freed tensor, at the cost of page faults."""
    if GLIBC and image_bytes > MAX_HEAP_BLOCK_BYTES:
        GLIBC.mallopt(M_MMAP_THRESHOLD, 2**21)


def release_freed_memory() -> None:
    """Return retained blocks to the operating system. After a large job they amount to gigabytes."""
    if GLIBC:
        GLIBC.malloc_trim(0)


def release_before_allocation(byte_count: int) -> None:
    """Release retained blocks if `byte_count` is so large that malloc maps it and cannot reuse them."""
    if byte_count > MAX_HEAP_BLOCK_BYTES:
        release_freed_memory()
