import json
import re
from dataclasses import asdict
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from devtools.helpers import ROOT
from scumble import InputError, Pick
from scumble.batch.recipe import parse_recipe, read_recipe
from scumble.io.styles import DATA_DIRECTORY
from scumble_client import Edge, Options
from scumble_client.spec import REGION_KEYS, SelectionSpec

FORMAT_1 = """
version = 1
style = "ink"
strength = 0.8

[[region]]
name = "Cup"
click = [[290, 150], "300,160"]
exclude = [5, 5]
box = [1, 2, 300, 400]
choice = "whole"
add = [[1, 1], [1, 1, 9, 9]]
subtract = "4,4"
invert = true
grow = -2
feather = 3.5

[[region]]
masks = 'skies'
style = "paintings/custom.jpg"
style_size = 300
colors = "style"
stroke_scale = 2
method = "style-then-mask"
protect_faces = false
blend_edge = 0.25
"""

# A recipe as users of 0.5.0 wrote it. Every later release must read it, so never edit it.
RECIPE_0_5_0 = """
version = 1
strength = 0.45
style_size = 420

[[region]]
name = "Background"
style = "watercolour"
protect_faces = false

[[region]]
name = "Saucer"
click = [310, 240]
choice = "whole"
style = "mosaic"
colors = "style"
grow = 3
feather = 5
"""


def parse_source(source):
    return parse_recipe(source, Path("work"), None, Options())


def test_every_key_of_format_1_is_parsed():
    cup, sky = parse_source(FORMAT_1)
    first_pick = Pick([(290, 150), (300, 160)], [(5, 5)], (1, 2, 300, 400), "whole")
    assert cup.selection.picks == (
        first_pick,
        Pick([(1, 1)]),
        Pick(box=(1, 1, 9, 9)),
        Pick([(4, 4)], subtract=True),
    )
    assert (cup.name, cup.style_name, cup.options) == ("Cup", "ink", Options(strength=0.8))
    assert (cup.selection.invert, cup.selection.edge) == (True, Edge(-2, 3.5))
    assert (sky.selection.mask_directory, Path(sky.style)) == (
        Path("work/skies"),
        Path("work/paintings/custom.jpg"),
    )
    assert sky.options == Options(300, "style", 0.8, 2, "style-then-mask", False, 0.25)


def test_every_field_of_a_0_5_0_recipe_is_read(tmp_path):
    (tmp_path / "recipe.toml").write_text(RECIPE_0_5_0)
    background, saucer = read_recipe(tmp_path / "recipe.toml", None, Options())
    common_options = {
        "style_size": 420,
        "strength": 0.45,
        "stroke_scale": "auto",
        "method": "partial",
        "blend_edge": 0,
        "seed": 0,
    }
    assert background.name == "Background"
    assert background.style_name == "watercolour"
    assert asdict(background.options) == common_options | {"colors": "content", "protect_faces": False}
    assert background.selection == SelectionSpec(None, (), False, Edge(grow=0, feather=0), None)
    assert saucer.name == "Saucer"
    assert saucer.style_name == "mosaic"
    assert asdict(saucer.options) == common_options | {"colors": "style", "protect_faces": True}
    pick = Pick(clicks=[(310, 240)], excludes=[], box=None, choice="whole", subtract=False)
    assert saucer.selection == SelectionSpec(None, (pick,), False, Edge(grow=3, feather=5), None)
    assert {Path(spec.style).parent for spec in (background, saucer)} == {DATA_DIRECTORY / "styles"}


def test_the_documented_recipe_is_valid():
    source = re.search("```toml\n(.*?)```", (ROOT / "docs/batch.md").read_text(), re.DOTALL)[1]
    assert len(parse_source(source)) > 1


@pytest.mark.parametrize(
    ("source", "expected_message"),
    [
        ('[[region]]\nstyle = "ink"\nstrenght = 1', "'strenght'; did you mean 'strength'"),
        ('[[region]]\nstyle = "ink"\n[[region]]\nstyle-size = 1', "Region 2: Unknown key 'style-size'"),
        ('[[regions]]\nstyle = "ink"', "'regions'"),
        ('zzz = 1\n[[region]]\nstyle = "ink"', "'zzz'"),
        ('[region]\nstyle = "ink"', "[[region]]"),
        ("", "[[region]]"),
        ("[[region]]", "Missing key 'style'"),
        ('[[region]]\nstyle = "ink"\nstrength = true', "from 0 to 1"),
        ('[[region]]\nstyle = "ink"\nstrength = 0,5', "line 3"),
        ('[[region]]\nstyle = "ink"\nmask = "m.png"\nclick = [1, 1]', "not both"),
        ('[[region]]\nstyle = "ink"\nclick = []', "Click on the object"),
        ('[[region]]\nstyle = "ink"\nmask = ""', "mask must be"),
        ('[[region]]\nstyle = "ink"\ninvert = true', "need a mask"),
        ('[[region]]\nstyle = "C:\\Users\\me.jpg"', "single quotes"),
        ("version = 2\nnovel = 1", "upgrade"),
        ("x = " + "[" * 5000, "not valid TOML"),
    ],
)
def test_an_invalid_recipe_is_rejected_with_its_cause(source, expected_message):
    with pytest.raises(InputError, match=re.escape(expected_message)):
        parse_source(source)


def test_a_recipe_that_is_not_utf_8_is_rejected(tmp_path):
    (tmp_path / "recipe.toml").write_text(FORMAT_1, "utf-16")
    with pytest.raises(InputError, match="UTF-8"):
        read_recipe(tmp_path / "recipe.toml", None, Options())


def assert_parsed_or_rejected(source):
    try:
        recipe = parse_source(source)
    except InputError as error:
        assert "\n" not in error.message
        assert len(error.message) < 600
    else:
        assert all(isinstance(spec.options, Options) for spec in recipe)


SCALARS = (
    st.booleans()
    | st.integers()
    | st.floats()
    | st.text(max_size=300)
    | st.sampled_from(["ink", "1,2", "auto"])
)
VALUES = st.recursive(SCALARS, lambda inner: st.lists(inner, max_size=5)).map(
    lambda value: json.dumps(value, ensure_ascii=False).replace("NaN", "nan").replace("Infinity", "inf")
) | st.sampled_from(
    [
        "{a = 1}",
        "{1 = 1, 2 = 2}",
        "1979-05-27",
        "07:32:00",
        "9" * 5000,
        "0x" + "f" * 5000,
        '"' + "x" * 5000 + '"',
    ]
)


@settings(max_examples=400)
@given(
    st.dictionaries(st.sampled_from([*REGION_KEYS, "version", "region"]), VALUES, min_size=1, max_size=3),
    st.booleans(),
)
def test_any_value_for_any_key_is_parsed_or_rejected(table, is_top_level):
    lines = "\n".join(f"{key} = {value}" for key, value in table.items())
    assert_parsed_or_rejected(
        f'{lines}\n[[region]]\nstyle = "ink"' if is_top_level else f'style = "ink"\n[[region]]\n{lines}'
    )


@settings(max_examples=300)
@given(st.integers(0, len(FORMAT_1)), st.integers(0, 12), st.text(max_size=4))
def test_a_corrupted_recipe_is_parsed_or_rejected(start, length, replacement):
    assert_parsed_or_rejected(FORMAT_1[:start] + replacement + FORMAT_1[start + length :])
