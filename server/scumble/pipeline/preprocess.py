"""From a request's arrays to the model's input tensors."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from torch import Tensor

from scumble.analysis.advisor import describe_style, load_advisor
from scumble.analysis.features import StyleFeatures
from scumble.core.arrays import get_full_scale, validate_image, validate_mask, validate_style
from scumble.core.image import Image
from scumble.core.types import MaskedImage, RegionRequest, StylizeRequest
from scumble.ops.color import LabStatistics, measure_lab_statistics
from scumble.ops.packing import Packing
from scumble.ops.resample import resample_region
from scumble.ops.tensors import MaskedTensor, tensor_to_array
from scumble.runtime.devices import RunContext
from scumble_client.errors import InputError
from scumble_client.geometry import Bounds
from scumble_client.options import Options
from scumble_client.picks import parse_numbers
from scumble_client.wire import MAX_FACE_CLICKS, MAX_PIXELS


@dataclass(frozen=True)
class PreparedRegion:
    """A validated region. Nothing in it depends on the device, so a retry reuses it."""

    content: MaskedImage  # packed, if there is a `packing`
    strength_map: np.ndarray | None  # HxW in any dtype of a mask, aligned with `content.pixels`
    canvas: Bounds  # in the coordinates of `content`, which may be a crop of it
    canvas_area: int  # before packing
    packing: Packing | None
    offset: tuple[int, int]  # of the region's bounds in the request's image
    style: MaskedImage
    style_image: Image  # the source of `style`; its `key` is hashed on first use, beside other work
    options: Options
    is_draft: bool
    face_clicks: Sequence[
        tuple[int, int]
    ]  # the (x, y) of pixels of the request's image that are in the region

    @property
    def keep_colors(self) -> float:
        """0 for the style's colors, and 1 for the content's."""
        return 1 - self.options.style_color_fraction

    @cached_property
    def scale(self) -> float:
        """Canvas pixels per model pixel."""
        return self.options.get_stroke_scale(self.canvas_area)

    @cached_property
    def natural_scale(self) -> float:
        """Model pixels per model pixel of the default options."""
        return Options().get_stroke_scale(self.canvas_area) / self.scale

    @cached_property
    def visible_style(self) -> MaskedImage:
        """`style` without its transparent margins, which do not count as area."""
        assert self.style.bounds is not None
        return MaskedImage(self.style.pixels[self.style.bounds.slices])

    @property
    def style_features(self) -> StyleFeatures:
        return describe_style(self.style.pixels, self.style_image.key)

    @cached_property
    def style_size(self) -> int:
        if isinstance(self.options.style_size, str):
            return load_advisor().choose_style_size(self.style_features)
        return self.options.style_size


def resolve_canvas(crop: Bounds, within: Sequence[float] | None) -> Bounds:
    """Return the canvas that `within` describes, in the coordinates of `crop`."""
    if within is None:
        return crop
    x, y, width, height = map(int, within)
    canvas = Bounds.from_size(width, height, -x, -y)
    if crop.intersect(canvas) != crop or max(width, height) > MAX_PIXELS:
        raise InputError(
            "bad_option",
            f"within must be the x, y, width and height of a canvas that contains the {crop.width} x "
            f"{crop.height} image, not {x:.10g},{y:.10g},{width:.10g},{height:.10g}.",
        )
    return canvas


def parse_face_clicks(values: Sequence[Any]) -> list[tuple[float, float]]:
    """Return (x, y) for each pair of numbers or "X,Y" string. Raise `InputError` for any other value."""
    if len(values) > MAX_FACE_CLICKS:
        raise InputError("bad_pick", f"face_click may be given {MAX_FACE_CLICKS} times, not {len(values)}.")
    return [(x, y) for x, y in (parse_numbers(value, "face_click", "X,Y") for value in values)]


def prepare_region(request: StylizeRequest, region: RegionRequest) -> PreparedRegion:
    """Validate `region` and pack it. Raise `InputError` if it or its style has no visible pixel."""
    pixels, options = validate_image(request.image.srgb, "image"), region.spec.options
    content = MaskedImage(pixels, None if region.mask is None else validate_mask(region.mask, pixels))
    if content.bounds is None:
        is_mask_empty = content.mask is not None and not content.mask.any()
        cause = "The mask selects nothing" if is_mask_empty else "The region is transparent"
        raise InputError("empty_mask", f"{cause}, so there is nothing to repaint.")
    strength_map = region.strength_map
    if strength_map is not None:
        strength_map = validate_mask(strength_map, pixels, "strength map")
    style = MaskedImage(validate_style(region.style.srgb))
    if style.bounds is None:
        raise InputError("bad_image", "The style is fully transparent; choose another.")
    canvas, offset = resolve_canvas(content.full_bounds, request.within), content.bounds[:2]
    canvas_area = canvas.area
    clicked_pixels = [(math.floor(x), math.floor(y)) for x, y in parse_face_clicks(region.face_clicks)]
    face_clicks = [pixel for pixel in clicked_pixels if content.contains_pixel(*pixel)]
    packing = (
        Packing.from_region(content, options.get_stroke_scale(canvas_area))
        if options.method == "partial"
        else None
    )
    if packing:
        content, canvas = packing.pack_region(content, canvas)
        strength_map = None if strength_map is None else packing.pack_array(strength_map)
    return PreparedRegion(
        content,
        strength_map,
        canvas,
        canvas_area,
        packing,
        offset,
        style,
        region.style,
        options,
        request.is_draft,
        face_clicks,
    )


def build_model_input(content: MaskedImage, method: str) -> MaskedImage:
    """Return the pixels that the model sees under `method`. For `partial`, that is `content` itself."""
    if content.mask is None or method == "partial":
        return content
    pixels = content.pixels
    if method == "mask-then-style":
        pixels = pixels.copy()
        weight = content.mask[..., None] / np.float32(get_full_scale(content.mask))
        np.multiply(pixels[..., :3], weight, out=pixels[..., :3], casting="unsafe")
    return MaskedImage(pixels)


def resample_strength_map(region: PreparedRegion, source: MaskedImage, context: RunContext) -> Tensor | None:
    """Return the strength map as 1x1xHxW in [0, 1], with the bounds of `source` at the model's scale.

    It is computed from the pixels inside the mask of `source` only, and is 0 outside it. The result is None
    if there is no map, or if it is 1 throughout the bounds.
    """
    bounds = source.bounds
    assert bounds is not None
    if region.strength_map is None:
        return None
    samples = region.strength_map[bounds.slices]
    if samples.min() >= get_full_scale(samples):
        return None
    mask = None if source.is_solid else np.logical_and.reduce([x[bounds.slices] > 0 for x in source.weights])
    gray = MaskedImage(np.broadcast_to(samples[..., None], (*samples.shape, 3)), mask)
    canvas = region.canvas.relative_to(bounds)
    tensor = resample_region(gray, region.scale, context.device, lambda: context.progress(0), canvas)
    return tensor.color[:, :1].clamp(0, 1).contiguous()


def measure_colors(tensor: MaskedTensor) -> LabStatistics:
    return measure_lab_statistics(tensor_to_array(tensor.color), tensor_to_array(tensor.weight)[..., 0])
