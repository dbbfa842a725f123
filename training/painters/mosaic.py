"""The painter of a mosaic: hand-cut stone and glass tiles, set in rows that follow the scene's edges."""

import cv2
import numpy as np

from .drawing import (
    CANVAS_SHAPE,
    CANVAS_SIDE,
    angle_to_vector,
    blur_image,
    compute_contour_vectors,
    compute_distances,
    find_borders,
    get_pixel,
    shade_relief,
    smoothstep,
    vectors_to_angles,
)
from .noise import generate_fractal_noise, generate_noise, sample_lattice, sample_noise
from .palette import Palette, jitter_color, mix_colors
from .scene import Scene, generate_scene, smooth_regions

TILE_SIDE = 39


def place_tiles(rng: np.random.Generator, scene: Scene) -> list[tuple[np.ndarray, float]]:
    """Return the center and angle of each tile."""
    distances = compute_distances(find_borders(smooth_regions(scene.regions, 14)))
    angles = vectors_to_angles(compute_contour_vectors(blur_image(distances, 2), 5))
    occupied, tiles = np.zeros(CANVAS_SHAPE, np.uint8), []

    def place_tile(center: np.ndarray, clearance: float) -> None:
        if not get_pixel(occupied, center):
            tiles.append((center, float(get_pixel(angles, center)) + rng.normal(0, 0.05)))
            cv2.circle(occupied, center.astype(int).tolist(), int(clearance), [1], -1)

    for offset in np.arange(0.45 * TILE_SIDE, distances.max(), TILE_SIDE):
        contours, _ = cv2.findContours(
            (distances > offset).view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE
        )
        for contour in contours:
            points, index = contour.reshape(-1, 2).astype(float), 0
            while index < len(points):
                tile_count = len(tiles)
                if points[index].min() > 0 and points[index].max() < CANVAS_SIDE - 1:
                    place_tile(points[index], 0.8 * TILE_SIDE)
                index += int(TILE_SIDE * rng.uniform(0.82, 1.1)) if len(tiles) > tile_count else 2
    for center in sample_lattice(rng, 6):  # offcuts fill the gaps between the rows
        place_tile(center, 0.65 * TILE_SIDE)
    return tiles


def cut_tiles(rng: np.random.Generator, tiles: list[tuple[np.ndarray, float]]) -> np.ndarray:
    """Return the HxW index of the tile at each pixel, or -1. Overlapping tiles trim each other."""
    labels, best_distances = np.full(CANVAS_SHAPE, -1), np.full(CANVAS_SHAPE, np.inf)
    rows, columns = np.indices(CANVAS_SHAPE, np.float32)
    for index, (center, angle) in enumerate(tiles):
        x, y = center.astype(int)
        window = np.s_[max(y - TILE_SIDE, 0) : y + TILE_SIDE, max(x - TILE_SIDE, 0) : x + TILE_SIDE]
        side_angles = angle + np.arange(4) * np.pi / 2 + rng.normal(0, 0.07, 4)
        normals = [angle_to_vector(side_angle) * rng.uniform(0.97, 1.1) for side_angle in side_angles]
        normals.append(
            angle_to_vector(angle + np.pi / 4 + np.pi / 2 * rng.integers(4)) * rng.uniform(0.62, 0.9)
        )
        offsets = np.dstack([columns[window] - x, rows[window] - y])
        distances = (offsets**2).sum(2)  # a Euclidean metric keeps the trimmed sides straight
        is_inside = (offsets @ np.transpose(normals)).max(2) < 0.53 * TILE_SIDE
        is_nearest = is_inside & (distances < best_distances[window])
        labels[window][is_nearest], best_distances[window][is_nearest] = index, distances[is_nearest]
    return labels


def paint_mosaic(rng: np.random.Generator, palette: Palette) -> np.ndarray:
    scene = generate_scene(rng, palette)
    tiles = place_tiles(rng, scene)
    labels = cut_tiles(rng, tiles)

    def sample_per_tile(low: float, high: float) -> np.ndarray:
        return rng.uniform(low, high, len(tiles)).astype(np.float32)[labels]

    chips = (generate_fractal_noise(rng, 11) - 1).clip(0)
    inset = blur_image(compute_distances(find_borders(labels) | (labels < 0)), 0.8) - sample_per_tile(
        1.3, 2.8
    )
    inset += 0.22 * generate_fractal_noise(rng, 9, 0.8) - 1.3 * chips
    coverage = smoothstep(-0.5, 0.6, inset)
    smoothed = 1.1 * blur_image(scene.colors, 2) - 0.02
    amounts = [0.26 + 0.12 * float(get_pixel(scene.activity, center)) for center, _ in tiles]
    tile_colors = np.array(
        [
            jitter_color(rng, get_pixel(smoothed, center), palette, amount)
            for (center, _), amount in zip(tiles, amounts, strict=True)
        ]
    )
    rows, columns = np.indices(CANVAS_SHAPE, np.float32)
    dx, dy = np.moveaxis(np.dstack([columns, rows]) - np.array([center for center, _ in tiles])[labels], 2, 0)
    vein_angles, phases = sample_per_tile(0, np.pi), sample_per_tile(0, 100)
    along = dx * np.cos(vein_angles) + dy * np.sin(vein_angles)
    across = dy * np.cos(vein_angles) - dx * np.sin(vein_angles) + 1.3 * generate_noise(rng, 10)
    veins = sample_noise(rng, along / 34 + phases, across / 6 + 7 * phases) * sample_per_tile(0, 1) ** 2
    speckle, pits = generate_noise(rng, 2), smoothstep(2.1, 3, generate_noise(rng, 3.5))
    stone = tile_colors[labels] * (1 + 0.035 * speckle - 0.25 * pits)[..., None] + 0.06 * veins[..., None]
    grout_tone = (
        0.18 + 0.28 * blur_image(1 - scene.darkness, 25) + 0.035 * generate_fractal_noise(rng, 120, 0.7)
    )
    grout = (grout_tone * (1 + 0.12 * speckle))[..., None] * np.array([1.05, 0.98, 0.88])
    tilt = dx * sample_per_tile(-0.08, 0.08) + dy * sample_per_tile(-0.08, 0.08)
    fracture = 0.3 * sample_noise(rng, along / 16 + phases, across / 9) + 0.06 * speckle - 0.5 * pits
    face = np.sqrt((inset / 1.8).clip(0, 1)) * (sample_per_tile(1.2, 2.8) + tilt + fracture)
    height_map = blur_image(face + 0.2 * speckle * (1 - coverage), 0.65)
    return shade_relief(mix_colors(grout, stone, coverage[..., None]), height_map, 0.22 * coverage)
