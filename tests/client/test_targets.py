"""Target names in picks, flags and layer specs."""

import json

import pytest

from scumble_client import InputError
from scumble_client.picks import Pick, deserialize_picks, parse_pick_flags, serialize_picks
from scumble_client.spec import LayerSpec
from scumble_client.targets import TARGET_BY_NAME, TARGETS, parse_target


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        (" Sky ", "sky"),
        ("people", "person"),
        ("faces", "face"),
        ("buses", "bus"),
        ("skis", "skis"),
        ("teddy_bears", "teddy bear"),
        ("Traffic-Light", "traffic light"),
    ],
)
def test_names_are_normalized(name, expected):
    assert Pick(target=name).target == expected


def test_every_synonym_names_a_target():
    assert {parse_target(name) for name in TARGET_BY_NAME} == set(TARGETS)


def test_unknown_name_lists_the_nearest_names():
    with pytest.raises(InputError, match=r"'backround'\. The nearest names are: background"):
        Pick(target="backround")


@pytest.mark.parametrize("name", [None, 3, ["sky"], " ", "天空", "x" * 10_000])
def test_invalid_name_is_a_short_input_error(name):
    with pytest.raises(InputError) as error_info:
        Pick(target=name)
    assert error_info.value.code == "bad_pick"
    assert len(error_info.value.message) < 250


def test_targets_survive_serialization():
    picks = [Pick(excludes=[(1, 2)], target="subject"), Pick(target="face", subtract=True), Pick([(3, 4)])]
    assert deserialize_picks(serialize_picks(picks)) == picks


def test_pick_without_a_target_keeps_the_form_that_batch_records_hash():
    picks = LayerSpec.from_dict({"click": [3, 4]}).to_dict()["picks"]
    expected = '[{"clicks": [[3.0, 4.0]], "excludes": [], "box": null, "choice": "best", "subtract": false}]'
    assert json.dumps(picks) == expected


def test_flags_and_recipe_keys_give_the_same_picks():
    expected = [Pick([(1, 2)], target="sky"), Pick(target="dog"), Pick([(5, 6)]), Pick.parse("face", True)]
    assert parse_pick_flags(["1,2"], [], None, "best", ["dog", "5,6"], ["face"], target="sky") == expected
    spec = LayerSpec.from_dict({"target": "sky", "click": [1, 2], "add": ["dog", [5, 6]], "subtract": "face"})
    assert list(spec.selection.picks) == expected
    assert LayerSpec.from_dict(spec.to_dict()) == spec


@pytest.mark.parametrize("values", [{"target": ""}, {"target": True}, {"target": "sky", "mask": "mask.png"}])
def test_invalid_target_key_is_rejected(values):
    with pytest.raises(InputError, match="target"):
        LayerSpec.from_dict(values)
