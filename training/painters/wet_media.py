"""Painters for transparent media on paper, whose optical densities add up."""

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
)
from .noise import distort_image, generate_fractal_noise, generate_noise, sample_points
from .palette import Palette, jitter_color, mix_colors
from .scene import generate_scene
from .strokes import clip_path, create_arc, get_path_pixels, rasterize_path, trace_path
from .surfaces import generate_paper_tooth, render_paper


def generate_blooms(rng: np.random.Generator, count: int) -> np.ndarray:
    """Return HxW density factors for backruns, where water pushes pigment out to a frilled front."""
    seeds = np.zeros(CANVAS_SHAPE, np.uint8)
    for x, y in rng.integers(CANVAS_SIDE, size=(count, 2)).tolist():
        cv2.circle(seeds, (x, y), int(rng.integers(1, 55)), [1], -1)
    frills = np.abs(generate_noise(rng, 24)) * 8 + np.abs(generate_noise(rng, 8)) * 3.5
    depth = 28 - compute_distances(seeds > 0) + 15 * generate_noise(rng, 70) + frills
    front = np.exp(-np.abs(depth) / np.where(depth > 0, 3.5, 2.2))
    strength = smoothstep(-1.2, 1, generate_noise(rng, 110))
    return 1 + strength * (0.42 * front - 0.5 * smoothstep(0, 26, depth))


def compute_wash_density(rng: np.random.Generator, mask: np.ndarray, tooth: np.ndarray) -> np.ndarray:
    """Return the HxW density of a wash over `mask`: dark at its dried edges, and diffuse on wet paper."""
    coverage = smoothstep(0.42, 0.58, blur_image(mask, 1.8) + 0.06 * tooth)
    dried_edge = (coverage - blur_image(coverage, 2.2)).clip(0) + 0.6 * (
        coverage - blur_image(coverage, 9)
    ).clip(0)
    wetness = smoothstep(0.2, 1.1, generate_noise(rng, 150))
    diffuse = smoothstep(
        0.05, 0.95, blur_image(coverage, 9) * (1 + 0.16 * generate_fractal_noise(rng, 14, 0.7))
    )
    flow = np.exp(0.27 * generate_fractal_noise(rng, 130, 0.42))
    return mix_colors(coverage + 1.7 * dried_edge, diffuse, wetness) * flow


def generate_spatter(rng: np.random.Generator, cluster_count: int) -> np.ndarray:
    """Return the HxW coverage of clusters of droplets."""
    drops = np.zeros(CANVAS_SHAPE, np.uint8)
    for center in rng.uniform([0, CANVAS_SIDE / 2], CANVAS_SIDE, (cluster_count, 2)):
        for x, y in rng.normal(center, 38, (14, 2)).astype(int).tolist():
            cv2.circle(drops, (x, y), int(1 + rng.exponential(1.5)), [1], -1)
    return blur_image(distort_image(rng, drops, 0.8, 6), 0.6)


def paint_watercolor(rng: np.random.Generator, palette: Palette) -> np.ndarray:
    scene, tooth = generate_scene(rng, palette), generate_paper_tooth(rng, 5)
    target = -np.log(scene.colors.clip(0.05, 1))
    # Neighboring washes run together in wet areas, and leave slivers of bare paper in dry ones.
    maps = distort_image(rng, np.dstack([target, scene.regions.astype(np.float32)]), 3.5, 45, 0.55)
    gap_width = 2.6 * generate_fractal_noise(rng, 70) - 0.4
    is_painted = compute_distances(find_borders(maps[..., 3])) > gap_width
    wetness = smoothstep(0, 1, generate_noise(rng, 170))[..., None]
    density = mix_colors(maps[..., :3], distort_image(rng, blur_image(target, 11), 7, 30, 0.7), wetness)
    density *= 0.58 * compute_wash_density(rng, is_painted, tooth)[..., None]
    density *= np.exp(0.16 * np.dstack([generate_noise(rng, 120) for _ in range(3)]))
    detail = scene.activity * 0.05 + scene.edge_strength
    glazes = ((80, 110, 0.3), (130, 62, 0.28), (170, 34, 0.3), (260, 22, 0.36), (300, 13, 0.45))
    for count, mean_width, strength in glazes:
        mask, pigments = np.zeros(CANVAS_SIDE**2, np.float32), target.reshape(-1, 3).copy()
        weights = (scene.darkness + 0.1) * (detail if mean_width < 40 else 0.4 + scene.activity)
        for center in sample_points(rng, weights, count):
            width = mean_width * rng.uniform(0.6, 1.4)
            length = width * rng.uniform(1.5, 3) + 25 * rng.random()
            path = trace_path(rng, scene.orientations, center, length, max_turn=2 / mean_width)
            stroke = rasterize_path(rng, path, width)
            # A glaze is painted around the lighter shapes, since it cannot be lightened afterward.
            is_dark = scene.darkness.take(stroke.indices) > get_pixel(scene.darkness, center) - 0.25
            load = 1.7 - rng.uniform(0, 2.2) * stroke.progress**2 + 0.3 * stroke.sample_streaks(80, 5)
            inset = stroke.compute_inset(0.85, 0.6) + 0.09 * width * stroke.sample_streaks(
                width / 2, width / 2
            )
            is_wet = is_dark & (inset > 0) & (load + 0.45 * tooth.take(stroke.indices) > 0)
            color = jitter_color(rng, get_pixel(scene.colors, center), palette, 0.45)
            mask[stroke.indices[is_wet]], pigments[stroke.indices] = 1, -np.log(color.clip(0.05))
        wash = compute_wash_density(rng, mask.reshape(CANVAS_SHAPE), tooth)
        density += strength * wash[..., None] * blur_image(pigments.reshape(*CANVAS_SHAPE, 3), 5)
    density += generate_spatter(rng, 6)[..., None] * -0.5 * np.log(palette.accent.clip(0.05))
    # Heavy pigment settles in the valleys of the paper.
    granulation = (0.085 + 0.04 * generate_noise(rng, 200)).clip(0.02) * (
        0.6 * generate_noise(rng, 2.2) - tooth
    )
    density *= (generate_blooms(rng, 44) * (1 + granulation))[..., None]
    return render_paper(rng, (0.98, 0.968, 0.935), 0.075 * tooth) * np.exp(-density.clip(0))


