import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from scumble.selection.refinement import (
    GRID_SIDE,
    compute_color_moments,
    fit_discriminant,
    remove_small_components,
    render_mask,
)


def test_small_components_and_holes_are_removed_unless_clicked():
    logits = np.full((GRID_SIDE, GRID_SIDE), -9.0)
    logits[50:150, 50:150] = logits[10, 10:13] = logits[20, 10:13] = 9
    logits[60, 60] = logits[70, 80] = -9
    mask = remove_small_components(logits, np.array([[11, 20]]), np.array([[80, 70]])) > 0
    assert [mask[10, 11], mask[20, 11], mask[60, 60], mask[70, 80]] == [False, True, True, False]


@given(st.integers(1, 700), st.integers(1, 700))
def test_a_refined_mask_follows_the_logits_at_any_canvas_size(width, height):
    image, logits = np.zeros((height, width, 3), np.uint8), np.full((GRID_SIDE, GRID_SIDE), 9, np.float32)
    logits[:, 128:] = -9
    discriminant = fit_discriminant(logits, compute_color_moments(image))
    mask = render_mask(discriminant, width, height, lambda tile: image[tile.slices])
    assert (mask[:, : width // 2] > 127).all()
    assert (mask[:, -(-width // 2) :] < 128).all()
