"""What the built-in model's results look like."""

import cv2
import numpy as np
import pytest

from devtools.helpers import compute_difference, create_disk_mask, create_photo
from scumble.models.builtin import model

STYLES = ["impasto", "ink", "mosaic", "swirls", "watercolour"]


def create_landscape(side):
    """Return a photo whose top half is a steep gradient with sensor noise."""
    content = create_photo(side, side, "coffee")
    noise = np.random.default_rng(0).normal(0, 1.5, (side // 2, side, 3))
    content[: side // 2] = np.linspace(70, 220, side // 2)[:, None, None] * (0.7, 0.85, 1) + noise
    return content


def measure_contrast(image):
    gray = image.mean(2)
    return (gray - cv2.GaussianBlur(gray, (0, 0), 8)).std()


def measure_alignment(channel, degrees):
    """Return 1 if all gradients of `channel` are at the angle `degrees`, and -1 if all are perpendicular."""
    gradient = cv2.Scharr(channel, -1, 1, 0) + 1j * cv2.Scharr(channel, -1, 0, 1)
    return ((gradient * np.exp(-1j * np.radians(degrees))) ** 2).real.sum() / (abs(gradient) ** 2).sum()


def extract_band(image, fine_sigma, coarse_sigma):
    gray = image.mean(2, dtype=np.float32)
    return cv2.GaussianBlur(gray, (0, 0), fine_sigma) - cv2.GaussianBlur(gray, (0, 0), coarse_sigma)


def correlate_arrays(first, second):
    return np.corrcoef(first.ravel(), second.ravel())[0, 1]


@pytest.mark.parametrize("colors", ["content", "style"])
@pytest.mark.parametrize("style", ["impasto", "swirls", "mosaic"])
def test_a_smooth_sky_gets_strokes_but_stays_calmer_than_the_subject(stylizer, monkeypatch, style, colors):
    content, sky, subject = create_landscape(800), slice(30, 350), slice(450, None)
    attenuated = stylizer.stylize(content, style, colors=colors).image
    monkeypatch.setattr(model, "SMOOTH_ATTENUATION", 0)
    unattenuated = stylizer.stylize(content, style, colors=colors).image
    assert (
        2 * measure_contrast(content[sky])
        < measure_contrast(attenuated[sky])
        < 0.8 * measure_contrast(unattenuated[sky])
    )
    assert measure_contrast(attenuated[sky]) < measure_contrast(attenuated[subject])
    assert measure_contrast(attenuated[subject]) > 0.95 * measure_contrast(unattenuated[subject])


@pytest.mark.parametrize("corner", [0, 130, 270, 410])
def test_the_border_keeps_its_tone_at_any_canvas_position(stylizer, corner):
    noise = cv2.GaussianBlur(np.random.default_rng(corner).normal(0, 16, (400, 400)), (0, 0), 1)
    content = np.dstack([np.uint8(185.5 + noise - cv2.GaussianBlur(noise, (0, 0), 4))] * 3)
    mask, within = create_disk_mask(content, 0.45), (corner, corner, 900, 900)
    gray = stylizer.stylize(content, "watercolour", mask, within=within).image.mean(2)
    distance = cv2.distanceTransform(mask, cv2.DIST_L2, 5)
    assert abs(gray[(distance > 0) & (distance <= 10)].mean() - gray[distance > 20].mean()) < 1


@pytest.mark.parametrize("degrees", [0, 90])
def test_strokes_in_a_flat_area_follow_the_style(stylizer, degrees):
    noise = np.random.default_rng(0).normal(0, 1, (256, 256)).astype(np.float32)
    streaks = cv2.GaussianBlur(noise, (0, 0), *((12, None, 2) if degrees else (2, None, 12)))
    style, flat = (0.5 + 0.2 * streaks / streaks.std()).clip(0, 1), np.full((512, 512, 3), 128, np.uint8)
    output = stylizer.stylize(flat, style, colors="style", style_size=256, stroke_scale=1).image
    assert measure_alignment(output.mean(2, dtype=np.float32), degrees) > 0.6


def test_a_light_flat_area_stays_blank_for_a_drawing_but_not_for_a_painting(stylizer):
    content = create_photo(600, 600)
    content[:300] = 200
    drawing, painting = (
        stylizer.stylize(content, x, colors="style").image.mean(2) for x in ("ink", "swirls")
    )
    assert (drawing[:250] < 160).mean() < 0.005 < 0.2 < (drawing[350:] < 160).mean()
    assert painting[:250].std() > 4 * drawing[:250].std()


def test_a_result_contains_parts_of_its_own_style_and_not_of_another(stylizer):
    own, other = (np.dstack([create_photo(400, 400, name)] * 3) for name in ("gravel", "grass"))
    result = stylizer.stylize(
        create_landscape(512), own, colors="style", style_size=400, stroke_scale=1
    ).image
    patches = [
        extract_band(result, 0.5, 3)[y : y + 32, x : x + 32] for y in (40, 140) for x in range(40, 440, 80)
    ]
    own_score, other_score = (
        np.median(
            [cv2.matchTemplate(extract_band(style, 0.5, 3), x, cv2.TM_CCOEFF_NORMED).max() for x in patches]
        )
        for style in (own, other)
    )
    assert own_score > 0.6 > 0.4 > other_score


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize(("ink", "ground"), [(0, 255), (255, 0), (30, 235)])
def test_line_art_keeps_the_levels_of_its_lines_and_ground(stylizer, style, ink, ground):
    content = np.full((600, 600, 3), ground, np.uint8)
    cv2.circle(content, (280, 270), 170, (ink,) * 3, 3)
    cv2.line(content, (40, 550), (560, 470), (ink,) * 3, 3)
    result = stylizer.stylize(content, style, stroke_scale=1).image
    assert abs(np.median(result[content == ink]) - ink) < 40
    assert abs(np.median(result[content == ground]) - ground) < 8
    assert (np.abs(result[content == ground].astype(int) - ground) > 60).mean() < 0.003


@pytest.mark.parametrize("style", STYLES)
def test_flat_colors_get_no_bright_fringe_between_them(stylizer, style):
    content = np.full((512, 512, 3), (40, 70, 150), np.uint8)
    disk = create_disk_mask(content, 0.35)
    content[disk > 0] = 200, 90, 50
    gray = stylizer.stylize(content, style, stroke_scale=1).image.mean(2)
    for mask in (disk, ~disk):
        distance = cv2.distanceTransform(mask, cv2.DIST_L2, 5)
        bands = [gray[(distance > start) & (distance <= start + 2)].mean() for start in (2, 4, 6, 8)]
        assert max(bands) < gray[distance > 20].mean() + 6


def test_the_seed_sets_the_arrangement_of_strokes(stylizer):
    first, repeated, other = (
        stylizer.stylize(create_landscape(512), "swirls", seed=seed, stroke_scale=1).image
        for seed in (1, 1, 2)
    )
    assert np.array_equal(first, repeated)
    assert correlate_arrays(*(extract_band(x, 1, 4)[:240] for x in (first, other))) < 0.5
    assert compute_difference(*(cv2.blur(x, (41, 41)) for x in (first, other))).mean() < 5


@pytest.mark.parametrize("style", ["cubist", "swirls"])
def test_a_draft_has_the_layout_of_the_final_result(stylizer, style):
    content, options = create_landscape(640), {"colors": "style", "stroke_scale": 1}
    final, draft, other_draft = (
        extract_band(stylizer.stylize(content, style, **options, **extra).image, 3, 10)[20:290]
        for extra in ({}, {"draft": True}, {"draft": True, "seed": 1})
    )
    assert correlate_arrays(draft, final) > 0.7 > 0.4 > correlate_arrays(other_draft, final)
