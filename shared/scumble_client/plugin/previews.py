"""Rendering a preview from a downscaled region.

The model arranges its strokes by discrete matching, so a shift of one pixel can rearrange them. A preview
therefore gives it the size, position, style size and options that Apply gives it.
"""

from __future__ import annotations

import math
from dataclasses import replace
from typing import NamedTuple

from ..geometry import Bounds
from ..options import Edge, Options
from ..spec import LayerSpec, SelectionSpec
from .input_cache import InputCache, compute_default_scale
from .layers import RenderInputs
from .selection import EDGE_PADDING
from .source import Preview, Source
from .style_catalog import StyleCatalog
from .tasks import ServerCall, Steps

MIN_STYLE_SIZE, MAX_STYLE_SIZE = map(int, Options.get_options()["style_size"].limits or ())
MAX_REFINEMENT = 2  # relative to the default stroke scale; finer strokes would make a preview too slow


class PreviewScales(NamedTuple):
    """Each is a number of canvas pixels."""

    exact: float  # per model pixel of Apply
    model: float  # per model pixel of the preview; it is `exact` unless that is too slow
    upload: float  # per pixel of the uploaded image

    @classmethod
    def from_options(cls, options: Options, canvas: Bounds) -> PreviewScales:
        exact, default = options.get_stroke_scale(canvas.area), compute_default_scale(canvas)
        model = max(exact, default / MAX_REFINEMENT)
        return cls(exact, model, max(min(model, default), 1))

    @property
    def stroke_scale(self) -> float:
        """The number of uploaded pixels per model pixel."""
        return self.model / self.upload

    def map_to_upload(self, bounds: Bounds) -> Bounds:
        """Return the bounds on the downscaled canvas that have the same model pixels as `bounds`."""
        if self.upload == 1:
            return bounds
        left, top, right, bottom = (edge * self.stroke_scale for edge in bounds.to_model_scale(self.model))
        left, top = math.ceil(left), math.ceil(top)
        return Bounds(left, top, max(round(right), left + 1), max(round(bottom), top + 1))


def compute_preview_options(options: Options, style_size: int, scales: PreviewScales) -> Options:
    """Return the options that give the downscaled image the patterns that the canvas gets at `style_size`."""
    # Raising the stroke scale would enlarge the patterns, so the style shrinks by the same factor.
    size = round(style_size / options.style_zoom * (scales.exact / scales.model))
    return replace(options, stroke_scale=scales.stroke_scale, style_size=max(size, MIN_STYLE_SIZE))


def map_to_canvas(area: Bounds, size: tuple[int, int], bounds: Bounds) -> tuple[float, float, float, float]:
    """Return the canvas edges of `area` of an upload that was `bounds` resized to `size`."""
    x_scale, y_scale = bounds.width / size[0], bounds.height / size[1]
    left, top = bounds.left + area.left * x_scale, bounds.top + area.top * y_scale
    return left, top, left + area.width * x_scale, top + area.height * y_scale


def render_preview(
    cache: InputCache,
    catalog: StyleCatalog,
    source: Source,
    inputs: RenderInputs,
    sharp: bool,
    needs_hint: bool = False,
) -> Steps[Preview]:
    """Render a draft or a sharp preview, whose inputs are the same."""
    edge, scales = inputs.edge, PreviewScales.from_options(inputs.options, source.canvas)
    selection = yield from cache.get_selection(source, inputs.region)
    # The server stretches the mask's bounds to whole model pixels. Resizing the same bounds reproduces that.
    padding = 0 if edge == Edge() else math.ceil(EDGE_PADDING * scales.upload)
    bounds = selection.get_input_bounds(source.canvas, inputs.spec, padding)
    upload_bounds = scales.map_to_upload(bounds)
    within = *upload_bounds[:2], *scales.map_to_upload(source.canvas).union(upload_bounds)[2:]
    size = upload_bounds.width, upload_bounds.height
    image, mask, _, is_translucent = yield from cache.get_resized_region(source, inputs.region, bounds, size)
    strength_map = None
    if inputs.strength_map:
        strength_map = yield from cache.get_resized_map(source, inputs.strength_map, bounds, size)
    style, style_size = (yield from cache.get_style(inputs.style)), inputs.options.style_size
    if isinstance(style_size, str):
        style_size = yield from catalog.get_best_size(cache, inputs.style)
    options = compute_preview_options(inputs.options, style_size, scales)
    upload_edge = Edge(edge.grow / scales.upload, edge.feather / scales.upload)
    spec = LayerSpec(options=options, selection=SelectionSpec(edge=upload_edge))
    face_clicks = inputs.map_face_clicks(bounds, size)
    response = yield ServerCall(
        lambda client, job_id: client.run(
            spec,
            image,
            style,
            mask,
            job_id,
            within=within,
            hint=needs_hint,
            strength_map=strength_map,
            draft=not sharp,
            clipped=True,
            face_clicks=face_clicks,
        )
    )
    layer, hint = response.layer, response.hint
    for advice in hint["advice"] if hint else ():
        if "style_size" in (change := advice["change"]):
            # The advice refers to the preview's style size, which may be smaller than the canvas's.
            advised_size = round(change["style_size"] * style_size / int(options.style_size))
            change["style_size"] = min(advised_size, MAX_STYLE_SIZE)
    edges = map_to_canvas(
        Bounds.from_size(layer.pixels.width, layer.pixels.height, *layer.offset), size, bounds
    )
    faces = [Bounds(*map(round, map_to_canvas(face, size, bounds))) for face in response.faces]
    return Preview(layer, edges, sharp, scales.upload, is_translucent, hint, faces)
