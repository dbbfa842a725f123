"""The mapping between a canvas and the preview window that shows it."""

from __future__ import annotations

from dataclasses import dataclass, replace

from ..geometry import Bounds


@dataclass(frozen=True)
class Viewport:
    canvas: Bounds
    width: int
    height: int
    is_full_size: bool = False  # if False, the whole canvas is scaled to fit
    center: tuple[float, float] = (0, 0)  # the canvas point at the window's center, at full size

    @property
    def zoom(self) -> float:
        """The number of window pixels per canvas pixel."""
        if self.is_full_size:
            return 1
        return min(self.width / self.canvas.width, self.height / self.canvas.height)

    @property
    def visible_bounds(self) -> Bounds:
        """The visible part of the zoomed canvas, which is centered in the window."""
        zoomed_width, zoomed_height = (max(round(length * self.zoom), 1) for length in self.canvas[2:])
        width, height = min(zoomed_width, self.width), min(zoomed_height, self.height)
        left = min(max(round(self.center[0] - width / 2), 0), zoomed_width - width)
        top = min(max(round(self.center[1] - height / 2), 0), zoomed_height - height)
        return Bounds.from_size(width, height, left, top)

    def map_to_canvas(self, x: float, y: float) -> tuple[float, float]:
        """Convert a window point to canvas pixels."""
        bounds = self.visible_bounds
        left, top = (self.width - bounds.width) // 2, (self.height - bounds.height) // 2
        return (x - left + bounds.left) / self.zoom, (y - top + bounds.top) / self.zoom

    def map_to_visible(self, x: float, y: float) -> tuple[int, int]:
        """Convert a canvas point to window pixels, relative to `visible_bounds`."""
        bounds = self.visible_bounds
        return round(x * self.zoom) - bounds.left, round(y * self.zoom) - bounds.top

    def pan_by(self, dx: float, dy: float) -> Viewport:
        if not self.is_full_size:
            return self
        # Start from the visible center, which differs from `center` at the canvas's edge.
        bounds = self.visible_bounds
        center = bounds.left + bounds.width / 2 + dx, bounds.top + bounds.height / 2 + dy
        return replace(self, center=center)
