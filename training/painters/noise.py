"""Random fields and point sets. Each field is HxW float32, with mean 0 and standard deviation 1."""

from functools import cache

import cv2
import numpy as np

from .drawing import CANVAS_SHAPE, CANVAS_SIDE, blur_image, warp_image

TABLE_SIDE = 2048  # a power of 2, so that a bit mask wraps the indices
TABLE_GRAIN_SIZE = 16


def standardize_field(field: np.ndarray) -> np.ndarray:
    return ((field - field.mean()) / field.std()).astype(np.float32, copy=False)


def generate_noise(rng: np.random.Generator, grain_size: float, stretch: float = 1) -> np.ndarray:
    """Return smooth noise with features about `grain_size` pixels high and `stretch` times as wide."""
    if grain_size < 5 and stretch == 1:  # an interpolated grid this fine would show its axes
        return standardize_field(blur_image(rng.standard_normal(CANVAS_SHAPE, np.float32), grain_size / 2.5))
    shape = int(CANVAS_SIDE / grain_size) + 2, int(CANVAS_SIDE / grain_size / stretch) + 2
    coarse = rng.standard_normal(shape, np.float32)
    return standardize_field(cv2.resize(coarse, CANVAS_SHAPE, interpolation=cv2.INTER_CUBIC))


def generate_fractal_noise(
    rng: np.random.Generator, grain_size: float, roughness: float = 0.5, stretch: float = 1
) -> np.ndarray:
    """Return the octaves from `grain_size` down to 2 pixels. `roughness` is the gain between octaves."""
    noise = np.zeros(CANVAS_SHAPE, np.float32)
    for octave in range(int(np.log(grain_size / 2) / np.log(2.2)) + 1):
        noise += generate_noise(rng, grain_size / 2.2**octave, stretch) * roughness**octave
    return standardize_field(noise)


def distort_image(
    rng: np.random.Generator, image: np.ndarray, amplitude: float, grain_size: float, roughness: float = 0.5
) -> np.ndarray:
    """Return `image` displaced by fractal noise with a standard deviation of `amplitude` pixels."""
    dx, dy = (amplitude * generate_fractal_noise(rng, grain_size, roughness) for _ in range(2))
    return warp_image(image, dx, dy)


@cache
def get_noise_table() -> np.ndarray:
    cell_count = TABLE_SIDE // TABLE_GRAIN_SIZE
    coarse = np.tile(np.random.default_rng(0).standard_normal((cell_count, cell_count), np.float32), (2, 2))
    tiled = cv2.resize(coarse, None, fx=TABLE_GRAIN_SIZE, fy=TABLE_GRAIN_SIZE, interpolation=cv2.INTER_CUBIC)
    period = slice(TABLE_SIDE // 2, TABLE_SIDE // 2 * 3)  # the central period wraps without a seam
    return standardize_field(tiled[period, period]).ravel()


def sample_noise(rng: np.random.Generator, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return noise with features of size 1 at the coordinates. Each call samples a different field."""
    columns, rows = (
        (axis * TABLE_GRAIN_SIZE + TABLE_SIDE * (8 + rng.random())).astype(np.int32) & (TABLE_SIDE - 1)
        for axis in (x, y)
    )
    return get_noise_table().take(rows * TABLE_SIDE + columns)


def sample_lattice(rng: np.random.Generator, spacing: float, jitter: float = 0.5) -> np.ndarray:
    """Return the shuffled Nx2 points of a staggered lattice. `jitter` is a fraction of `spacing`."""
    steps = np.arange(-spacing / 2, CANVAS_SIDE + spacing, spacing)
    lattice = np.stack(np.meshgrid(steps, steps), -1)
    lattice[::2, :, 0] += spacing / 2
    points = lattice.reshape(-1, 2)
    return rng.permutation(points + rng.uniform(-jitter, jitter, points.shape) * spacing)


def sample_points(rng: np.random.Generator, weights: np.ndarray, count: int) -> np.ndarray:
    """Return `count` points (x, y) with a density proportional to the HxW `weights`."""
    cumulative = np.cumsum(weights, dtype=np.float64)
    indices = np.searchsorted(cumulative, rng.random(count) * cumulative[-1])
    return np.stack([indices % CANVAS_SIDE, indices // CANVAS_SIDE], 1).astype(float)
