"""Face detection, drift and face protection."""

from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage import data

from devtools.helpers import compute_difference, require_reference_file
from scumble.analysis.face_network import DETECTION_DTYPE
from scumble.analysis.face_search import suppress_overlaps
from scumble.analysis.faces import estimate_face, find_faces, measure_drift
from scumble.analysis.sample import AnalysisSample
from scumble_client.geometry import Bounds

from .images import ASTRONAUT, HEAD_MASK

FACE = Bounds(303, 113, 487, 297)  # as detected by YuNet
FACE_INTERIOR = Bounds(360, 180, 430, 260)


def assert_contains_face_interior(bounds):
    assert bounds.left < FACE_INTERIOR.left
    assert bounds.top < FACE_INTERIOR.top
    assert bounds.right > FACE_INTERIOR.right
    assert bounds.bottom > FACE_INTERIOR.bottom


def transform_face(side, angle_degrees):
    """Return a 900x900 image with the resized and rotated face at its center, and the face's square."""
    transform = cv2.getRotationMatrix2D((395, 205), angle_degrees, side / FACE.width)
    transform[:, 2] += 55, 245
    image = cv2.warpAffine(cv2.GaussianBlur(ASTRONAUT, (0, 0), 50 / side), transform, (900, 900))
    return image, Bounds(450, 450, 450, 450).expand(side // 2)


def test_face_is_detected_in_color_gray_and_dark_images():
    gray = cv2.cvtColor(cv2.cvtColor(ASTRONAUT, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
    for image in (ASTRONAUT, gray, ASTRONAUT // 3):
        (face,) = find_faces(AnalysisSample.from_image(image))
        assert_contains_face_interior(face)
        assert face.width < 260


def test_no_face_is_detected_in_a_region_without_one():
    for image, mask in ((data.coffee(), None), (data.rocket(), None), (ASTRONAUT, ~HEAD_MASK)):
        assert find_faces(AnalysisSample.at_natural_scale(image, mask)) == []


@given(st.integers(36, 700), st.floats(-25, 25), st.booleans())
def test_face_is_detected_once_at_any_size_and_angle(side, angle_degrees, is_mirrored):
    image, expected = transform_face(side, angle_degrees)
    best, *others = find_faces(AnalysisSample.from_image(image[:, ::-1] if is_mirrored else image))
    assert best.compute_iou(expected) > 0.4
    assert not any(other.compute_iou(expected) for other in others)


@pytest.mark.parametrize("angle_degrees", [-60, -45, 45, 60])
@pytest.mark.parametrize("side", [90, 180])
def test_strongly_tilted_face_is_detected(side, angle_degrees):
    image, expected = transform_face(side, angle_degrees)
    (face,) = find_faces(AnalysisSample.from_image(image))
    assert face.compute_iou(expected) > 0.4


@pytest.mark.parametrize("natural_scale", [0.25, 0.5, 2])
def test_face_is_detected_at_any_scale_of_the_sample(natural_scale):
    (face,) = find_faces(AnalysisSample.from_image(ASTRONAUT, scale=1 / natural_scale), natural_scale)
    assert face.scale_by(1 / natural_scale).compute_iou(FACE) > 0.7


def test_overlap_suppression_keeps_the_best_detection_of_each_face():
    inner, outer, neighbor = ((150, 150), 60, 0.6), ((150, 150), 140, 0.9), ((250, 150), 90, 0.7)
    detections = np.array([inner, neighbor, outer], DETECTION_DTYPE)
    assert np.array_equal(suppress_overlaps(detections), detections[[2, 1]])


@pytest.mark.parametrize(("number", "face_count"), [(1, 5), (6, 3), (8, 2), (23, 5), (47, 3)])
def test_every_face_in_a_group_photo_is_detected_despite_turned_heads(number, face_count):
    path = require_reference_file(f"data/rated/contents/content_{number}.jpg")
    sample = AnalysisSample.at_natural_scale(cv2.imread(path, cv2.IMREAD_COLOR_RGB))
    assert len(find_faces(sample)) == face_count


@given(st.integers(1, 200), st.integers(1, 200), st.sampled_from([0.01, 0.5, 1, 3]))
def test_blank_image_of_any_shape_has_no_face(width, height, natural_scale):
    assert find_faces(AnalysisSample.from_image(np.zeros((height, width, 3), np.uint8)), natural_scale) == []


def test_cached_search_is_filtered_by_each_mask():
    sample = AnalysisSample.from_image(ASTRONAUT)
    assert len(find_faces(sample)) == 1
    assert find_faces(AnalysisSample(sample.rgb, (HEAD_MASK == 0).view(np.uint8))) == []


def test_concurrent_searches_each_locate_their_own_face():
    offsets = range(0, 280, 35)
    with ThreadPoolExecutor(4) as executor:
        results = executor.map(find_faces, (AnalysisSample.from_image(ASTRONAUT[:600, x:]) for x in offsets))
    for offset, (face,) in zip(offsets, results, strict=True):
        assert face.translate(offset, 0).compute_iou(FACE) > 0.7


def test_missed_face_is_estimated_from_low_scoring_candidates():
    image = ASTRONAUT.copy()
    image[130:225, 300:480] = image[235:290, 300:400] = 90, 140, 60
    sample = AnalysisSample.from_image(image)
    assert find_faces(sample) == []
    assert estimate_face(sample, 1, (420, 230), default_side=72).compute_iou(FACE) > 0.4


def test_estimate_has_the_default_side_without_a_candidate():
    sample = AnalysisSample.from_image(np.zeros((200, 200, 3), np.uint8))
    assert estimate_face(sample, 1, (50, 120), default_side=41) == Bounds(30, 100, 71, 141)


def test_reported_face_is_clipped_to_the_image(stylizer):
    hint = stylizer.paint(ASTRONAUT[:, 335:], "impasto", hint=True).hint
    (face,) = [Bounds(*entry["bounds"]) for entry in hint["faces"]]
    assert face.left == 0
    assert face.right > 100
    assert face.top < FACE_INTERIOR.top
    assert face.bottom > FACE_INTERIOR.bottom


def test_drift_increases_with_strength(stylizer):
    hints = [
        stylizer.paint(ASTRONAUT, "cubist", HEAD_MASK, hint=True, protect_faces=False, strength=strength).hint
        for strength in (0, 0.3, 0.6, 1)
    ]
    drifts = [hint["faces"][0]["drift"] for hint in hints]
    assert drifts[0] == 0
    assert drifts == sorted(set(drifts))
    assert_contains_face_interior(Bounds(*hints[0]["faces"][0]["bounds"]))


def test_drift_increases_with_warping_but_not_with_recoloring():
    before, (y, x) = AnalysisSample.from_image(ASTRONAUT), np.indices((900, 900), np.float32)
    (face,) = find_faces(before)
    recolored = ASTRONAUT[..., ::-1] // 2
    warped = (
        cv2.remap(ASTRONAUT, x + amplitude * np.sin(y / 9), y + amplitude * np.sin(x / 9), cv2.INTER_LINEAR)
        for amplitude in (1, 3, 7)
    )
    drifts = [measure_drift(before, AnalysisSample.from_image(image), face) for image in (recolored, *warped)]
    assert drifts == sorted(drifts)
    assert drifts[-1] > 0.2


def test_protection_reduces_drift_fades_smoothly_and_still_stylizes(stylizer):
    protected, unprotected = (
        stylizer.stylize(ASTRONAUT, "impasto", HEAD_MASK, hint=True, protect_faces=enabled)
        for enabled in (True, False)
    )
    assert protected.hint["faces"][0]["drift"] < 0.7 * unprotected.hint["faces"][0]["drift"]
    left, top, right, bottom = protected.hint["faces"][0]["bounds"]
    y, x = np.indices((900, 900))
    ring_indices = (np.hypot(x - (left + right) / 2, y - (top + bottom) / 2) // 6).astype(int)
    difference = compute_difference(protected.image, unprotected.image)
    radial_profile = np.array([difference[ring_indices == index].mean() for index in range(6, 34)])
    assert np.abs(np.diff(radial_profile)).max() < 0.3 * radial_profile.max()
    assert radial_profile[-1] < 0.3 * radial_profile.max()
    assert compute_difference(protected.image, ASTRONAUT)[top:bottom, left:right].mean() > 2
