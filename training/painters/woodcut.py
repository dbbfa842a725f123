"""The painter of a relief print: a carved key block over misregistered tint blocks."""

import cv2
import numpy as np

from .drawing import (
    CANVAS_SHAPE,
    CANVAS_SIDE,
    blur_image,
    compute_distances,
    find_borders,
    get_pixel,
    smoothstep,
    vectors_to_angles,
)
from .noise import distort_image, generate_fractal_noise, generate_noise, sample_lattice, sample_points
from .palette import Palette, mix_colors
from .scene import Scene, generate_scene
from .strokes import clip_path, get_path_pixels, rasterize_path, trace_path
from .surfaces import generate_paper_tooth, generate_wood_grain, render_paper

CUT_PITCH = 29


def carve_block(rng: np.random.Generator, scene: Scene) -> np.ndarray:
    """Return the HxW height of the key block: 1 where it prints and 0 where it is cut away."""
    lightness = smoothstep(1.02, 0.02, scene.darkness)
    doubled = 2 * scene.orientations
    orientations = vectors_to_angles(blur_image(np.dstack([np.cos(doubled), np.sin(doubled)]), 16))
    removed, occupied = np.zeros(CANVAS_SIDE**2, np.float32), np.zeros(CANVAS_SHAPE, np.uint8)

    def cut_groove(path: np.ndarray, width: float) -> None:
        """A gouge enters at a point, widens as it sinks, and breaks the chip off at a blunt end."""
        stroke = rasterize_path(rng, path, 1.3 * width)
        progress = stroke.progress
        profile = (progress ** rng.uniform(0.35, 0.7) * (1 - progress) ** rng.uniform(0.1, 0.4)) * 1.55
        chatter = 0.08 * stroke.sample_streaks(45, 30) + 0.015 * stroke.sample_streaks(5, 12)
        inset = width / 2 * profile * (1 + chatter) - np.abs(stroke.across)
        removed[stroke.indices] = np.maximum(
            removed[stroke.indices], (inset + 0.3).clip(0, 1) * (profile > 0)
        )

    for center in sample_lattice(rng, 7):
        if get_pixel(occupied, center):
            continue
        activity = float(get_pixel(scene.activity, center))
        length = rng.uniform(100, 260) * (1 - 0.65 * min(activity, 1))
        path = trace_path(rng, orientations, center, length, rng.normal(0, 0.02), 0.08)
        is_same_region = get_path_pixels(scene.regions, path) == get_pixel(scene.regions, center)
        path = clip_path(path, is_same_region & (get_path_pixels(occupied, path) == 0))
        if len(path) > 4:
            cv2.polylines(occupied, [path[1:-1].astype(np.int32)], False, [1], int(1.25 * CUT_PITCH))
            width = (
                0.92
                * CUT_PITCH
                * float(get_path_pixels(lightness, path).mean()) ** 0.75
                * rng.uniform(0.8, 1.2)
            )
            if width > 2 or rng.random() < 0.3:
                cut_groove(path, max(width, 2.5))
    # Overlapping cuts clear the lightest areas, and the ridges left between them still print.
    for center in sample_points(rng, smoothstep(0.85, 0.98, lightness), 900):
        path = trace_path(rng, orientations, center, rng.uniform(60, 150), rng.normal(0, 0.1))
        path = clip_path(path, get_path_pixels(lightness, path) > 0.8)
        if len(path) > 2:
            cut_groove(path, rng.uniform(14, 28))
    distances = compute_distances(find_borders(scene.regions))
    outline_width = 4 + 1.7 * generate_fractal_noise(rng, 60)
    return np.maximum(1 - removed.reshape(CANVAS_SHAPE), (outline_width - distances).clip(0, 1))


def paint_woodcut(rng: np.random.Generator, palette: Palette) -> np.ndarray:
    scene, tooth, grain = (
        generate_scene(rng, palette),
        generate_paper_tooth(rng, 2.6),
        generate_wood_grain(rng),
    )
    block = blur_image(distort_image(rng, carve_block(rng, scene), 0.45, 14, 0.6), 0.9)
    image = render_paper(rng, (0.96, 0.935, 0.875), 0.05 * tooth - 0.5 * block)
    inks = np.array([palette.highlight, palette.pale, palette.sky, palette.field, palette.accent])
    colors = distort_image(rng, np.roll(scene.colors, (4, -5), (0, 1)), 1.5, 30)
    nearest_inks = np.argmin([((colors - ink) ** 2).sum(2) for ink in inks], 0)
    tint = blur_image(-np.log(inks.clip(0.05))[nearest_inks], 0.8)
    tint_density = 0.42 + 0.09 * grain[::-1] + 0.07 * tooth + 0.1 * generate_noise(rng, 200)
    image *= np.exp(-tint * tint_density.clip(0)[..., None])
    # Ink transfers poorly over the soft growth rings and where the pressure was low.
    transfer = 2.2 + 0.55 * generate_fractal_noise(rng, 220) + 0.62 * grain + 0.55 * tooth
    coverage = smoothstep(0.32, 0.62, block + 0.05 * tooth + 0.03 * grain) * smoothstep(-1, 0.9, transfer)
    ink_color = palette.shadow + (0.012 * (3 - transfer).clip(0))[..., None]
    return mix_colors(image, ink_color, coverage[..., None])
