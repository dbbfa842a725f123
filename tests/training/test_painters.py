import numpy as np
import pytest

from devtools.helpers import compute_difference
from scumble.io.images import read_image
from scumble.io.styles import find_named_style, list_styles
from training.paint_styles import MAX_FILE_BYTES, encode_style
from training.painters import PAINTERS, paint_style
from training.painters.drawing import CANVAS_SHAPE, CANVAS_SIDE
from training.painters.palette import LUMA_WEIGHTS
from training.painters.strokes import clip_path, rasterize_path


def test_each_built_in_style_has_a_painter():
    assert {style.name for style in list_styles().values() if style.built_in} == set(PAINTERS)


def test_painter_reproduces_the_built_in_style():
    image = paint_style("stained-glass")
    assert np.array_equal(image, paint_style("stained-glass"))
    shipped_image = read_image(find_named_style("stained-glass"), "style").pixels
    assert compute_difference(image, shipped_image).mean() < 5  # the shipped file is a JPEG


@pytest.mark.parametrize("name", PAINTERS)
def test_built_in_style_has_the_canvas_size_and_a_full_tonal_range(name):
    path = find_named_style(name)
    assert path.stat().st_size <= MAX_FILE_BYTES
    pixels = read_image(path, "style").pixels
    assert pixels.shape == (*CANVAS_SHAPE, 3)
    darkest, lightest = np.percentile(pixels @ LUMA_WEIGHTS, [2, 98])
    assert darkest < 60
    assert lightest > 200


def test_encode_style_rejects_an_image_that_exceeds_the_size_limit():
    noise = np.random.default_rng(0).integers(256, size=(*CANVAS_SHAPE, 3), dtype=np.uint8)
    with pytest.raises(ValueError, match="MAX_FILE_BYTES"):
        encode_style(noise)


def test_footprint_coordinates_are_relative_to_the_path():
    path = np.array([[100.0, 50], [120, 50], [160, 50]])
    footprint = rasterize_path(np.random.default_rng(0), path, 10)
    rows, columns = np.divmod(footprint.indices, CANVAS_SIDE)
    assert footprint.length == 60
    assert np.allclose(footprint.along, columns - 100)
    assert np.allclose(footprint.across, rows - 50)


def test_footprint_outside_the_canvas_is_empty():
    path = np.array([[-90.0, -50], [-40, -50]])
    assert rasterize_path(np.random.default_rng(0), path, 10).indices.size == 0


@pytest.mark.parametrize(
    ("is_allowed", "expected"),
    [([1, 1, 1, 1, 1], [0, 1, 2, 3, 4]), ([1, 0, 1, 1, 0], [2, 3]), ([1, 1, 0, 1, 1], [])],
)
def test_clip_path_keeps_the_allowed_run_around_the_midpoint(is_allowed, expected):
    assert clip_path(np.arange(5), np.array(is_allowed, bool)).tolist() == expected
