"""Painters for chalk and graphite, which reach further into the tooth of the paper under more pressure."""

import numpy as np

from .drawing import (
    CANVAS_SHAPE,
    CANVAS_SIDE,
    angle_to_vector,
    blur_image,
    get_pixel,
    shade_relief,
    smoothstep,
)
from .noise import distort_image, generate_fractal_noise, generate_noise, sample_lattice, sample_points
from .palette import Palette, jitter_color, mix_colors
from .scene import generate_scene
from .strokes import Footprint, clip_path, create_arc, get_path_pixels, rasterize_path, trace_path
from .surfaces import generate_paper_tooth, render_paper


def compute_pressure(stroke: Footprint, edge_softness: float) -> np.ndarray:
    """Return the pressure of a stick, about 1 at its maximum, which lifts off toward the end of `stroke`."""
    profile = smoothstep(-0.7, edge_softness, stroke.compute_inset(0.35, 0.6))
    variation = 0.13 * stroke.sample_streaks(90, 2 + stroke.radius / 5) + 0.13 * stroke.sample_streaks(28, 40)
    return profile * (1 - 0.6 * stroke.progress**2 + variation)


def paint_pastel(rng: np.random.Generator, palette: Palette) -> np.ndarray:
    scene, tooth = generate_scene(rng, palette), generate_paper_tooth(rng, 2.5)
    paper = render_paper(rng, (0.8, 0.74, 0.68), 0 * tooth)
    rubbed = smoothstep(-3.4, 1, tooth + 0.6 * generate_fractal_noise(rng, 160) + scene.darkness)[..., None]
    image = mix_colors(paper, blur_image(scene.colors, 7), rubbed).reshape(-1, 3)

    def draw_stroke(center: np.ndarray, width: float, length: float, force: float, variation: float) -> None:
        path = trace_path(rng, scene.orientations, center, length, rng.normal(0, 0.35), 0.05)
        amount = variation * (0.5 + float(get_pixel(scene.activity, center)))
        color = jitter_color(rng, get_pixel(scene.colors, center), palette, amount)
        color = mix_colors(color.mean(), color, 1.25).clip(0.02, 0.98) ** np.exp(
            rng.normal(-0.05, 0.45 * variation)
        )
        stroke = rasterize_path(rng, path, width)
        pressure = compute_pressure(stroke, 1.5 + width / 5) * force
        grain = 0.27 * tooth.take(stroke.indices) + 0.1 * stroke.sample_streaks(5, 2)
        alpha = smoothstep(0.15, 1.15, pressure + grain) * (pressure * 3).clip(0, 0.95)
        image[stroke.indices] = mix_colors(image.take(stroke.indices, 0), color, alpha[:, None])

    for center in sample_lattice(rng, 44):
        draw_stroke(center, rng.uniform(30, 60), rng.uniform(90, 200), rng.uniform(0.55, 0.95), 0.35)
    smudge = smoothstep(-0.8, 1, generate_noise(rng, 130) - scene.activity).reshape(-1, 1) * 0.75
    image = mix_colors(image, blur_image(image.reshape(*CANVAS_SHAPE, 3), 5).reshape(-1, 3), smudge)
    for center in sample_points(rng, scene.activity + 0.6, 2600):
        draw_stroke(center, rng.uniform(10, 28), rng.uniform(55, 150), rng.uniform(0.75, 1.3), 0.8)
    for center in sample_points(rng, scene.edge_strength, 1100):
        draw_stroke(center + rng.normal(0, 3, 2), rng.uniform(7, 16), rng.uniform(30, 80), 1.2, 0.35)
    return shade_relief(image.reshape(*CANVAS_SHAPE, 3), 0.1 * tooth)


def paint_pencil(rng: np.random.Generator, palette: Palette) -> np.ndarray:
    scene, tooth = generate_scene(rng, palette), generate_paper_tooth(rng, 2.4)
    tone = distort_image(rng, scene.darkness, 2, 40) ** 1.45
    graphite = np.zeros(CANVAS_SIDE**2, np.float32)

    def draw_line(path: np.ndarray, width: float, force: float) -> None:
        if len(path) > 2:
            stroke = rasterize_path(rng, path, width)
            graphite[stroke.indices] += force * compute_pressure(stroke, width / 3).clip(0)

    slant = rng.uniform(-1.1, -0.7)
    # Minimum tone, angle relative to the slant, spacing of the hatch groups, line width and pressure.
    layers = (
        (0.025, 0, 66, 3, 0.27),
        (0.27, 0.3, 70, 3.6, 0.58),
        (0.48, 1.4, 62, 3.8, 0.75),
        (0.7, -0.4, 42, 6, 0.8),
    )
    for min_tone, angle_offset, spacing, width, force in layers:
        for center in sample_lattice(rng, spacing):
            angle = slant + angle_offset + rng.normal(0, 0.13)
            if get_pixel(scene.regions, center) and rng.random() < 0.5:
                angle = float(get_pixel(scene.orientations, center)) + angle_offset / 2
            length, pitch, bend = rng.uniform(60, 130), rng.uniform(6.5, 11), rng.normal(0.2, 0.12)
            step, threshold = (
                angle_to_vector(angle + rng.normal(np.pi / 2, 0.3)),
                min_tone * rng.uniform(0.8, 1.2),
            )
            group_force = force * rng.uniform(0.7, 1.25)
            for index in range(-4, 5):
                midpoint = center + step * pitch * (index + rng.normal(0, 0.2))
                path = create_arc(
                    midpoint, angle + rng.normal(0, 0.035), length * rng.uniform(0.8, 1.2), bend
                )
                path = clip_path(path, get_path_pixels(tone, path) > threshold)
                draw_line(path, width * rng.uniform(0.75, 1.3), group_force * rng.uniform(0.6, 1.3))
    edge_angles, near_edges = scene.compute_edge_angles(4), blur_image(scene.edge_strength, 5)
    for center in sample_points(rng, scene.edge_strength, 1000):
        path = trace_path(rng, edge_angles, center + rng.normal(0, 1, 2), rng.uniform(35, 120), 0, 0.12)
        path = clip_path(path, get_path_pixels(near_edges, path) > 0.01)
        draw_line(path, rng.uniform(2.4, 5), rng.uniform(0.4, 1.5))
    for center in sample_points(rng, scene.activity**3 * tone, 700):
        path = create_arc(center, rng.uniform(0, 2 * np.pi), rng.uniform(42, 56), rng.uniform(1, 4))
        draw_line(center + (path - center) * 0.6, rng.uniform(2.5, 5), rng.uniform(0.4, 1))
    lines = graphite.reshape(CANVAS_SHAPE)
    smudge = 0.3 * blur_image(lines, 7) + 0.4 * blur_image(tone, 3) ** 1.5 * (
        1 + 0.2 * generate_noise(rng, 90)
    )
    density = lines * np.exp(0.42 * tooth - 0.09) + smudge * (1 + 0.25 * tooth).clip(0)
    coverage = 1 - np.exp(-blur_image(density, 0.45))[..., None]
    return mix_colors(
        render_paper(rng, (0.965, 0.95, 0.915), 0.04 * tooth), np.array([0.1, 0.1, 0.115]), coverage
    )
