import numpy as np
from PIL import Image

from devtools.helpers import create_disk_mask

from .helpers import FAST_OPTIONS, IMAGES, save_image


def test_masks_are_matched_by_name_and_a_missing_or_ambiguous_one_fails(run_batch, stylizer):
    mask = create_disk_mask(IMAGES["a.png"])
    save_image("in/masks/A_mask.tif", mask)
    save_image("in/masks/sub/a.png", create_disk_mask(IMAGES["sub/a.png"], 0.2))
    result = run_batch("--masks", "in/masks", "--invert")
    assert result.exit_code == 1
    assert result.counts == (2, 0, 1)
    assert "no mask named Zoë [1]" in result.stderr
    expected = stylizer.stylize(IMAGES["a.png"], "ink", ~mask, **FAST_OPTIONS).image
    assert np.array_equal(Image.open("out/a.png"), expected)

    save_image("in/masks/A_mask.png", mask)
    assert "keep one" in run_batch("--masks", "in/masks").stderr


def test_outputs_inside_the_input_directory_are_not_inputs(run_batch):
    assert run_batch("-o", "in/stylized").counts == (3, 0, 0)
    assert run_batch("-o", "in/stylized").counts == (0, 3, 0)
