"""`strength_map`, which multiplies `strength` per pixel."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from devtools.helpers import add_alpha, compute_difference, create_disk_mask, create_photo, create_ramp
from scumble import InputError
from scumble.core.arrays import convert_dtype
from scumble.core.image import Image
from scumble.core.types import RegionRequest, StylizeRequest
from scumble.ops.resample import resample_region
from scumble.pipeline.document import Document
from scumble.pipeline.preprocess import build_model_input, prepare_region, resample_strength_map
from scumble.pipeline.regions import load_style
from scumble_client import LayerSpec, Options

OPTIONS = {"style_size": 96, "stroke_scale": 1}


def create_request(image, mask, strength_map, **options):
    spec = LayerSpec(options=Options(**OPTIONS | options))
    return StylizeRequest(image, [RegionRequest(spec, load_style("ink"), mask, strength_map)])


@pytest.mark.parametrize("stroke_scale", [0.5, 1, 3.3])
@pytest.mark.parametrize("dtype", ["uint8", "uint16", "float32"])
def test_the_source_is_exact_where_the_map_is_0(stylizer, dtype, stroke_scale):
    photo = create_photo(120, 90, "chelsea")  # it has no black ground, which would stay unchanged
    ramp = create_ramp(photo)
    content = add_alpha(photo, 200)
    content = np.float32(content / 210) if dtype == "float32" else convert_dtype(content, dtype)
    soft_mask = np.full(photo.shape[:2], 0.7)
    options = OPTIONS | {"stroke_scale": stroke_scale}
    result = stylizer.stylize(content, "ink", soft_mask, strength_map=ramp, **options).image
    assert np.array_equal(result[ramp == 0], content[ramp == 0])
    assert (result != content)[ramp == 255].any(1).mean() > 0.9


def test_the_source_is_exact_where_the_map_is_0_outside_the_srgb_gamut(stylizer):
    image = Image(add_alpha(create_photo(), 20), is_cmyk=True)
    ramp = create_ramp(image.pixels)
    result = Document(image, stylizer.run(create_request(image, None, ramp))).flatten().pixels
    assert np.array_equal(result[ramp == 0], image.pixels[ramp == 0])
    assert (result != image.pixels)[ramp == 255].any(1).mean() > 0.9


@pytest.mark.parametrize("strength", [0.1, 0.6])
@pytest.mark.parametrize("white", [np.True_, np.uint8(255), np.uint16(65535), np.float64(1)])
def test_white_equals_no_map_and_black_returns_the_source(stylizer, white, strength):
    content = create_photo(96, 64)
    white_map, options = np.full(content.shape[:2], white), OPTIONS | {"strength": strength}
    expected, with_white, with_black = (
        stylizer.stylize(content, "ink", strength_map=x, hint=True, **options)
        for x in (None, white_map, np.zeros_like(white_map))
    )
    assert np.array_equal(with_white.layer, expected.layer)
    assert with_white.hint == expected.hint
    assert np.array_equal(with_black.image, content)
    assert with_black.hint["sharpness"] != expected.hint["sharpness"]


def test_a_uniform_map_fades_like_the_same_strength(stylizer):
    content = create_photo()
    mapped = stylizer.stylize(content, "ink", strength_map=np.full(content.shape[:2], 0.2), strength=0.5)
    scalar = stylizer.stylize(content, "ink", strength=0.1)
    mapped_change, scalar_change = (compute_difference(x.image, content).mean() for x in (mapped, scalar))
    assert mapped.layer[..., 3] == pytest.approx(127.5, abs=1)
    assert 0.5 < mapped_change / scalar_change < 2


@pytest.mark.parametrize("has_alpha", [False, True])
def test_the_map_outside_the_region_has_no_influence(stylizer, has_alpha):
    content = create_photo()
    disk, ramp = create_disk_mask(content), create_ramp(content)
    content, mask = (add_alpha(content, disk), None) if has_alpha else (content, disk)
    tensors, layers = [], []
    for outside_value in (0, 255):
        request = create_request(Image(content), mask, np.where(disk, ramp, outside_value), stroke_scale=2.5)
        region = prepare_region(request, request.regions[0])
        tensors.append(resample_strength_map(region, region.content, stylizer.context))
        layers.append(stylizer.run(request)[0].layer)
    assert torch.equal(*tensors)
    assert np.array_equal(*layers)


@pytest.mark.parametrize("method", Options.get_options()["method"].choices)
def test_the_resampled_map_is_aligned_with_the_model_input(stylizer, method):
    gray = create_photo()[..., 1]
    content = np.dstack([gray] * 3)
    request = create_request(Image(content), create_disk_mask(gray), gray, stroke_scale=2.5, method=method)
    region = prepare_region(request, request.regions[0])
    source = build_model_input(region.content, method)
    tensor = resample_strength_map(region, source, stylizer.context)
    expected = resample_region(replace(source, pixels=content), 2.5, stylizer.device, lambda: None)
    assert torch.allclose(tensor, expected.color[:, :1], atol=1e-5)


def test_the_map_is_packed_with_the_region(stylizer):
    content = create_photo(1500, 100, "chelsea")  # it has no black ground, which would stay unchanged
    mask = create_disk_mask(content, 0.4, (0.05, 0.5)) | create_disk_mask(content, 0.4, (0.95, 0.5))
    request = create_request(Image(content), mask, create_ramp(content))
    assert prepare_region(request, request.regions[0]).packing
    result = Document(request.image, stylizer.run(request)).flatten().pixels
    assert np.array_equal(result[:, :750], content[:, :750])
    assert (result != content)[:, 750:][mask[:, 750:] > 0].any(1).mean() > 0.9


@pytest.mark.parametrize(
    ("strength_map", "message"),
    [
        (np.ones((15, 20)), "strength map is 20 x 15 but the image is 200 x 150"),
        (np.ones((150, 200, 3)), "strength map must be height x width"),
        (np.full((150, 200), 255.0), "strength map must hold values from 0 to 1"),
        (np.full((150, 200), np.nan), "strength map must hold values from 0 to 1"),
    ],
)
def test_an_invalid_map_is_rejected(stylizer, strength_map, message):
    with pytest.raises(InputError, match=message):
        stylizer.paint(create_photo(), "ink", strength_map=strength_map)
