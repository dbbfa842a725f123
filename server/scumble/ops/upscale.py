"""Upscaling the model's output to a larger canvas, so that it still looks like paint at 100% zoom.

Plain interpolation blurs every edge in proportion to the scale. Here each canvas pixel is instead sampled
slightly further from the nearest edge, which steepens edges without ringing, and detail is copied from the
style's file. As far as the file lacks the resolution, oriented noise adds bristle marks along the strokes.
The content is not used. Every step is local, so tiles have no seams.
"""

import cv2
import numpy as np

from scumble.core.arrays import compute_gradient, get_bounds
from scumble_client.geometry import Bounds

from .noise import double_angle, quantize_direction, sample_streaks
from .style_detail import StyleDetail

SUPPORT_RADIUS = 8  # the radius, in model pixels, that a canvas pixel depends on
SUPERSAMPLING = 2  # gradients and displacements are computed at this many samples per model pixel
SHARPENING_SCALE_RANGE = 1.25, 4  # sharpening starts at the first scale, and is full at the second
BRISTLE_ZOOM_RANGE = 2.5, 4  # the same for bristle marks, in canvas pixels per pixel of the style's file
DISPLACEMENT_GAIN, MAX_DISPLACEMENT = 9.2, 1.7  # in samples; the gain is for a relative slope of 1
MIN_EDGE_STRENGTH = 0.004  # of full scale per sample; weaker gradients are shading, and stay smooth
BRISTLE_GAIN, MAX_BRISTLE_AMPLITUDE = 1.2, 0.024  # per unit of edge strength; of full scale
# An affine map from (R, G, B, detail) to opaque RGBA. OpenCV is much faster with four outputs than three.
DETAIL_TO_COLOR = np.array([[1, 0, 0, 1, 0], [0, 1, 0, 1, 0], [0, 0, 1, 1, 0], [0, 0, 0, 0, 1]])


def warp_to_tile(
    array: np.ndarray, matrix: np.ndarray, tile: Bounds, interpolation: int = cv2.INTER_LINEAR
) -> np.ndarray:
    """Resample `array` to the size of `tile`. The 2x3 `matrix` maps tile coordinates to array coordinates."""
    flags = interpolation | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(
        array, matrix, (tile.width, tile.height), flags=flags, borderMode=cv2.BORDER_REPLICATE
    )


class Upscaler:
    """Upscales an HxWx3 float32 `image` to `bounds`. `origin` is the canvas position of coordinate (0, 0)."""

    def __init__(
        self, image: np.ndarray, bounds: Bounds, origin: tuple[int, int], detail: StyleDetail | None = None
    ) -> None:
        self.image, self.bounds, self.origin, self.detail = image, bounds, origin, detail
        self.scales = np.array([bounds.width / image.shape[1], bounds.height / image.shape[0]])
        self.sharpness = float(np.interp(self.scales.min(), SHARPENING_SCALE_RANGE, (0, 1)) ** 0.5)
        missing_zoom = self.scales.min() / (detail.zoom if detail else 1)
        self.bristle_gain = np.float32(np.interp(missing_zoom, BRISTLE_ZOOM_RANGE, (0, 1)) ** 0.5)

    def _locate_source(self, tile: Bounds, supersampling: int) -> tuple[tuple[slice, slice], np.ndarray]:
        """Return the slices of `image` that `tile` reads, and the map to that crop, supersampled."""
        corners = np.reshape(tile.relative_to(self.bounds), (2, 2)) / self.scales
        crop = (
            Bounds(*corners.astype(int).ravel().tolist())
            .expand(SUPPORT_RADIUS + 1)
            .intersect(get_bounds(self.image))
        )
        shift = supersampling * (corners[0] + 0.5 / self.scales - crop[:2]) - 0.5
        return crop.slices, np.column_stack([np.diag(supersampling / self.scales), shift])

    def upscale_bilinear(self, channel: np.ndarray, tile: Bounds) -> np.ndarray:
        """Return `tile` of an HxW `channel` of the image's size, upscaled bilinearly."""
        slices, matrix = self._locate_source(tile, 1)
        return warp_to_tile(channel[slices], matrix, tile)

    def __call__(self, tile: Bounds) -> np.ndarray:
        """Return `tile` of the upscaled image as opaque RGBA: hxwx4 float32 in about [0, 1]."""
        slices, matrix = self._locate_source(tile, SUPERSAMPLING)
        rgb = cv2.resize(
            self.image[slices], None, fx=SUPERSAMPLING, fy=SUPERSAMPLING, interpolation=cv2.INTER_CUBIC
        )
        if self.sharpness:
            upscaled = self._sharpen_tile(rgb, matrix, tile)
        else:
            upscaled = warp_to_tile(cv2.merge([rgb, np.zeros_like(rgb[..., 0])]), matrix, tile)
        if self.detail:
            detail = self.detail.sample_tile(tile.relative_to(self.bounds), self.scales)
            upscaled[..., 3] += detail * self.upscale_bilinear(self.detail.gain, tile)
        return cv2.transform(upscaled, DETAIL_TO_COLOR)

    def _sharpen_tile(self, rgb: np.ndarray, matrix: np.ndarray, tile: Bounds) -> np.ndarray:
        """Return hxwx4 from the supersampled `rgb`: the colors with steeper edges, and the bristle marks."""
        # Without this blur, steepening would expose the model's pixel grid.
        rgb = cv2.GaussianBlur(rgb, (5, 5), 0.65 * self.sharpness)
        dx, dy = compute_gradient(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY))
        edges = cv2.GaussianBlur(cv2.magnitude(dx, dy), (5, 5), 1)
        mean_edges = cv2.blur(edges, (7, 7))
        gain = np.float32(-DISPLACEMENT_GAIN * self.sharpness) / (edges + mean_edges + 2 * MIN_EDGE_STRENGTH)
        coordinates = cv2.merge(
            [(slope * gain).clip(-MAX_DISPLACEMENT, MAX_DISPLACEMENT) for slope in compute_gradient(edges)]
        )
        coordinates[..., 0] += np.arange(edges.shape[1], dtype=np.float32)
        coordinates[..., 1] += np.arange(edges.shape[0], dtype=np.float32)[:, None]
        amplitude = np.minimum(mean_edges * BRISTLE_GAIN, MAX_BRISTLE_AMPLITUDE) * self.bristle_gain
        coordinates = warp_to_tile(coordinates, matrix, tile)
        upscaled = cv2.remap(
            cv2.merge([rgb, amplitude]), coordinates, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
        )
        if not self.bristle_gain:
            return upscaled
        direction = quantize_direction(*(cv2.blur(component, (9, 9)) for component in double_angle(dx, dy)))
        upscaled[..., 3] *= sample_streaks(
            warp_to_tile(direction, matrix, tile, cv2.INTER_NEAREST), tile.translate(*self.origin)
        )
        return upscaled
