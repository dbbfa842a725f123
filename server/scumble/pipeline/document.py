"""Compositing result layers over their image, and encoding the output file."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce

import cv2
import numpy as np

from scumble.core.arrays import get_bounds, get_full_scale
from scumble.core.image import Image
from scumble.core.types import ResultLayer
from scumble.io.images import OPENRASTER_SUFFIX, encode_image
from scumble.io.openraster import OpenRasterLayer, encode_openraster
from scumble.ops.composite import blend_layer, stack_layer
from scumble.runtime.memory import release_before_allocation
from scumble_client.geometry import Bounds

REMAINDER_NAME = "Original, cut out"


def copy_as_rgba(pixels: np.ndarray) -> np.ndarray:
    """Return a copy of hxwx3 or hxwx4 `pixels` with an alpha channel."""
    return pixels.copy() if pixels.shape[2] == 4 else cv2.cvtColor(pixels, cv2.COLOR_RGB2RGBA)


@dataclass(frozen=True)
class Document:
    image: Image
    layers: Sequence[ResultLayer]  # bottom first

    def flatten(self) -> Image:
        """Return the composite in the image's color space. Pixels that no layer covers are unchanged."""
        image = self.image
        if image.model == "gray" and any(layer.spec.options.style_color_fraction for layer in self.layers):
            image = image.to_rgb()  # grayscale cannot hold the style's colors
        release_before_allocation(image.srgb.nbytes)
        srgb = image.srgb.copy()
        for layer in self.layers:
            blend_layer(srgb, layer.layer, layer.bounds)
        if image.is_srgb and image.model == "rgb":
            return replace(image, pixels=srgb)
        bounds = reduce(Bounds.union, (layer.bounds for layer in self.layers))
        return image.merge_srgb(srgb, bounds, self._stack_layers(bounds)[..., 3])

    def merge_layers(self) -> Image:
        """Return the layers without the image, on a transparent canvas of its size."""
        return self.convert_layer(self._stack_layers(get_bounds(self.image.pixels)))

    def convert_layer(self, rgba: np.ndarray) -> Image:
        """Return hxwx4 sRGB pixels in the image's color space if that is RGB, and otherwise as sRGB."""
        if self.image.model == "rgb":
            return self.image.convert_from_srgb(rgba)
        return Image(rgba, resolution=self.image.resolution)

    def encode(self, suffix: str, layers_only: bool = False) -> bytes:
        """Return the file for `suffix`. With `layers_only`, it omits the original image."""
        merged = self.merge_layers() if layers_only else self.flatten()
        if suffix != OPENRASTER_SUFFIX:
            return encode_image(merged, suffix)
        merged = merged.to_rgb()
        return encode_openraster(self._build_openraster_layers(merged, layers_only), merged)

    def _build_openraster_layers(self, merged: Image, layers_only: bool) -> list[OpenRasterLayer]:
        """Return layers, bottom first, whose composite is the RGB `merged` without any blending.

        GIMP blends an imported layer in linear light, Krita does not, and GIMP cannot import a clipped one.
        Each result therefore holds the composite itself where it has any coverage, and where that is
        translucent, the layers below are transparent.
        """
        original = OpenRasterLayer("Original", self.image.to_rgb(), (0, 0))
        canvas, layers = get_bounds(merged.pixels), []
        is_covered, is_occluded = np.zeros((2, canvas.height, canvas.width), bool)  # by the layers above
        for index, layer in reversed(list(enumerate(self.layers))):
            slices = layer.bounds.slices
            is_visible = (layer.layer[..., 3] > 0) & ~is_occluded[slices]
            rgba = copy_as_rgba(merged.pixels[slices])
            if (is_overlap := is_visible & is_covered[slices]).any():  # it shows when those above are hidden
                lower = replace(self, layers=self.layers[: index + 1])
                composite = lower.merge_layers() if layers_only else lower.flatten().to_rgb()
                rgba[is_overlap] = copy_as_rgba(composite.pixels[slices])[is_overlap]
            rgba[~is_visible] = 0
            is_covered[slices] |= is_visible
            is_occluded[slices] |= is_visible & (rgba[..., 3] < get_full_scale(rgba))
            layers.append(OpenRasterLayer(layer.spec.layer_name, replace(merged, pixels=rgba), layer.offset))
        if layers_only:
            return layers[::-1]
        if not is_occluded.any():
            return [original, *reversed(layers)]
        remainder = replace(original.image, pixels=original.image.pixels.copy())
        remainder.pixels[is_occluded] = 0
        base = OpenRasterLayer(REMAINDER_NAME, remainder, (0, 0))
        return [original._replace(is_visible=False), base, *reversed(layers)]

    def _stack_layers(self, bounds: Bounds) -> np.ndarray:
        rgba = np.zeros((bounds.height, bounds.width, 4), self.image.pixels.dtype)
        for layer in self.layers:
            stack_layer(rgba, layer.layer, layer.bounds.relative_to(bounds))
        return rgba
