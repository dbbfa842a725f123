"""Painters that apply thick oil paint, stroke by stroke."""

import numpy as np

from .drawing import (
    CANVAS_SHAPE,
    blur_image,
    compute_contour_vectors,
    get_pixel,
    smoothstep,
    vectors_to_angles,
)
from .noise import generate_noise, sample_lattice, sample_points
from .oil_canvas import Brush, OilCanvas
from .palette import Palette, jitter_color, mix_colors, sample_gradient
from .scene import CLOUD_COUNT, Scene, generate_scene
from .strokes import create_arc, trace_path


def sample_stroke_colors(
    rng: np.random.Generator, scene: Scene, palette: Palette, point: np.ndarray, variation: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return two variants of the color at `point`, which differ more where the scene is textured."""
    amount = variation * (0.45 + float(get_pixel(scene.activity, point)))
    color = jitter_color(rng, get_pixel(scene.colors, point), palette, amount)
    color **= np.exp(rng.normal(0, 0.3 * variation))  # separates adjacent strokes of one hue
    return color, jitter_color(
        rng, mix_colors(color, palette.highlight, rng.uniform(0, 0.1)), palette, amount
    )


def paint_impasto(rng: np.random.Generator, palette: Palette) -> np.ndarray:
    scene = generate_scene(rng, palette)
    canvas = OilCanvas(rng, mix_colors(blur_image(scene.colors, 6), palette.accent, 0.2))
    layers = (
        (sample_lattice(rng, 54), 64, Brush(3.6, 0.35, 0.35)),
        (sample_points(rng, scene.activity + 0.3, 950), 46, Brush(4.6, 0.5, 0.2, 0.3, 0.7)),
        (
            sample_points(rng, scene.edge_strength + 0.04 * scene.activity, 600),
            22,
            Brush(4, 0.65, 0.22, 0.4, 0.8),
        ),
    )
    for centers, mean_width, brush in layers:
        for center in centers:
            width = mean_width * rng.uniform(0.65, 1.25)
            path = trace_path(
                rng, scene.orientations, center, width * rng.uniform(1.4, 2.8), rng.normal(0, 0.45)
            )
            canvas.apply_brush(path, width, sample_stroke_colors(rng, scene, palette, center, 0.42), brush)
    return canvas.render_image(gloss=0.2)


def add_vortices(rng: np.random.Generator, scene: Scene, palette: Palette) -> Scene:
    """Return `scene` with spiraling stroke orientations, and with stars and bands of color in its sky."""
    rows, columns = np.indices(CANVAS_SHAPE, np.float32)
    stream = rows / 210 + 0.3 * generate_noise(rng, 190)
    glow = np.zeros(CANVAS_SHAPE, np.float32)
    for x, y in sample_lattice(rng, 260, 0.3):
        distance = np.hypot(columns - x, rows - y)
        stream += rng.choice([-1.5, 1.5]) * np.exp(-((distance / rng.uniform(70, 130)) ** 2))
        if rng.random() < 0.5:
            glow = np.maximum(glow, smoothstep(rng.uniform(70, 125), 0, distance))
    bands = 0.38 + 0.23 * np.sin(stream * 4.5) + 0.15 * generate_noise(rng, 420) + rows / 2600
    sky = sample_gradient([palette.shadow, palette.deep, palette.sky, palette.pale, palette.highlight], bands)
    halo = sample_gradient([palette.sky, palette.pale, palette.highlight, palette.field, palette.field], glow)
    sky = mix_colors(sky, halo, smoothstep(0, 0.3, glow)[..., None])
    is_sky = scene.regions <= CLOUD_COUNT
    colors = np.where(is_sky[..., None], sky, scene.colors).astype(np.float32)
    contours = compute_contour_vectors(blur_image(scene.darkness * ~is_sky, 2), 7)
    orientations = vectors_to_angles(compute_contour_vectors(stream, 2) + 0.35 * contours)
    return Scene(colors, scene.regions, orientations, scene.activity * 0.5 + 0.2)


def paint_swirls(rng: np.random.Generator, palette: Palette) -> np.ndarray:
    scene = add_vortices(rng, generate_scene(rng, palette), palette)
    canvas = OilCanvas(rng, blur_image(scene.colors, 4) * 0.8)
    for spacing, mean_width, variation in ((33, 25, 0.25), (25, 14.5, 0.65)):
        for center in sample_lattice(rng, spacing):
            path = trace_path(
                rng, scene.orientations, center, rng.uniform(45, 115), rng.normal(0.08, 0.06), 0.35
            )
            colors = sample_stroke_colors(rng, scene, palette, center, variation)
            canvas.apply_brush(
                path, mean_width * rng.uniform(0.7, 1.3), colors, Brush(2.8, 0.7, 0.13, 0.45, 0.8)
            )
    for center in sample_points(rng, scene.edge_strength**2 + 0.003, 330):
        path = trace_path(rng, scene.orientations, center, rng.uniform(40, 100), 0, 0.3)
        canvas.apply_brush(path, rng.uniform(5, 9), (palette.shadow, palette.deep), Brush(1.4, 0.6, 0.2, 0.6))
    return canvas.render_image(gloss=0.14)


def paint_pointillism(rng: np.random.Generator, palette: Palette) -> np.ndarray:
    scene = generate_scene(rng, palette)
    primer_weight = 0.45 * (1 - scene.darkness[..., None]) + 0.05
    canvas = OilCanvas(rng, mix_colors(blur_image(scene.colors, 3), palette.highlight, primer_weight))
    layers = (
        (sample_lattice(rng, 20, 0.3), 21, 0.55),
        (sample_lattice(rng, 24, 0.35), 17, 0.95),
        (sample_points(rng, scene.edge_strength, 1300), 14, 0.3),
    )
    for centers, mean_width, variation in layers:
        for center in centers:
            width = mean_width * rng.uniform(0.7, 1.2)
            angle = float(get_pixel(scene.orientations, center)) + rng.normal(0, 0.4)
            path = create_arc(center, angle, width * rng.uniform(1, 1.4), rng.normal(0, 0.4))
            amount = variation * (0.7 + 0.5 * float(get_pixel(scene.activity, center)))
            color = jitter_color(rng, get_pixel(scene.colors, center), palette, amount)
            color **= np.exp(rng.normal(0, 0.2))  # separates adjacent dots of one hue
            colors = color, mix_colors(color, palette.highlight, 0.1)
            canvas.apply_brush(
                path, width, colors, Brush(rng.uniform(0.5, 1.2), rng.uniform(0.15, 0.6), 0.03, 0.1, 0.25)
            )
    return canvas.render_image(gloss=0.1)


def paint_palette_knife(rng: np.random.Generator, palette: Palette) -> np.ndarray:
    scene = generate_scene(rng, palette)
    canvas = OilCanvas(rng, blur_image(scene.colors, 8))
    layers = (
        (sample_lattice(rng, 68), 108, 0.15),
        (sample_points(rng, scene.activity + 0.25, 600), 72, 0.3),
        (sample_points(rng, scene.edge_strength + 0.02 * scene.activity, 380), 38, 0.2),
    )
    for centers, mean_width, angle_deviation in layers:
        for center in centers:
            width = mean_width * rng.uniform(0.65, 1.25)
            angle = float(get_pixel(scene.orientations, center)) + rng.normal(0, angle_deviation)
            angle += np.pi / 2 * rng.choice(4, p=[0.4, 0.1, 0.4, 0.1])
            path = create_arc(center, angle, width * rng.uniform(1.2, 2.3), rng.normal(0, 0.12))
            colors = sample_stroke_colors(rng, scene, palette, center, 0.5)
            canvas.apply_knife(path, width, colors, Brush(rng.uniform(2, 4.5), rng.uniform(0.25, 0.7), 0.17))
    return canvas.render_image(gloss=0.2)
