"""Copying the detail that a style's file has beyond the model's resolution, along the model's matches."""

from typing import NamedTuple

import cv2
import numpy as np

from scumble.core.arrays import normalize_samples
from scumble_client.geometry import Bounds

MIN_ZOOM = 1.2  # with fewer file pixels per model pixel, there is too little detail to copy
BAND_SIGMA, REGRESSION_WINDOW = 1.5, 7  # model pixels
PRIOR_VARIANCE = 0.004**2  # in smoother parts of the style, the gain tends to the image's mean gain
GAIN_BOOST, MAX_GAIN = 1.2, 1.25


class MatchField(NamedTuple):
    """Which part of the style each square cell of a model's output copies. Lengths are in model pixels."""

    corners: np.ndarray  # HxWx2 int32: the x and y in the style of each cell's top left corner
    cell_side: int
    origin: tuple[int, int]  # the x and y in the output of the first cell's top left corner
    style_width: int
    style_height: int

    def sample_style(self, image: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Return `image`, the HxW style at any size, at the output's columns `x` and rows `y`."""
        (columns, x_phase), (rows, y_phase) = (
            np.divmod(values - start, self.cell_side)
            for values, start in zip((x, y), self.origin, strict=True)
        )
        maps = []
        lengths = self.style_width, self.style_height
        for axis, phase in enumerate((x_phase, y_phase[:, None])):
            zoom = image.shape[1 - axis] / lengths[axis]
            cells = self.corners[int(rows[0]) : int(rows[-1]) + 1, :, axis].take(columns.astype(int), 1)
            corners = np.float32(cells * zoom - 0.5).take((rows - rows[0]).astype(int), 0)
            maps.append(np.add(corners, np.float32(phase * zoom), out=corners))
        return cv2.remap(image, maps[0], maps[1], cv2.INTER_CUBIC)


def extract_band(gray: np.ndarray) -> np.ndarray:
    return gray - cv2.GaussianBlur(gray, (0, 0), BAND_SIGMA)


class StyleDetail(NamedTuple):
    matches: MatchField
    detail: np.ndarray  # HxW float32: the style's gray levels, minus what the model saw of them
    gain: np.ndarray  # HxW float32, at the output's size
    zoom: float  # pixels of `detail` per model pixel

    @classmethod
    def from_style(
        cls, style: np.ndarray, matches: MatchField, output: np.ndarray, mask: np.ndarray, scale: float
    ) -> StyleDetail | None:
        """Return the detail of the HxWx3 or HxWx4 `style` for `scale` canvas pixels per model pixel, if any.

        `output` is the model's HxWx3 float32 image, which is valid slightly past the HxW bool `mask`.
        """
        model_size = matches.style_width, matches.style_height
        zoom = min(style.shape[1] / model_size[0], style.shape[0] / model_size[1], scale)
        if zoom < MIN_ZOOM:
            return None
        size = [round(length * zoom) for length in model_size]
        gray = normalize_samples(
            cv2.resize(cv2.cvtColor(style, cv2.COLOR_RGB2GRAY), size, interpolation=cv2.INTER_AREA)
        )
        np.nan_to_num(gray, copy=False).clip(0, 1, out=gray)
        reduced = cv2.resize(gray, model_size, interpolation=cv2.INTER_AREA)
        gray -= cv2.resize(reduced, size, interpolation=cv2.INTER_CUBIC)
        band = extract_band(reduced)
        if style.shape[2] == 4:
            # Filtering mixes in the colors of transparent pixels, up to a few model pixels away.
            coverage = cv2.resize(np.float32(style[..., 3] > 0), model_size, interpolation=cv2.INTER_AREA)
            is_interior = np.float32(cv2.erode(coverage, np.ones((13, 13), np.uint8)) > 0.9999)
            band *= is_interior
            gray *= cv2.resize(is_interior, size)

        # The model recolors, attenuates or omits the matched strokes, and their detail must follow.
        copied = matches.sample_style(band, *(np.arange(length) + 0.5 for length in mask.shape[::-1])) * mask
        products = copied * extract_band(cv2.cvtColor(output, cv2.COLOR_RGB2GRAY)), copied * copied
        mean_gain = np.float32(products[0].sum() / (products[1].sum() + 1e-6))
        covariance, variance = (cv2.blur(x, (REGRESSION_WINDOW,) * 2) for x in products)
        gain = (covariance + PRIOR_VARIANCE * mean_gain) / (variance + np.float32(PRIOR_VARIANCE))
        return cls(matches, gray, (GAIN_BOOST * gain).clip(0, MAX_GAIN), zoom)

    def sample_tile(self, tile: Bounds, scales: np.ndarray) -> np.ndarray:
        """Return the hxw detail, before `gain`, in `tile` of the output upscaled by the x and y `scales`."""
        y, x = (np.arange(span.start, span.stop) + 0.5 for span in tile.slices)
        return self.matches.sample_style(self.detail, x / scales[0], y / scales[1])
