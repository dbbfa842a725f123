"""A region resampled to a fixed scale, so that measurements do not depend on the canvas size."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from scumble.core.arrays import convert_dtype, find_nonzero_bounds, get_bounds
from scumble_client.errors import InputError
from scumble_client.geometry import Bounds
from scumble_client.options import REFERENCE_SIDE

MAX_SAMPLE_SIDE = 4096  # limits the work on an image with an extreme aspect ratio


def resize_array(pixels: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Return `pixels` resized to `size` (width, height), or `pixels` itself if it has that size."""
    # Area averaging would blur a slight reduction, and so understate its sharpness.
    method = cv2.INTER_AREA if pixels.shape[1] > 1.5 * size[0] else cv2.INTER_CUBIC
    return pixels if size == pixels.shape[1::-1] else cv2.resize(pixels, size, interpolation=method)


@dataclass(frozen=True)
class AnalysisSample:
    """An 8-bit image and a binary mask, cropped to the mask's bounds."""

    rgb: np.ndarray  # HxWx3 uint8; pixels outside the mask hold the region's mean color
    mask: np.ndarray  # HxW uint8, 0 or 1; at least one pixel is 1

    @classmethod
    def from_image(
        cls, image: np.ndarray, mask: np.ndarray | None = None, scale: float = 1
    ) -> AnalysisSample:
        """Return the pixels of `image` (HxWx3 or HxWx4) where `mask` (HxW) and alpha are both positive.

        `scale` is image pixels per sample pixel. Raise `InputError` if there is no such pixel.
        """
        is_inside = None if mask is None else mask > 0
        if image.shape[2] == 4:
            is_inside = image[..., 3] > 0 if is_inside is None else is_inside & (image[..., 3] > 0)
        if is_inside is None or is_inside.all():
            rgb = np.ascontiguousarray(convert_dtype(image[..., :3], "uint8"))
            return cls(rgb, np.ones(rgb.shape[:2], np.uint8)).resample(scale)
        bounds = find_nonzero_bounds(is_inside)
        if bounds is None:
            raise InputError(
                "empty_mask", "The region is empty or transparent, so there is nothing to analyse."
            )
        rgb = np.ascontiguousarray(convert_dtype(image[bounds.slices][..., :3], "uint8"))
        cropped_mask = is_inside[bounds.slices].astype(np.uint8)
        background = np.full_like(rgb, np.rint(cv2.mean(rgb, cropped_mask)[:3]))
        return cls(cv2.copyTo(rgb, cropped_mask, background), cropped_mask).resample(scale)

    @classmethod
    def at_natural_scale(cls, image: np.ndarray, mask: np.ndarray | None = None) -> AnalysisSample:
        """Return the region at the scale where the whole `image` has an area of 900x900 pixels."""
        return cls.from_image(image, mask, (image.shape[0] * image.shape[1]) ** 0.5 / REFERENCE_SIDE)

    @cached_property
    def gray(self) -> np.ndarray:
        return cv2.cvtColor(self.rgb, cv2.COLOR_RGB2GRAY)

    def resample(self, scale: float) -> AnalysisSample:
        """Return the sample with both sides divided by `scale`, and at most `MAX_SAMPLE_SIDE` long."""
        height, width = self.mask.shape
        scale = max(scale, max(height, width) / MAX_SAMPLE_SIDE)
        size = max(round(width / scale), 1), max(round(height / scale), 1)
        if self.mask.all():
            return AnalysisSample(resize_array(self.rgb, size), np.ones(size[::-1], np.uint8))
        coverage = resize_array(self.mask * np.uint8(255), size)
        mask = (coverage >= min(coverage.max(), 128)).view(np.uint8)
        return AnalysisSample(resize_array(self.rgb, size), mask)

    def contains_most_of(self, bounds: Bounds) -> bool:
        """Return whether the mask covers more than half of `bounds`."""
        clipped = bounds.intersect(get_bounds(self.mask))
        return bool(clipped.area and self.mask[clipped.slices].sum() > bounds.area / 2)

    def erode_mask(self, margin: int = 2) -> np.ndarray:
        """Return the mask eroded by `margin` pixels, or the mask itself if erosion leaves nothing.

        A filter of that radius reads no pixel outside the region from within the eroded mask.
        """
        eroded = cv2.erode(self.mask, np.ones((2 * margin + 1,) * 2, np.uint8))
        return eroded if eroded.any() else self.mask

    def sample_lab_colors(self, target_count: int = 2**15) -> np.ndarray:
        """Return Px3 float64 CIELAB colors (L in [0, 100]) from a regular grid inside the mask.

        The grid's step is the largest that leaves about `target_count` colors or more.
        """
        step = max(int((np.count_nonzero(self.mask) / target_count) ** 0.5), 1)
        sampled = self.rgb[::step, ::step][self.mask[::step, ::step] > 0]
        colors = sampled if len(sampled) else self.rgb[self.mask > 0]
        return cv2.cvtColor(colors[None].astype(np.float32) / 255, cv2.COLOR_RGB2LAB)[0].astype(np.float64)
