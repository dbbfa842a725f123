"""Validating the JSON form of picks."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scumble_client import InputError
from scumble_client.picks import deserialize_picks

PICK_KEYS = st.sampled_from(["clicks", "excludes", "box", "choice", "subtract"])
JSON_VALUES = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(max_size=5),
    lambda values: st.lists(values, max_size=4) | st.dictionaries(PICK_KEYS, values),
)
# Arbitrary JSON is almost never a valid pick, so these start from one and replace a single field.
MUTATED_PICKS = st.builds(lambda key, value: [{"clicks": [[1, 2]], key: value}], PICK_KEYS, JSON_VALUES)


@settings(max_examples=300)
@given(st.lists(JSON_VALUES, max_size=2) | JSON_VALUES | MUTATED_PICKS)
def test_any_json_gives_valid_picks_or_is_rejected(value):
    try:
        picks = deserialize_picks(json.dumps(value))
    except InputError as error:
        assert error.code in ("bad_pick", "bad_option")
    else:
        for pick in picks:
            assert pick.clicks or pick.box
            assert isinstance(pick.subtract, bool)


@pytest.mark.parametrize(("value", "expected"), [(True, True), (1, True), ("false", False), (None, False)])
def test_subtract_is_parsed_as_a_boolean(value, expected):
    (pick,) = deserialize_picks(json.dumps([{"clicks": [[1, 2]], "subtract": value}]))
    assert pick.subtract is expected


@pytest.mark.parametrize("template", ["%s", '[{"box": %s}]'])
def test_deeply_nested_json_is_rejected(template):
    for depth in (round(1.3**exponent) for exponent in range(20, 48)):
        with pytest.raises(InputError):
            deserialize_picks(template % ("[" * depth + "]" * depth))
