import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from devtools.helpers import compute_difference, create_disk_mask, create_photo
from scumble import Stylizer
from scumble.ops import partial_conv
from scumble_client.geometry import Bounds


@given(st.integers(-50, 50), st.integers(-50, 50), st.integers(1, 99), st.integers(1, 99), st.integers(1, 40))
def test_tiles_partition_their_bounds(left, top, width, height, side):
    bounds, counts = Bounds.from_size(width, height, left, top), np.zeros((height, width), int)
    for tile in bounds.split(side, side):
        assert max(tile.width, tile.height) <= side
        counts[tile.relative_to(bounds).slices] += 1
    assert (counts == 1).all()
    aligned = bounds.align(side)
    assert aligned.intersect(bounds) == bounds
    assert not any(edge % side for edge in aligned)


@settings(max_examples=8)
@given(
    st.integers(60, 330),
    st.integers(60, 330),
    st.integers(40, 150),
    st.sampled_from(["none", "disk", "sparse"]),
)
def test_tiled_output_equals_untiled_output(exact, width, height, tile_side, mask_type):
    content = create_photo(width, height)
    sparse = np.random.default_rng(tile_side).random((height, width)) ** 40
    masks = {"none": None, "disk": create_disk_mask(content, 0.55), "sparse": sparse * (sparse > 0.1)}
    tiled, untiled = (
        stylizer.stylize(content, "impasto", masks[mask_type], stroke_scale=1, style_size=160).image
        for stylizer in (Stylizer(precision="float32", tile_side=tile_side), exact)
    )
    assert compute_difference(tiled, untiled).max() <= 1


def test_cost_is_proportional_to_the_selected_area(monkeypatch):
    stylizer, convolve, pixel_counts = Stylizer(tile_side=256), partial_conv.convolve, []
    content = create_photo(1500, 1500)

    def record_pixel_count(layer, tensor, padding):
        pixel_counts.append(tensor[0, 0].numel())
        return convolve(layer, tensor, padding)

    def count_convolved_pixels(mask):
        pixel_counts.clear()
        stylizer.stylize(content, "ink", mask, stroke_scale=1, style_size=32)
        return sum(pixel_counts)

    monkeypatch.setattr(partial_conv, "convolve", record_pixel_count)
    first, second = (create_disk_mask(content, 0.04, (center, center)) for center in (0.06, 0.94))
    assert count_convolved_pixels(first) < 10 * np.count_nonzero(first)
    assert count_convolved_pixels(first | second) < 2.5 * count_convolved_pixels(first)
