"""Raw pixels and their layout header."""

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from scumble_client import InputError, Pixels, wire
from tests.web.helpers import FIELD_VALUES, NUMBER_STRINGS

DEPTHS = list(wire.SAMPLE_BYTES)
LAYOUTS = st.tuples(*[NUMBER_STRINGS] * 3, st.sampled_from([*DEPTHS, "x"])).map(",".join)


@given(st.integers(1, 9), st.integers(1, 9), st.sampled_from([1, 3, 4]), st.sampled_from(DEPTHS))
def test_pixels_round_trip_and_a_wrong_length_is_rejected(width, height, channels, depth):
    data = bytes(index % 256 for index in range(width * height * channels * wire.SAMPLE_BYTES[depth]))
    pixels = Pixels(width, height, channels, depth, data)
    assert Pixels.parse(pixels.layout, pixels.data) == pixels
    with pytest.raises(InputError, match="bytes"):
        Pixels.parse(pixels.layout, pixels.data[1:])


@settings(max_examples=300)
@given(LAYOUTS | FIELD_VALUES, st.binary(max_size=12))
@example("1,2,3,u16", bytes(12))
def test_any_layout_matches_its_data_or_is_rejected(layout, data):
    try:
        pixels = Pixels.parse(layout, data)
    except InputError as error:
        assert error.code in ("bad_pixels", "too_large")
        assert len(error.message) < 300
    else:
        assert data
        assert pixels.width * pixels.height * pixels.channels * wire.SAMPLE_BYTES[pixels.depth] == len(data)
