"""Upscaling, packing and `blend_edge`."""

import cv2
import numpy as np
import pytest

from devtools.helpers import add_alpha, compute_difference, create_disk_mask, create_photo
from scumble.ops import packing
from scumble.pipeline import inference, postprocess

SMALL = create_photo(360, 240, "chelsea")
LARGE = cv2.resize(SMALL, None, fx=5, fy=5, interpolation=cv2.INTER_CUBIC)


def to_gray(image):
    return cv2.cvtColor(image, cv2.COLOR_RGB2GRAY).astype(np.float32)


def extract_high_frequencies(image):
    return to_gray(image) - cv2.GaussianBlur(to_gray(image), (0, 0), 1.5)


def test_upscaling_sharpens_edges_and_does_not_use_the_contents_detail(stylizer):
    noisy = cv2.add(LARGE, np.random.default_rng(0).normal(0, 8, LARGE.shape), dtype=cv2.CV_8U)
    small = stylizer.stylize(
        cv2.resize(noisy, (360, 240), interpolation=cv2.INTER_AREA), "impasto", stroke_scale=1
    ).image
    large = stylizer.stylize(noisy, "impasto", stroke_scale=5).image
    downscaled, baseline = (
        cv2.resize(large, (360, 240), interpolation=cv2.INTER_AREA),
        cv2.resize(small, None, fx=5, fy=5, interpolation=cv2.INTER_CUBIC),
    )
    assert np.corrcoef(to_gray(downscaled).ravel(), to_gray(small).ravel())[0, 1] > 0.95
    assert extract_high_frequencies(large).std() > 2 * extract_high_frequencies(baseline).std()
    assert (
        abs(
            np.corrcoef(extract_high_frequencies(large).ravel(), extract_high_frequencies(noisy).ravel())[
                0, 1
            ]
        )
        < 0.1
    )


@pytest.mark.parametrize("scale", [1.1, 2.3, 5])
def test_layer_tiles_have_no_seams(stylizer, monkeypatch, scale):
    image = LARGE[:400, :500]
    options = {
        "mask": create_disk_mask(image, 0.45),
        "stroke_scale": scale,
        "style_size": 200,
        "blend_edge": 0.3,
    }
    whole = stylizer.stylize(image, "ink", **options).image
    monkeypatch.setattr(postprocess, "TILE_SIDE", 77)
    differences = compute_difference(stylizer.stylize(image, "ink", **options).image, whole)
    assert (differences > 1).mean() < 0.001
    assert differences.max() < 20  # a streak's direction can round either way


@pytest.mark.parametrize("method", ["partial", "style-then-mask"])
def test_blend_edge_removes_whole_strokes_and_stays_inside_the_mask(stylizer, method):
    image = create_photo(900, 900, "chelsea")
    mask = create_disk_mask(image, 0.25, (0.1, 0.5))
    baseline, blended = (
        stylizer.stylize(image, "impasto", mask, blend_edge=x, method=method) for x in (0, 0.5)
    )
    alpha, depth = blended.layer[..., 3], cv2.distanceTransform(mask, cv2.DIST_L2, 5)[blended.bounds.slices]
    bands = [alpha[(depth > start) & (depth <= start + 10)] for start in (0, 25, 50, 80)]
    assert [band.mean() for band in bands] == sorted(band.mean() for band in bands)
    assert bands[0].mean() < 10
    assert bands[1].min() == 0
    assert bands[1].max() == 255
    assert bands[3].min() == 255  # binary, not a gradient
    assert alpha[200, 0] == 255
    assert np.array_equal(blended.image[mask == 0], image[mask == 0])
    assert np.array_equal(blended.layer[alpha > 0][:, :3], baseline.layer[alpha > 0][:, :3])


@pytest.mark.parametrize("by_alpha", [False, True])
def test_distant_objects_are_packed_and_restored_to_their_positions(stylizer, monkeypatch, by_alpha):
    image = cv2.resize(create_photo(512, 512, "coffee"), (2400, 1600))
    image[-400:, -500:-100] = create_photo(512, 512)[:200, 130:330].repeat(2, 0).repeat(2, 1)
    mask = np.zeros(image.shape[:2], np.uint8)
    mask[30:200, 10:300], mask[-400:, -500:-100], mask[50:90, -50:] = 255, 255, 128
    areas, resample = [], inference.resample_region
    monkeypatch.setattr(
        inference,
        "resample_region",
        lambda region, *rest: areas.append(region.bounds.area) or resample(region, *rest),
    )
    inputs = (add_alpha(image, mask), "impasto") if by_alpha else (image, "impasto", mask)
    options = {"style_size": 200, "stroke_scale": 1, "colors": "style"}
    result = stylizer.stylize(*inputs, hint=True, **options)
    assert max(areas) < 0.3 * mask.size
    assert np.array_equal(result.layer[..., 3], mask[result.bounds.slices])
    assert np.array_equal(result.image[mask == 0][:, :3], image[mask == 0])
    monkeypatch.setattr(packing, "MAX_PACKED_FRACTION", 0)
    unpacked = stylizer.stylize(*inputs, **options).image
    blurred = [cv2.blur(x[..., :3], (25, 25))[mask == 255] for x in (result.image, unpacked, image)]
    # Only the arrangement of strokes differs.
    assert compute_difference(*blurred[:2]).mean() < 0.5 * compute_difference(*blurred[1:]).mean()
    ((left, top, right, bottom),) = [face["bounds"] for face in result.hint["faces"]]
    assert left < 2090 < right
    assert top < 1430 < bottom


def test_a_large_canvas_gets_detail_that_only_the_styles_file_has(stylizer):
    smooth = cv2.resize(
        create_photo(200, 200, "coffee") // 2 + 64, (1000, 1000), interpolation=cv2.INTER_CUBIC
    )
    # A period of 5 file pixels is one model pixel, so the model cannot see it.
    wave = 20 * np.sin(2 * np.pi * np.arange(1000) / 5)[:, None]
    plain, woven = (
        stylizer.stylize(LARGE, style, colors="style", style_size=200, stroke_scale=5).image
        for style in (smooth, np.uint8(smooth + wave))
    )
    plain_amplitude, woven_amplitude = (
        np.abs(to_gray(x).reshape(-1, 40) @ np.exp(2j * np.pi * np.arange(40) / 5)).mean() / 20
        for x in (plain, woven)
    )
    assert plain_amplitude < 1
    assert 8 < woven_amplitude < 32


def test_hidden_colors_of_a_transparent_style_do_not_reach_a_large_canvas(stylizer):
    style = create_photo(600, 600, "coffee")
    mask = create_disk_mask(style)
    first, second = (
        stylizer.stylize(LARGE[:400, :500], add_alpha(x, mask), style_size=150, stroke_scale=3).image
        for x in (style, style * (mask[..., None] > 0))
    )
    assert np.array_equal(first, second)
