"""The hint's metrics and advice."""

import json

import cv2
import numpy as np
import pytest
from skimage import color

from devtools.helpers import create_disk_mask, create_photo
from scumble import advise
from scumble.analysis.sample import resize_array

from .images import ASTRONAUT, CAT, EMPTY_STYLE, HEAD_MASK, STRIPED_STYLE

METRIC_NAMES = ("sharpness", "contrast", "brightness_diversity", "color_diversity")
SKY = np.vstack(
    [np.linspace((90, 140, 220), (190, 210, 240), 650)[:, None].repeat(900, 1).astype(np.uint8), CAT[:250]]
)


def get_changes_by_code(result):
    return {advice["code"]: advice["change"] for advice in result.hint["advice"]}


def test_metrics_match_their_definitions_and_depend_only_on_the_region(stylizer):
    mask = create_disk_mask(CAT, 0.25)
    result = stylizer.stylize(CAT, "impasto", mask, hint=True)
    gray, lab = cv2.cvtColor(result.image, cv2.COLOR_RGB2GRAY), color.rgb2lab(result.image[mask > 0])
    is_interior = cv2.erode(mask, np.ones((5, 5))) > 0
    expected = (
        cv2.Laplacian(gray, cv2.CV_64F)[is_interior].var(),
        np.ptp(gray[mask > 0]) / 255,
        lab[:, 0].std(),
        lab.var(0).sum() ** 0.5,
    )
    assert [result.hint[name] for name in METRIC_NAMES] == pytest.approx(expected, rel=0.02)
    with_other_background = np.where(mask[..., None], CAT, ASTRONAUT)
    assert stylizer.paint(with_other_background, "impasto", mask, hint=True).hint == result.hint
    without_hint = stylizer.stylize(CAT, "impasto", mask)
    assert without_hint.hint is None
    assert np.array_equal(without_hint.image, result.image)


def test_hint_is_independent_of_canvas_size(stylizer):
    blurred = cv2.GaussianBlur(CAT, (0, 0), 1.5)
    images = [resize_array(blurred, (side, side)) for side in (450, 900, 1100, 3000)]
    hints = [
        stylizer.paint(image, "swirls", create_disk_mask(image, 0.25), hint=True).hint for image in images
    ]
    for hint in hints:
        for name in METRIC_NAMES:
            tolerance = 0.25 if name == "contrast" else 0.15  # contrast depends on the two extreme pixels
            assert hint[name] == pytest.approx(hints[1][name], rel=tolerance)
        assert hint["advice"] == []


@pytest.mark.parametrize(
    ("code", "image", "mask", "options", "get_metric"),
    [
        (
            "busy",
            ASTRONAUT,
            create_disk_mask(CAT, 0.25, (0.4, 0.7)),
            {"style": "woodcut", "style_size": 250, "colors": "style"},
            lambda hint: hint["sharpness"],
        ),
        (
            "flat",
            CAT // 6 + 100,
            create_disk_mask(CAT, 0.2),
            {"style": "impasto"},
            lambda hint: -hint["color_diversity"],
        ),
        ("smooth_area", SKY, None, {"style": "mosaic", "strength": 0.9}, lambda hint: hint["restlessness"]),
        (
            "face",
            ASTRONAUT,
            HEAD_MASK,
            {"style": "mosaic", "protect_faces": False},
            lambda hint: hint["faces"][0]["drift"],
        ),
        (
            "face",
            ASTRONAUT,
            HEAD_MASK,
            {"style": "woodcut", "colors": "style", "strength": 1},
            lambda hint: hint["faces"][0]["drift"],
        ),
    ],
)
def test_applying_advice_improves_its_metric(stylizer, code, image, mask, options, get_metric):
    before = stylizer.paint(image, mask=mask, hint=True, **options)
    after = stylizer.paint(image, mask=mask, hint=True, **options | get_changes_by_code(before)[code])
    assert get_metric(after.hint) < get_metric(before.hint) - 0.05 * abs(get_metric(before.hint))


@pytest.mark.parametrize(
    ("style", "code"),
    [(EMPTY_STYLE, "empty_style"), (STRIPED_STYLE, "one_way_style"), (EMPTY_STYLE[:1, :1], "empty_style")],
)
def test_unsuitable_style_gets_advice(stylizer, style, code):
    assert code in get_changes_by_code(stylizer.paint(CAT, style, create_disk_mask(CAT, 0.1), hint=True))


@pytest.mark.parametrize("size", [(1, 1), (3, 700), (40, 30)])
def test_tiny_images_have_finite_metrics_and_ratings(stylizer, size):
    image = create_photo(*size)
    json.dumps([stylizer.paint(image, image, hint=True).hint, advise(image, {"own": image})], allow_nan=False)
