"""A preview gives the model the input that Apply gives it."""

import cv2
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from devtools.helpers import add_alpha, create_disk_mask, create_photo
from scumble.core.arrays import find_nonzero_bounds, get_bounds
from scumble.core.image import Image
from scumble.core.types import RegionRequest, StylizeRequest
from scumble.io.wire import array_to_wire, wire_to_array
from scumble.ops.masks import extract_mask
from scumble.ops.resample import resample_region
from scumble.pipeline.preprocess import build_model_input, prepare_region
from scumble.pipeline.regions import load_style
from scumble_client import Edge, Options
from scumble_client.geometry import Bounds
from scumble_client.plugin.previews import PreviewScales, compute_preview_options

from .fakes import FakeSource

SIDES = st.integers(1, 20000)
STROKE_SCALES = st.just("auto") | st.floats(0.5, 64)


class ArraySource(FakeSource):
    def __init__(self, image, mask):
        super().__init__()
        self.image, self.mask = add_alpha(image, 255), mask
        self.canvas, self.selection_bounds = get_bounds(image), find_nonzero_bounds(mask)

    def read(self, bounds, step=1, full_depth=False):
        yield 1.0
        return array_to_wire(self.image[bounds.slices][::step, ::step])

    def read_selection(self, bounds, step=1):
        yield 1.0
        return array_to_wire(self.mask[bounds.slices][::step, ::step])

    def resize_pixels(self, pixels, width, height):
        return array_to_wire(cv2.resize(wire_to_array(pixels), (width, height), interpolation=cv2.INTER_AREA))


def resample_request(request):
    """Return the prepared region and the model's input tensor for a request that `FakeClient` recorded."""
    image, mask = (Image(wire_to_array(upload.content)) for upload in (request.image, request.mask))
    mask = extract_mask(image, mask, request.spec.selection.edge)
    region_request = RegionRequest(request.spec, load_style(request.style), mask)
    region = prepare_region(StylizeRequest(image, [region_request], request.within), region_request)
    source = build_model_input(region.content, region.options.method)
    return region, resample_region(source, region.scale, torch.device("cpu"), lambda: None, region.canvas)


def run_preview_and_apply(editor, size, preferences):
    """Return the results of `resample_request` for the sharp preview and for Apply."""
    image = create_photo(*size)
    editor.source = ArraySource(image, create_disk_mask(image, 0.213, (0.61, 0.43)))
    editor.poll_document()
    for name, value in ({"style_size": 300, "seed": 7} | preferences).items():
        editor.controller.set_preference(name, value)
    editor.run_until_idle()
    editor.controller.applier.apply()
    editor.run_until_idle()
    return map(resample_request, editor.client.get_requests("run")[-2:])


@pytest.mark.parametrize(
    "preferences",
    [
        {},
        {"strength": 0.83},
        {"style_size": 1400},
        {"stroke_scale": 1.7},
        {"stroke_scale": 7.3},
        {"method": "style-then-mask"},
    ],
    ids=str,
)
def test_preview_of_a_large_canvas_has_the_model_input_of_apply(editor, preferences):
    (preview, preview_input), (applied, applied_input) = run_preview_and_apply(
        editor, (2731, 1907), preferences
    )
    assert preview_input.bounds == applied_input.bounds
    is_inside = (preview_input.weight > 0.99) & (applied_input.weight > 0.99)
    assert (preview_input.color - applied_input.color).abs().mean(1, True)[is_inside].mean() < 0.004
    assert preview.options.seed == applied.options.seed == 7
    assert preview.style_size / preview.options.style_zoom == applied.style_size / applied.options.style_zoom


@pytest.mark.parametrize("preferences", [{}, {"strength": 0.9}, {"grow": -4, "feather": 3}], ids=str)
def test_preview_of_a_small_canvas_has_exactly_the_model_input_of_apply(editor, preferences):
    (_, preview_input), (_, applied_input) = run_preview_and_apply(editor, (731, 507), preferences)
    assert preview_input.bounds == applied_input.bounds
    assert torch.equal(preview_input.color, applied_input.color)
    assert torch.equal(preview_input.weight, applied_input.weight)


@pytest.mark.parametrize("edge", [Edge(-20, 0), Edge(15, 10)], ids=str)
def test_preview_grows_and_feathers_the_mask_as_apply_does(editor, edge):
    (_, preview_input), (_, applied_input) = run_preview_and_apply(editor, (2731, 1907), vars(edge))
    assert np.abs(np.subtract(preview_input.bounds, applied_input.bounds)).max() <= 2


def test_preview_resolves_the_automatic_style_size_as_apply_does(client, stylizer):
    for rating in client.advise(None):
        image = create_photo(16, 16)
        assert rating["style_size"] == stylizer.paint(image, rating["style"], draft=True).style_size


@settings(max_examples=300)
@given(SIDES, SIDES, st.integers(0, 5000), st.integers(0, 5000), STROKE_SCALES)
def test_upload_bounds_map_to_the_same_model_pixels(width, height, left, top, stroke_scale):
    bounds = Bounds.from_size(width, height, left, top)
    scales = PreviewScales.from_options(Options(stroke_scale=stroke_scale), Bounds.from_size(*bounds[2:]))
    upload_bounds = scales.map_to_upload(bounds)
    assert upload_bounds.to_model_scale(scales.stroke_scale) == bounds.to_model_scale(scales.model)


@given(SIDES, SIDES, STROKE_SCALES)
def test_preview_keeps_pattern_size_in_canvas_pixels(width, height, stroke_scale):
    canvas, canvas_options = (
        Bounds.from_size(width, height),
        Options(style_size=900, stroke_scale=stroke_scale),
    )
    scales = PreviewScales.from_options(canvas_options, canvas)
    options = compute_preview_options(canvas_options, 900, scales)
    total_scale = options.stroke_scale * scales.upload
    pattern_size = 900 * Options(stroke_scale=stroke_scale).get_stroke_scale(canvas.area)
    assert options.style_size == pytest.approx(max(pattern_size / total_scale, 32), abs=0.51)
    assert canvas.area / total_scale**2 < 4 * 1125**2
