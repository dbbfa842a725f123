"""The painter of analytic cubism: shaded facets in short brush strokes, and broken dark lines."""

import numpy as np

from .drawing import CANVAS_SHAPE, CANVAS_SIDE, angle_to_vector, blur_image, get_pixel, rasterize_polygon
from .noise import distort_image, sample_lattice, sample_points
from .oil_canvas import Brush, OilCanvas
from .palette import Palette, jitter_color, mix_colors
from .scene import Scene, generate_scene
from .strokes import clip_path, create_arc, get_path_pixels

FACET_COUNT = 300


def generate_facets(rng: np.random.Generator, palette: Palette) -> tuple[Scene, list[np.ndarray]]:
    """Return a scene of overlapping planes, and the paths of the plane edges that remain visible."""
    scene = generate_scene(rng, palette)
    base_colors = (1.25 * blur_image(scene.colors, 12) - 0.14).clip(0.05, 0.95)
    colors, regions = base_colors.copy(), np.zeros(CANVAS_SHAPE, np.int32)
    orientations = np.zeros(CANVAS_SHAPE, np.float32)
    angles = rng.normal(0, 0.08) + np.array([0, 0.65, np.pi / 2, np.pi / 2, 2.2, 1.1])
    centers = sample_points(rng, blur_image(scene.edge_strength, 40) + 0.002, FACET_COUNT)
    lattice = sample_lattice(rng, CANVAS_SIDE / 6)  # the largest planes cover the whole canvas
    centers[: len(lattice)] = lattice
    edges = []
    for label, (center, size) in enumerate(zip(centers, np.geomspace(330, 85, FACET_COUNT), strict=True), 1):
        angle = rng.choice(angles) + rng.normal(0, 0.07) + np.pi * rng.integers(2)
        depth_axis = (
            angle_to_vector(angle + np.pi / 2 + rng.choice([-0.6, 0, 0.6])) * size * rng.uniform(0.5, 1)
        )
        bend = 2.2 if rng.random() < 0.13 else rng.normal(0, 0.04)
        edge = create_arc(center - depth_axis / 3, angle, size * rng.uniform(0.9, 1.5), bend)
        far_corners = [edge[-1] + depth_axis, edge[0] + depth_axis][rng.integers(2) :]
        rows, columns = np.nonzero(rasterize_polygon(np.vstack([edge, far_corners])))
        offsets = np.stack([columns, rows], 1) - edge[len(edge) // 2]
        depth = (offsets @ angle_to_vector(angle + np.pi / 2) / size).clip(0)[:, None]
        color = jitter_color(rng, get_pixel(base_colors, center), palette, 0.5)
        if rng.random() < 0.25:
            color = mix_colors(color, rng.choice(np.array(palette)), 0.7)
        edge_color = palette.shadow if rng.random() < 0.55 else palette.highlight
        shaded = mix_colors(color, edge_color, rng.uniform(0.6, 1) * np.exp(-4 * depth))
        # Each plane fades into its neighbors away from its leading edge.
        colors[rows, columns] = mix_colors(colors[rows, columns], shaded, (1.5 - 1.35 * depth).clip(0, 1))
        regions[rows, columns], orientations[rows, columns] = label, angle + rng.choice([0, 0.8, np.pi / 2])
        edges += [(label, edge), (label, np.linspace(edge[0], far_corners[-1], 12))]
    visible_edges = [clip_path(edge, get_path_pixels(regions, edge) <= label + 60) for label, edge in edges]
    facets = Scene(
        blur_image(distort_image(rng, colors, 0.9, 50, 0.55), 0.7), regions, orientations, scene.activity
    )
    return facets, [edge for edge in visible_edges if len(edge) > 3]


def paint_cubist(rng: np.random.Generator, palette: Palette) -> np.ndarray:
    facets, edges = generate_facets(rng, palette)
    canvas = OilCanvas(rng, facets.colors)
    for center in sample_lattice(rng, 16):
        angle = float(get_pixel(facets.orientations, center)) + rng.normal(0, 0.15)
        extent = angle_to_vector(angle) * rng.uniform(14, 31)
        path = np.linspace(center - extent, center + extent, 9)
        path = clip_path(path, get_path_pixels(facets.regions, path) == get_pixel(facets.regions, center))
        if len(path) > 3:
            color = jitter_color(rng, get_pixel(facets.colors, center), palette, 0.26)
            brush = Brush(0.7, rng.uniform(0.4, 1), 0.25, 0.1, opacity=rng.uniform(0.5, 0.95))
            canvas.apply_brush(
                path, rng.uniform(9, 21), (color, jitter_color(rng, color, palette, 0.15)), brush
            )
    line_colors = palette.shadow * 0.7, mix_colors(palette.shadow, palette.accent, 0.2)
    for edge in edges:
        if rng.random() < 0.6:
            brush = Brush(0.2, rng.uniform(0.6, 1.1), 0.1, 0.55, opacity=rng.uniform(0.7, 1))
            canvas.apply_brush(
                edge + rng.normal(0, 0.5, edge.shape), rng.uniform(4.5, 11), line_colors, brush
            )
    return canvas.render_image(gloss=0.05)
