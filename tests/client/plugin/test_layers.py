"""`read_region` sends only a crop of the canvas, which relies on the engine's `within`."""

import numpy as np
import pytest

from devtools.helpers import compute_difference, create_disk_mask, create_photo


@pytest.mark.parametrize("scale", ["auto", 1, 3])
def test_crop_gives_the_same_layer_as_its_canvas(stylizer, scale):
    canvas = create_photo(1500, 1000)
    mask, crop = create_disk_mask(canvas, 0.08), np.s_[333:700, 601:900]
    expected = stylizer.stylize(canvas, "impasto", mask, stroke_scale=scale)
    result = stylizer.stylize(
        canvas[crop], "impasto", mask[crop], stroke_scale=scale, within=(601, 333, 1500, 1000)
    )
    assert compute_difference(expected.layer, result.layer).max() == 0
