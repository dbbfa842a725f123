import numpy as np

from scumble.core.arrays import convert_dtype


def test_convert_dtype_rounds_and_clips_any_float():
    samples = np.float32([np.nan, -np.inf, -3, 0.499 / 255, 0.501 / 255, 1, 1e30, np.inf])
    assert convert_dtype(samples, "uint8").tolist() == [0, 0, 0, 0, 1, 255, 255, 255]


def test_convert_dtype_rescales_every_integer_level():
    levels = np.arange(2**16, dtype=np.uint16)
    assert np.array_equal(convert_dtype(levels, "uint8"), np.round(levels / 257))
    assert np.array_equal(convert_dtype(levels[:256].astype(np.uint8), "uint16"), levels[:256] * 257)
