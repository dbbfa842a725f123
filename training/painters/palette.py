"""Palettes and color mixing. A color is a float RGB array in [0, 1]."""

from typing import NamedTuple

import numpy as np

LUMA_WEIGHTS = np.array([0.3, 0.59, 0.11], np.float32)


class Palette(NamedTuple):
    """Colors by their role in the scene. The first five are in ascending order of brightness."""

    shadow: np.ndarray
    deep: np.ndarray
    sky: np.ndarray
    pale: np.ndarray
    highlight: np.ndarray
    field: np.ndarray
    accent: np.ndarray
    foliage: np.ndarray


def parse_palette(hex_colors: str) -> Palette:
    return Palette(*np.array([list(bytes.fromhex(color)) for color in hex_colors.split()], np.float32) / 255)


def generate_palette(rng: np.random.Generator) -> Palette:
    levels = np.array([0, 0.25, 0.55, 0.8, 1, 0.75, 0.4, 0.35])[:, None]
    tones = mix_colors(rng.uniform(0.08, 0.3), rng.uniform(0.75, 0.95), levels)
    tints = rng.normal(0, rng.uniform(0.03, 0.2), (8, 3)) + rng.normal(0, 0.06, 3)
    return Palette(*(tones + tints).clip(0.02, 1).astype(np.float32))


def mix_colors(
    first: np.ndarray | float, second: np.ndarray | float, weight: np.ndarray | float
) -> np.ndarray:
    """Interpolate linearly from `first` (`weight` 0) to `second` (`weight` 1)."""
    return np.asarray(first + (second - first) * weight)


def sample_gradient(stops: list[np.ndarray], positions: np.ndarray) -> np.ndarray:
    """Return the colors at `positions` of a gradient whose `stops` are evenly spaced over [0, 1]."""
    knots = np.linspace(0, 1, len(stops))
    return np.stack([np.interp(positions, knots, channel) for channel in np.transpose(stops)], -1)


def jitter_color(rng: np.random.Generator, color: np.ndarray, palette: Palette, amount: float) -> np.ndarray:
    """Return `color` mixed with a palette color of similar luma, by a random weight of about `amount`."""
    candidates = np.array(palette)
    luma_errors = np.abs((candidates - color) @ LUMA_WEIGHTS + rng.normal(0, 0.16, len(candidates)))
    mixed = mix_colors(color, candidates[luma_errors.argmin()], min(rng.exponential(amount), 0.9))
    gain = np.exp(rng.normal(0, 0.22 * amount) + rng.normal(0, 0.04 * amount, 3))
    return (mixed * gain + rng.normal(0, 0.06 * amount)).clip(0.02, 0.98).astype(np.float32)
