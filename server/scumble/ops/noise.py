"""Fixed isotropic and oriented noise. It is indexed by canvas position, so overlapping tiles agree."""

from functools import cache, lru_cache

import cv2
import numpy as np
import torch
from torch import Tensor

from scumble_client.geometry import Bounds

NOISE_PERIOD = 256  # pixels
NOISE_CHANNELS = 2
DIRECTION_COUNT = 16
STREAK_LENGTH, STREAK_WIDTH = 7, 0.75  # Gaussian sigmas, in pixels


@lru_cache(maxsize=16)
def get_noise_table(seed: int, device: torch.device) -> Tensor:
    """Return NOISE_CHANNELS x NOISE_PERIOD x NOISE_PERIOD float32 standard normal noise."""
    # RandomState's stream is frozen, so results do not change with the numpy version.
    table = np.random.RandomState(seed).standard_normal((NOISE_CHANNELS, NOISE_PERIOD, NOISE_PERIOD))
    return torch.from_numpy(table.astype(np.float32)).to(device)


def sample_noise(table: Tensor, bounds: Bounds) -> Tensor:
    """Return 1xCxHxW: the periodic CxPxP `table` over `bounds` on the canvas."""
    rows, columns = (torch.arange(s.start, s.stop, device=table.device) % NOISE_PERIOD for s in bounds.slices)
    return table.index_select(2, columns).index_select(1, rows)[None]


@cache
def get_streak_table() -> np.ndarray:
    """Return DIRECTION_COUNT x NOISE_PERIOD x NOISE_PERIOD float32 periodic streaks with unit variance.

    All directions filter the same noise, so streaks stay continuous where a stroke curves.
    """
    spectrum = np.fft.rfft2(np.random.RandomState(1).standard_normal((NOISE_PERIOD, NOISE_PERIOD)))
    frequency_y = 2 * np.pi * np.fft.fftfreq(NOISE_PERIOD)[:, None]
    frequency_x = 2 * np.pi * np.fft.rfftfreq(NOISE_PERIOD)
    angle = (np.arange(DIRECTION_COUNT)[:, None, None] + 0.5) * np.pi / DIRECTION_COUNT
    normal = frequency_x * np.cos(angle) + frequency_y * np.sin(angle)
    tangent = frequency_y * np.cos(angle) - frequency_x * np.sin(angle)
    table = np.fft.irfft2(
        spectrum * np.exp(-((normal * STREAK_WIDTH) ** 2 + (tangent * STREAK_LENGTH) ** 2) / 2)
    )
    return (table / table.std((1, 2), keepdims=True)).astype(np.float32)


def double_angle(dx: np.ndarray, dy: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the gradient at twice its angle, so that a stroke's opposite edges add instead of canceling."""
    return dx * dx - dy * dy, 2 * dx * dy


def quantize_direction(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return HxW uint8 indices in [0, DIRECTION_COUNT) for the HxW output of `double_angle`."""
    return np.minimum(cv2.phase(x, y) * (DIRECTION_COUNT / 2 / np.pi), DIRECTION_COUNT - 1).astype(np.uint8)


def sample_streaks(direction: np.ndarray, bounds: Bounds) -> np.ndarray:
    """Return HxW float32 streaks with unit variance, for HxW direction indices at `bounds` on the canvas."""
    rows, columns = (np.arange(s.start, s.stop, dtype=np.int32) % NOISE_PERIOD for s in bounds.slices)
    indices = direction * np.int32(NOISE_PERIOD**2) + rows[:, None] * NOISE_PERIOD + columns
    return get_streak_table().take(indices)
