"""Picks, alternatives, previews and refinement, with the default model on real photos."""

import cv2
import numpy as np
import pytest
from skimage import data

from devtools.composites import composite_photos, draw_alpha
from devtools.helpers import compute_difference
from scumble import InputError, Pick

from .helpers import CUP, DRINK, SAUCER, SPOON, TABLE, compute_iou, sample_mask

CUP_BOX = (170, 15, 412, 305)


def test_click_selects_one_object(coffee_scene):
    mask = coffee_scene.select([Pick([SPOON])]).mask
    assert sample_mask(mask, SPOON, CUP, SAUCER, TABLE) == [True, False, False, False]


@pytest.mark.parametrize(
    ("pick", "selected", "unselected"),
    [
        (Pick([CUP, SAUCER]), [CUP, SAUCER], [TABLE]),
        (Pick([SAUCER], [CUP]), [SAUCER], [CUP, TABLE]),
        (Pick(box=CUP_BOX), [CUP], [SAUCER, TABLE]),
        (Pick([CUP], [DRINK], CUP_BOX), [CUP], [DRINK]),
    ],
    ids=["clicks", "exclude", "box", "box and points"],
)
def test_points_and_boxes_refine_one_object(coffee_scene, pick, selected, unselected):
    mask = coffee_scene.select([pick]).mask
    assert all(sample_mask(mask, *selected))
    assert not any(sample_mask(mask, *unselected))


def test_box_accepts_text_with_corners_in_any_order(coffee_scene):
    expected = coffee_scene.select([Pick(box=CUP_BOX)]).mask
    assert np.array_equal(coffee_scene.select([Pick(box="412,305,170,15")]).mask, expected)


def test_alternatives_are_ordered_by_area(coffee_scene):
    selections = [coffee_scene.select([Pick([DRINK], choice=name)]) for name in ("part", "object", "whole")]
    areas = [(selection.mask > 127).mean() for selection in selections]
    assert areas == sorted(areas)
    assert areas[2] > 1.5 * areas[0]
    chosen_flags = [[choice["chosen"] for choice in selection.choices] for selection in selections]
    assert chosen_flags == np.eye(3).tolist()
    assert [choice["share"] for choice in selections[0].choices] == pytest.approx(areas, abs=0.01)


def test_picks_add_subtract_and_invert(coffee_scene):
    union = coffee_scene.select([Pick([DRINK], choice="part"), Pick([SPOON])]).mask
    assert sample_mask(union, DRINK, SPOON, SAUCER) == [True, True, False]
    pick = Pick([CUP, SAUCER, DRINK])
    difference = coffee_scene.select([pick, Pick([DRINK], choice="part", subtract=True)]).mask
    assert sample_mask(difference, DRINK, CUP) == [False, True]
    inverted = coffee_scene.select([pick], invert=True).mask
    assert np.array_equal(inverted, 255 - coffee_scene.select([pick]).mask)


@pytest.mark.parametrize("max_side", [300, 5000])
def test_preview_matches_the_downscaled_mask(coffee_scene, max_side):
    picks = [Pick([CUP, SAUCER])]
    preview = coffee_scene.select(picks, max_side=max_side, grow=8).mask
    assert max(preview.shape) == min(max_side, 600)
    expected = cv2.resize(coffee_scene.select(picks, grow=8).mask, preview.shape[::-1])
    assert compute_iou(preview, expected) > 0.98


def test_refinement_is_more_accurate_than_bilinear_upsampling(selector):
    alpha = draw_alpha("horse", 3000, 2000)
    scene = selector.prepare(composite_photos(data.chelsea(), data.rocket(), alpha))
    x, y, width, height = cv2.boundingRect(alpha)
    pick = Pick(box=(x, y, x + width, y + height))
    baseline = (cv2.resize(scene.predict_logits(pick), (3000, 2000)) > 0) * 255
    mask = scene.select([pick]).mask
    assert compute_difference(mask, alpha).sum() < 0.7 * compute_difference(baseline, alpha).sum()
    assert compute_iou(mask, alpha) > 0.95


def test_empty_selection_raises_input_error(coffee_scene):
    with pytest.raises(InputError, match="selects nothing"):
        coffee_scene.select([Pick([SPOON])], grow=-200)
