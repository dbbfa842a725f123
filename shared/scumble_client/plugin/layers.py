"""Rendering a full-size layer, for Apply and for the full-size preview."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ..client import Layer, Upload
from ..geometry import Bounds
from ..options import Edge, Options
from ..spec import LayerSpec, SelectionSpec, format_layer_name
from .face_controller import FaceClick
from .input_cache import InputCache, RegionUpload, create_map_upload
from .raw_pixels import has_partial_alpha
from .selection import EDGE_PADDING, Region
from .source import Source, StrengthMap
from .styles import StyleInput, get_style_name
from .tasks import ProgressRange, ServerCall, Steps

PREPARING_RANGE = ProgressRange(0, 0.05)
READING_RANGE = ProgressRange(0.05, 0.15)
MAP_READING_RANGE = ProgressRange(0.15, 0.2)
STYLIZING_RANGE = ProgressRange(0.2, 0.8)
ADDING_RANGE = ProgressRange(0.8, 1)


class RenderInputs(NamedTuple):
    """Everything that a result depends on, except the source."""

    style: StyleInput
    options: Options
    edge: Edge
    region: Region
    strength_map: StrengthMap | None
    face_clicks: tuple[FaceClick, ...]

    @property
    def spec(self) -> LayerSpec:
        selection = SelectionSpec(picks=self.region.picks, invert=self.region.is_inverted, edge=self.edge)
        spec = LayerSpec(
            str(self.style) if isinstance(self.style, str | Path) else "", self.options, selection
        )
        # The default name is wrong for an editor layer, and for a style whose name contains a dot.
        style_name = get_style_name(self.style)
        return spec if spec.style_name == style_name else replace(spec, name=format_layer_name(style_name))

    def map_face_clicks(self, bounds: Bounds, size: tuple[int, int]) -> list[tuple[float, float]]:
        """Return the clicks in the pixels of an upload that is `bounds` resized to `size`."""
        return [
            ((x - bounds.left) * size[0] / bounds.width, (y - bounds.top) * size[1] / bounds.height)
            for x, y, _ in self.face_clicks
        ]


class RenderedLayer(NamedTuple):
    layer: Layer  # its offset and `faces` are in canvas pixels
    faces: list[Bounds]
    region: RegionUpload
    style: Upload | str


def render_layer(
    cache: InputCache, source: Source, inputs: RenderInputs, full_depth: bool
) -> Steps[RenderedLayer]:
    """See `Source.read` for `full_depth`."""
    yield PREPARING_RANGE
    spec, style = inputs.spec, (yield from cache.get_style(inputs.style))
    region = yield from read_region(cache, source, inputs, full_depth)
    image, mask, bounds, _ = region
    strength_map = None
    if inputs.strength_map:
        yield MAP_READING_RANGE
        strength_map = create_map_upload((yield from inputs.strength_map.read(bounds, full_depth=full_depth)))
    within = bounds.left, bounds.top, *source.canvas[2:]
    face_clicks = inputs.map_face_clicks(bounds, (bounds.width, bounds.height))
    yield STYLIZING_RANGE
    response = yield ServerCall(
        lambda client, job_id: client.run(
            spec,
            image,
            style,
            mask,
            job_id,
            within=within,
            strength_map=strength_map,
            clipped=True,
            face_clicks=face_clicks,
        )
    )
    left, top = response.layer.offset
    layer = response.layer._replace(offset=(left + bounds.left, top + bounds.top))
    return RenderedLayer(layer, [face.translate(*bounds[:2]) for face in response.faces], region, style)


def read_region(
    cache: InputCache, source: Source, inputs: RenderInputs, full_depth: bool
) -> Steps[RegionUpload]:
    """Read the part of the canvas that the result depends on. The pixels never come from the cache."""
    selection = yield from cache.get_selection(source, inputs.region)
    bounds = selection.get_input_bounds(source.canvas, inputs.spec, EDGE_PADDING)
    mask = yield from selection.read_mask(source, bounds)
    yield READING_RANGE
    image = yield from source.read(bounds, full_depth=full_depth)
    return RegionUpload(Upload(image), Upload(mask) if mask else None, bounds, has_partial_alpha(image))
