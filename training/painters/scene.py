"""The subject of the paintings: a random landscape.

The network copies the most similar part of a style to each part of a photo, so the subject has what photos
have: smooth areas of every tone, foliage, straight edges, curves and small details.
"""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from .drawing import (
    CANVAS_SHAPE,
    CANVAS_SIDE,
    angle_to_vector,
    blur_image,
    compute_contour_vectors,
    rasterize_ellipse,
    rasterize_polygon,
    vectors_to_angles,
)
from .noise import generate_fractal_noise, generate_noise
from .palette import LUMA_WEIGHTS, Palette, mix_colors, sample_gradient

HORIZON_ROW = 640
SHORE_ROW = 960
CLOUD_COUNT = 3
VERTICAL = np.pi / 2


@dataclass
class Scene:
    """Each field is an HxW map. The sky has the region label 0, and the clouds 1 to `CLOUD_COUNT`."""

    colors: np.ndarray  # HxWx3
    regions: np.ndarray  # integer labels, ascending from back to front
    orientations: np.ndarray  # the angles of strokes
    activity: np.ndarray  # 0 for smooth areas, 1 for textured ones

    @cached_property
    def darkness(self) -> np.ndarray:
        """The inverted luma, normalized to [0, 1]."""
        luma = self.colors @ LUMA_WEIGHTS
        low, high = np.percentile(luma[::8, ::8], [1, 97]).tolist()
        return ((high - luma) / (high - low)).clip(0, 1)

    @cached_property
    def edge_strength(self) -> np.ndarray:
        """The gradient magnitude of the colors, about 1 on a sharp edge of high contrast."""
        dy, dx = np.gradient(blur_image(self.colors, 1.5), axis=(0, 1))
        return (np.sqrt((dx * dx + dy * dy).sum(2)) * 6 - 0.1).clip(0, 1)

    def compute_edge_angles(self, sigma: float) -> np.ndarray:
        """Return the HxW angles along the nearest edges, smoothed over `sigma` pixels."""
        return vectors_to_angles(compute_contour_vectors(blur_image(self.darkness, 1.5), sigma))


def smooth_regions(regions: np.ndarray, sigma: float) -> np.ndarray:
    """Return `regions` without the parts narrower than about `sigma` pixels."""
    labels, best_weights = np.zeros_like(regions), np.zeros(CANVAS_SHAPE, np.float32)
    for label in np.unique(regions):
        weights = blur_image(regions == label, sigma)
        labels[weights > best_weights] = label
        np.maximum(best_weights, weights, out=best_weights)
    return labels


