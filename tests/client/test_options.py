"""Parsing options."""

from dataclasses import asdict

from hypothesis import given
from hypothesis import strategies as st

from scumble_client import Options


@given(st.integers(32, 2000), st.floats(0, 1), st.just("auto") | st.floats(0.5, 64))
def test_options_round_trip_through_strings(style_size, strength, stroke_scale):
    options = Options(style_size=style_size, strength=strength, stroke_scale=stroke_scale)
    assert Options.from_dict({name: str(value) for name, value in asdict(options).items()}) == options
