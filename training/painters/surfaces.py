"""The textures of the supports. Height fields are HxW, with mean 0 and standard deviation 1."""

import numpy as np

from .drawing import CANVAS_SHAPE, shade_relief
from .noise import generate_fractal_noise, generate_noise, sample_noise, standardize_field


def generate_canvas_weave(rng: np.random.Generator, thread_pitch: float = 4.2) -> np.ndarray:
    """Return the height field of plain-woven linen with uneven threads."""
    rows, columns = np.indices(CANVAS_SHAPE, np.float32) * (np.pi / thread_pitch)
    weft = np.sin(rows + 0.8 * generate_noise(rng, 14, 8))
    warp = np.sin(columns + 0.8 * generate_noise(rng, 14, 8).T)
    thickness = generate_noise(rng, 4, 9) + generate_noise(rng, 4, 9).T
    return standardize_field(weft * warp + 0.4 * (weft**2 + warp**2) + 0.36 * thickness)


def generate_paper_tooth(rng: np.random.Generator, grain_size: float) -> np.ndarray:
    """Return the height field of paper with grains about `grain_size` pixels wide."""
    octaves = ((0.5, 0.5), (1, 1), (2.3, 0.4))
    return standardize_field(
        np.sum([gain * generate_noise(rng, grain_size * scale) for scale, gain in octaves], 0)
    )


def render_paper(
    rng: np.random.Generator, color: tuple[float, float, float], relief: np.ndarray
) -> np.ndarray:
    """Return HxWx3 paper of `color` with uneven yellowing, shaded by the height field `relief`."""
    yellowing = generate_fractal_noise(rng, 300, 0.7)[..., None] * np.array([0.004, 0.006, 0.01], np.float32)
    return shade_relief(np.array(color, np.float32) - yellowing, relief)


def generate_wood_grain(rng: np.random.Generator) -> np.ndarray:
    """Return the height field of a plank with horizontal growth rings and pores."""
    rows, columns = np.indices(CANVAS_SHAPE, np.float32)
    rings = rows + 26 * generate_noise(rng, 150, 4) + 1.5 * generate_noise(rng, 25, 4)
    return standardize_field(
        sample_noise(rng, columns / 500, rings / 4.5) + 0.6 * sample_noise(rng, columns / 22, rings / 2)
    )
