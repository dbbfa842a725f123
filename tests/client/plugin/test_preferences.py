import json

import pytest

from scumble_client import Edge, Options
from scumble_client.plugin.panel import get_control_values
from scumble_client.plugin.preferences import Preferences

# As version 0.5.0 wrote it, for both editors.
STORED_0_5_0 = {
    "version": 1,
    "style_size": 300,
    "colors": "style",
    "strength": 0.8,
    "stroke_scale": 2.0,
    "method": "style-then-mask",
    "protect_faces": False,
    "blend_edge": 0.25,
    "grow": 3.0,
    "feather": 5.0,
    "style": "mosaic",
    "style_files": [],
    "all_layers": True,
    "best_first": True,
    "hints": False,
    "server_url": "",
    "server_token": "",
}
# The same format, before protect_faces, blend_edge, best_first and hints existed.
STORED_WITHOUT_NEWER_KEYS = {
    "version": 1,
    "style_size": 300,
    "colors": "style",
    "strength": 0.25,
    "stroke_scale": 2.0,
    "method": "style-then-mask",
    "grow": -3.0,
    "feather": 4.0,
    "style": "/é.png",
    "style_files": ["/é.png"],
    "all_layers": True,
    "server_url": "studio:1",
    "server_token": "t",
}


@pytest.mark.parametrize("editor_name", ["krita", "gimp"])
def test_file_from_0_5_0_loads_every_field(empty_home, editor_name):
    path = empty_home / f"{editor_name}.json"
    path.write_text(json.dumps(STORED_0_5_0, indent=1))
    preferences, warning = Preferences.load(editor_name)
    assert warning == ""
    assert preferences == Preferences(
        options=Options(
            style_size=300,
            colors="style",
            strength=0.8,
            stroke_scale=2,
            method="style-then-mask",
            protect_faces=False,
            blend_edge=0.25,
        ),
        edge=Edge(grow=3, feather=5),
        style="mosaic",
        style_files=(),
        all_layers=True,
        best_first=True,
        hints=False,
        server_url="",
        server_token="",
    )
    path.unlink()
    preferences.save(editor_name)
    assert json.loads(path.read_bytes()) == STORED_0_5_0 | {"seed": 0}


def test_file_with_missing_keys_and_byte_order_mark_round_trips(empty_home):
    path = empty_home / "krita.json"
    path.write_text(json.dumps(STORED_WITHOUT_NEWER_KEYS, ensure_ascii=False), "utf-8-sig")
    preferences, warning = Preferences.load("krita")
    assert warning == ""
    assert preferences.edge == Edge(-3, 4)
    preferences.save("krita")
    assert json.loads(path.read_bytes()).items() >= STORED_WITHOUT_NEWER_KEYS.items()


def test_only_invalid_values_are_reset(empty_home):
    path = empty_home / "krita.json"
    path.write_text(json.dumps(STORED_WITHOUT_NEWER_KEYS))
    valid, _ = Preferences.load("krita")
    path.write_text(json.dumps(STORED_WITHOUT_NEWER_KEYS | {"strength": 7, "style_files": 3}))
    preferences, warning = Preferences.load("krita")
    assert preferences == valid.replace_value("strength", Options.strength).replace_value("style_files", ())
    assert "reset" in warning


def test_invalid_json_gives_defaults_and_a_backup(empty_home):
    (empty_home / "krita.json").write_text("{")
    preferences, warning = Preferences.load("krita")
    assert preferences == Preferences()
    assert "line 1" in warning
    assert (empty_home / "krita.json.damaged").read_text() == "{"


@pytest.mark.parametrize(("colors", "expected_position"), [("content", 0), (0.35, 0.35), ("style", 1)])
def test_stored_colors_and_seed_reach_their_controls(empty_home, colors, expected_position):
    stored = STORED_0_5_0 | {"colors": colors, "seed": 2**31 - 1}
    (empty_home / "krita.json").write_text(json.dumps(stored))
    preferences, warning = Preferences.load("krita")
    values = get_control_values(preferences)
    assert (values["colors"], values["seed"], warning) == (expected_position, 2**31 - 1, "")
    preferences.replace_value("colors", values["colors"]).save("krita")
    assert json.loads((empty_home / "krita.json").read_bytes()) == stored