class LandscapeBuilder:
    """Draws the regions of a `Scene` from back to front."""

    def __init__(self, rng: np.random.Generator, palette: Palette) -> None:
        self.rng, self.palette = rng, palette
        self.rows, self.columns = np.indices(CANVAS_SHAPE, np.float32)
        self.broad_noise, self.fine_noise = generate_noise(rng, 170), generate_fractal_noise(rng, 42, 0.45)
        self.colors = np.zeros((*CANVAS_SHAPE, 3), np.float32)
        self.regions = np.zeros(CANVAS_SHAPE, np.int32)
        self.angles, self.activity = np.zeros((2, *CANVAS_SHAPE), np.float32)
        self.region_count = 0

    def add_region(
        self, mask: np.ndarray, stops: list[np.ndarray], angle: float, activity: float, mottling: float = 0.1
    ) -> None:
        """Fill `mask` with a top-to-bottom gradient of `stops`. `mottling` is the amplitude of its noise."""
        indices = np.flatnonzero(mask)
        if not indices.size:
            return
        rows, broad, fine = (field.take(indices) for field in (self.rows, self.broad_noise, self.fine_noise))
        positions = (rows - rows[0]) / (rows[-1] - rows[0] + 1) + mottling * (0.6 * broad + activity * fine)
        self.colors.reshape(-1, 3)[indices] = sample_gradient(stops, positions)
        self.regions.put(indices, self.region_count)
        self.angles.put(indices, angle + 0.55 * broad + 0.35 * activity * fine)
        self.activity.put(indices, activity)
        self.region_count += 1

    def generate_ridge(self, row: float, amplitude: float, grain_size: float, roughness: float) -> np.ndarray:
        """Return the row of a skyline for each column."""
        ridge = np.zeros(CANVAS_SIDE)
        for octave in range(5):
            heights = self.rng.standard_normal(int(CANVAS_SIDE / grain_size * 2**octave) + 2)
            positions = np.linspace(0, len(heights) - 1, CANVAS_SIDE)
            ridge += np.interp(positions, np.arange(len(heights)), heights) * roughness**octave
        smoothed = cv2.GaussianBlur(ridge[None], (0, 1), 0.6 / roughness**3)[0]
        return row + amplitude * (smoothed - smoothed.mean()) / smoothed.std()

    def add_sky(self) -> None:
        rng, palette = self.rng, self.palette
        glow = mix_colors(palette.highlight, mix_colors(palette.field, palette.accent, 0.3), 0.4)
        stops = [
            mix_colors(palette.deep, palette.sky, 0.5),
            palette.sky,
            palette.pale,
            palette.highlight,
            glow,
        ]
        self.add_region(self.rows < HORIZON_ROW + 200, [*stops, glow], -0.6, 0, 0.06)
        shade = mix_colors(palette.pale, mix_colors(palette.sky, palette.accent, 0.35), 0.5)
        for column in np.linspace(250, 1180, CLOUD_COUNT):
            center, mask = np.array([column, rng.uniform(110, 400)]), np.zeros(CANVAS_SHAPE, bool)
            for offset in rng.uniform(-1, 1, 12):
                radius = rng.uniform(35, 85) * (1.2 - 0.8 * abs(offset))
                lobe_center = center + np.array([210 * offset, rng.normal(0, 12) - 0.7 * radius])
                mask |= rasterize_ellipse(lobe_center, (1.5 * radius, radius))
            mask = blur_image(mask, 9) + 0.1 * self.fine_noise > 0.55
            self.add_region(mask, [palette.highlight, palette.highlight, shade], -0.3, 0.3, 0.2)

    def add_mountains(self) -> None:
        palette = self.palette
        for row, amplitude, haze in ((HORIZON_ROW - 70, 48, 0.45), (HORIZON_ROW + 10, 36, 0.1)):
            ridge = self.generate_ridge(row, amplitude, 260, 0.5)
            mask = (self.rows > ridge) & (self.rows < HORIZON_ROW + 190)
            rock = mix_colors(mix_colors(palette.deep, palette.accent, 0.18), palette.pale, haze)
            self.add_region(mask, [rock, mix_colors(rock, palette.pale, 0.6)], self.rng.normal(0, 0.6), 0.25)

    def add_fields(self, top_row: float, bottom_row: float, band_count: int, activity: float) -> None:
        rng, palette = self.rng, self.palette
        crops = [palette.field, palette.foliage, mix_colors(palette.field, palette.accent, 0.6)]
        crops += [mix_colors(palette.field, color, 0.55) for color in (palette.foliage, palette.highlight)]
        for row in np.linspace(top_row, bottom_row, band_count, endpoint=False):
            band = (self.rows > self.generate_ridge(row, 26, 500, 0.33)) & (self.rows < bottom_row)
            splits = (-CANVAS_SIDE, rng.uniform(300, 600), rng.uniform(800, 1100))
            for column, color in zip(splits, rng.permutation(crops), strict=False):
                mask = band & (self.columns + rng.uniform(-2, 2) * (self.rows - row) > column)
                stops = [
                    mix_colors(color, palette.highlight, 0.25),
                    color,
                    mix_colors(color, palette.deep, 0.3),
                ]
                self.add_region(mask, stops, rng.normal(0, 0.9), activity * rng.uniform(0.4, 1.2), 0.2)

    def add_house(self, base: np.ndarray, size: float, height_ratio: float) -> None:
        """Draw a house whose nearest bottom corner is at `base`, with a gable `size` pixels wide."""
        rng, palette = self.rng, self.palette
        up, left = np.array([0, -size * height_ratio]), np.array([-size, -0.06 * size])
        right = np.array([rng.uniform(0.9, 1.5), -0.14]) * size / max(height_ratio, 1)
        apex = up + left / 2 + [0, -size * rng.uniform(0.45, 0.6) * max(height_ratio, 1) ** 0.8]
        wall = mix_colors(
            palette.highlight, mix_colors(palette.field, palette.accent, 0.4), rng.random() ** 2 / 2
        )
        roof = mix_colors(
            palette.accent, rng.choice([palette.shadow, palette.deep, palette.field]), rng.uniform(0, 0.5)
        )
        faces = (
            ([0 * up, left, left + up, apex, up], wall, VERTICAL),
            ([0 * up, up, up + right, right], mix_colors(wall, palette.deep, 0.55), VERTICAL),
            ([apex, apex + right, up * 0.93 + right * 1.08, up * 0.93], roof, 0.9),
        )
        for vertices, color, angle in faces:
            stops = [color, mix_colors(color, palette.shadow, 0.15)]
            self.add_region(rasterize_polygon(base + np.array(vertices)), stops, angle, 0.15)
        # One opening per wall, since a pair resembles eyes, and the network would copy it onto faces.
        for side, height in ((left, rng.uniform(0.5, 0.75)), (right, 0.35)):
            corners = np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * [
                rng.uniform(0.2, 0.3),
                -height / height_ratio,
            ]
            window = base + (corners + np.array([rng.uniform(0.15, 0.55), 0.75])) @ np.array([side, up])
            self.add_region(rasterize_polygon(window), [palette.shadow, palette.deep], VERTICAL, 0.2)

    def add_foliage(self, center: np.ndarray, radii: tuple[float, float], darkness: float) -> None:
        palette = self.palette
        mask = blur_image(rasterize_ellipse(center, radii), min(radii) / 3) + 0.13 * self.fine_noise > 0.5
        mask &= rasterize_ellipse(center, (1.4 * radii[0], 1.4 * radii[1]))
        stops = [mix_colors(palette.foliage, palette.field, 0.6), palette.foliage, palette.shadow]
        stops = [mix_colors(color, palette.shadow, darkness) for color in stops]
        angle = VERTICAL if radii[1] > 2 * radii[0] else self.rng.normal(-0.7, 0.7)
        self.add_region(mask, stops, angle, 1, 0.17)

    def add_village(self) -> None:
        rng = self.rng
        for row in np.linspace(HORIZON_ROW + 130, SHORE_ROW - 25, 7):
            radius = rng.uniform(32, 58)
            self.add_foliage(np.array([rng.uniform(100, 1400), row - radius]), (1.4 * radius, radius), 0.1)
            self.add_foliage(
                np.array([rng.uniform(400, 1400), row - 2 * radius]), (radius / 2, 2.6 * radius), 0.5
            )
        for index, column in enumerate(rng.permutation(np.linspace(540, 1240, 5))):
            base = np.array([column + rng.normal(0, 25), SHORE_ROW - 130 + 27 * index])
            self.add_house(base, rng.uniform(85, 125) if index else 75, rng.uniform(0.7, 1) if index else 3)

    def add_lake(self) -> None:
        mask = self.rows > self.generate_ridge(SHORE_ROW, 7, 300, 0.5)
        ripples = generate_noise(self.rng, 11, 9)
        source_rows = SHORE_ROW - 25 - 2.1 * (self.rows - SHORE_ROW) + 16 * ripples
        source_rows = source_rows.clip(0, CANVAS_SIDE - 1)
        reflection = blur_image(self.colors[source_rows.astype(int), self.columns.astype(int)], 3)
        self.add_region(mask, [self.palette.deep, self.palette.sky], 0, 0.15)
        self.colors[mask] = mix_colors(self.colors[mask], reflection[mask], 0.62)
        self.angles[mask] *= 0.5

    def add_foreground(self) -> None:
        rng, palette = self.rng, self.palette
        bank = self.generate_ridge(SHORE_ROW + 30, 18, 250, 0.45) + 0.00017 * self.columns[0] ** 2
        stops = [palette.field, mix_colors(palette.field, palette.foliage, 0.6), palette.foliage]
        self.add_region(self.rows > bank, stops, -1.2, 0.8, 0.22)
        shadow = mix_colors(palette.shadow, palette.deep, 0.35)
        shadow_mask = self.rows > self.generate_ridge(1130, 22, 200, 0.5) + 0.0005 * self.columns[0] ** 2
        self.add_region(shadow_mask, [shadow, palette.shadow, palette.shadow], 0.4, 0.15)
        for column in rng.uniform(450, 1350, 16):
            center, radius = np.array([column, bank[int(column)] + rng.uniform(10, 170)]), rng.uniform(14, 34)
            color = (palette.accent, palette.accent, palette.highlight)[rng.integers(3)]
            stops = [mix_colors(color, palette.highlight, 0.3), color, mix_colors(color, palette.shadow, 0.4)]
            self.add_region(
                rasterize_ellipse(center, (1.3 * radius, radius)), stops, rng.uniform(0, np.pi), 0.8
            )

    def add_branch(self, start: np.ndarray, angle: float, length: float, width: float, depth: int) -> None:
        """Draw a branch, then `depth` more levels of branches with foliage at their ends."""
        rng, palette = self.rng, self.palette
        steps = [angle_to_vector(angle + bend) * length / 5 for bend in np.cumsum(rng.normal(0, 0.12, 5))]
        spine = start + np.cumsum([[0, 0], *steps], 0)
        offsets = np.linspace(0.5, 0.34, 6)[:, None] * width * angle_to_vector(angle + VERTICAL)
        mask = rasterize_polygon(np.vstack([spine + offsets, (spine - offsets)[::-1]]))
        self.add_region(mask, [mix_colors(palette.shadow, palette.accent, 0.22), palette.shadow], angle, 0.3)
        for side in (-1, 1) if depth else ():
            branch_angle = angle + side * rng.uniform(0.25, 0.6)
            start = spine[-1] - steps[-1] * 0.2
            self.add_branch(start, branch_angle, length * rng.uniform(0.5, 0.75), width * 0.62, depth - 1)
        if not depth:
            radius = rng.uniform(58, 92)
            self.add_foliage(spine[-1], (1.35 * radius, radius), rng.uniform(0, 0.35))

    def build_scene(self) -> Scene:
        self.add_sky()
        self.add_mountains()
        self.add_fields(HORIZON_ROW + 80, SHORE_ROW + 40, 3, 0.45)
        self.add_village()
        self.add_lake()
        self.add_foreground()
        self.add_branch(np.array([self.rng.uniform(150, 260), 1220]), -VERTICAL, 400, 70, 3)
        # Near an edge, strokes follow the edge instead of the region's own angle.
        contours = compute_contour_vectors(blur_image(self.colors @ LUMA_WEIGHTS, 2), 9)
        vectors = (
            blur_image(np.dstack([np.cos(2 * self.angles), np.sin(2 * self.angles)]), 4) + 5000 * contours
        )
        direction = -1 if self.rng.random() < 0.5 else 1  # -1 mirrors the scene
        maps = self.colors, self.regions, direction * vectors_to_angles(vectors), self.activity
        return Scene(*(np.ascontiguousarray(field[:, ::direction]) for field in maps))


def generate_scene(rng: np.random.Generator, palette: Palette) -> Scene:
    return LandscapeBuilder(rng, palette).build_scene()
