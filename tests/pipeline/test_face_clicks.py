"""`ResultLayer.faces` and `face_clicks`."""

from functools import partial

import cv2
import numpy as np
import pytest

from devtools.helpers import add_alpha, compute_difference, create_photo, require_reference_file
from scumble import InputError
from scumble.core.image import Image
from scumble.core.types import RegionRequest, StylizeRequest
from scumble.pipeline.faces import find_clicked_face
from scumble.pipeline.preprocess import prepare_region
from scumble_client import LayerSpec
from scumble_client.geometry import Bounds

PHOTO = create_photo(900, 900)[:400, 100:700]
WITHIN = 100, 0, 900, 900
FACE, FACE_POINT, BACKGROUND_POINT = Bounds(203, 113, 387, 297), (295, 205), (520, 90)


@pytest.fixture
def paint_draft(stylizer):
    return partial(stylizer.paint, style="impasto", style_size=128, within=WITHIN, draft=True)


def create_mask(image, *rectangles):
    mask = np.zeros(image.shape[:2], bool)
    for rectangle in rectangles:
        mask[rectangle.slices] = True
    return mask


def assert_contains_point(bounds, point):
    assert bounds.left <= point[0] < bounds.right
    assert bounds.top <= point[1] < bounds.bottom


@pytest.mark.parametrize("method", ["partial", "style-then-mask", "mask-then-style"])
@pytest.mark.parametrize("stroke_scale", [1, 2.7])
def test_faces_and_clicks_are_in_the_pixels_of_the_image(paint_draft, method, stroke_scale):
    mask = create_mask(PHOTO, Bounds(130, 40, 590, 380))
    paint = partial(paint_draft, PHOTO, mask=mask, method=method, stroke_scale=stroke_scale)
    detected, added = paint(face_clicks=[BACKGROUND_POINT]).faces
    assert detected.compute_iou(FACE) > 0.7
    assert_contains_point(added, BACKGROUND_POINT)
    assert paint(face_clicks=[FACE_POINT, BACKGROUND_POINT]).faces == (added,)


def test_draft_and_final_protect_the_same_faces_and_the_hint_measures_them(paint_draft):
    draft, final = (
        paint_draft(PHOTO, face_clicks=[BACKGROUND_POINT], draft=is_draft, hint=True)
        for is_draft in (True, False)
    )
    assert len(draft.faces) == 2
    assert draft.faces == final.faces
    assert tuple(Bounds(*face["bounds"]) for face in final.hint["faces"]) == final.faces


def test_removing_the_only_face_equals_disabling_protection(paint_draft):
    removed = paint_draft(PHOTO, face_clicks=[FACE_POINT, (FACE_POINT[0] + 9, FACE_POINT[1])])
    unprotected = paint_draft(PHOTO, protect_faces=False, face_clicks=[BACKGROUND_POINT], hint=True)
    assert removed.faces == unprotected.faces == ()
    assert np.array_equal(removed.layer, unprotected.layer)
    assert len(unprotected.hint["faces"]) == 2


def test_added_face_is_stylized_less(paint_draft):
    default, clicked = (paint_draft(PHOTO, face_clicks=clicks) for clicks in ([], [(120, 330)]))
    before, after = (
        compute_difference(result.layer[..., :3], PHOTO)[300:360, 90:150].mean()
        for result in (default, clicked)
    )
    assert after < 0.8 * before


def test_clicks_outside_the_image_or_region_are_ignored(paint_draft):
    mask = create_mask(PHOTO, Bounds(130, 40, 590, 380)) & ~create_mask(PHOTO, Bounds(290, 200, 300, 210))
    image = add_alpha(PHOTO, 255)
    image[80:100, 510:530, 3] = 0
    clicks = [(-0.5, 50), (600, 50), (1e300, -1e300), (20, 20), FACE_POINT, BACKGROUND_POINT]
    expected = paint_draft(image, mask=mask).faces
    assert len(expected) == 1
    assert paint_draft(image, mask=mask, face_clicks=clicks).faces == expected


def test_face_outside_the_region_is_not_reported_although_the_model_sees_it(paint_draft):
    mask = create_mask(PHOTO, Bounds(430, 0, 600, 400))
    assert paint_draft(PHOTO, mask=mask, method="style-then-mask").faces == ()


def test_faces_and_clicks_of_a_packed_region_are_in_the_pixels_of_the_image(paint_draft):
    image = np.pad(PHOTO, ((900, 0), (900, 0), (0, 0)))
    face, corner_point = FACE.translate(900, 900), (70, 60)
    mask = create_mask(image, face.expand(60), Bounds(30, 20, 130, 120))
    request = RegionRequest(LayerSpec(), Image(PHOTO), mask)
    assert prepare_region(StylizeRequest(Image(image), [request]), request).packing
    paint = partial(paint_draft, image, mask=mask, within=None)
    detected, added = paint(face_clicks=[corner_point]).faces
    assert detected.compute_iou(face) > 0.7
    assert_contains_point(added, corner_point)
    assert paint(face_clicks=[(1195, 1105)]).faces == ()
    left, top, right, bottom = face.expand(60)
    edge_points = [(left, top), (right - 1, bottom - 1), (129, 119)]
    for bounds, point in zip(paint(face_clicks=edge_points).faces[1:], edge_points, strict=True):
        assert_contains_point(bounds, point)


@pytest.mark.parametrize("image", [PHOTO, create_photo(600, 400, "coffee")], ids=["face", "no face"])
def test_added_face_has_the_same_size_at_any_resolution(paint_draft, image):
    large_image = cv2.resize(image, None, fx=3, fy=3, interpolation=cv2.INTER_CUBIC)
    small = paint_draft(image, face_clicks=[(470, 120)]).faces[-1]
    large = paint_draft(large_image, within=np.multiply(WITHIN, 3), face_clicks=[(1411, 361)]).faces[-1]
    assert large.compute_iou(small.upscale(3)) > 0.85


def test_click_on_overlapping_faces_removes_the_nearest():
    faces = {bounds: bounds for bounds in (Bounds(0, 0, 100, 100), Bounds(80, 0, 180, 100))}
    assert [find_clicked_face(faces, (x, 50)) for x in (85, 95, 180)] == [*faces, None]


@pytest.mark.parametrize("strength", [0.6, 1])
def test_all_five_faces_of_the_group_photo_are_protected(paint_draft, strength):
    image = cv2.imread(require_reference_file("data/rated/contents/content_1.jpg"), cv2.IMREAD_COLOR_RGB)
    assert len(paint_draft(image, within=None, strength=strength).faces) == 5


@pytest.mark.parametrize("clicks", [[(1, 2, 3)], [(np.nan, 1)], (5, 5), [(1, 1)] * 65])
def test_invalid_clicks_are_rejected(paint_draft, clicks):
    with pytest.raises(InputError, match="face_click"):
        paint_draft(PHOTO, face_clicks=clicks)
