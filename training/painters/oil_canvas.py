"""A model of wet oil paint: a color map and a height map that brushes and knives modify."""

from typing import NamedTuple

import numpy as np

from .drawing import CANVAS_SHAPE, CANVAS_SIDE, blur_image, shade_relief, smoothstep
from .palette import mix_colors
from .strokes import Footprint, rasterize_path
from .surfaces import generate_canvas_weave


class Brush(NamedTuple):
    thickness: float  # the height of the paint, in pixels
    dryness: float  # 0 covers fully, and 1 runs out of paint before the end of a stroke
    pickup: float  # the fraction of the wet paint below that a stroke mixes in
    taper: float = 0.35
    raggedness: float = 0.5
    opacity: float = 1


class OilCanvas:
    """The maps are flattened, so that `Footprint.indices` addresses them."""

    def __init__(self, rng: np.random.Generator, underpainting: np.ndarray) -> None:
        self.rng = rng
        self.weave = generate_canvas_weave(rng).ravel()
        self.colors = (underpainting.reshape(-1, 3) * (1 + 0.018 * self.weave[:, None])).astype(np.float32)
        self.heights = np.zeros(CANVAS_SIDE**2, np.float32)

    def apply_brush(
        self, path: np.ndarray, width: float, colors: tuple[np.ndarray, np.ndarray], brush: Brush
    ) -> None:
        """Paint a stroke with a brush that holds the two incompletely mixed `colors`."""
        rng, stroke = self.rng, rasterize_path(self.rng, path, width)
        inset, progress = stroke.compute_inset(brush.taper, brush.raggedness), stroke.progress
        bristles, clumps = stroke.sample_streaks(70, 2.1), stroke.sample_streaks(55, 2.5 + width / 7)
        weave = self.weave.take(stroke.indices)
        load = 1.3 - brush.dryness * rng.uniform(0.9, 2.2) * (0.25 + progress**2)
        contact = (
            np.minimum(load, 0.25 + inset / 3) + 0.17 * bristles + 0.2 * clumps + 0.2 * weave * brush.dryness
        )
        alpha = smoothstep(-0.05, 0.45, contact) * (inset + 0.8).clip(0, 1) * brush.opacity
        color = mix_colors(*colors, smoothstep(-0.6, 1.6, clumps + 0.45 * bristles)[:, None])
        color *= (1 + 0.026 * bristles)[:, None]
        # The brush displaces paint to its sides, and deposits the most where it first touches.
        rim = np.exp(-(((inset - 2.5) / 2.2) ** 2)) * (0.35 + 0.3 * stroke.sample_streaks(30, width)).clip(0)
        body = np.sqrt((inset / 4).clip(0, 1)) * (1.15 - 0.75 * progress)
        height = (body * (1 + 0.2 * clumps + 0.11 * bristles) + rim) * brush.thickness * rng.uniform(0.4, 1.4)
        self.deposit_paint(stroke, alpha, color, height, brush.pickup)

    def apply_knife(
        self, path: np.ndarray, width: float, colors: tuple[np.ndarray, np.ndarray], brush: Brush
    ) -> None:
        """Spread a slab with a sharp leading edge, a raised side and a broken trailing edge."""
        rng, stroke = self.rng, rasterize_path(self.rng, path, width)
        across, progress = stroke.across * rng.choice([-1, 1]), stroke.progress
        wobble = stroke.sample_streaks(40, 40) + 0.3 * stroke.sample_streaks(8, 8)
        start = stroke.along + rng.normal(0, 0.3) * across - across**2 * rng.uniform(0, 0.9) / width + wobble
        side = stroke.radius * (1 - rng.uniform(0, 0.8) * progress) - across + 1.2 * wobble
        inset = np.minimum(start, side)
        scratches, marbling = stroke.sample_streaks(120, 2.4), stroke.sample_streaks(110, width / 5)
        pits = 0.6 * stroke.sample_streaks(13, 8) + 0.45 * stroke.sample_streaks(4, 3.5)
        # A blade touches only the peaks of the surface once its paint runs out.
        previous_heights = self.heights.take(stroke.indices)
        peaks = 0.2 * (previous_heights - brush.thickness) + 0.3 * self.weave.take(stroke.indices)
        load = np.minimum(
            (stroke.length - stroke.along) / stroke.length, (stroke.radius + across) / width * 1.6
        )
        contact = load / brush.dryness - 0.35 + 0.14 * (pits + peaks + marbling + 0.4 * scratches)
        alpha = smoothstep(0, 0.1, contact) * (inset + 0.5).clip(0, 1) * (load * 30).clip(0, 1)
        blend = marbling + 0.3 * scratches + 1.6 * progress - 0.8 + 0.25 * wobble
        color = mix_colors(*colors, smoothstep(-0.7, 1.5, blend)[:, None]) * (1 + 0.008 * scratches)[:, None]
        ridge = np.exp(-(((inset - 2.5) / 2.6) ** 2)) * (0.6 + 0.4 * stroke.sample_streaks(25, 25)).clip(0)
        slab = 0.25 + load.clip(0) + 0.05 * marbling + 0.028 * scratches
        self.deposit_paint(stroke, alpha, color, (slab + ridge) * brush.thickness, brush.pickup)

    def deposit_paint(
        self, stroke: Footprint, alpha: np.ndarray, color: np.ndarray, height: np.ndarray, pickup: float
    ) -> None:
        """Composite a stroke, mixing in the wet paint that it drags from earlier points of its path."""
        indices = stroke.indices
        streaks = stroke.sample_streaks(90, 3.5)
        drag = stroke.along.clip(0) * (0.4 + 0.15 * streaks).clip(0, 0.8)
        dx, dy = (stroke.tangents.T * drag).astype(int)
        rows, columns = np.divmod(indices, CANVAS_SIDE)
        sources = (rows - dy).clip(0, CANVAS_SIDE - 1) * CANVAS_SIDE + (columns - dx).clip(0, CANVAS_SIDE - 1)
        weight = (pickup * (0.25 + 1.3 * stroke.progress) * (1 + 0.45 * streaks)).clip(0, 0.9)
        color = mix_colors(color, self.colors.take(sources, 0), weight[:, None])
        self.colors[indices] = mix_colors(self.colors.take(indices, 0), color, alpha[:, None])
        previous_heights = self.heights.take(indices)
        self.heights[indices] = mix_colors(previous_heights, 0.3 * previous_heights + height, alpha)

    def render_image(self, gloss: float) -> np.ndarray:
        """Return the lit HxWx3 painting. The weave shows where the paint is thin."""
        height_map = self.heights + 0.17 * self.weave * np.exp(-self.heights.clip(0) / 1.3)
        colors = blur_image(self.colors.reshape(*CANVAS_SHAPE, 3), 0.45)
        return shade_relief(colors, blur_image(height_map.reshape(CANVAS_SHAPE), 0.7), gloss)
