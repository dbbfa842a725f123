"""The dict form of `LayerSpec`."""

import json
from pathlib import Path

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from scumble_client import Edge, InputError, LayerSpec, Options, Pick, SelectionSpec

# A stored format: every later release must read this text. Never edit it.
VERSION_1_JSON = """{
    "version": 1, "name": "Bé & <co>", "style": "paintings/mine.jpg",
    "style_size": 300, "colors": "style", "strength": 0.8, "stroke_scale": 2.5,
    "method": "style-then-mask", "protect_faces": false, "blend_edge": 0.25,
    "picks": [
        {"clicks": [[10, 20.5]], "excludes": [[3, 4]], "box": null, "choice": "whole", "subtract": false},
        {"clicks": [], "excludes": [], "box": [1, 2, 30, 40], "choice": "best", "subtract": true}
    ],
    "invert": true, "grow": -2, "feather": 3.5
}"""
VERSION_1_SPEC = LayerSpec(
    "paintings/mine.jpg",
    Options(300, "style", 0.8, 2.5, "style-then-mask", False, 0.25),
    SelectionSpec(
        picks=(Pick([(10, 20.5)], [(3, 4)], choice="whole"), Pick(box=(1, 2, 30, 40), subtract=True)),
        invert=True,
        edge=Edge(-2, 3.5),
    ),
    "Bé & <co>",
)


def create_value_strategy(option):
    if option.is_switch:
        return st.booleans()
    strategies = [st.just(choice) for choice in option.choices]
    if option.limits:
        strategies.append((st.integers if option.is_integer else st.floats)(*option.limits))
    return st.one_of(strategies)


def create_group_strategy(group):
    """Derive the strategy from the declarations, so that it also covers options that are added later."""
    strategies = {name: create_value_strategy(option) for name, option in group.get_options().items()}
    return st.builds(group, **strategies)


TEXTS = st.text(st.characters(exclude_characters="\0"), max_size=12)
PATHS = TEXTS.map(Path)
COORDINATES = st.floats(allow_nan=False, allow_infinity=False)
POINTS, BOXES = st.tuples(*[COORDINATES] * 2), st.tuples(*[COORDINATES] * 4)
PICK_FIELDS = {
    "excludes": st.lists(POINTS, max_size=2),
    "choice": st.sampled_from(["best", "part", "object", "whole"]),
    "subtract": st.booleans(),
}
CLICK_PICKS = st.builds(Pick, st.lists(POINTS, min_size=1, max_size=3), box=st.none() | BOXES, **PICK_FIELDS)
PICKS = st.lists(CLICK_PICKS | st.builds(Pick, box=BOXES, **PICK_FIELDS), max_size=3).map(tuple)
SELECTIONS = st.one_of(
    st.builds(SelectionSpec, invert=st.booleans(), edge=create_group_strategy(Edge), **source)
    for source in ({"mask": PATHS}, {"mask_directory": PATHS}, {"picks": PICKS})
)


@seed(0)
@settings(max_examples=200)
@given(st.builds(LayerSpec, TEXTS, create_group_strategy(Options), SELECTIONS, TEXTS, st.none() | PATHS))
def test_a_spec_round_trips_through_json(spec):
    text = json.dumps(spec.to_dict(), allow_nan=False)
    assert LayerSpec.from_dict(json.loads(text)) == spec


def test_version_1_is_read():
    assert LayerSpec.from_dict(json.loads(VERSION_1_JSON)) == VERSION_1_SPEC


def test_version_1_is_written():
    assert json.loads(json.dumps(VERSION_1_SPEC.to_dict())) == json.loads(VERSION_1_JSON) | {"seed": 0}


@pytest.mark.parametrize(("key", "field_name"), [("mask", "mask"), ("masks", "mask_directory")])
def test_version_1_mask_keys_are_read_and_written(key, field_name):
    spec = LayerSpec.from_dict({"version": 1, key: "sky"})
    assert spec.selection == SelectionSpec(**{field_name: Path("sky")})
    assert spec.to_dict()[key] == "sky"


def test_missing_keys_take_their_defaults():
    assert LayerSpec.from_dict({}) == LayerSpec()


def test_recipe_keys_give_picks_in_order():
    values = {"subtract": [[1, 2, 3, 4]], "add": "7,8", "click": [5, 6], "choice": "part"}
    expected = Pick([(5, 6)], choice="part"), Pick([(7, 8)]), Pick(box=(1, 2, 3, 4), subtract=True)
    assert LayerSpec.from_dict(values).selection.picks == expected


def test_a_newer_version_is_reported_before_its_unknown_keys():
    with pytest.raises(InputError, match=r"version is 2.*upgrade"):
        LayerSpec.from_dict({"text": "the sky"} | json.loads(VERSION_1_JSON) | {"version": 2})


@pytest.mark.parametrize(
    ("values", "expected_message"),
    [
        ({"strenght": 1}, "Unknown key 'strenght'; did you mean 'strength'"),
        ({"zzz": 1}, "Unknown key 'zzz'; use style, "),
        ({"picks": [{"clicks": [[1, 2]], "zzz": 1}]}, "picks must be .*zzz"),
        ({"picks": {}}, "picks must be"),
        ({"picks": [{"clicks": [[1, 2]], "subtract": "no"}]}, "subtract must be true or false, not 'no'"),
        ({"strength": 2}, "strength must be .* not 2"),
        ({"style": ""}, "style must be a quoted, non-empty string"),
        ({"name": 5}, "name must be a quoted string, not 5"),
        ({"mask": "a.png", "click": [1, 2]}, "not both"),
        ({"mask": "a.png", "masks": "b"}, "only one of"),
        ({"strength_map": "a.png", "strength_maps": "b"}, "not both"),
        ({"strength_map": 0.5}, "strength_map must be a quoted, non-empty string"),
        ({"colors": 1.5}, "colors must be content, style or a number from 0 to 1, not 1.5"),
        ({"colors": True}, "colors must be"),
        ({"seed": 2**31}, "seed must be a whole number from 0 to 2147483647, not 2147483648"),
        ({"seed": -1}, "seed must be"),
        ({"seed": 1.5}, "seed must be"),
        ([], "must be a JSON object"),
        (None, "must be a JSON object"),
    ],
)
def test_invalid_values_are_rejected(values, expected_message):
    with pytest.raises(InputError, match=expected_message):
        LayerSpec.from_dict(values)


def test_the_default_layer_name_is_derived_from_the_style():
    assert LayerSpec("paintings/mine.jpg").layer_name == "Scumble: mine"
    assert LayerSpec("paintings/mine.jpg", name="Sky").layer_name == "Sky"


@pytest.mark.parametrize(
    ("number", "name"), [(0, "content"), ("0.0", "content"), (1.0, "style"), ("1", "style")]
)
def test_the_limits_of_colors_equal_their_names(number, name):
    assert Options(colors=number) == Options(colors=name)
    assert Options(colors=name).style_color_fraction == float(number)
