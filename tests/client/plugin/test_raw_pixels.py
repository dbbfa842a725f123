import cv2
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from scumble_client import Pixels
from scumble_client.plugin.raw_pixels import crop_pixels, find_nonzero_bounds, split_alpha, subsample_row


@given(st.integers(1, 20), st.integers(1, 20), st.sampled_from(["u8", "u16"]), st.integers(1, 7))
def test_operations_match_numpy(width, height, depth, step):
    dtype, rng = {"u8": "<u1", "u16": "<u2"}[depth], np.random.default_rng(width)
    samples = rng.integers(0, 2**16, (height, width, 4))
    array = (samples * (rng.random((height, width, 1)) < 0.3)).astype(dtype)
    assert subsample_row(array[0].tobytes(), 4 * array.itemsize, step) == array[0, ::step].tobytes()

    opaque, mask = split_alpha(array.tobytes(), depth)
    alpha = (array[..., 3] >> 8 * (array.itemsize - 1)).astype(np.uint8)
    assert mask == alpha.tobytes()
    assert opaque == np.dstack([array[..., :3], (alpha > 0) * np.iinfo(dtype).max]).astype(dtype).tobytes()

    bounds = find_nonzero_bounds(Pixels(width, height, 1, "u8", mask))
    x, y, expected_width, expected_height = cv2.boundingRect(alpha)
    assert bounds.area == expected_width * expected_height
    if bounds.area:
        cropped = crop_pixels(Pixels(width, height, 4, depth, array.tobytes()), bounds)
        assert cropped.data == array[y : y + expected_height, x : x + expected_width].tobytes()
