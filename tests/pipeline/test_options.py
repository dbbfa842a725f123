"""The effect of each option, with the built-in model."""

from dataclasses import asdict
from itertools import combinations

import cv2
import numpy as np
import pytest

from devtools.helpers import add_alpha, compute_difference, create_disk_mask, create_photo
from scumble import Stylizer
from scumble.io.images import read_image
from scumble.io.styles import DATA_DIRECTORY, find_named_style, list_styles
from scumble.models.builtin.model import WEIGHTS_FILE_NAME
from scumble.ops.color import measure_lab_statistics, transfer_colors
from scumble_client import Options


def to_lab(image):
    return cv2.cvtColor(image.astype(np.float32) / 255, cv2.COLOR_RGB2LAB)


def correlate_lightness(first, second, side=100):
    small = [
        cv2.resize(to_lab(x)[..., 0], (side, side), interpolation=cv2.INTER_AREA).ravel()
        for x in (first, second)
    ]
    return np.corrcoef(small)[0, 1]


def measure_high_frequency_ratio(image):
    gray = image.mean(2)
    return cv2.Laplacian(gray, -1).std() / gray.std()


def test_color_transfer_matches_mean_and_standard_deviation():
    content, style = (create_photo(name=name) // 2 + 64 for name in ("coffee", "astronaut"))
    target = measure_lab_statistics(np.float32(content / 255))
    recolored = to_lab(255 * transfer_colors(np.float32(style / 255), None, target))
    for measure in (np.mean, np.std):
        assert np.allclose(
            measure(recolored, (0, 1), float), measure(to_lab(content), (0, 1), float), atol=0.1
        )


def test_lab_statistics_are_weighted():
    pixels = np.float32([[[0, 0, 0], [1, 1, 1], [1, 0, 0]]])
    statistics = measure_lab_statistics(pixels, np.float32([[0.25, 0.75, 0]]))
    assert np.allclose(statistics, [[75, 0, 0], [100 * 0.1875**0.5, 0, 0]], atol=0.01)


def test_colors_come_from_the_selection_or_the_style(stylizer):
    content = create_photo(400, 300, "coffee")
    mask = create_disk_mask(content)
    content[mask == 0] = (0, 0, 255)
    content_mean, style_mean = (
        to_lab(stylizer.stylize(content, "swirls", mask, colors=x).image)[mask > 0].mean(0)
        for x in ("content", "style")
    )
    assert np.linalg.norm(content_mean - to_lab(content)[mask > 0].mean(0)) < 5
    assert (
        np.linalg.norm(
            style_mean - to_lab(read_image(find_named_style("swirls"), "style").pixels).mean((0, 1))
        )
        < 10
    )


def test_similarity_to_the_content_decreases_with_strength(stylizer):
    content = create_photo(512, 512)
    results = [
        stylizer.stylize(content, "impasto", strength=x, stroke_scale=1).image for x in (0, 0.1, 0.3, 0.6, 1)
    ]
    assert np.array_equal(results[0], content)
    assert (np.diff([correlate_lightness(result, content) for result in results]) < 0).all()
    # Strength is not opacity: the two changes are not proportional.
    weak, strong = (result.astype(float).ravel() - content.ravel() for result in (results[2], results[4]))
    assert np.corrcoef(weak, strong)[0, 1] < 0.9


def test_a_larger_style_size_gives_larger_patterns(stylizer):
    content, options = create_photo(384, 384, "coffee"), {"stroke_scale": 1, "colors": "style"}
    small, middle, large = (
        measure_high_frequency_ratio(stylizer.stylize(content, "mosaic", style_size=x, **options).image)
        for x in (300, 500, 900)
    )
    assert small > middle > large


def test_a_large_style_size_raises_the_stroke_scale(stylizer):
    content, options = create_photo(900, 900, "coffee"), Options(style_size=1400)
    large = stylizer.stylize(content, "impasto", **asdict(options))
    coarse = stylizer.stylize(content, "impasto", style_size=700, stroke_scale=2)
    assert np.array_equal(large.image, coarse.image)
    assert large.style_size == 1400


def test_strength_above_the_default_raises_only_an_automatic_stroke_scale(stylizer):
    content = create_photo(900, 900, "coffee")
    # At the size that the model sees, the style has no finer detail to add to the upscaled result.
    style = cv2.resize(
        read_image(find_named_style("cubist"), "style").pixels, (700, 700), interpolation=cv2.INTER_AREA
    )
    automatic, coarse, fine = (
        stylizer.stylize(content, style, style_size=700, strength=1, stroke_scale=x).image
        for x in ("auto", 2, 1)
    )
    assert np.array_equal(automatic, coarse)
    assert measure_high_frequency_ratio(automatic) < 0.7 * measure_high_frequency_ratio(fine)
    scales = [Options(strength=x).get_stroke_scale(900 * 900) for x in (0.3, 0.6, 0.61, 0.8, 1)]
    assert scales == pytest.approx([1, 1, 1.02, 2**0.5, 2], abs=0.01)


def test_auto_stroke_scale_follows_the_canvas(stylizer):
    large = create_photo(1800, 1800)
    assert np.array_equal(
        *(
            stylizer.stylize(large, "ink", create_disk_mask(large, 0.1), stroke_scale=x).layer
            for x in ("auto", 2)
        )
    )


def test_built_in_styles_give_distinct_results(stylizer):
    content, names = (
        create_photo(256, 256),
        [style.name for style in list_styles().values() if style.built_in],
    )
    assert len(names) >= 8
    assert "impasto" in names
    results = [stylizer.stylize(content, name, stroke_scale=1).image for name in names]
    assert min(correlate_lightness(result, content, 32) for result in results) > 0.85
    assert min(compute_difference(*pair).mean() for pair in combinations([content, *results], 2)) > 5


def test_the_output_is_deterministic_with_and_without_the_cache(stylizer):
    content = create_photo()
    first, cached, uncached = (
        x.stylize(content, "cubist", create_disk_mask(content)).image
        for x in (stylizer, stylizer, Stylizer())
    )
    assert np.array_equal(first, cached)
    assert np.array_equal(first, uncached)


@pytest.mark.parametrize("colors", ["content", "style"])
@pytest.mark.parametrize("level", [0, 128, 255])
def test_uniform_content_and_style_keep_their_color(stylizer, colors, level):
    flat = np.full((96, 96, 3), level, np.uint8)
    assert (
        compute_difference(stylizer.stylize(flat, flat, colors=colors, style_size=96).image, flat).mean() < 20
    )


def test_a_style_may_be_grayscale_or_partly_transparent(stylizer):
    content, style = create_photo(), create_photo(name="coffee")

    def stylize_with(style_pixels):
        return stylizer.stylize(content, style_pixels, colors="style", style_size=128, stroke_scale=1).image

    assert np.array_equal(stylize_with(style[..., 0]), stylize_with(style[..., [0, 0, 0]]))
    mask = create_disk_mask(style)
    assert np.array_equal(
        stylize_with(add_alpha(style, mask)), stylize_with(add_alpha(style * (mask[..., None] > 0), mask))
    )


def test_the_weights_are_under_5_megabytes():
    assert (DATA_DIRECTORY / WEIGHTS_FILE_NAME).stat().st_size < 5_000_000
