"""The values that pass between the interfaces and the pipeline."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from scumble_client.geometry import Bounds
from scumble_client.hints import Hint
from scumble_client.spec import LayerSpec

from .arrays import find_nonzero_bounds, get_bounds, get_full_scale
from .image import Image


@dataclass(frozen=True)
class RegionRequest:
    """A `LayerSpec` with its references resolved to pixels."""

    spec: LayerSpec
    style: Image
    mask: np.ndarray | None = None  # HxW, already inverted, grown and feathered; None selects everything
    strength_map: np.ndarray | None = None  # HxW in any dtype of a mask; multiplies `strength` per pixel
    face_clicks: Sequence[tuple[float, float]] = ()  # (x, y) in the image; each removes or adds a face


@dataclass(frozen=True)
class StylizeRequest:
    image: Image
    regions: Sequence[RegionRequest]  # each is stylized from the original image
    within: Sequence[float] | None = None  # (x, y, width, height) if `image` is a crop at x, y of a canvas
    include_hint: bool = False
    is_draft: bool = False  # the model may exit early; the layers keep their size and layout


@dataclass(frozen=True)
class ResultLayer:
    layer: np.ndarray  # hxwx4 sRGB with straight alpha, in the image's dtype, cropped to the region's bounds
    offset: tuple[int, int]  # (x, y) of the layer's top left corner in the image
    spec: LayerSpec
    notes: tuple[str, ...]  # sentences for the user, such as that the GPU ran out of memory
    style_size: int  # the value used, also for `style_size="auto"`
    hint: Hint | None  # None unless it was requested
    faces: Sequence[Bounds] = ()  # the protected faces, in the image's pixels

    @property
    def bounds(self) -> Bounds:
        return get_bounds(self.layer, self.offset)


@dataclass(frozen=True)
class Result(ResultLayer):
    image: np.ndarray = field(kw_only=True)  # the layer over the content, in the content's shape and dtype


@dataclass(frozen=True)
class MaskedImage:
    """The pixels of an image that are both selected and not transparent."""

    pixels: np.ndarray  # HxWx3 or HxWx4 sRGB
    mask: np.ndarray | None = None  # HxW; None selects everything

    @property
    def full_bounds(self) -> Bounds:
        return get_bounds(self.pixels)

    @cached_property
    def bounds(self) -> Bounds | None:
        """The bounding box of those pixels, or None if there are none."""
        selected = self.full_bounds if self.mask is None else find_nonzero_bounds(self.mask)
        if selected is None or self.pixels.shape[2] == 3:
            return selected
        is_visible = self.pixels[selected.slices][..., 3] > 0
        if self.mask is not None:
            is_visible &= self.mask[selected.slices] > 0
        visible = find_nonzero_bounds(is_visible)
        return visible and visible.translate(selected.left, selected.top)

    @cached_property
    def weights(self) -> list[np.ndarray]:
        """The HxW mask and alpha channel, omitting each that is at full scale throughout `bounds`."""
        assert self.bounds is not None
        channels = [*([] if self.mask is None else [self.mask]), *self.pixels.transpose(2, 0, 1)[3:]]
        return [x for x in channels if not x[self.bounds.slices].min() >= get_full_scale(x)]

    @property
    def is_solid(self) -> bool:
        """Whether every pixel in `bounds` is fully selected and opaque."""
        return not self.weights

    def contains_pixel(self, x: int, y: int) -> bool:
        """Return whether the pixel, which may be outside the image, is selected and not transparent."""
        is_in_bounds = (
            self.bounds is not None and self.bounds.intersect(Bounds.from_size(1, 1, x, y)).area > 0
        )
        return is_in_bounds and all(weight[y, x] > 0 for weight in self.weights)