def paint_ink(rng: np.random.Generator, palette: Palette) -> np.ndarray:
    scene, tooth = generate_scene(rng, palette), generate_paper_tooth(rng, 3)
    ink = np.zeros(CANVAS_SIDE**2, np.float32)

    def draw_stroke(path: np.ndarray, width: float, strength: float, dryness: float) -> None:
        if len(path) < 3:
            return
        stroke = rasterize_path(rng, path, width)
        inset = stroke.compute_inset(0.9, 0.8) + 0.13 * width * (stroke.sample_streaks(34, 200) - 0.6)
        grain, hairs = tooth.take(stroke.indices), stroke.sample_streaks(110, 1.9)
        load = 1.5 - dryness * (0.6 + 2 * stroke.progress) + 0.4 * stroke.sample_streaks(90, 2 + width / 5)
        coverage = smoothstep(-0.15, 0.3, load + 0.4 * hairs + 0.27 * grain)
        coverage *= smoothstep(-0.6, 0.7, inset + 0.3 * grain)
        ink[stroke.indices] += coverage * strength * (1.15 - 0.4 * stroke.progress + 0.08 * hairs)

    for center in sample_points(rng, smoothstep(0.76, 0.95, scene.darkness), 150):
        path = trace_path(rng, scene.orientations, center, rng.uniform(90, 260), rng.normal(0, 0.1))
        path = clip_path(path, get_path_pixels(scene.darkness, path) > 0.65)
        draw_stroke(
            path, min(rng.uniform(18, 52), 2 * len(path)), rng.uniform(0.8, 2.4), rng.uniform(0.5, 1.1)
        )
    for center in sample_points(rng, smoothstep(0.35, 0.65, scene.darkness) * (scene.regions > 0), 150):
        path = trace_path(rng, scene.orientations, center, rng.uniform(90, 240))
        draw_stroke(path, rng.uniform(12, 38), rng.uniform(0.2, 1.3), rng.uniform(0.9, 1.4))
    edge_angles, near_edges = scene.compute_edge_angles(4), blur_image(scene.edge_strength, 3)
    for center in sample_points(rng, scene.edge_strength, 520):
        path = trace_path(rng, edge_angles, center, rng.uniform(60, 220), 0, 0.17)
        path = clip_path(path, get_path_pixels(near_edges, path) > 0.02)
        draw_stroke(path, 3.5 + rng.exponential(3.2), rng.uniform(1.2, 3.2), rng.uniform(0.1, 0.75))
    for center in sample_points(rng, scene.activity**3 * scene.darkness**2, 620):
        angle = float(get_pixel(scene.orientations, center)) + rng.normal(0, 0.35)
        path = create_arc(center, angle, rng.uniform(18, 70), rng.normal(0, 0.7))
        draw_stroke(path, rng.uniform(4, 15), rng.uniform(0.4, 2.6), rng.uniform(0, 0.6))
    lines = ink.reshape(CANVAS_SHAPE) + 2.5 * generate_spatter(rng, 5)
    fibers = np.exp(0.4 * generate_fractal_noise(rng, 9, 0.9))
    bleed = smoothstep(0.05, 1.1, blur_image(lines, 5) * fibers) * smoothstep(
        0, 1.4, generate_noise(rng, 120)
    )
    washes = np.zeros(CANVAS_SHAPE, np.float32)
    # Over 42% of the paper stays bare, so that the model treats the style as a drawing.
    for min_darkness, strength in ((0.53, 0.17), (0.62, 0.26), (0.72, 0.36), (0.86, 0.5)):
        mask = distort_image(rng, scene.darkness, 6, 70) > min_darkness
        washes += strength * compute_wash_density(rng, mask, tooth)
    density = lines + 0.6 * bleed + washes * generate_blooms(rng, 20) * (1 - 0.09 * tooth)
    coverage = 1 - np.exp(-density)[..., None]
    return mix_colors(
        render_paper(rng, (0.965, 0.948, 0.905), 0.04 * tooth), np.array([0.05, 0.048, 0.05]), coverage
    )
