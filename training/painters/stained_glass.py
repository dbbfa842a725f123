"""The painter of a leaded window: backlit antique glass, lead strips and solder joints."""

import cv2
import numpy as np

from .drawing import (
    CANVAS_SHAPE,
    CANVAS_SIDE,
    angle_to_vector,
    blur_image,
    compute_distances,
    find_borders,
    get_pixel,
    shade_relief,
    smoothstep,
)
from .noise import generate_fractal_noise, generate_noise, sample_noise, sample_points
from .palette import Palette, jitter_color, mix_colors
from .scene import Scene, generate_scene, smooth_regions

MIN_PANE_AREA = 1400
LEAD_RADIUS = 5.2


def cut_panes(rng: np.random.Generator, scene: Scene) -> np.ndarray:
    """Return the HxW labels of the panes, made by splitting the regions along curves."""
    regions = smooth_regions(scene.regions, 9)
    pending, labels, pane_count = [], np.zeros(CANVAS_SHAPE, np.int32), 0
    for label in np.unique(regions):
        count, components = cv2.connectedComponents((regions == label).view(np.uint8))
        pending += [np.flatnonzero(components == component) for component in range(1, count)]
    while pending:
        indices = pending.pop()
        if indices.size < MIN_PANE_AREA:
            continue
        max_area = rng.uniform(8000, 19000) * (1 - 0.5 * scene.activity.take(indices).mean())
        if indices.size < max_area:
            pane_count += 1
            labels.put(indices, pane_count)
            continue
        points = np.stack([indices % CANVAS_SIDE, indices // CANVAS_SIDE], 1)
        offsets = points - points.mean(0)
        angle = float(get_pixel(scene.orientations, points.mean(0))) + rng.normal(0, 0.4)
        along, across = offsets @ angle_to_vector(angle), offsets @ angle_to_vector(angle + np.pi / 2)
        if along.std() > 1.7 * across.std():
            along, across = across, along
        curve = across + rng.normal(0, 0.33) * along.std() * np.sin(
            0.8 * along / along.std() + rng.uniform(0, 6)
        )
        is_first = curve < np.quantile(curve, rng.uniform(0.35, 0.65))
        pending += [indices[is_first], indices[~is_first]]
    # Fragments below MIN_PANE_AREA are merged into the nearest pane.
    is_fragment = (labels == 0).view(np.uint8)
    _, nearest = cv2.distanceTransformWithLabels(is_fragment, cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL)
    return labels[labels > 0][nearest.astype(int) - 1]


def render_pane(
    rng: np.random.Generator, indices: np.ndarray, color: np.ndarray, streak: np.ndarray
) -> np.ndarray:
    """Return the Nx3 transmittance of a pane of uneven thickness, with streaks of the color `streak`."""
    points = np.stack([indices % CANVAS_SIDE, indices // CANVAS_SIDE], 1)
    offsets, angle = points - points.mean(0), rng.uniform(0, np.pi)
    along, across = offsets @ angle_to_vector(angle), offsets @ angle_to_vector(angle + np.pi / 2)
    across += rng.uniform(2, 9) * sample_noise(rng, along / 70, across / 70)
    streaks = sample_noise(rng, along / 170, across / 17) + 0.45 * sample_noise(rng, along / 110, across / 4)
    ripples = sample_noise(rng, along / 9, across / 5) * 0.14 * rng.random() ** 1.5
    thickness = np.exp(
        rng.uniform(0.07, 0.2) * streaks + ripples + rng.normal(0, 0.004) * along.clip(-90, 90)
    )
    mixed = mix_colors(color, streak, smoothstep(-0.3, 2, streaks)[:, None] * rng.random())
    return mixed.clip(0.04, 0.94) ** thickness[:, None] * (1 - 0.3 * ripples - 0.02 * streaks)[:, None]


def generate_bubbles(rng: np.random.Generator) -> np.ndarray:
    """Return the HxW brightness offsets of air bubbles, which have a bright core and a dark rim."""
    bubbles = np.zeros(CANVAS_SHAPE, np.uint8)
    for center in sample_points(rng, np.exp(1.2 * generate_noise(rng, 90)), 4200):
        radius = 0.8 + rng.exponential(0.5)
        box = center.tolist(), (2 * radius * rng.uniform(1, 2), 2 * radius), rng.uniform(0, 180)
        cv2.ellipse(bubbles, box, [int(rng.integers(90, 255))], -1, cv2.LINE_AA)
    return (blur_image(bubbles, 0.6) - 1.15 * np.roll(blur_image(bubbles, 1.4), 1, 0)) / 255


def find_joints(labels: np.ndarray) -> np.ndarray:
    """Return the HxW mask of the pixels where at least three labels meet."""
    corners = np.sort([labels[:-1, :-1], labels[1:, :-1], labels[:-1, 1:], labels[1:, 1:]], 0)
    return np.pad((np.diff(corners, axis=0) != 0).sum(0) > 1, (0, 1))


def paint_stained_glass(rng: np.random.Generator, palette: Palette) -> np.ndarray:
    scene = generate_scene(rng, palette)
    glass, labels = np.zeros((CANVAS_SIDE**2, 3), np.float32), cut_panes(rng, scene)
    for label in np.unique(labels):
        indices = np.flatnonzero(labels == label)
        color = jitter_color(rng, scene.colors.reshape(-1, 3)[indices].mean(0), palette, 0.36)
        if rng.random() < 0.08:
            color = mix_colors(palette.accent, palette.field, rng.random())
        color = mix_colors(color.mean(), color, 1.2).clip(0.03, 0.97)
        streak = jitter_color(rng, mix_colors(color, palette.highlight, 0.3), palette, 0.6)
        glass[indices] = render_pane(rng, indices, color, streak)
    distances = blur_image(compute_distances(find_borders(labels)), 0.9)
    solder = smoothstep(15, 4, compute_distances(find_joints(labels)) + 2 * generate_noise(rng, 9))
    inset = LEAD_RADIUS + 0.5 * generate_fractal_noise(rng, 120, 0.4) + 1.5 * solder - distances
    image = glass.reshape(*CANVAS_SHAPE, 3) * (1.06 + 0.7 * generate_bubbles(rng))[..., None]
    # Stippled enamel and cement residue darken the glass next to the lead.
    patina = np.exp(inset.clip(max=0) / (8 + 4 * generate_noise(rng, 70)).clip(2))
    image *= (1 - patina * (0.3 + 0.09 * generate_fractal_noise(rng, 6, 0.9)))[..., None]
    oxide = generate_fractal_noise(rng, 18, 0.75)
    height_map = 3 * np.sqrt((inset / LEAD_RADIUS).clip(0, 1)) + solder * (1.2 + 0.3 * oxide) + 0.2 * oxide
    lead_color = (0.1 + 0.026 * oxide + 0.11 * solder)[..., None] * np.array([1, 0.98, 1.02], np.float32)
    lead = shade_relief(lead_color, blur_image(height_map, 0.8), 0.2 + 0.25 * solder)
    image = mix_colors(image, lead, smoothstep(-0.7, 0.7, inset)[..., None])
    halation = 0.1 * blur_image(image**2, 5)
    return image + halation * (1 - image)
